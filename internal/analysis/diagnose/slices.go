package diagnose

import "podline/internal/analysis/timeline"

// filter returns the items that keep accepts. The result may share their memory.
func filter[T any](items []T, keep func(T) bool) []T {
	// Most often all are kept, or none, and then nothing is copied.
	first := 0
	for first < len(items) && keep(items[first]) {
		first++
	}
	kept := items[:first:first]
	for i := first + 1; i < len(items); i++ {
		if keep(items[i]) {
			kept = timeline.Append(kept, items[i], len(kept))
		}
	}
	return kept
}

// ends returns the first and the last item, or the only one.
func ends[T any](items []T) []T {
	if len(items) <= 2 {
		return items
	}
	return []T{items[0], last(items)}
}

func last[T any](items []T) T { return items[len(items)-1] }
