package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"podline/internal/diagnose"
	"podline/internal/observation"
	"podline/internal/store"
)

// A Filter selects what the overview and the lists show. Its fields hold what the
// user typed; one that cannot be used gives an ErrInvalid that names it.
type Filter struct {
	// From and To may be zero, for no bound. The overview then chooses its own.
	From, To time.Time

	Cluster, Namespace, Node string
	Selector                 string // of labels, as kubectl takes it
	Code                     string

	// Severity is the least to show. By default the overview shows warnings and
	// worse, or everything with the Code.
	Severity diagnose.Severity

	// Search finds names and the text of events. Each word must match, and may be unfinished.
	Search string
}

// longestFilter bounds a search or a selector.
const longestFilter = 500

// A Mute hides the findings with a code from the overview and the lists.
type Mute struct {
	Code     string
	Selector labels.Selector // of pods; nil for all
}

// ParseMute reads CODE, or CODE:SELECTOR as in "never-ready:app=standby".
func ParseMute(text string) (Mute, error) {
	code, selector, _ := strings.Cut(text, ":")
	mute := Mute{Code: strings.TrimSpace(code)}
	if diagnose.Lookup(mute.Code) == nil {
		return mute, fmt.Errorf("%q is not a finding's code; give CODE or CODE:SELECTOR, such as never-ready:app=standby", mute.Code)
	}
	var err error
	if mute.Selector, err = labels.Parse(selector); err != nil {
		return mute, fmt.Errorf("%q is not a label selector: %w", selector, err)
	}
	return mute, nil
}

// A sieve is a Filter that has been checked, and narrowed to what the viewer may see.
type sieve struct {
	store.Filter
	scopes scopeSet
	search string
	clock  clock
}

func (v *View) sieve(ctx context.Context, f Filter) (*sieve, error) {
	s := &sieve{search: strings.TrimSpace(f.Search)}
	s.Filter = store.Filter{From: f.From, To: f.To, Code: f.Code, Severity: f.Severity.Rank(), Mutes: v.history.mutes}
	if err := f.check(); err != nil {
		return nil, err
	}
	var err error
	if s.Selector, err = labels.Parse(f.Selector); err != nil {
		return nil, refuse(ErrInvalid, "selector", "this is not a label selector, such as app=checkout,tier!=db: %v", err)
	}
	if s.clock, err = v.history.clock(ctx); err != nil {
		return nil, err
	}
	if s.scopes, err = v.scopes(ctx, strings.TrimSpace(f.Cluster), strings.TrimSpace(f.Namespace)); err != nil {
		return nil, err
	}
	s.Scopes = s.scopes.filter()
	if node := strings.TrimSpace(f.Node); node != "" {
		// Whoever sees a pod sees the name of its node, so this takes no more rights.
		nodes, err := v.store.Named(ctx, f.Cluster, observation.Ref{Kind: observation.NodeKind, Name: node})
		s.Nodes = store.IDs(nodes)
		return s, err
	}
	return s, nil
}

func (f *Filter) check() error {
	switch {
	case len(f.Search) > longestFilter || len(strings.Fields(f.Search)) > 20:
		return refuse(ErrInvalid, "search", "a search may have at most 20 words and %d characters", longestFilter)
	case len(f.Selector) > longestFilter:
		return refuse(ErrInvalid, "selector", "a selector may have at most %d characters", longestFilter)
	case f.Code != "" && diagnose.Lookup(f.Code) == nil:
		return refuse(ErrInvalid, "code", "%q is not a finding's code", f.Code)
	case f.Severity != "" && f.Severity.Rank() == 0:
		return refuse(ErrInvalid, "severity", "severity is %q; it takes info, warning or critical", f.Severity)
	}
	return checkRange(f.From, f.To)
}

// withFindings returns the filter for findings, searched if there is a search.
func (v *View) withFindings(ctx context.Context, s *sieve) (store.Filter, error) {
	f := s.Filter
	if s.search == "" {
		return f, nil
	}
	var err error
	f.Subjects, err = v.store.SearchTroubled(ctx, f, s.search)
	return f, err
}

// Choices are the values for the filter's menus.
type Choices struct {
	Clusters, Namespaces []string
}

// Choices returns the clusters that the viewer sees, and their namespaces or those of one.
func (v *View) Choices(ctx context.Context, cluster string) (Choices, error) {
	visible, err := v.scopes(ctx, "", "")
	choices := Choices{Clusters: visible.clusters()}
	for _, scope := range visible.list {
		if scope.Namespace != "" && cmp.Or(cluster, scope.Cluster) == scope.Cluster {
			choices.Namespaces = append(choices.Namespaces, scope.Namespace)
		}
	}
	slices.Sort(choices.Namespaces)
	choices.Namespaces = slices.Compact(choices.Namespaces)
	return choices, err
}
