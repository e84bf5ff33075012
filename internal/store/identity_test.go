package store

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"podline/internal/observation"
	"podline/internal/store/retention"
	"podline/internal/store/storetest"
)

// A subject that the writer wrongly remembered would take observations that nobody can find.
func TestTheWriterForgetsASubjectThatIsNoLongerStored(t *testing.T) {
	expire := func(t *testing.T, s, other *Store, clock *clock) {
		pruner := retention.NewPruner(other, retention.Default)
		record(t, s, status("web", 1), gone(podRef("web"), 2))
		clock.advance(2 * retention.Default)
		must(t, pruner.Prune(t.Context()))
		must(t, pruner.Tidy(t.Context()))
	}
	for name, lose := range map[string]func(*testing.T, *Store, *clock){
		"pruned": func(t *testing.T, s *Store, clock *clock) { expire(t, s, s, clock) },
		"pruned by another process": func(t *testing.T, s *Store, clock *clock) {
			expire(t, s, open(t, s.name, Options{Now: clock.now}), clock)
		},
		"rolled back": func(t *testing.T, s *Store, _ *clock) {
			_ = s.Import(t.Context(), func(add func(observation.Observation) error) (time.Time, error) {
				return epoch, errors.Join(add(status("web", 1)), errors.New("truncated"))
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			var clock clock
			s := open(t, storetest.File(t), Options{Now: clock.now})
			if lose(t, s, &clock); count(t, s, "subjects")+count(t, s, "scopes") > 0 {
				t.Fatal("the subject is still stored")
			}
			record(t, s, status("web", 3))
			if got := observationsOf(t, s, podRef("web")); !reflect.DeepEqual(got, []observation.Observation{status("web", 3)}) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestAnEventKeepsItsNameWhateverItCallsItsPod(t *testing.T) {
	s := open(t, storetest.File(t), Options{})
	shortened := event("web.17a", 1, 2)
	shortened.Subject.Name = "we"
	record(t, s, status("web", 1), shortened)
	if got := observationsOf(t, s, podRef("web"))[1]; got.Event.Name != "web.17a" {
		t.Errorf("got %+v", got.Event)
	}
}
