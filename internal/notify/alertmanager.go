package notify

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"
)

// An alert fires for its lifetime unless it is sent again. That is long enough to outlast a restart of Podline.
const (
	refreshEvery  = time.Minute
	alertLifetime = 15 * time.Minute

	// endRepeated is how long an end is sent again, as Alertmanager's API asks.
	endRepeated = 5 * time.Minute
)

type alertmanager struct {
	endpoint
	ends map[string]end // by the alert's labels
}

type end struct {
	alert     alert
	delivered time.Time
}

// Alertmanager returns the receiver at an Alertmanager's address, with or without the path of its API.
func Alertmanager(address string, connection ...Connection) (Receiver, error) {
	target, err := newEndpoint("alertmanager", address, connection)
	if err != nil {
		return nil, err
	}
	const path = "/api/v2/alerts"
	target.url.Path = strings.TrimSuffix(strings.TrimRight(target.url.Path, "/"), path) + path
	return &alertmanager{target, map[string]end{}}, nil
}

func (*alertmanager) take(waiting int, _ time.Time) (int, time.Duration) { return waiting, 0 }

type alert struct {
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt"`
	GeneratorURL string            `json:"generatorURL,omitempty"`
}

// send adds the recent ends to every request, but never that of an alert that has fired again.
func (a *alertmanager) send(ctx context.Context, messages []Message, now time.Time) *failure {
	ends := maps.Clone(a.ends)
	maps.DeleteFunc(ends, func(_ string, e end) bool { return now.Sub(e.delivered) > endRepeated })
	firing := map[string]alert{}
	for _, m := range messages {
		alert := alertOf(m, now)
		labels := string(encode(alert.Labels))
		delete(ends, labels)
		delete(firing, labels)
		if m.Type == Resolved {
			ends[labels] = end{alert, now}
		} else {
			firing[labels] = alert
		}
	}
	var alerts []alert
	for _, e := range ends {
		alerts = append(alerts, e.alert)
	}
	if alerts = slices.AppendSeq(alerts, maps.Values(firing)); len(alerts) > 0 {
		if failed := a.post(ctx, encode(alerts), nil); failed != nil {
			return failed
		}
	}
	a.ends = ends
	return nil
}

// alertOf takes its labels from the story as it was announced, so that the alert that ends is the one that fired.
func alertOf(m Message, now time.Time) alert {
	s := m.Data
	a := alert{
		Labels: map[string]string{
			"alertname": "PodlineFinding", "severity": string(s.Severity), "code": s.Finding.Code,
			"cluster": s.Subject.Cluster, "namespace": s.Subject.Namespace, "kind": s.Subject.Kind, "workload": s.Subject.Name,
		},
		Annotations: map[string]string{
			"summary": s.title(), "description": s.Finding.Summary, "fix": s.Finding.Fix, "reason": s.Finding.Reason, "affected": s.reach(),
		},
		StartsAt: s.Began, EndsAt: now.Add(alertLifetime), GeneratorURL: s.URL,
	}
	maps.Copy(a.Labels, s.Labels)
	if m.Type == Resolved {
		a.EndsAt = m.Timestamp
	}
	// A node's clock may be ahead, and Alertmanager refuses an alert that ends before it starts.
	if a.StartsAt.After(a.EndsAt) {
		a.StartsAt = a.EndsAt
	}
	isEmpty := func(_, value string) bool { return value == "" }
	maps.DeleteFunc(a.Labels, isEmpty)
	maps.DeleteFunc(a.Annotations, isEmpty)
	return a
}
