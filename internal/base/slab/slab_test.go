package slab

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestItHoldsWhatPlainMapsAndSlicesDo(t *testing.T) {
	type row struct {
		name    Name
		numbers List
	}
	var (
		rows    Map[int, row]
		numbers Slab[int]
		names   Names
	)
	wantNames, wantNumbers := map[int]string{}, map[int][]int{}
	const keys = 500
	random := rand.New(rand.NewPCG(1, 2))
	for step := range 50_000 {
		key := random.IntN(keys)
		r := rows.Get(key)
		if _, want := wantNames[key]; (r != nil) != want {
			t.Fatalf("step %d: key %d is there: %t", step, key, r != nil)
		}
		if r == nil {
			r = rows.Add(key)
		}
		var got []int
		for n := range numbers.All(r.numbers) {
			got = append(got, *n)
		}
		if !slices.Equal(got, wantNumbers[key]) || names.Text(r.name) != wantNames[key] {
			t.Fatalf("step %d: key %d has %q and %v, want %q and %v", step, key, names.Text(r.name), got, wantNames[key], wantNumbers[key])
		}
		if random.IntN(3) == 0 {
			names.Set(&r.name, "")
			numbers.Clear(&r.numbers)
			rows.Delete(key)
			delete(wantNames, key)
			delete(wantNumbers, key)
			continue
		}
		wantNames[key], wantNumbers[key] = strconv.Itoa(step/100+random.IntN(3)), slices.Insert(got, 0, step)
		names.Set(&r.name, wantNames[key])
		*numbers.Add(&r.numbers) += step
	}

	held := map[string]bool{}
	for key := range rows.All {
		held[wantNames[key]] = true
	}
	if len(names.byText.places) != len(held) || rows.values.used > keys || numbers.used > 4*keys {
		t.Errorf("it keeps %d of %d names, and room for %d rows and %d numbers", len(names.byText.places), len(held), rows.values.used, numbers.used)
	}
}
