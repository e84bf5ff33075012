package templates

import (
	"slices"
	"strings"

	"github.com/a-h/templ"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/render/chart"
)

// These bound a page about many pods.
const (
	mostStories      = 40
	mostConsequences = 8
	mostShared       = 12 // of a shared onset's workloads
)

// leadStory returns the story that is worth the top of the page, if one is.
func (v *Timeline) leadStory() (document.Chain, bool) {
	if v.Doc.Lead() == nil {
		return document.Chain{}, false
	}
	return v.stories[0], true
}

// otherStories returns those that the lead does not tell. Notes belong on a page about a few pods only.
func (v *Timeline) otherStories() []document.Chain {
	stories := slices.Clone(v.stories)
	if v.Doc.Lead() != nil {
		stories = stories[1:]
	}
	return slices.DeleteFunc(stories, func(s document.Chain) bool { return s.IsNote() && len(v.Doc.Pods) > 3 })
}

// furtherSteps returns the consequences that add something to their root's words.
func furtherSteps(story document.Chain) []document.Chain {
	return slices.DeleteFunc(slices.Clone(story.Consequences), func(step document.Chain) bool { return step.Repeats(story.Finding) })
}

// failingText says since when a story has gone on, or when it did.
func (v *Timeline) failingText(story document.Chain) (state, when string) {
	course := story.Course()
	switch {
	case v.Doc.Snapshot:
		return document.Failing.Name(), ""
	case course.Open:
		return document.Failing.Name(), v.Frame.Span(course)
	}
	return "Failed", v.Frame.Span(course)
}

// cites reports whether a story's own evidence points at the selection.
func (v *Timeline) cites(story document.Chain) bool {
	return v.selected.Fact != nil && slices.ContainsFunc(story.Evidence, func(e timeline.Evidence) bool {
		return v.selected.Lane.Answers(chart.KeyOf(e)) && v.selected.Contains(e.At)
	})
}

// citing returns the stories and consequences whose evidence points at the selection.
func (v *Timeline) citing() []document.Chain {
	var steps []document.Chain
	for _, story := range v.stories {
		steps = append(append(steps, story), story.Consequences...)
	}
	return slices.DeleteFunc(steps, func(step document.Chain) bool { return !v.cites(step) })
}

// lacksLogs reports whether the story would say more if logs were captured.
func (v *Timeline) lacksLogs(story document.Chain) bool {
	if !v.CouldCaptureLogs || v.Doc.HasLogs() {
		return false
	}
	for f := range story.Findings() {
		if f.ReadsLogs() {
			return true
		}
	}
	return false
}

func (v *Timeline) firstShown(evidence []timeline.Evidence) (templ.SafeURL, bool) {
	for i, e := range evidence {
		// A rollout can be stuck while every replica is available.
		if e.Lane == timeline.ReplicasLane && i+1 < len(evidence) {
			if row, ok := chart.Find(v.Groups, chart.KeyOf(e), v.Frame.Now); ok && row.State == chart.Available {
				continue
			}
		}
		if url, ok := v.showURL(e); ok {
			return url, true
		}
	}
	return "", false
}

func (v *Timeline) hasLinks() bool { return v.Site != nil && !v.Unlinked }

func (v *Timeline) isOwnSubject(subject diagnose.Subject) bool {
	own := v.Doc.Subjects
	if len(own) == 0 {
		return len(v.Doc.Pods) == 1 && subject.Kind == observation.PodKind
	}
	return len(own) == 1 && own[0].Kind == subject.Kind && own[0].Name == subject.Name
}

// namesItsPod reports whether a story's pod has to be named, since its words do not name it.
func (v *Timeline) namesItsPod(story document.Chain) bool {
	return story.Subject.Kind == observation.PodKind && story.Subject.Name != "" && !v.isOwnSubject(story.Subject)
}

func alikeText(story document.Chain) string {
	if len(story.Alike) == 0 {
		return ""
	}
	return " and " + timeline.Number(len(story.Alike)) + " more"
}

// afterHeadline returns the rest of a story's summary.
func afterHeadline(story document.Chain) string {
	return strings.TrimPrefix(story.Summary, story.Headline())
}

func patchText(patch *diagnose.Patch) string {
	if patch.Command == "" {
		return "# Its spec cannot be changed in place: make this change in its manifest.\n" + patch.YAML
	}
	return "# " + patch.Command + "\n" + patch.YAML
}
