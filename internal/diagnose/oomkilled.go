package diagnose

import (
	"podline/internal/timeline"
)

var oomKilled = &Rule{
	Code:  "oom-killed",
	Title: "Out of memory",
	Doc: `The container runtime reported OOMKilled: the kernel killed a process because the container reached its memory limit, or the node ran out.

Exit code 137 alone does not mean this. It is any SIGKILL, including the one that ends a probe kill after the grace period.

Podline does not see memory use, so it cannot say what limit would do. Runs that all end at about the same age point to a leak, which a higher limit only postpones.`,
	container: func(c container) *Finding {
		f := &Finding{Fix: "Compare its memory use with its limit in your metrics, then raise the limit or find what grows."}
		times := ""
		if runs := c.endedBy(timeline.CauseOOM); len(runs) > 0 {
			times = " " + c.howOften(runs)
			f.Episodes, f.Severity = c.loop(runs)
			f.Evidence = c.citeRuns(runs)
		} else if row, ok := c.pod.listedAs("OOMKilled"); ok && len(c.pod.containers) == 1 {
			f.Episodes, f.Severity, f.Evidence = instant(row.At), Warning, []timeline.Evidence{c.pod.citeListing(row)}
		} else {
			return nil
		}
		limit := c.Spec.Limits.Memory
		f.Summary = prose(
			sentence("%s ran out of memory%s", c.title(), times),
			when(limit != "", sentence("Its limit is %s", limit)),
			when(limit == "" && !c.Spec.Partial, "It has no memory limit, so the node or the pod as a whole ran out."),
		)
		return f
	},
}
