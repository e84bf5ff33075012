package chains

import (
	"bytes"
	"context"
	"slices"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
	"podline/internal/store/stored"
)

// A Source holds findings.
type Source interface {
	FindingsAbout(ctx context.Context, objects []stored.Object) ([]stored.Finding, error)
	FindingsByID(ctx context.Context, ids []string) ([]stored.Finding, error)
	FindingsCausedBy(ctx context.Context, ids []string, limit int) ([]stored.Finding, error)
	FindingsWithAddresses(ctx context.Context, cluster string, during stored.Period, limit int) ([]stored.Finding, error)
}

// Bounds on what is read around some findings.
const (
	longestChain     = 12
	mostConsequences = 20 // of one finding
	mostAddressed    = 500
)

// A Reader reads findings as they stand by a clock.
type Reader struct {
	Source Source
	Clock  stored.Clock

	// Brief leaves out their evidence, patches, related objects and addresses.
	Brief bool

	// Judged holds the objects whose findings the caller has derived afresh. Their stored ones are left out.
	Judged map[stored.Object]bool
}

func (r Reader) decode(rows []stored.Finding, err error) ([]diagnose.Finding, error) {
	if err != nil {
		return nil, err
	}
	findings := make([]diagnose.Finding, 0, len(rows))
	for _, row := range rows {
		if r.Brief {
			row.Whole, _, _ = bytes.Cut(row.Whole, []byte("\n"))
		}
		f, err := Decode(row)
		if err != nil {
			return nil, err
		}
		if !r.Judged[ObjectOf(f.Subject)] {
			age(&f, row.Worded, r.Clock.KnownUntil(f.Subject.Cluster))
			findings = append(findings, f)
		}
	}
	return findings, nil
}

// About returns the objects' findings.
func (r Reader) About(ctx context.Context, objects []stored.Object) ([]diagnose.Finding, error) {
	var wanted []stored.Object
	seen := map[stored.Object]bool{}
	for _, object := range objects {
		object = object.Identity()
		if !seen[object] && !r.Judged[object] {
			seen[object] = true
			wanted = append(wanted, object)
		}
	}
	return r.decode(r.Source.FindingsAbout(ctx, wanted))
}

// ByID returns those of the findings that exist.
func (r Reader) ByID(ctx context.Context, ids []string) ([]diagnose.Finding, error) {
	return r.decode(r.Source.FindingsByID(ctx, ids))
}

// Consequences returns the latest of the findings that follow directly from some.
func (r Reader) Consequences(ctx context.Context, ids []string) ([]diagnose.Finding, error) {
	return r.decode(r.Source.FindingsCausedBy(ctx, ids, mostConsequences))
}

// WithCauses returns the findings, and after them all that they follow from.
func (r Reader) WithCauses(ctx context.Context, findings []diagnose.Finding) ([]diagnose.Finding, error) {
	known := map[string]bool{"": true}
	for _, f := range findings {
		known[f.ID] = true
	}
	latest := findings
	for range longestChain {
		var missing []string
		for _, f := range latest {
			if !known[f.CausedBy] {
				known[f.CausedBy] = true
				missing = append(missing, f.CausedBy)
			}
		}
		var err error
		latest, err = r.ByID(ctx, missing)
		if err != nil || len(latest) == 0 {
			return findings, err
		}
		findings = append(findings, latest...)
	}
	return findings, nil
}

// Link links findings to each other and to the stored ones. It returns them first,
// in their order, and then the stored ones that it read, of which many are unrelated.
func (r Reader) Link(ctx context.Context, findings []diagnose.Finding) ([]diagnose.Finding, error) {
	suspects, anyService := diagnose.Suspects(findings)
	objects := make([]stored.Object, len(suspects))
	for i, suspect := range suspects {
		objects[i] = ObjectOf(suspect)
	}
	candidates, err := r.About(ctx, objects)
	if err != nil {
		return nil, err
	}
	if anyService {
		addressed, err := r.addressed(ctx, findings)
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, addressed...)
	}
	// An info finding becomes a warning if something follows from it.
	var harmless []string
	for _, f := range findings {
		if f.Severity == diagnose.Info && !f.IsNote() {
			harmless = append(harmless, f.ID)
		}
	}
	consequences, err := r.Consequences(ctx, harmless)
	if err != nil {
		return nil, err
	}
	all, err := r.WithCauses(ctx, Join(findings, candidates, consequences))
	diagnose.Link(all)
	return all, err
}

// addressed returns the findings about what other programs connect to, from the time of the given ones.
func (r Reader) addressed(ctx context.Context, findings []diagnose.Finding) ([]diagnose.Finding, error) {
	const margin = 5 * time.Minute
	byCluster := map[string][]timeline.Span{}
	for _, f := range findings {
		byCluster[f.Subject.Cluster] = append(byCluster[f.Subject.Cluster], f.Extent().Widened(margin, margin))
	}
	var addressed []diagnose.Finding
	for cluster, spans := range byCluster {
		united := timeline.Unite(spans, 0)
		during := stored.Period{From: united[0].From, To: united[len(united)-1].To}
		more, err := r.decode(r.Source.FindingsWithAddresses(ctx, cluster, during, mostAddressed))
		if err != nil {
			return nil, err
		}
		addressed = append(addressed, more...)
	}
	return addressed, nil
}

// Join returns some findings, and after them those of the others that have a new ID.
func Join(findings []diagnose.Finding, others ...[]diagnose.Finding) []diagnose.Finding {
	joined := slices.Clone(findings)
	seen := make(map[string]bool, len(findings))
	for _, f := range findings {
		seen[f.ID] = true
	}
	for _, f := range slices.Concat(others...) {
		if !seen[f.ID] {
			seen[f.ID] = true
			joined = append(joined, f)
		}
	}
	return joined
}

// An Index holds linked findings by their IDs.
type Index map[string]*diagnose.Finding

// IndexOf returns the index of some findings.
func IndexOf(findings []diagnose.Finding) Index {
	index := make(Index, len(findings))
	for i := range findings {
		index[findings[i].ID] = &findings[i]
	}
	return index
}

// Causes returns what a finding follows from, the nearest first.
func (index Index) Causes(f *diagnose.Finding) []*diagnose.Finding {
	var causes []*diagnose.Finding
	// Findings that were stored at different times can form a loop.
	for cause := index[f.CausedBy]; cause != nil && cause.ID != f.ID && len(causes) < longestChain; cause = index[cause.CausedBy] {
		causes = append(causes, cause)
	}
	return causes
}

// Root returns the first finding of a finding's chain, which may be itself.
func (index Index) Root(f *diagnose.Finding) *diagnose.Finding {
	causes := index.Causes(f)
	if len(causes) == 0 {
		return f
	}
	return causes[len(causes)-1]
}

// WithCauses returns the findings, and after them those of the index that they follow from.
func (index Index) WithCauses(findings []diagnose.Finding) []diagnose.Finding {
	var causes []diagnose.Finding
	for i := range findings {
		for _, cause := range index.Causes(&findings[i]) {
			causes = append(causes, *cause)
		}
	}
	return Join(findings, causes)
}
