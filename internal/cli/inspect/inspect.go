// Package inspect explains something in a live cluster from one reading of it, with nothing recorded.
package inspect

import (
	"context"
	"fmt"
	"slices"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/collector"
	"podline/internal/observation"
)

// Bounds on the reading of logs, which go through a kubelet that may be down.
const (
	mostLogs    = 24 // pods
	logPatience = 3 * time.Second
)

// Explain returns a subject's document with its observations, and each missing permission that left something out.
// The subject's kind may be any word that kubectl takes for one.
func Explain(ctx context.Context, cluster *collector.Collector, subject document.Subject) (*document.Document, []string, error) {
	var kind collector.Kind
	if subject.Kind != "" {
		var err error
		if kind, err = cluster.Find(ctx, subject.Kind); err != nil {
			return nil, nil, err
		}
		if subject.Kind = kind.Name; !kind.Namespaced {
			subject.Namespace = ""
		}
	}
	snapshot, err := read(ctx, cluster, subject, kind)
	if err != nil {
		return nil, nil, err
	}
	request := document.Request{Subjects: []document.Subject{subject}}
	derive := func() *document.Document {
		return request.Derive(snapshot.Observations, observation.Instant(time.Now()))
	}
	explained := derive()

	// A pod's snapshot comes with its logs.
	if pods := podsToQuote(explained); len(pods) > 0 && subject.Kind != observation.PodKind {
		patient, cancel := context.WithTimeout(ctx, logPatience)
		defer cancel()
		cluster.AddLogs(patient, snapshot, pods)
		explained = derive()
	}
	explained.Observations = snapshot.Observations
	return explained, snapshot.Problems, nil
}

func read(ctx context.Context, cluster *collector.Collector, subject document.Subject, kind collector.Kind) (*collector.Snapshot, error) {
	switch subject.Kind {
	case observation.PodKind:
		return cluster.Snapshot(ctx, subject.Namespace, subject.Name)
	case observation.ConfigMapKind, observation.SecretKind:
		return nil, fmt.Errorf("a %s is explained with what uses it; name that pod or workload, or the namespace", subject.Kind)
	}
	snapshot, err := cluster.Survey(ctx, subject.Ref(), kind)
	if err != nil {
		return nil, err
	}
	isInside := func(o observation.Observation) bool {
		return o.Subject.Kind != observation.ClusterKind && o.Subject.Namespace == subject.Namespace
	}
	if subject.Kind == "" && !slices.ContainsFunc(snapshot.Observations, isInside) && len(snapshot.Problems) == 0 {
		return nil, fmt.Errorf("namespace %s does not exist, or has nothing in it", subject.Namespace)
	}
	describesIt := func(o observation.Observation) bool { return o.Event == nil && o.Subject.ByName() == subject.Ref() }
	if subject.Kind == "" || slices.ContainsFunc(snapshot.Observations, describesIt) {
		return snapshot, nil
	}
	missing := subject.Kind + " " + subject.Name
	if subject.Namespace != "" {
		missing += " in namespace " + subject.Namespace
	}
	return nil, fmt.Errorf("there is no %s; for one that was deleted, ask a Podline that was recording, with --server", missing)
}

// podsToQuote returns the pods whose logs may say more: one for each story first, and then their replicas.
func podsToQuote(d *document.Document) []string {
	var first, replicas []string
	for _, story := range d.Chains() {
		for _, step := range append([]document.Chain{story}, story.Consequences...) {
			if !step.ReadsLogs() {
				continue
			}
			first = append(first, step.Subject.UID)
			for _, alike := range step.Alike {
				replicas = append(replicas, alike.Subject.UID)
			}
		}
	}
	pods := slices.Concat(first, replicas)
	return pods[:min(len(pods), mostLogs)]
}
