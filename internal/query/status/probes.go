package status

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"podline/internal/observation"
	"podline/internal/store/stored"
)

// ProbeCoverage is how a cluster's probe counters are read. It is empty for a
// viewer who may not see nodes.
type ProbeCoverage struct {
	// Nodes counts those that have been read or tried lately, and Sources those
	// that were read, by how: direct or proxy.
	Nodes    int            `json:"nodes"`
	Sources  map[string]int `json:"sources,omitempty"`
	Problems []NodeProblem  `json:"problems,omitempty"`
}

// A NodeProblem is why the counters of some nodes cannot be read.
type NodeProblem struct {
	Problem string `json:"problem"`
	Nodes   int    `json:"nodes"`
	Example string `json:"example"` // one of them
}

const mostProblems = 10

func readProbeCoverage(ctx context.Context, store Store, cluster string, now time.Time) (ProbeCoverage, error) {
	nodes, err := store.OfKinds(ctx, cluster, []string{""}, []string{observation.NodeKind})
	if err != nil {
		return ProbeCoverage{}, err
	}
	latest := map[string]observation.Coverage{}
	err = store.LatestCoverage(ctx, nodes, func(_ stored.ID, o observation.Observation) {
		triedLately := now.Sub(o.Coverage.To) < time.Hour
		if triedLately && o.Coverage.To.After(latest[o.Subject.Name].To) {
			latest[o.Subject.Name] = *o.Coverage
		}
	})

	coverage := ProbeCoverage{Nodes: len(latest), Sources: map[string]int{}}
	nodesByProblem := map[string][]string{}
	for node, stretch := range latest {
		if stretch.Problem == "" {
			coverage.Sources[cmp.Or(stretch.Source, "recording")]++
		} else {
			nodesByProblem[stretch.Problem] = append(nodesByProblem[stretch.Problem], node)
		}
	}
	for problem, names := range nodesByProblem {
		coverage.Problems = append(coverage.Problems, NodeProblem{Problem: problem, Nodes: len(names), Example: slices.Min(names)})
	}
	slices.SortFunc(coverage.Problems, func(a, b NodeProblem) int {
		return cmp.Or(cmp.Compare(b.Nodes, a.Nodes), strings.Compare(a.Example, b.Example))
	})
	coverage.Problems = coverage.Problems[:min(len(coverage.Problems), mostProblems)]
	return coverage, err
}
