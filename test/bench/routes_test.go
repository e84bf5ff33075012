package main

import (
	"testing"
	"time"

	"podline/test/bench/standin"
)

func TestEachRouteIsTimed(t *testing.T) {
	v := &visitor{site: &site{world: standin.New(standin.Scaled(300), time.Now())}}
	calls := v.routeCalls()
	for _, name := range routeNames() {
		if calls[name] == nil {
			t.Errorf("add a call of %s to routeCalls", name)
		}
		delete(calls, name)
	}
	for name := range calls {
		t.Errorf("there is no route %s", name)
	}
}
