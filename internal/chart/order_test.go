package chart

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestByStartIsAStableSort(t *testing.T) {
	type item struct{ second, place int64 }
	random := rand.New(rand.NewPCG(1, 2))
	for size := range 200 {
		items := make([]item, size)
		for i := range items {
			items[i] = item{random.Int64N(20), int64(i)}
		}
		want := slices.SortedStableFunc(slices.Values(items), func(a, b item) int { return int(a.second - b.second) })
		if got := byStart(items, func(i item) time.Time { return time.Unix(i.second, 0) }); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}
