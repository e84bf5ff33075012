package document

import (
	"iter"
	"slices"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

func (d *Document) runsWithLogs() iter.Seq[*timeline.Run] {
	return func(yield func(*timeline.Run) bool) {
		for _, p := range d.Pods {
			for _, c := range p.Containers {
				for i := range c.Runs {
					if c.Runs[i].Log != "" && !yield(&c.Runs[i]) {
						return
					}
				}
			}
		}
	}
}

// HasLogs reports whether any run has its last lines.
func (d *Document) HasLogs() bool {
	for range d.runsWithLogs() {
		return true
	}
	return slices.ContainsFunc(d.Findings, func(f diagnose.Finding) bool { return f.LastWords != "" || f.LastLines != "" })
}

// DropLogs takes the captured logs out, since they may hold secrets.
func (d *Document) DropLogs() {
	for run := range d.runsWithLogs() {
		run.Log = ""
	}
	for i := range d.Findings {
		d.Findings[i].HideLastWords()
	}
	d.Observations = slices.DeleteFunc(d.Observations, func(o observation.Observation) bool { return o.Log != nil })
}
