// Package verify follows rollouts, watches them for a while after they finish, and says whether the new revisions are good.
package verify

import (
	"context"
	"errors"
	"slices"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/collector"
	"podline/internal/observation"
)

// Kinds are those that can be verified.
var Kinds = []string{observation.DeploymentKind, observation.StatefulSetKind, observation.DaemonSetKind, observation.JobKind}

// Options say what to verify, and how strictly.
type Options struct {
	Workloads []document.Subject

	// Timeout is how long a rollout may take, and For how long it is watched afterwards.
	Timeout, For time.Duration
	FailOn       diagnose.Severity

	// Progress is told each step, in a sentence.
	Progress func(string)
}

// A Result is the answer.
type Result struct {
	State document.State // healthy only if all passed

	// Summaries has a sentence for each workload, the worst first.
	Summaries []string

	// Document has only the findings that bear on the answer, and is nil if none does.
	Document *document.Document
}

const (
	pollEvery = time.Second

	// settling is how long a fault is watched before it is told, since its logs and events trail it.
	settling = 5 * time.Second

	// A longer silence than this may have hidden something.
	longestSilence = 20 * time.Second

	// proofEvery is how often a quiet watch proves its contact, which a pass waits for.
	proofEvery = 10 * time.Second
)

// Run verifies rollouts with the collector that connect makes. It stops at the first fault. An error means that it could not tell.
func Run(ctx context.Context, connect func(collector.Config) (*collector.Collector, error), options Options) (*Result, error) {
	seen := &memory{}
	config := collector.Config{Probes: collector.ProbeConfig{Source: collector.Off}, CaptureLogs: true, WatchFor: proofEvery, Sink: seen}
	var gates []*gate
	for _, workload := range options.Workloads {
		config.Namespaces = append(config.Namespaces, workload.Namespace)
		gates = append(gates, newGate(workload, options, time.Now()))
	}
	cluster, err := connect(config)
	if err != nil {
		return nil, err
	}
	if err := cluster.Reach(ctx); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() { _ = cluster.Run(ctx) }() // only its sink can fail it, and this one cannot

	for {
		began := time.Now()
		view := viewOf(cluster, seen, options.Workloads)
		for _, g := range gates {
			if g.verdict == nil && ctx.Err() == nil {
				g.verdict = g.judge(view.of(ctx, g.workload))
			}
		}
		isOpen := func(g *gate) bool { return g.verdict == nil }
		hasFailed := func(g *gate) bool { return !isOpen(g) && g.verdict.state == document.Failing }
		if !slices.ContainsFunc(gates, isOpen) || slices.ContainsFunc(gates, hasFailed) {
			return resultOf(gates, view.document), nil
		}
		select {
		case <-ctx.Done():
			return nil, errors.New("interrupted, so the rollout is not verified")
		case <-time.After(max(pollEvery, min(time.Since(began), settling))): // a large namespace takes a while to derive
		}
	}
}

func resultOf(gates []*gate, latest *document.Document) *Result {
	var verdicts []*verdict
	for _, g := range gates {
		if g.verdict == nil {
			g.verdict = g.decide(document.Unknown, nil, "%s was not watched to the end.", g.name)
		}
		verdicts = append(verdicts, g.verdict)
	}
	worstFirst := []document.State{document.Failing, document.Unknown, document.Healthy}
	slices.SortStableFunc(verdicts, func(a, b *verdict) int { return slices.Index(worstFirst, a.state) - slices.Index(worstFirst, b.state) })

	result := &Result{State: verdicts[0].state}
	var findings []diagnose.Finding
	for _, v := range verdicts {
		result.Summaries = append(result.Summaries, v.summary)
		for _, f := range v.findings {
			if !slices.ContainsFunc(findings, func(told diagnose.Finding) bool { return told.ID == f.ID }) {
				findings = append(findings, f)
			}
		}
	}
	if len(findings) > 0 {
		told := *latest
		told.Keep(findings)
		result.Document = &told
	}
	return result
}
