package overview

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"podline/internal/access"
	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/base/refusal"
	"podline/internal/observation"
	"podline/internal/store/stored"
)

// A Filter selects what the overview and the lists show. Its fields hold what the
// user typed; one that cannot be used gives an ErrInvalid that names it.
type Filter struct {
	// From and To may be zero, for no bound. The overview then chooses its own.
	From, To time.Time

	Cluster, Namespace, Node string
	Selector                 string // of labels, as kubectl takes it
	Workload                 string // KIND/NAME, or a name alone
	Code                     string

	// Status selects the pods of a list by what kubectl would show, or with "Deleted" those that are gone.
	Status string

	// Severity is the least to show. By default the overview shows warnings and
	// worse, or everything with the Code.
	Severity diagnose.Severity

	// Search finds names and the text of events. Each word must match, and may be unfinished.
	Search string
}

// longestFilter bounds a search or a selector.
const longestFilter = 500

// ParseMute reads CODE, or CODE:SELECTOR as in "never-ready:app=standby".
func ParseMute(text string) (stored.Mute, error) {
	code, selector, _ := strings.Cut(text, ":")
	mute := stored.Mute{Code: strings.TrimSpace(code)}
	if diagnose.Lookup(mute.Code) == nil {
		return mute, fmt.Errorf("%q is not a finding's code; give CODE or CODE:SELECTOR, such as never-ready:app=standby", mute.Code)
	}
	var err error
	mute.Selector, err = labels.Parse(selector)
	if err != nil {
		return mute, fmt.Errorf("%q is not a label selector: %w", selector, err)
	}
	return mute, nil
}

// A query is a Filter that has been checked, and narrowed to what the viewer may see.
type query struct {
	stored.Filter
	search string

	visible access.Scopes
	scopes  access.Scopes // of those, the ones that the filter selects
	clock   stored.Clock
}

func (v *View) newQuery(ctx context.Context, f Filter) (*query, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	selector, err := labels.Parse(f.Selector)
	if err != nil {
		return nil, refusal.New(refusal.ErrInvalid, "selector", "this is not a label selector, such as app=checkout,tier!=db: %v", err)
	}
	q := &query{search: searchTerms(f.Search), Filter: stored.Filter{
		From: f.From, To: f.To, Selector: selector, Status: strings.TrimSpace(f.Status),
		Code: f.Code, IsJoint: (&diagnose.Finding{Code: f.Code}).IsJoint(), Severity: f.Severity.Rank(), Mutes: v.mutes,
	}}
	q.clock, err = v.store.Clock(ctx)
	if err != nil {
		return nil, err
	}
	q.visible, err = access.VisibleScopes(ctx, v.viewer, v.store)
	if err != nil {
		return nil, err
	}
	q.scopes = q.visible.In(strings.TrimSpace(f.Cluster), strings.TrimSpace(f.Namespace))
	q.Scopes = q.scopes.Filter()
	q.Nodes, err = v.nodesNamed(ctx, f.Cluster, strings.TrimSpace(f.Node))
	if err != nil {
		return nil, err
	}
	q.Workloads, err = v.workloadsNamed(ctx, q.scopes, f.Workload)
	return q, err
}

// nodesNamed returns nil for no name. Whoever sees a pod sees the name of its node, so this takes no more rights.
func (v *View) nodesNamed(ctx context.Context, cluster, name string) ([]stored.ID, error) {
	if name == "" {
		return nil, nil
	}
	nodes, err := v.store.Named(ctx, cluster, observation.Ref{Kind: observation.NodeKind, Name: name})
	return stored.IDs(nodes), err
}

// workloadsNamed returns nil for no name.
func (v *View) workloadsNamed(ctx context.Context, scopes access.Scopes, typed string) ([]stored.ID, error) {
	if strings.TrimSpace(typed) == "" {
		return nil, nil
	}
	kind, name := document.ParseName(typed)
	kinds := []string{kind}
	for _, info := range observation.Kinds {
		if kind == "" && info.Class == observation.WorkloadClass {
			kinds = append(kinds, info.Name)
		}
	}
	found, err := v.store.NamedIn(ctx, scopes.IDs(), kinds, name)
	return append([]stored.ID{}, found...), err
}

func (q *query) span() timeline.Span {
	return timeline.Span{From: q.From, To: q.To, Open: q.To.IsZero()}
}

func (q *query) mutes(code string) bool {
	return slices.ContainsFunc(q.Mutes, func(mute stored.Mute) bool { return mute.Code == code })
}

// failures returns the filter for everything that failed in its range and scopes, muted or not.
func (q *query) failures() stored.Filter {
	return stored.Filter{From: q.From, To: q.To, Scopes: q.Scopes, Severity: diagnose.Warning.Rank()}
}

func (f *Filter) check() error {
	switch {
	case len(f.Search) > longestFilter || len(strings.Fields(f.Search)) > 20:
		return refusal.New(refusal.ErrInvalid, "search", "a search may have at most 20 words and %d characters", longestFilter)
	case len(f.Selector) > longestFilter:
		return refusal.New(refusal.ErrInvalid, "selector", "a selector may have at most %d characters", longestFilter)
	case f.Code != "" && diagnose.Lookup(f.Code) == nil:
		return refusal.New(refusal.ErrInvalid, "code", "%q is not a finding's code", f.Code)
	case f.Severity != "" && f.Severity.Rank() == 0:
		return refusal.New(refusal.ErrInvalid, "severity", "severity is %q; it takes info, warning or critical", f.Severity)
	}
	return refusal.CheckRange(f.From, f.To)
}

// forFindings returns the query's filter for findings, searched if there is a search.
func (v *View) forFindings(ctx context.Context, q *query) (stored.Filter, error) {
	f := q.Filter
	if q.search == "" {
		return f, nil
	}
	var err error
	f.Subjects, err = v.store.SearchTroubled(ctx, f, q.search)
	return f, err
}

// Choices are the values for the filter's menus.
type Choices struct {
	Clusters, Namespaces []string

	// Statuses are the values for Filter.Status that select one of the viewer's pods, or may.
	Statuses []string
}

// Choices returns the clusters that the viewer sees, their namespaces or those of one, and their pods' statuses.
func (v *View) Choices(ctx context.Context, cluster string) (Choices, error) {
	visible, err := access.VisibleScopes(ctx, v.viewer, v.store)
	if err != nil {
		return Choices{}, err
	}
	choices := choicesOf(visible, cluster)
	choices.Statuses, err = v.statuses(ctx, visible.Filter())
	return choices, err
}

func choicesOf(visible access.Scopes, cluster string) Choices {
	choices := Choices{Clusters: visible.Clusters()}
	for _, scope := range visible.In(cluster, "").List {
		if scope.Namespace != "" {
			choices.Namespaces = append(choices.Namespaces, scope.Namespace)
		}
	}
	slices.Sort(choices.Namespaces)
	choices.Namespaces = slices.Compact(choices.Namespaces)
	return choices
}

func (v *View) statuses(ctx context.Context, scopes stored.Scopes) ([]string, error) {
	others, err := v.store.Statuses(ctx, scopes)
	return slices.Concat([]string{stored.RunningStatus}, others, []string{stored.DeletedStatus}), err
}
