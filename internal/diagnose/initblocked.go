package diagnose

import (
	"slices"
	"strings"
	"time"

	"podline/internal/observation"
	"podline/internal/timeline"
)

var initBlocked = &Rule{
	Code:  "init-blocked",
	Title: "An init container keeps the app from starting",
	Doc: `Init containers run one after another, and each must exit 0 before the next begins. While one fails or hangs, the app's containers wait in PodInitializing and have no logs.

The reason is in the init container's own output, so {kubectl logs} needs {-c} and its name.`,
	pod: func(p pod) *Finding {
		for _, c := range p.containers {
			if c.Kind == observation.InitContainer && len(c.Runs) > 0 {
				if f := c.blocksInit(); f != nil {
					return f
				}
			}
		}
		row, ok := p.listing()
		failing := slices.Contains([]string{"Init:Error", "Init:CrashLoopBackOff", "Init:OOMKilled"}, row.Status)
		hanging := strings.HasPrefix(row.Status, "Init:") && strings.Contains(row.Status, "/") && row.At.Sub(p.Life.From) > longInit
		// A volume that does not mount also leaves a pod at Init:0/1.
		if !ok || (!failing && (!hanging || len(p.eventsFor("FailedMount", "FailedCreatePodSandBox")) > 0)) {
			return nil
		}
		b := blockage{spans: []timeline.Span{timeline.Since(p.Life.From)}, evidence: []timeline.Evidence{p.citeListing(row)}}
		return b.finding(p, "Find which one with "+p.describeCommand()+", and read its logs.", "The app cannot start, because an init container has not succeeded.")
	},
}

// longInit is longer than a migration or a download usually takes.
const longInit = 10 * time.Minute

func (c container) blocksInit() *Finding {
	latest, ended := last(c.Runs), c.lastEnded()
	failed := ended.Cause != "" && ended.Troubled() && !neverStarted(ended)
	hangs := latest.Open && latest.Extent().Length(c.pod.now) > longInit
	if !failed && !hangs {
		return nil
	}
	b := blockage{spans: []timeline.Span{c.pod.ongoing(c.Runs[0].Extent().From)}, evidence: c.citeRuns([]timeline.Run{latest})}
	what := "is still running after " + timeline.Duration(latest.Extent().Length(c.pod.now))
	if failed {
		what = "has failed " + timeline.Times(max(instances(filter(c.Runs, timeline.Run.Troubled)), 1))
		b.evidence = c.citeRuns([]timeline.Run{ended})
	}
	f := b.finding(c.pod, "Read its output with "+c.logsCommand()+".",
		sentence("The app cannot start, because init container %s %s", c.Name, what),
		when(failed, ended.Describe()), saying("Its termination message", ended.Message))
	if failed {
		_, severity := c.loop(filter(c.Runs, timeline.Run.Troubled))
		f.Severity = worse(f.Severity, severity)
	} else if f.Severity == Critical {
		f.Severity = Warning // it may only have much to do
	}
	return f
}
