// Package pick selects from a slice, and leaves it as it is.
package pick

import "slices"

// Where returns the items that keep accepts. The result may share their memory, so clone it before changing it in place.
func Where[T any](items []T, keep func(T) bool) []T {
	// Most often all are kept, or none, and then nothing is copied.
	first := 0
	for first < len(items) && keep(items[first]) {
		first++
	}
	kept := items[:first:first]
	for i := first + 1; i < len(items); i++ {
		if !keep(items[i]) {
			continue
		}
		if len(kept) == cap(kept) {
			kept = slices.Grow(kept, max(len(kept), 1)) // append grows a long history by only a quarter
		}
		kept = append(kept, items[i])
	}
	return kept
}
