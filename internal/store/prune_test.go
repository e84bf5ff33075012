package store

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"podline/internal/observation"
	"podline/internal/store/retention"
	"podline/internal/store/stored"
	"podline/internal/store/storetest"
)

func observationsOf(t *testing.T, s *Store, ref observation.Ref) []observation.Observation {
	t.Helper()
	subjects, err := s.Find(t.Context(), []stored.Object{{Cluster: "lab", Ref: ref}})
	must(t, err)
	var found []observation.Observation
	must(t, s.Observations(t.Context(), subjects, func(_ stored.ID, o observation.Observation) { found = append(found, o) }))
	return found
}

func openPruned(t *testing.T, address string, options Options, keep time.Duration) (*Store, *retention.Pruner) {
	s := open(t, address, options)
	pruner := retention.NewPruner(s, keep)
	s.BeforeCommit(pruner.MakeRoom)
	return s, pruner
}

func keepContact(t *testing.T, s *Store) {
	must(t, s.Append(t.Context(), observation.Batch{Cursor: &observation.Cursor{Cluster: "lab", Contact: s.Now()}}))
	must(t, s.Flush(t.Context()))
}

func event(name string, count int32, version int) observation.Observation {
	o := about(podRef("web"), version)
	o.Event = &observation.Event{Name: name, Reason: "Unhealthy", Count: count}
	return o
}

func TestALongLivedPodKeepsTheStateThatItsTimelineStartsFrom(t *testing.T) {
	onBoth(t, func(t *testing.T, address string) {
		var clock clock
		s, pruner := openPruned(t, address, Options{Now: clock.now}, time.Hour)
		spec := about(podRef("web"), 1)
		spec.PodSpec = &observation.PodSpec{Node: "node-1"}
		kept := []observation.Observation{spec, status("web", 20), status("web", 5000), event("going", 2, 30), event("going", 3, 5000), probes("web", 10, 20, 0)}
		record(t, s, kept...)
		record(t, s, status("web", 10), event("going", 1, 10), event("over", 1, 10), probes("web", 0, 10, 1), status("old", 1), gone(podRef("old"), 2))

		clock.advance(2 * time.Hour)
		keepContact(t, s)
		must(t, pruner.Prune(t.Context()))
		if got := observationsOf(t, s, podRef("web")); !reflect.DeepEqual(got, kept) {
			t.Errorf("kept %d observations, want %d: %+v", len(got), len(kept), got)
		}
		if count(t, s, `subjects`) != 2 {
			t.Error("want the pod and its node, and not the pod that has gone")
		}

		// Once its cluster is no longer recorded, nothing says that it still lives.
		for range 3 {
			clock.advance(2 * time.Hour)
			must(t, pruner.Prune(t.Context()))
		}
		if left := count(t, s, `subjects`) + count(t, s, `observations`) + count(t, s, `dirty`); left > 0 {
			t.Errorf("%d rows are left", left)
		}
	})
}

// fill records pods of about 10 KiB each, and summarises them.
func fill(t *testing.T, s *Store, prefix string, n int, deleted bool, findings ...stored.WholeEpisode) {
	for i := range n {
		name, version := fmt.Sprint(prefix, i), int(s.Now().Sub(epoch).Seconds())
		o := status(name, version)
		o.PodStatus.Message = strings.Repeat("x", 10<<10)
		must(t, s.Append(t.Context(), observation.Batch{Observations: []observation.Observation{o}}))
		if deleted {
			must(t, s.Append(t.Context(), observation.Batch{Observations: []observation.Observation{gone(podRef(name), version+1)}}))
		}
	}
	keepContact(t, s)
	work, err := s.Due(t.Context(), stored.Pass{}, 10_000)
	must(t, err)
	var summaries []stored.Summary
	for _, w := range work {
		summary := stored.Summary{Work: w, Workload: w.Ref, Text: w.Name}
		summary.Pod = &stored.PodSummary{Period: stored.Period{To: w.Gone}, Deleted: deleted}
		for _, f := range findings {
			f.Key = w.Name
			summary.Episodes = append(summary.Episodes, f)
		}
		summaries = append(summaries, summary)
	}
	must(t, s.SaveSummaries(t.Context(), summaries, s.Now()))
}

func TestShortOfRoomUneventfulPodsGoFirst(t *testing.T) {
	var clock clock
	const limit = 8 << 20
	s, pruner := openPruned(t, storetest.File(t), Options{MaxSize: limit, Now: clock.now}, retention.Default)
	trouble := crash(stored.Period{From: epoch, To: epoch})
	step := func(prefix string, findings ...stored.WholeEpisode) {
		fill(t, s, prefix, 50, true, findings...)
		clock.advance(time.Hour)
		must(t, pruner.Prune(t.Context()))
		if figures, err := s.Figures(t.Context()); err != nil || figures.Size > limit {
			t.Fatalf("the size is %d, %v", figures.Size, err)
		}
	}
	step("troubled-first-", trouble)
	for i := range 15 {
		step(fmt.Sprint("quiet-", i, "-"))
	}
	if count(t, s, `subjects WHERE name LIKE 'troubled%'`) != 50 || count(t, s, `subjects WHERE name LIKE 'quiet-0-%'`) > 0 {
		t.Error("want the oldest quiet pods gone, and the troubled ones kept")
	}
	if known, err := s.Clock(t.Context()); err != nil || known.Clusters["lab"].ThinnedTo.IsZero() || !known.Clusters["lab"].PrunedTo.IsZero() {
		t.Errorf("want it noted that only quiet pods are missing; got %+v, %v", known, err)
	}
	for i := range 10 {
		step(fmt.Sprint("troubled-", i, "-"), trouble)
	}
	if count(t, s, `subjects WHERE name LIKE 'troubled-first%' OR name LIKE 'quiet%'`) > 0 || count(t, s, `subjects WHERE name LIKE 'troubled-9-%'`) != 50 {
		t.Error("want only the newest troubled pods")
	}

	clock.advance(2 * retention.Default)
	must(t, pruner.Prune(t.Context()))
	must(t, s.Close())
	if size := fileSize(s.name); size > limit/20 {
		t.Errorf("an empty database takes %d bytes", size)
	}
}

func TestWhenNothingCanGoRecordingWaits(t *testing.T) {
	var clock clock
	s, pruner := openPruned(t, storetest.File(t), Options{MaxSize: 4 << 20, Now: clock.now}, retention.Default)
	fill(t, s, "live-", 1, false)
	must(t, s.SaveIncident(t.Context(), stored.Incident{ID: "a", About: []byte("{}")}, stored.Contents{Document: make([]byte, 900<<10), Observations: []byte{0}}))
	for i := range 150 {
		o := status(fmt.Sprint("more-", i), 1)
		o.Cluster = "imported"
		o.PodStatus.Message = strings.Repeat("x", 10<<10)
		must(t, s.Import(t.Context(), stored.SourceOf([]observation.Observation{o}, epoch)))
	}
	if err := pruner.MakeRoom(t.Context()); !errors.Is(err, retention.ErrFull) {
		t.Errorf("got %v", err)
	}
	clock.advance(time.Hour)
	keepContact(t, s)
	if _, err := s.IncidentContents(t.Context(), "a"); err != nil || len(observationsOf(t, s, podRef("live-0"))) != 1 {
		t.Errorf("room was made at the cost of a live pod or an incident: %v", err)
	}
}

func TestADamagedObservationExpiresLikeAnyOther(t *testing.T) {
	onBoth(t, func(t *testing.T, address string) {
		var clock clock
		s, pruner := openPruned(t, address, Options{Now: clock.now}, time.Hour)
		record(t, s, status("web", 1), status("web", 2), status("db", 1), status("db", 2))
		execute(t, address, `UPDATE observations SET body = (SELECT fingerprint_key FROM settings) WHERE sequence = 1`)
		clock.advance(2 * time.Hour)
		keepContact(t, s)
		must(t, pruner.Prune(t.Context()))
		if left := count(t, s, `observations`); left != 2 {
			t.Errorf("%d observations are left, want each pod's last", left)
		}
	})
}

func crash(during stored.Period) stored.WholeEpisode {
	part := []byte("{}")
	return stored.WholeEpisode{Episode: stored.Episode{Code: "app-crash", Period: during}, Rated: critical, Clues: part, Words: part, Details: part}
}
