package redact

import (
	_ "embed"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"podline/internal/analysis/health"
	"podline/internal/analysis/messages"
)

// words.txt holds, in lower case, the words that Kubernetes itself uses in its messages and its API.
// No other word is ever kept. A rule that looks for a new word needs it there.
//
//go:embed words.txt
var wordList string

var vocabulary = func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(wordList) {
		words[word] = true
	}
	return words
}()

var (
	// A token is a word, a name, a host or a number. Between tokens there is only ASCII space and punctuation.
	tokenForm = regexp.MustCompile(`[0-9A-Za-z[:^ascii:]]+(?:[.-]+[0-9A-Za-z[:^ascii:]]+)*`)

	// An amount is a count, a port, a quantity or a duration. A longer number may be an account's.
	amount = regexp.MustCompile(`^(?:\d{1,5}(?:\.\d{1,3})?|\d{1,12}(?:[KMGT]i|[kMGm])|(?:\d{1,4}(?:\.\d{1,9})?(?:ms|µs|[hms])){1,3})$`)

	ipv6    = regexp.MustCompile(`(?i)(?:[0-9a-f]{0,4}:){2,7}(?:[0-9a-f]{1,4}\b|:)|\b[0-9a-f]{1,4}::(?:[0-9a-f]{1,4}\b)?`)
	release = regexp.MustCompile(`^v?\d{1,2}\.\d{1,3}\.\d{1,3}`)

	// What stands around a name in a message.
	beforeName = regexp.MustCompile(`(?i)(?:["'/_=\[{(@]|\b(?:container|pod|node|\w*set|\w*job|key|account|namespace|quota|lookup|` +
		`\w*claim|deployment|service|secret|configmap|volume|image|class):? )$`)
	afterName = regexp.MustCompile(`^(?:[/_]|:\d)`)
)

// eachToken rewrites the tokens of a text. The function is also given what comes just before and after each.
func (r *redactor) eachToken(text string, rewrite func(before, token, after string) string) string {
	const context = 24
	text = ipv6.ReplaceAllStringFunc(text, r.address)
	var out strings.Builder
	done := 0
	for _, at := range tokenForm.FindAllStringIndex(text, -1) {
		out.WriteString(text[done:at[0]])
		out.WriteString(rewrite(text[max(at[0]-context, 0):at[0]], text[at[0]:at[1]], text[at[1]:min(at[1]+context, len(text))]))
		done = at[1]
	}
	return out.String() + text[done:]
}

// name is for what people have named. It gets a stand-in even if it is made of Kubernetes' words.
func (r *redactor) name(text string) string {
	if !r.learning || text == "default" || messages.IsMeshContainer(text) || messages.IsPlatformName(text) {
		return r.label(text)
	}
	for _, token := range tokenForm.FindAllString(text, -1) {
		for _, part := range append(strings.Split(token, "."), token) {
			if !isNumber(part) {
				r.names[part] = true
			}
		}
	}
	return ""
}

// label is for text in which names and Kubernetes' words are mixed, such as a selector or a path.
func (r *redactor) label(text string) string {
	if r.learning {
		return ""
	}
	return r.eachToken(text, func(_, token, _ string) string { return r.token(token, r.names) })
}

// term is for Kubernetes' own words, which stay even if something has the same name.
func (r *redactor) term(text string) string {
	if r.learning {
		return ""
	}
	return r.keepingTerms(text, nil)
}

// conditionType is label, for text that also has terms such as ResolvedRefs.
func (r *redactor) conditionType(text string) string {
	if r.learning {
		return ""
	}
	return r.keepingTerms(text, r.names)
}

// keepingTerms keeps what is put together from Kubernetes' words and those of a status, as in status.currentHealthy.
func (r *redactor) keepingTerms(text string, names map[string]bool) string {
	isForeign := func(word string) bool { return !vocabulary[word] && !health.IsWord(word) }
	return r.eachToken(text, func(_, token, _ string) string {
		if lettersAndDots.MatchString(token) && !names[token] && !slices.ContainsFunc(health.Split(token), isForeign) {
			return token
		}
		return r.token(token, names)
	})
}

var lettersAndDots = regexp.MustCompile(`^[A-Za-z.]+$`)

// elision stands for words that are left out.
const elision = "…"

// Numbers among words that are left out go with them.
var elisions = regexp.MustCompile(elision + `(?:[\s[:punct:]]*` + elision + `|[ ,.-]+\d+\b)*`)

// message keeps Kubernetes' words and amounts, replaces what is written as a name, and leaves out the rest.
func (r *redactor) message(text string) string {
	if r.learning {
		return ""
	}
	meaning := messages.MeaningOf(text)
	text = r.eachToken(text, func(before, token, after string) string {
		isPlacedAsName := beforeName.MatchString(before) || afterName.MatchString(after)
		switch {
		case isPlacedAsName || strings.ContainsAny(token, ".-"):
			return r.token(token, r.names)
		case isKubernetes(token) || amount.MatchString(token):
			return token
		case r.names[token]:
			return r.token(token, r.names)
		}
		return elision
	})
	text = elisions.ReplaceAllString(text, elision)

	// What a message meant is a fact of its own, so it is said again if the words that said it are gone.
	if meaning.Reason != "" && messages.MeaningOf(text).Reason != meaning.Reason {
		meaning.Address = r.label(meaning.Address)
		text += " (redacted: " + meaning.Example() + ")"
	}
	return text
}

// token replaces each part of a dotted token that is one of the names, or has a word that is not Kubernetes'.
func (r *redactor) token(token string, names map[string]bool) string {
	_, notAddress := netip.ParseAddr(token)
	isOwnDomain := strings.HasSuffix(token, "kubernetes.io") && isKubernetes(token)
	switch {
	case notAddress == nil:
		return r.address(token)
	case r.slips[token] != "":
		return r.slips[token]
	case uuid.MatchString(token):
		return r.standIn(token)
	case isOwnDomain || (amount.MatchString(token) && !names[token]):
		return token
	}
	parts := strings.Split(token, ".")
	for i, part := range parts {
		if names[part] || !isKubernetes(part) {
			parts[i] = r.wordByWord(part)
		}
	}
	return strings.Join(parts, ".")
}

// wordByWord keeps the likeness of names, so that a pod's still begins with its workload's and ends with its ordinal.
func (r *redactor) wordByWord(name string) string {
	words := strings.Split(name, "-")
	last := len(words) - 1
	isOrdinal := last > 0 && isNumber(words[last]) && len(words[last]) <= 3 && !isNumber(words[last-1])
	if isOrdinal {
		last--
	}
	for i := range last + 1 {
		words[i] = r.standIn(words[i])
	}
	return strings.Join(words, "-")
}

func isKubernetes(token string) bool {
	words := strings.FieldsFunc(strings.ToLower(token), func(r rune) bool { return r == '.' || r == '-' })
	return !slices.ContainsFunc(words, func(word string) bool { return !vocabulary[word] })
}

func isNumber(word string) bool { return strings.Trim(word, "0123456789") == "" }
