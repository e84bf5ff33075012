package store

import (
	"slices"

	"podline/internal/observation"
)

type cursorKey struct {
	cluster, namespace string
	resource           observation.Resource
}

// A load is what one transaction commits.
type load struct {
	rows    []row
	cursors map[cursorKey]observation.Cursor

	clusters []string // of all those

	// watched counts the rows that a watch gave. Only they make a storm: scrapes come in bursts, but at Podline's own pace.
	watched int

	taken     chan struct{} // closed when the writer starts on it, which makes room
	committed chan struct{}
}

func newLoad() *load {
	return &load{cursors: map[cursorKey]observation.Cursor{}, taken: make(chan struct{}), committed: make(chan struct{})}
}

func (l *load) empty() bool { return len(l.rows) == 0 && len(l.cursors) == 0 }

func (l *load) note(cluster string) {
	if !slices.Contains(l.clusters, cluster) {
		l.clusters = append(l.clusters, cluster)
	}
}

// without returns all that is not of a lost cluster. Its new recorder goes on from the last cursor that was committed.
func (l *load) without(isLost func(cluster string) bool) (rows []row, cursors []observation.Cursor, clusters []string) {
	rows, clusters = l.rows, slices.DeleteFunc(slices.Clone(l.clusters), isLost)
	if len(clusters) < len(l.clusters) {
		rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !slices.Contains(clusters, r.Cluster) })
	}
	for _, cursor := range l.cursors {
		if slices.Contains(clusters, cursor.Cluster) {
			cursors = append(cursors, cursor)
		}
	}
	return rows, cursors, clusters
}
