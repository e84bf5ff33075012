package agent

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/base/paging"
	"podline/internal/base/refusal"
	"podline/internal/base/when"
	"podline/internal/importer"
	"podline/internal/observation"
	"podline/internal/query/history"
	"podline/internal/query/overview"
	"podline/internal/render/export"
)

// Scope is where and when a tool looks.
type Scope struct {
	Cluster   string `json:"cluster,omitempty" jsonschema:"needed only where several clusters have the same names"`
	Namespace string `json:"namespace,omitempty"`
	From      string `json:"from,omitempty" jsonschema:"RFC 3339, or a time such as now-6h; by default the last hour that was recorded"`
	To        string `json:"to,omitempty" jsonschema:"like from"`
}

// About is a Scope with a subject.
type About struct {
	Scope
	Subject string `json:"subject,omitempty" jsonschema:"KIND/NAME as kubectl takes it, such as deploy/checkout; leave it out for the whole namespace"`
}

func (t Tools) filter(in Scope) (filter overview.Filter, err error) {
	filter.Cluster, filter.Namespace = in.Cluster, in.Namespace
	if filter.From, err = t.parseTime("from", in.From); err != nil {
		return filter, err
	}
	filter.To, err = t.parseTime("to", in.To)
	return filter, err
}

func (t Tools) parseTime(field, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	at, err := when.Parse(text, t.Now(), time.UTC)
	if err != nil {
		return at, refusal.New(refusal.ErrInvalid, field, "%s: %v", field, err)
	}
	return observation.Instant(at), nil
}

func (t Tools) whatsFailing(ctx context.Context, in Scope, a *answer) error {
	const mostEntries = 8
	filter, err := t.filter(in)
	if err != nil {
		return err
	}
	o, err := t.View.Overview.Read(ctx, filter, paging.Range{Limit: mostEntries})
	if err != nil {
		return err
	}
	a.line("From %s to %s. Stories of failure: %d. Workloads healthy: %d; not known: %d.", stamp(o.From), stamp(o.To), o.Total, o.Healthy, o.Unknown)
	if o.Total+o.Healthy+o.Unknown == 0 {
		a.line("Not known. Nothing that you may see was recorded there and then.")
	}
	cuts := []time.Time{o.To}
	for _, gap := range o.Gaps[max(len(o.Gaps)-2, 0):] {
		cuts = append(cuts, gap.From)
		a.line("Not watched from %s to %s: %s", stamp(cmp.Or(gap.From, o.From)), stamp(cmp.Or(gap.To, o.To)), gap.Reason)
	}
	for _, e := range o.Entries {
		a.line("")
		a.line("%s %s: %s", e.Severity, codeOf(e.Lead.Code, e.Lead.Reason), nameOf(e.Subject.Kind, e.Subject.Namespace, e.Subject.Name))
		span := e.Span()
		if !e.LastSeen.IsZero() {
			span, cuts = timeline.Between(e.From, e.LastSeen), append(cuts, e.LastSeen)
		}
		a.line("When: %s", during(span, cuts))
		a.line("Cause: %s", e.Lead.Headline())
		if e.Effect != nil {
			a.line("Led to: %s", e.Effect.Headline())
		}
		if len(e.Earlier) > 0 {
			a.line("It happened %s before in this range.", timeline.Times(len(e.Earlier)))
		}
		if e.AffectedCount > 0 {
			var names []string
			for _, affected := range e.Affected[:min(len(e.Affected), mostEntries)] {
				names = append(names, affected.Namespace+"/"+affected.Name)
			}
			a.line("Affects %s: %s", timeline.Plural(e.AffectedCount, "other workload"), strings.Join(names, ", "))
		}
		a.line("Fix: %s", e.Lead.Fix)
		a.line("Link: %s", t.BaseURL.JoinPath("stories", e.ID))
	}
	if o.Total > len(o.Entries) {
		a.line("There are %d more. Ask about one namespace.", o.Total-len(o.Entries))
	}
	return nil
}

func subjectOf(text, cluster, namespace string) (document.Subject, error) {
	subject := document.Subject{Namespace: namespace}
	if text != "" {
		var err error
		if subject, err = document.ParseSubject(text, namespace); err != nil {
			return subject, refusal.New(refusal.ErrInvalid, "subject", "%v", err)
		}
	}
	if subject.Namespace == "" && observation.InfoOf(subject.Kind).Namespaced {
		return subject, refusal.New(refusal.ErrInvalid, "namespace", "give the namespace")
	}
	subject.Cluster = cluster
	return subject, nil
}

// load returns a subject's document, and begins the answer with its range and its link.
func (t Tools) load(ctx context.Context, in About, a *answer) (*document.Document, error) {
	const mostPods = 100
	subject, err := subjectOf(in.Subject, in.Cluster, in.Namespace)
	if err != nil {
		return nil, err
	}
	filter, err := t.filter(in.Scope)
	if err != nil {
		return nil, err
	}
	query := history.Query{Newest: true, Logs: true, Paging: paging.Range{Limit: mostPods}}
	query.Subjects = []document.Subject{subject}
	if query.From, query.To, err = t.View.Overview.Range(ctx, filter); err != nil {
		return nil, err
	}
	page, err := t.View.History.Load(ctx, query)
	if err != nil {
		return nil, err
	}
	a.line("From %s to %s. Link: %s", stamp(query.From), stamp(query.To), export.Link(t.BaseURL, page.Subjects[0], query.Span()))
	if page.Total > len(page.Pods) {
		a.line("This tells of the %d most troubled of %d pods.", len(page.Pods), page.Total)
	}
	return page.Document, nil
}

func (t Tools) explain(ctx context.Context, in About, a *answer) error {
	d, err := t.load(ctx, in, a)
	if err == nil {
		a.document(d)
	}
	return err
}

func (t Tools) whatChanged(ctx context.Context, in About, a *answer) error {
	d, err := t.load(ctx, in, a)
	if err != nil {
		return err
	}
	if len(d.Changes) == 0 {
		a.line("No change was recorded in this range.")
	}
	if len(d.Gaps) > 0 {
		a.line("Part of the range was not watched, so a change may be missing.")
	}
	for _, change := range slices.Backward(d.Changes) {
		a.line("%s %s", stamp(change.At), change.Text)
	}
	for _, f := range d.Findings {
		if f.Code == "change-broke" {
			a.line("%s: %s", f.Severity, f.Headline())
		}
	}
	return nil
}

type searchInput struct {
	Cluster   string `json:"cluster,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Words     string `json:"words" jsonschema:"each must match, and may be unfinished"`
}

func (t Tools) search(ctx context.Context, in searchInput, a *answer) error {
	const mostPods = 15
	filter := overview.Filter{Cluster: in.Cluster, Namespace: in.Namespace, Search: in.Words}
	pods, err := t.View.Overview.Pods(ctx, filter, paging.Range{Limit: mostPods})
	if err != nil {
		return err
	}
	a.line("%s found; the most troubled come first.", timeline.Plural(pods.Total, "pod"))
	for _, pod := range pods.Items {
		status := pod.Status
		if pod.Deleted {
			status = "deleted"
		}
		a.line("%s: %s, %s", nameOf(pod.Kind, pod.Namespace, pod.Name), status, timeline.Plural(pod.Restarts, "restart"))
		if pod.Workload != nil && pod.Workload.Kind != observation.PodKind {
			a.line("  Of %s/%s.", pod.Workload.Kind, pod.Workload.Name)
		}
		if pod.Lead != nil && pod.Lead.Severity != diagnose.Info {
			a.line("  %s: %s", codeOf(pod.Lead.Code, pod.Lead.Reason), pod.Lead.Headline())
		}
	}
	if pods.Total > 0 {
		return nil
	}

	// A workload whose pods are refused has none to be found by.
	o, err := t.View.Overview.Read(ctx, filter, paging.Range{Limit: mostPods})
	if err != nil {
		return err
	}
	for _, e := range o.Entries {
		a.line("%s has those words.", nameOf(e.Subject.Kind, e.Subject.Namespace, e.Subject.Name))
		a.line("  %s: %s", codeOf(e.Lead.Code, e.Lead.Reason), e.Lead.Headline())
	}
	return nil
}

type trialInput struct {
	Cluster   string   `json:"cluster,omitempty"`
	Namespace string   `json:"namespace"`
	Workload  string   `json:"workload" jsonschema:"KIND/NAME, such as deploy/checkout"`
	Set       []string `json:"set,omitempty" jsonschema:"settings to try, such as liveness.failureThreshold=5; leave it out for a recommendation"`
}

func (t Tools) tryProbeSettings(ctx context.Context, in trialInput, a *answer) error {
	workload, err := subjectOf(in.Workload, in.Cluster, in.Namespace)
	if err != nil {
		return err
	}
	if observation.ClassOf(workload.Kind) != observation.WorkloadClass {
		return refusal.New(refusal.ErrInvalid, "workload", "name a workload, such as deploy/checkout")
	}
	report, err := t.View.History.Tune(ctx, workload, in.Set)
	if err != nil {
		return err
	}
	a.line("Link: %s", export.Link(t.BaseURL, report.Workload, timeline.Span{}))
	patch := report.Patch
	report.Patch = nil
	for _, line := range report.Lines() {
		a.line("%s", line)
	}
	if patch != nil {
		a.patch(patch.YAML, patch.Command)
	}
	return nil
}

// MaxText is the most bytes that explain_text reads.
const MaxText = 1 << 20

type textInput struct {
	Text string `json:"text" jsonschema:"the output or the manifests, as they are"`
}

func explainText(ctx context.Context, in textInput, a *answer) error {
	const mostItems = 10_000
	inputs := []importer.Input{importer.Stream("The text", strings.NewReader(in.Text))}
	observations, report, err := importer.ReadAll(ctx, inputs, importer.Options{Cluster: "paste", MaxBytes: MaxText, MaxItems: mostItems})
	if err != nil {
		return refusal.New(refusal.ErrInvalid, "text", "%v", err)
	}
	for _, line := range report.Summary() {
		a.line("%s", line)
	}
	a.document(report.Request.Derive(observations, report.Now))
	return nil
}
