package messages

import (
	"slices"
	"strings"
)

const elision = "…"

// Shorten cuts a message to at most so many bytes. It keeps the start, which says what failed, the end, which says why,
// and the word that names a host. It cuts between words unless one alone is too long.
func Shorten(message string, most int) string {
	if len(message) <= most {
		return message
	}
	words := strings.Fields(message)
	for i, word := range words {
		words[i] = shortenWord(word, most/3)
	}
	host, _, _ := strings.Cut(AddressIn(message), ":")
	named := slices.IndexFunc(words, func(word string) bool { return host != "" && strings.Contains(word, host) })

	room, kept := most-2*len(" "+elision), make([]bool, len(words))
	keep := func(i, leaving int) bool {
		if !kept[i] && room-len(words[i])-1 >= leaving {
			room, kept[i] = room-len(words[i])-1, true
		}
		return kept[i]
	}
	if named >= 0 {
		keep(named, 0)
	}
	forEnd := room * 3 / 5
	for i := range words {
		if !keep(i, forEnd) {
			break
		}
	}
	for i := range slices.Backward(words) {
		if !keep(i, 0) {
			break
		}
	}

	var short []string
	for i, word := range words {
		if kept[i] {
			short = append(short, word)
		} else if i == 0 || kept[i-1] {
			short = append(short, elision)
		}
	}
	return strings.Join(short, " ")
}

// shortenWord keeps the start of a word, which in a URL has the host.
func shortenWord(word string, most int) string {
	if len(word) <= most {
		return word
	}
	return strings.ToValidUTF8(word[:most-len(elision)], "") + elision
}
