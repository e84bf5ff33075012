package observation

import (
	"slices"
	"strings"
	"testing"
)

func TestARosterGivesBackItsMembers(t *testing.T) {
	members := []member{
		{name: "10.0.0.1", state: EndpointNotReady},
		{name: "web\x00" + strings.Repeat("é", 40_000), uid: "uid", pod: true, state: EndpointTerminating},
		{pod: true, state: EndpointReady},
	}
	if got := slices.Collect((rosterOf(members[0]) + rosterOf(members[1:]...)).all); !slices.Equal(got, members) {
		t.Errorf("got %d members that differ", len(got))
	}
}
