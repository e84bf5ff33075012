// Package status says what is being recorded, and how well.
package status

import (
	"context"
	"time"

	"podline/internal/access"
	"podline/internal/analysis/timeline"
	"podline/internal/store/stored"
)

// Status is what is being recorded, and how well, as of Now.
type Status struct {
	Now      time.Time       `json:"now"`
	Clusters []ClusterStatus `json:"clusters"`
	Database stored.Figures  `json:"database"`

	// Receivers are those of notifications.
	Receivers []Receiver `json:"receivers,omitempty"`

	// Jobs says which replica does what, if the database can have several.
	Jobs []Job `json:"jobs,omitempty"`

	// Hidden are the clusters of which this replica shows nothing.
	Hidden []access.Hidden `json:"hidden,omitempty"`
}

// ClusterStatus is what is known of one cluster.
type ClusterStatus struct {
	Name string `json:"name"`

	// Imported is the time that imports tell of, if any do.
	Imported timeline.Span `json:"imported,omitzero"`

	// SilentSince is set while its pods are not heard from, though it has been recorded.
	SilentSince   time.Time      `json:"silentSince,omitzero"`
	Interruptions []Interruption `json:"interruptions,omitempty"`

	Watches []Watch       `json:"watches"`
	Probes  ProbeCoverage `json:"probeCounters"`
}

// A Store knows what was watched.
type Store interface {
	access.ScopeLister
	Clock(ctx context.Context) (stored.Clock, error)
	Holders() stored.Holders
	Figures(ctx context.Context) (stored.Figures, error)
	AllWatches(ctx context.Context, clusters ...string) ([]stored.Subject, error)
	OfKinds(ctx context.Context, cluster string, namespaces, kinds []string) ([]stored.Subject, error)
	Observations(ctx context.Context, subjects []stored.Subject, visit stored.Visitor) error
	LatestCoverage(ctx context.Context, subjects []stored.Subject, visit stored.Visitor) error
}

// Read returns the status of the clusters and namespaces that the viewer sees.
func Read(ctx context.Context, store Store, viewer access.Viewer) (*Status, error) {
	clock, err := store.Clock(ctx)
	if err != nil {
		return nil, err
	}
	visible, err := access.VisibleScopes(ctx, viewer, store)
	if err != nil {
		return nil, err
	}
	status := &Status{Now: clock.Wall, Clusters: []ClusterStatus{}}
	for _, name := range visible.Clusters() {
		cluster, err := readCluster(ctx, store, viewer, clock, name)
		if err != nil {
			return nil, err
		}
		status.Clusters = append(status.Clusters, cluster)
	}
	status.Jobs = listJobs(store.Holders(), visible.Clusters())
	status.Database, err = store.Figures(ctx)
	return status, err
}

func readCluster(ctx context.Context, store Store, viewer access.Viewer, clock stored.Clock, name string) (ClusterStatus, error) {
	known, now := clock.Clusters[name], clock.Now(name)
	cluster := ClusterStatus{Name: name, Imported: timeline.Span{From: known.ImportedFrom, To: known.ImportedTo}}
	stretches, err := readStretches(ctx, store, viewer, name)
	if err != nil {
		return cluster, err
	}
	cluster.Watches, cluster.Interruptions = describeWatches(stretches, now), listInterruptions(stretches)
	if !known.Contact.IsZero() {
		cluster.SilentSince, _ = silentSince(cluster.Watches)
	}
	if viewer.SeesNodes(ctx, name) {
		cluster.Probes, err = readProbeCoverage(ctx, store, name, now)
	}
	return cluster, err
}
