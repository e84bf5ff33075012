package diagnose

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// A release is a rollout together with the edits that its pods were the first to take.
type release struct {
	timeline.Rollout

	edits []trial
}

func (w workload) releaseOf(rollout timeline.Rollout) release {
	found := release{Rollout: rollout}
	for _, edit := range w.edits() {
		// A tool applies its objects one by one, in any order.
		inForce := edit.reign.Overlaps(timeline.Between(rollout.At, rollout.At.Add(blip)))
		undoneAtOnce := !edit.reign.Open && edit.reign.To.Before(rollout.At.Add(blip))
		if inForce && !undoneAtOnce && !w.provenBefore(edit, rollout) {
			found.edits = append(found.edits, edit)
		}
	}
	return found
}

// provenBefore reports whether a pod had taken an edit and become ready before the rollout.
func (w workload) provenBefore(edit trial, rollout timeline.Rollout) bool {
	return slices.ContainsFunc(w.Pods(), func(p *timeline.Pod) bool {
		exposed, isExposed := edit.exposure(p)
		return isExposed && p.Revision != rollout.To && exposed.Before(rollout.At) && p.Ready().Overlaps(timeline.Between(exposed, rollout.At))
	})
}

// standing returns the edits that have not been changed again.
func (r release) standing() []trial {
	return pick.Where(r.edits, func(edit trial) bool { return edit.reign.Open })
}

// A part is one thing that a release changed.
type part struct {
	text string
	edit *trial // nil for a part of the template
}

func (r release) parts() []part {
	var parts []part
	for i, edit := range r.edits {
		parts = append(parts, part{nameOf(edit.Subject) + when(edit.Details() != "", " key "+edit.Details()) + " changed", &r.edits[i]})
	}
	if !changesNothing(r.Rollout) || len(parts) == 0 {
		for _, text := range r.Changes {
			parts = append(parts, part{text: text})
		}
	}
	return parts
}

func nameOf(ref observation.Ref) string { return ref.Kind + " " + ref.Name }

// settingsBehind gives, for a code, words of the only changes to a template that can lead to it.
var settingsBehind = map[string][]string{
	"image-pull":          {" image: ", "pull secrets"},
	"start-failed":        {" image: ", " command ", " mount "},
	"oom-killed":          {"memory limit"},
	"unschedulable":       {" request: ", "selector", "affinity", "tolerations"},
	"volume-unavailable":  {"volume "},
	"probe-wrong-port":    {" probe"},
	"probe-misconfigured": {" probe"},
	"slow-start-killed":   {" probe", "CPU limit"},
	"probe-timeout":       {" probe", "CPU limit"},
}

// likeliest returns the one part that the evidence points to, and why. It returns false if that is none or several.
func (w workload) likeliest(r release, d damage) (part, string, bool) {
	said := strings.Join(w.textsOf(d.pods[0]), "\n")
	clues := []struct {
		why    string
		points func(part) bool
	}{
		{"the failure names it", func(p part) bool {
			return slices.ContainsFunc(p.names(), func(name string) bool { return mentions(said, name) })
		}},
		{"pods of the earlier revision fail with it too", func(p part) bool { return p.edit != nil && w.breaksOldPods(*p.edit, r) }},
		{"it is the part that can cause this failure", func(p part) bool {
			return slices.ContainsFunc(settingsBehind[d.first.Code], func(words string) bool { return strings.Contains(" "+p.text, words) })
		}},
		{"the program rejects its configuration", func(p part) bool {
			return d.first.Reason == messages.Config && (p.edit != nil || len(p.names()) > 0)
		}},
	}
	for _, clue := range clues {
		if pointed := pick.Where(r.parts(), clue.points); len(pointed) == 1 {
			return pointed[0], clue.why, true
		}
	}
	return part{}, "", false
}

// names returns the words by which a program would speak of the part: a ConfigMap's keys, an env var or a flag.
func (p part) names() []string {
	if p.edit != nil {
		return pick.Where(strings.Split(p.edit.Details(), ", "), func(key string) bool { return key != "" })
	}
	// It reads "CONTAINER env NAME changed".
	if words := strings.Fields(p.text); len(words) == 4 && (words[1] == "env" || words[1] == "mount" || strings.HasPrefix(words[2], "--")) {
		return words[2:3]
	}
	return nil
}

// mentions reports whether a text has a name as a word of its own.
func mentions(text, name string) bool {
	return regexp.MustCompile(`(^|[^\w-])` + regexp.QuoteMeta(name) + `($|[^\w-])`).MatchString(text)
}

// textsOf returns what was said as a pod failed: the end of its log, and its Warnings.
func (w workload) textsOf(p *timeline.Pod) []string {
	var texts []string
	for _, c := range w.judge.podCase(p).containers {
		troubled := pick.Where(c.Runs, timeline.Run.Troubled)
		texts = append(texts, lastLinesOf(troubled), wordsOf(troubled).Line)
	}
	for _, e := range withReason(p.Events, "Failed", "FailedMount") {
		texts = append(texts, e.Message)
	}
	return texts
}

func (w workload) breaksOldPods(edit trial, r release) bool {
	return slices.ContainsFunc(w.Pods(), func(p *timeline.Pod) bool {
		_, isExposed := edit.exposure(p)
		return isExposed && p.Revision != r.To && len(w.failuresAfter(p, edit)) > 0
	})
}

// wayBack says how to undo all of a release, as a sentence. It never advises a step that leaves a part in place,
// that a controller would undo, or that leads to another broken revision.
func (w workload) wayBack(r release) string {
	own, byTool := toolsWayBack(r.Release, r.By, w.Namespace)
	var others []string
	for _, edit := range r.standing() {
		if _, editByTool := toolsWayBack(edit.Release, edit.By, w.Namespace); !byTool || !editByTool || edit.Release != r.Release {
			others = append(others, nameOf(edit.Subject))
		}
	}
	first := when(len(others) > 0, sentence("First put %s back as it was, since no rollback does that", list(others)))
	good, isNamed := w.lastGoodRevision(r.Rollout)
	switch {
	case r.Controller != nil || !patchedKinds[w.Kind]:
		own = sentence("Undo the change in %s, or where that is deployed from: its controller would overwrite any other", w.title())
	case r.Rollback:
		own = "This rollout is itself a rollback, so another would bring back the revision that was left."
	case byTool && r.Release.Tool == observation.Helm && good != r.FromNumber:
		own = sentence("Find the last revision that worked with %s, and give its number to `helm rollback`", helm("history", r.Release, w.Namespace))
	case byTool:
	case changesNothing(r.Rollout) && len(others) > 0:
		return sentence("Put %s back as it was", list(others))
	case changesNothing(r.Rollout):
		own = "The template is as it was, so a rollback would change nothing. Keep the old pods running until the cause is found."
	case !isNamed:
		own = sentence("Find the last revision that worked with %s, and go back to that", command(w.Namespace, "rollout history %s", w.target()))
	default:
		own = sentence("Go back with %s", command(w.Namespace, "rollout undo %s%s", w.target(), when(good != "", " --to-revision="+shellWord(good, "NUMBER"))))
	}
	return prose(first, own)
}

// lastGoodRevision returns the number of the revision before a rollout, passing over those that never completed.
// It is empty for the one just before where that has no number, and false if it cannot be named.
func (w workload) lastGoodRevision(rollout timeline.Rollout) (number string, isNamed bool) {
	numbered, passedOver := w.Kind == observation.DeploymentKind, false
	for _, earlier := range slices.Backward(w.Rollouts) {
		if earlier.At.Before(rollout.At) && earlier.To == rollout.From && earlier.Outcome == timeline.RolloutSuperseded && !earlier.Rollback {
			rollout, passedOver = earlier, true
		}
	}
	if !numbered {
		return "", !passedOver
	}
	return rollout.FromNumber, true
}

// toolsWayBack says how the tool that made a change undoes it. It returns false for a change that was made by hand,
// which the tool knows nothing of: `helm rollback` would then undo the release before it.
func toolsWayBack(r observation.Release, by, namespace string) (string, bool) {
	switch {
	case r.Tool == "" || strings.HasPrefix(by, "kubectl"):
		return "", false
	case r.Tool != observation.Helm:
		return sentence("Revert the change in Git, since %s would put back whatever is undone by hand", r), true
	case strings.Contains(by, "helm"):
		return sentence("Go back with %s, which undoes every part of the latest upgrade", helm("rollback", r, namespace)), true
	}
	return sentence("If %s shows an upgrade at that time, go back with %s", helm("history", r, namespace), helm("rollback", r, namespace)), true
}

func helm(verb string, r observation.Release, namespace string) string {
	namespace = cmp.Or(r.Namespace, namespace)
	return "`helm " + verb + " " + shellWord(r.Name, "RELEASE") + when(namespace != "", " -n "+shellWord(namespace, "NAMESPACE")) + "`"
}
