package backend

import (
	"slices"
	"testing"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/observation"
	"podline/internal/store/stored"
	"podline/test/script"
)

// record appends observations as a recorder would, a part at a time, and summarises after each.
func (f *fixture) record(t tester, in input, parts int) {
	sorted := slices.SortedStableFunc(slices.Values(in.observations), func(a, b observation.Observation) int { return a.Stamp().Compare(b.Stamp()) })
	for part := range slices.Chunk(sorted, len(sorted)/parts+1) {
		f.set(part[len(part)-1].Stamp())
		must(t, f.store.Append(t.Context(), observation.Batch{Observations: part}))
		must(t, f.store.Flush(t.Context()))
		must(t, f.Summarise(t.Context()))
	}
	f.set(in.now)
}

func TestALongHistoryInPiecesGivesWhatAFreshDerivationDoes(t *testing.T) {
	s := script.Run(t, script.CrashLoop(400))
	subject := document.Subject{Kind: observation.PodKind, Namespace: script.Namespace, Name: "web"}
	for _, parts := range []int{1, 7} {
		f := open(t)
		f.record(t, input{s.Observations, s.Now}, parts)
		pods, err := f.store.Named(t.Context(), "", subject.Ref())
		must(t, err)
		if pieces, err := f.store.Pasts(t.Context(), stored.IDs(pods), stored.Period{}); len(pieces) < 3 {
			t.Fatalf("it is stored in %d pieces: %v", len(pieces), err)
		}
		for _, hours := range []int{0, 3, 20, 36} {
			q := asking(subject)
			if hours > 0 {
				q.From, q.To = script.Start.Add(time.Duration(hours)*time.Hour), script.Start.Add(time.Duration(hours+1)*time.Hour)
			}
			got, want := f.load(t, q), q.Derive(s.Observations, s.Now)
			if hours > 0 {
				// A range knows since when events are throttled only from its own pieces.
				got.Pods[0].Throttling = want.Pods[0].Throttling
			}
			same(t, "the pod", got.Pods, want.Pods)
			if got.Findings[0].Summary != want.Findings[0].Summary {
				t.Errorf("it leads with %q, want %q", got.Findings[0].Summary, want.Findings[0].Summary)
			}
		}
	}
}

func TestAPodThatHasCalmedDownIsReadFromItsPieces(t *testing.T) {
	const up = "66001s endpoint web ready\n66002s ready\n"
	subject := document.Subject{Kind: observation.PodKind, Namespace: script.Namespace, Name: "web"}
	for name, ending := range map[string]string{
		"it stays up":    up + "30h probes liveness since=66000s pass=4200\n30h now\n",
		"it is deleted":  up + "66100s delete\n66101s endpoint web terminating\n66105s exit 0\n66106s gone\n30h now\n",
		"it fails again": up + "25h probes liveness since=66000s pass=2400\n26h exit 0\n26h1s endpoint web not-ready\n26h10s start\n26h20m now\n",
	} {
		t.Run(name, func(t *testing.T) {
			s, f := script.Run(t, script.CrashLoop(200)+ending), open(t)
			calm := script.Start.Add(24 * time.Hour)
			isLate := func(o observation.Observation) bool { return o.Stamp().After(calm) && o.Coverage == nil }
			f.set(s.Now)
			must(t, f.store.Append(t.Context(), observation.Batch{Observations: slices.DeleteFunc(slices.Clone(s.Observations), isLate)}))
			must(t, f.store.Flush(t.Context()))
			must(t, f.Summarise(t.Context()))
			pods, err := f.store.Named(t.Context(), "", subject.Ref())
			must(t, err)
			pieces, err := f.store.Pasts(t.Context(), stored.IDs(pods), stored.Period{})
			if must(t, err); pieces[len(pieces)-1].To.Sub(pieces[len(pieces)-1].ReadFrom) > time.Hour {
				t.Errorf("it is read again from %v", pieces[len(pieces)-1].ReadFrom)
			}
			f.record(t, input{s.Observations, s.Now}, 1)
			same(t, "the pod", f.load(t, asking(subject)).Pods, asking(subject).Derive(s.Observations, s.Now).Pods)
		})
	}
}
