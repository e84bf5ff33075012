package paste

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"podline/internal/analysis/document"
)

// fuzz feeds the texts that have the cue to all of Podline's reading, since a
// parser's mistake often only shows as a panic further on.
func fuzz(f *testing.F, cues ...string) {
	for _, text := range texts(f, forms, reported, "../testdata/pastes/*.txt") {
		for _, cue := range cues {
			if strings.Contains(text, cue) && len(text) < 3000 {
				f.Add(text)
				break
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		var p Paste
		reading, err := p.Add(t.Context(), text)
		if err != nil {
			return
		}
		lines := strings.Count(text, "\n") + strings.Count(text, "\r") + 1
		for _, section := range reading.Sections {
			if l := section.Lines; l.First < 1 || l.Last < l.First || l.Last > lines {
				t.Errorf("read lines %v of %d", l, lines)
			}
		}

		var now time.Time
		observations := p.Observations("fuzz", time.Time{})
		for _, o := range observations {
			if o.Seen.IsZero() || o.Seen.Earliest.After(o.Seen.Latest) || o.Subject.Kind == "" || o.Subject.Kind == "Pod" && o.Subject.UID == "" {
				t.Errorf("made an observation that an import would refuse: %+v", o)
			}
			now = latest(now, o.Seen.Latest)
		}
		if _, err := json.Marshal(document.Derive(observations, now)); err != nil {
			t.Error(err)
		}
	})
}

func FuzzDescriptions(f *testing.F) { fuzz(f, "State:", "Name:", "Conditions:") }
func FuzzTables(f *testing.F)       { fuzz(f, "READY", "Warning ", "ENDPOINTS", "0/1") }
func FuzzManifests(f *testing.F)    { fuzz(f, "kind", "Probe:", "status:", `{"`, `": {`) }
