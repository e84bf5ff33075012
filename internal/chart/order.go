package chart

import "time"

type startKey struct {
	at    int64
	index int
}

// byStart returns the items in the order of their starts, and otherwise as they were.
// They come as a few long stretches that are each in order, and merging those is
// several times quicker than sorting.
func byStart[T any](items []T, start func(T) time.Time) []T {
	keys := make([]startKey, len(items))
	for i, item := range items {
		keys[i] = startKey{start(item).UnixMilli(), i}
	}
	if stretch(keys) == len(keys) {
		return items
	}
	for spare := make([]startKey, len(keys)); stretch(keys) < len(keys); keys, spare = spare, keys {
		for merged, rest := spare[:0], keys; len(rest) > 0; {
			middle := stretch(rest)
			end := middle + stretch(rest[middle:])
			merged, rest = appendMerged(merged, rest[:middle], rest[middle:end]), rest[end:]
		}
	}
	sorted := make([]T, len(items))
	for i, k := range keys {
		sorted[i] = items[k.index]
	}
	return sorted
}

// stretch returns how many keys are in order, from the first.
func stretch(keys []startKey) int {
	for i := 1; i < len(keys); i++ {
		if keys[i].at < keys[i-1].at {
			return i
		}
	}
	return len(keys)
}

func appendMerged(merged, a, b []startKey) []startKey {
	for len(a) > 0 && len(b) > 0 {
		if b[0].at < a[0].at {
			merged, b = append(merged, b[0]), b[1:]
		} else {
			merged, a = append(merged, a[0]), a[1:]
		}
	}
	return append(append(merged, a...), b...)
}
