// Package slab holds what is kept of every live pod. Its values lie in blocks, and are found by number and not by pointer.
// So the garbage collector has next to nothing to follow, which matters because pages are slow while it runs.
//
// The zero value of each type is empty and ready to use. None is safe for concurrent use.
package slab

import "iter"

// A List is some values in a Slab. It is the number of the first, or zero.
type List uint32

// A Slab holds the values of many Lists, and reuses those that are cleared. A value never moves.
type Slab[T any] struct {
	blocks []*[blockSize]cell[T]
	used   List // the highest number that was given out
	free   List
}

const blockSize = 128

type cell[T any] struct {
	value T
	next  List
}

func (s *Slab[T]) at(l List) *cell[T] { return &s.blocks[(l-1)/blockSize][(l-1)%blockSize] }

// Add puts a zero value at the front of a list, and returns it.
func (s *Slab[T]) Add(to *List) *T {
	if s.free == 0 {
		if s.used%blockSize == 0 {
			s.blocks = append(s.blocks, new([blockSize]cell[T]))
		}
		s.used++
		s.free = s.used
	}
	taken := s.at(s.free)
	s.free, taken.next, *to = taken.next, *to, s.free
	return &taken.value
}

// All yields a list's values.
func (s *Slab[T]) All(l List) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for l != 0 && yield(&s.at(l).value) {
			l = s.at(l).next
		}
	}
}

// Clear empties a list. Nothing may point to its values any more.
func (s *Slab[T]) Clear(l *List) {
	for *l != 0 {
		first, freed := *l, s.at(*l)
		*l, *freed, s.free = freed.next, cell[T]{next: s.free}, first
	}
}

// A Map is a map whose values are in a Slab.
type Map[K comparable, V any] struct {
	places map[K]List
	values Slab[V]
}

// Get returns a key's value, or nil.
func (m *Map[K, V]) Get(key K) *V {
	if place := m.places[key]; place != 0 {
		return &m.values.at(place).value
	}
	return nil
}

// Add returns a zero value for a key that has none.
func (m *Map[K, V]) Add(key K) *V {
	if m.places == nil {
		m.places = map[K]List{}
	}
	var place List
	value := m.values.Add(&place)
	m.places[key] = place
	return value
}

// Delete removes a key. Nothing may point to its value any more.
func (m *Map[K, V]) Delete(key K) {
	place := m.places[key]
	m.values.Clear(&place)
	delete(m.places, key)
}

// All yields the keys and values in no order. They may be deleted meanwhile.
func (m *Map[K, V]) All(yield func(K, *V) bool) {
	for key, place := range m.places {
		if !yield(key, &m.values.at(place).value) {
			return
		}
	}
}

// A Name stands for a text that many values share. The zero Name is the empty text.
type Name List

// Names holds each text for as long as some Name stands for it.
type Names struct {
	byText Map[string, heldText]
}

type heldText struct {
	text    string
	holders int
}

// Set makes a Name stand for a text. Set it to "" before it is dropped.
func (n *Names) Set(name *Name, text string) {
	old := n.Text(*name)
	if text == old {
		return
	}
	if held := n.byText.Get(old); held != nil {
		if held.holders--; held.holders == 0 {
			n.byText.Delete(old)
		}
	}
	if text != "" {
		held := n.byText.Get(text)
		if held == nil {
			held = n.byText.Add(text)
			held.text = text
		}
		held.holders++
	}
	*name = Name(n.byText.places[text])
}

// Text returns what a Name stands for.
func (n *Names) Text(name Name) string {
	if name == 0 {
		return ""
	}
	return n.byText.values.at(List(name)).value.text
}

// Texts returns a map of Names as one of their texts, without the empty key.
func (n *Names) Texts(names map[Name]Name) map[string]string {
	texts := make(map[string]string, len(names))
	for key, value := range names {
		texts[n.Text(key)] = n.Text(value)
	}
	delete(texts, "")
	return texts
}
