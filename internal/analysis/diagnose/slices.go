package diagnose

// ends returns the first and the last item, or the only one.
func ends[T any](items []T) []T {
	if len(items) <= 2 {
		return items
	}
	return []T{items[0], last(items)}
}

func last[T any](items []T) T { return items[len(items)-1] }
