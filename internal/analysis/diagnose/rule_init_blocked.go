package diagnose

import (
	"slices"
	"strings"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "init-blocked",
	Title: "An init container keeps the app from starting",
	Doc: `Init containers run one after another, and each must exit 0 before the next begins. While one fails or hangs, the app's containers wait in PodInitializing and have no logs.

A native sidecar holds the app back in the same way until it has started.

The reason is in the init container's own output, so {kubectl logs} needs {-c} and its name.`,

	rank:      initRank,
	explains:  notUp | runEnded,
	follows:   []string{"app-crash", "oom-killed", "start-failed", "startup-kill", "liveness-kill"},
	dependent: true,
	dormant:   true,
	checks:    []check{on(findInitBlocked)},
})

func findInitBlocked(p pod) *Finding {
	appRan := slices.ContainsFunc(p.containers, func(c container) bool { return c.Kind == observation.AppContainer && len(c.Runs) > 0 })
	for _, c := range p.containers {
		holdsAppBack := c.Kind == observation.InitContainer || (c.Kind == observation.SidecarContainer && !appRan)
		if !holdsAppBack || len(c.Runs) == 0 {
			continue
		}
		if f := c.blocksInit(); f != nil {
			return f
		}
	}
	row, listed := p.listing()
	failing := slices.Contains([]string{"Init:Error", "Init:CrashLoopBackOff", "Init:OOMKilled"}, row.Status)
	waiting := strings.HasPrefix(row.Status, "Init:") && strings.Contains(row.Status, "/") && row.At.Sub(p.Life.From) > longInit
	// Whatever else keeps a pod from starting also leaves it at Init:0/1.
	hanging := waiting && !p.explains(notUp)
	if !listed || (!failing && !hanging) {
		return nil
	}
	b := blockage{spans: []timeline.Span{timeline.Since(p.Life.From)}, evidence: []timeline.Evidence{p.citeListing(row)}}
	fix := "Find which one with " + p.describeCommand() + ", and read its logs."
	return b.finding(p, fix, "The app cannot start, because an init container has not succeeded.")
}

func (c container) blocksInit() *Finding {
	latest, ended := last(c.Runs), c.lastEnded()
	failed := ended.Cause != "" && ended.Troubled() && !ended.NeverStarted()
	hangs := latest.Open && latest.Extent().Length(c.pod.now) > longInit
	if !failed && !hangs {
		return nil
	}
	b := blockage{spans: []timeline.Span{c.pod.ongoing(c.Runs[0].Extent().From)}, evidence: c.citeRuns([]timeline.Run{latest})}
	what := "is still running after " + timeline.Duration(latest.Extent().Length(c.pod.now))
	if failed {
		what = "has failed " + timeline.Times(max(instances(pick.Where(c.Runs, timeline.Run.Troubled)), 1))
		b.evidence = c.citeRuns([]timeline.Run{ended})
	}
	f := b.finding(c.pod, c.readLogs("Read its output"),
		sentence("The app cannot start, because %s %s", c.lowerTitle(), what),
		when(failed, ended.Describe()))
	if failed {
		_, severity := c.loop(pick.Where(c.Runs, timeline.Run.Troubled))
		f.Severity = worse(f.Severity, severity)
	} else if f.Severity == Critical {
		f.Severity = Warning // it may only have much to do
	}
	return f
}
