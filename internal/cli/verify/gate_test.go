package verify

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

var (
	start    = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	workload = document.Subject{Kind: observation.StatefulSetKind, Namespace: "shop", Name: "db"}

	rolling = of("new", counted("new", 2, 1, 1, 2))
	rolled  = of("new", counted("new", 2, 2, 2, 2))
)

func of(template string, p progress) progress {
	p.template = template
	return p
}

func podRef(revision string) observation.Ref {
	return observation.Ref{Kind: observation.PodKind, Namespace: "shop", Name: revision, UID: revision}
}

func finding(code string, about observation.Ref, causedBy string) diagnose.Finding {
	return diagnose.Finding{
		ID: code, Code: code, CausedBy: causedBy, Severity: diagnose.Warning, Subject: diagnose.Subject{Ref: about},
		Episodes: timeline.Spans{timeline.Since(start)},
	}
}

// seen returns a sight of an old pod and a new one.
func seen(p progress, findings ...diagnose.Finding) sight {
	d := &document.Document{Findings: findings}
	for _, revision := range []string{"old", "new"} {
		d.Pods = append(d.Pods, &timeline.Pod{
			Object: timeline.Object{Ref: podRef(revision)}, Life: timeline.Since(start),
			Labels: map[string]string{"controller-revision-hash": revision},
		})
	}
	return sight{progress: p, document: d}
}

func TestTheGate(t *testing.T) {
	crash, oldCrash := finding("app-crash", podRef("new"), ""), finding("app-crash", podRef("old"), "")
	lostNode := finding("node-lost", observation.Ref{Kind: observation.NodeKind, Name: "a"}, "")
	otherWorkload := finding("scaled-to-zero", observation.Ref{Kind: observation.DeploymentKind, Namespace: "shop", Name: "auth"}, "")
	oldChange := finding("change-broke", workload.Ref(), "")
	oldChange.Related = []diagnose.Subject{oldCrash.Subject}
	blind := sight{blind: "the API server does not answer"}

	rejected := sight{blind: "the API server rejects the credentials", isRejected: true}
	hung, relisted := seen(rolled), seen(rolled)
	hung.heard, relisted.relists = start.Add(50*time.Second), 1
	paused, manual := rolling, rolling
	paused.held, manual.isManual = "paused", true

	job := progress{template: "new", revision: "new", final: true}
	removed := func(template string, ended time.Duration) sight {
		return seen(progress{template: template, isRemoved: true, final: true, done: true, ended: start.Add(ended)})
	}
	succeeded, failed := job, job
	succeeded.done, failed.failure = true, "the Job failed"
	crashed := func(p progress) sight {
		s := seen(p, crash)
		s.document.Pods[1].Containers = []*timeline.Container{{Runs: []timeline.Run{{}}}}
		return s
	}

	// Each sight holds from its second on. The timeout is 300 s, and the watch 60 s.
	for name, c := range map[string]struct {
		sights map[int]sight
		want   document.State
		at     int
		says   string
	}{
		"a good rollout":         {map[int]sight{0: seen(rolling), 10: seen(rolled)}, document.Healthy, 70, "watched for 60 s"},
		"a crash afterwards":     {map[int]sight{0: seen(rolled), 58: seen(rolled, crash)}, document.Failing, 63, "faulty"},
		"the old revision fails": {map[int]sight{0: seen(rolling, oldCrash, oldChange), 30: seen(rolled, oldCrash)}, document.Healthy, 90, ""},
		"a break in the watch":   {map[int]sight{0: seen(rolled), 50: blind, 55: seen(rolled)}, document.Healthy, 115, ""},
		"contact is lost":        {map[int]sight{0: seen(rolled), 50: blind}, document.Unknown, 381, "could not be watched"},
		"it never finishes":      {map[int]sight{0: seen(rolling)}, document.Failing, 301, "did not finish"},
		"it is superseded":       {map[int]sight{0: seen(rolled), 9: seen(of("newer", counted("new", 2, 0, 2, 2)))}, document.Unknown, 9, "Another rollout"},
		"it wants no pods":       {map[int]sight{0: seen(of("new", counted("new", 0, 0, 0, 0)))}, document.Healthy, 0, "nothing to watch"},
		"a Job's retry succeeds": {map[int]sight{0: crashed(job), 40: crashed(succeeded)}, document.Healthy, 40, "succeeded"},
		"a Job's retries fail":   {map[int]sight{0: crashed(job), 40: crashed(failed)}, document.Failing, 45, "faulty"},
		"a Job retries too long": {map[int]sight{0: crashed(job)}, document.Failing, 306, "faulty"},
		"a Job cannot start":     {map[int]sight{0: seen(job, finding("image-pull", podRef("new"), ""))}, document.Failing, 5, "faulty"},
		"its watches hang":       {map[int]sight{0: seen(rolled), 50: hung}, document.Unknown, 381, "without a break"},
		"a watch lists again":    {map[int]sight{0: seen(rolled), 50: relisted}, document.Healthy, 110, ""},
		"its token expires":      {map[int]sight{0: seen(rolled), 20: rejected}, document.Unknown, 35, "may have expired"},
		"its token is rotated":   {map[int]sight{0: seen(rolled), 20: rejected, 30: seen(rolled)}, document.Healthy, 90, ""},
		"it stays paused":        {map[int]sight{0: seen(paused)}, document.Unknown, 301, "still paused"},
		"it waits for deletions": {map[int]sight{0: seen(manual)}, document.Unknown, 0, "OnDelete"},
		"a Job is removed":       {map[int]sight{0: seen(job), 9: removed("new", 0)}, document.Healthy, 9, "succeeded"},
		"a Job was removed":      {map[int]sight{0: removed("new", -time.Minute)}, document.Healthy, 0, "succeeded"},
		"only an old Job ran":    {map[int]sight{0: removed("new", -time.Hour)}, document.Unknown, 0, "there is no"},
		"a Job is deleted":       {map[int]sight{0: seen(job), 9: removed("earlier", 0)}, document.Unknown, 9, "deleted before it ended"},
		"its revision comes late": {
			map[int]sight{0: seen(of("new", counted("", 2, 0, 0, 2)), oldCrash), 20: seen(rolled, oldCrash)}, document.Healthy, 80, "",
		},
		"no cause is known yet": {
			map[int]sight{0: seen(rolling, finding("unexplained", podRef("new"), "")), 40: seen(rolling, crash)}, document.Failing, 40, "faulty",
		},
		"a dependency is down": {
			map[int]sight{0: seen(rolling, otherWorkload, finding("app-crash", podRef("new"), "scaled-to-zero"))}, document.Failing, 301, "outside",
		},
		"a node is lost afterwards": {
			map[int]sight{0: seen(rolled), 9: seen(rolled, lostNode, finding("never-ready", podRef("new"), "node-lost"))}, document.Unknown, 381, "steady",
		},
	} {
		t.Run(name, func(t *testing.T) {
			options := Options{Timeout: 5 * time.Minute, For: time.Minute, FailOn: diagnose.Warning, Progress: func(string) {}}
			g := newGate(workload, options, start)
			var current sight
			for second := range 1000 {
				if next, ok := c.sights[second]; ok {
					current = next
				}
				current.at = start.Add(time.Duration(second) * time.Second)
				now := current
				now.heard = cmp.Or(now.heard, now.at)
				result := g.judge(now)
				if result == nil {
					continue
				}
				if result.state != c.want || second != c.at || !strings.Contains(result.summary, c.says) {
					t.Errorf("after %d s: %s: %s", second, result.state, result.summary)
				}
				return
			}
			t.Error("it never decides")
		})
	}
}
