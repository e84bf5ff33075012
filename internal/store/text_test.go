package store

import (
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"podline/internal/observation"
	"podline/internal/store/stored"
)

// summarise saves a summary of each pod that is due, as describe leaves it.
func summarise(t *testing.T, s *Store, describe func(*stored.Summary)) {
	t.Helper()
	work, err := s.Due(t.Context(), stored.Pass{}, 1000)
	must(t, err)
	summaries := make([]stored.Summary, len(work))
	for i, w := range work {
		summaries[i] = stored.Summary{Work: w, Workload: w.Ref, Pod: &stored.PodSummary{}}
		describe(&summaries[i])
	}
	must(t, s.SaveSummaries(t.Context(), summaries, epoch))
}

func namesOf(t *testing.T, s *Store, ids []stored.ID) string {
	t.Helper()
	subjects, err := s.Subjects(t.Context(), ids)
	must(t, err)
	var names []string
	for _, subject := range subjects {
		names = append(names, subject.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestSearchMatchesPhrasesAndPrefixes(t *testing.T) {
	onBoth(t, func(t *testing.T, address string) {
		s := open(t, address, Options{})
		record(t, s, status("a", 1), status("b", 1), status("c", 1))
		said := map[string]string{"a": "checkout-7e9f4-x2 dial tcp 10.0.0.7:6379", "b": "7e9f4 checkout Größe the", "c": "it's 'quoted' & more"}
		summarise(t, s, func(summary *stored.Summary) { summary.Text = said[summary.Name] })
		for typed, want := range map[string]string{
			"checkout": "a b", "checkout-7e": "a", "7e9 CHECK": "a b", "10.0.0.7": "a", "0.0.10": "", "größ": "b", "the": "b",
			"'quoted'": "c", "& | !": "", `"`: "", "out": "", "checkout more": "", "\x00\xff": "",
		} {
			found, err := s.Search(t.Context(), typed, stored.Scopes{All: true}, 10)
			if got := namesOf(t, s, found); err != nil || got != want {
				t.Errorf("%q found %q, %v; want %q", typed, got, err, want)
			}
		}
	})
}

func TestSelectorsSelectAsKubernetesDoes(t *testing.T) {
	onBoth(t, func(t *testing.T, address string) {
		s := open(t, address, Options{})
		sets := map[string]labels.Set{"a": {"app": "web", "n": "7"}, "b": {"app": "db", "n": "12"}, "c": {"n": "x1"}, "d": {}}
		record(t, s, status("a", 1), status("b", 1), status("c", 1), status("d", 1))
		summarise(t, s, func(summary *stored.Summary) { summary.Labels = sets[summary.Name] })
		for _, text := range []string{"app=web", "app!=web", "app in (web,db)", "app notin (db)", "app", "!app", "n>8", "n<8", "app,n=12"} {
			selector, err := labels.Parse(text)
			must(t, err)
			var want []string
			for _, name := range []string{"a", "b", "c", "d"} {
				if selector.Matches(sets[name]) {
					want = append(want, name)
				}
			}
			pods, _, err := s.Pods(t.Context(), stored.Filter{Scopes: stored.Scopes{All: true}, Selector: selector}, 0, 10)
			var ids []stored.ID
			for _, pod := range pods {
				ids = append(ids, pod.ID)
			}
			if got := namesOf(t, s, ids); err != nil || got != strings.Join(want, " ") {
				t.Errorf("%s selects %q, %v; want %v", text, got, err, want)
			}
		}
	})
}

// An event can name any object, and one row that a database refuses would stop all recording.
func TestNoTextStopsRecording(t *testing.T) {
	onBoth(t, func(t *testing.T, address string) {
		s := open(t, address, Options{})
		var long strings.Builder
		for range 400 {
			long.WriteString(rand.Text()) // which does not compress
		}
		for i, text := range []string{"a\x00b", "\xff\xfe", long.String(), "'; DROP TABLE subjects; -- ?1 $1"} {
			o := about(observation.Ref{Kind: text, Namespace: text, Name: text, UID: text}, i)
			o.Event = &observation.Event{Name: text, Reason: text, Message: text}
			pod := status(strconv.Itoa(i), 1)
			pod.Subject.Name = text
			must(t, s.Import(t.Context(), stored.SourceOf([]observation.Observation{o, pod}, epoch)))
			summarise(t, s, func(summary *stored.Summary) {
				summary.Text, summary.Labels, summary.Pod.Status = text, map[string]string{text: text}, text
			})
			if got := observationsOf(t, s, o.Subject); len(got) != 1 || got[0].Event.Message != text {
				t.Errorf("case %d gave %d observations, or another message", i, len(got))
			}
			if _, err := s.Named(t.Context(), text, o.Subject); err != nil {
				t.Errorf("case %d: %v", i, err)
			}
		}
	})
}
