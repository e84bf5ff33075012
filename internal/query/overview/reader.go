// Package overview reads the summaries: the overview, the lists of pods and findings, and search.
package overview

import (
	"context"
	"time"

	"podline/internal/access"
	"podline/internal/analysis/document"
	"podline/internal/observation"
	"podline/internal/store/stored"
	"podline/internal/summary/episodes"
)

// A Catalogue knows which subjects there are, and when they were watched.
type Catalogue interface {
	access.ScopeLister
	Clock(ctx context.Context) (stored.Clock, error)
	Subjects(ctx context.Context, ids []stored.ID) ([]stored.Subject, error)
	Named(ctx context.Context, cluster string, ref observation.Ref) ([]stored.Subject, error)
	NamedIn(ctx context.Context, scopes []stored.ID, kinds []string, name string) ([]stored.ID, error)
	AllWatches(ctx context.Context, clusters ...string) ([]stored.Subject, error)
	Observations(ctx context.Context, subjects []stored.Subject, visit stored.Visitor) error
	Search(ctx context.Context, typed string, scopes stored.Scopes, limit int) ([]stored.ID, error)
}

// An EpisodeIndex knows when findings held, and in which stories.
type EpisodeIndex interface {
	Troubles(ctx context.Context, f stored.Filter) ([]stored.Trouble, error)
	TroublesLike(ctx context.Context, f stored.Filter, story, pattern string) ([]stored.Trouble, error)
	TroubledWorkloads(ctx context.Context, f stored.Filter) ([]stored.ID, error)
	Harms(ctx context.Context, f stored.Filter, code string) ([]stored.Harm, error)
	Outages(ctx context.Context, f stored.Filter) ([]stored.Outage, error)
	EpisodesOf(ctx context.Context, f stored.Filter, subjects []stored.ID) ([]stored.Episode, error)
	EpisodesIn(ctx context.Context, f stored.Filter, stories []string, most int) ([]stored.Episode, error)
	Shapes(ctx context.Context, f stored.Filter, stories []string) (map[string]*stored.Shape, error)
	LatestEpisodes(ctx context.Context, f stored.Filter, offset, limit int) ([]string, int, error)
	StoryOf(ctx context.Context, id string) (string, error)
	SearchTroubled(ctx context.Context, f stored.Filter, typed string) ([]stored.ID, error)
}

// A PodIndex lists and counts pods and their workloads.
type PodIndex interface {
	Pods(ctx context.Context, f stored.Filter, offset, limit int) ([]stored.Pod, int, error)
	Statuses(ctx context.Context, scopes stored.Scopes) ([]string, error)
	Workloads(ctx context.Context, f stored.WorkloadFilter, limit int) (known, other stored.Workloads, err error)
	UnreadyWorkloads(ctx context.Context, scopes stored.Scopes) ([]stored.ID, error)
	Wanted(ctx context.Context, workloads []stored.ID) (map[stored.ID]int, error)
	Tallies(ctx context.Context, f stored.Filter, workloads []stored.ID) ([]stored.Tally, error)
	Restarts(ctx context.Context, f stored.Filter, workloads []stored.ID) (map[stored.ID]int64, error)
	Counts(ctx context.Context, f stored.Filter, workloads []stored.ID, step time.Duration, visit stored.CountVisitor) error
}

// A Store is where the summaries are.
type Store interface {
	Catalogue
	EpisodeIndex
	PodIndex
	episodes.Source
}

// A Reader reads one store's summaries.
type Reader struct {
	store Store
	mutes []stored.Mute
}

// NewReader returns a Reader that leaves out what is muted.
func NewReader(store Store, mutes []stored.Mute) *Reader {
	return &Reader{store: store, mutes: mutes}
}

// A View is the summaries as one viewer may see them.
type View struct {
	*Reader
	viewer access.Viewer
}

// As returns the summaries as the viewer may see them.
func (r *Reader) As(viewer access.Viewer) *View { return &View{r, viewer} }

func (v *View) subjects(ctx context.Context, ids []stored.ID) (map[stored.ID]stored.Subject, error) {
	subjects, err := v.store.Subjects(ctx, ids)
	byID := make(map[stored.ID]stored.Subject, len(subjects))
	for _, s := range subjects {
		byID[s.ID] = s
	}
	return byID, err
}

// subjectOf returns how a request names an object.
func subjectOf(cluster string, ref observation.Ref) document.Subject {
	return document.Subject{Cluster: cluster, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, UID: ref.UID}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
