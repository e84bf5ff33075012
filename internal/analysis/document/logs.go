package document

import (
	"iter"
	"slices"
	"strings"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/lastwords"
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
	d.Observations = WithoutLogs(d.Observations)
}

// WithoutLogs returns the observations with each log replaced by what was learnt from it, so that they tell the same story.
func WithoutLogs(observations []observation.Observation) []observation.Observation {
	kept := observations[:0:0]
	for _, o := range observations {
		if o.Log != nil {
			o.Log = LearntFrom(*o.Log)
			if o.Log.Reason == "" && !o.Log.Fatal && o.Log.Ports+o.Log.LocalPorts == "" {
				continue
			}
		}
		kept = append(kept, o)
	}
	return kept
}

// LearntFrom returns a log that holds only what its text showed.
func LearntFrom(log observation.Log) *observation.Log {
	if log.Text != "" {
		words := lastwords.Find(log.Text)
		log.Fatal = lastwords.IsFatal(log.Text)
		open, local := lastwords.Listening(log.Text)
		log.Ports, log.LocalPorts = strings.Join(open, " "), strings.Join(local, " ")
		log.Text, log.Reason, log.Address = "", words.Reason, words.Address
	}
	return &log
}

// HideProgramText takes out all that a program wrote or was run with: logs, termination messages,
// and the commands and output of exec probes and hooks. The observations go too.
func (d *Document) HideProgramText() {
	d.Observations = nil
	for i := range d.Findings {
		d.Findings[i].HideProgramText()
	}
	d.Timeline = *d.WithoutProgramText()
}
