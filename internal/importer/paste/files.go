package paste

import (
	"context"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podline/internal/analysis/lastwords"
	"podline/internal/observation"
)

// This file holds what only files have: the logs of a bundle, and the places and annotations of manifests.

// AddFile is Add for one of a bundle's many files, of which most are something else. It guesses at no fragment.
func (p *Paste) AddFile(ctx context.Context, text string) (Reading, error) {
	return p.add(ctx, text, true)
}

// A LogName says whose log a file is. Where its path runs the pod's name into the container's, Pod has both.
type LogName struct {
	Namespace, Pod, Container string
	Previous                  bool
}

// mostFileLogBytes is less than is kept of a pasted log, since a bundle has thousands.
const mostFileLogBytes = 8 << 10

// logTime is what kubectl logs --timestamps puts before each line.
var logTime = regexp.MustCompile(`(?m)^\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d) `)

// AddLog takes the end of a container's log. It is kept only if the paste shows that pod.
func (p *Paste) AddLog(name LogName, text string) error {
	text = lastwords.Trim(strings.Trim(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), mostFileLogBytes)
	if text == "" || noLog.MatchString(text) {
		return nil
	}
	log := &pastedLog{Log: observation.Log{Container: name.Container, Previous: name.Previous, Text: strings.Clone(text)}}
	ref := observation.Ref{Kind: observation.PodKind, Namespace: name.Namespace, Name: name.Pod}
	p.fileLogs = append(p.fileLogs, &sighting{ref: ref, at: p.clock.now(), log: log})
	return p.Budget.Spend(1)
}

// placeFileLogs adds the logs of the pods that are shown to be in trouble.
func (p *Paste) placeFileLogs() {
	type owner struct {
		pod       observation.Ref
		container string
	}
	owners := map[string][]owner{}
	for _, seen := range p.sightings {
		if seen.status == nil || len(p.fileLogs) == 0 || !seen.troubled() {
			continue
		}
		owners[seen.ref.Name] = append(owners[seen.ref.Name], owner{pod: nameOf(seen.ref)})
		for _, container := range seen.containerNames() {
			both := seen.ref.Name + "-" + container
			owners[both] = append(owners[both], owner{nameOf(seen.ref), container})
		}
	}
	for _, seen := range p.fileLogs {
		candidates := owners[seen.ref.Name]
		i := slices.IndexFunc(candidates, func(o owner) bool { return agree(o.pod.Namespace, seen.ref.Namespace) })
		if i < 0 {
			continue
		}
		if seen.ref = candidates[i].pod; seen.log.Container == "" {
			seen.log.Container = candidates[i].container
		}
		seen.log.Text = logTime.ReplaceAllString(seen.log.Text, "")
		p.sightings = append(p.sightings, seen)
	}
	p.fileLogs = nil
}

// A Manifest is where a text writes down an object that no cluster has stored.
type Manifest struct {
	Ref  observation.Ref
	Line int
	// Source is the template that Helm made it from, if the text says.
	Source string
}

// A Mute is an object's annotation that keeps some codes from counting. That of a namespace has no Kind.
type Mute struct {
	Ref   observation.Ref
	Codes []string
}

// MuteAnnotation lists codes, with commas between them.
const MuteAnnotation = "podline/mute"

func (p *Paste) noteMute(ref observation.Ref, object metav1.Object) {
	codes := strings.FieldsFunc(object.GetAnnotations()[MuteAnnotation], func(r rune) bool { return r == ',' || r == ' ' })
	if ref.Kind == namespaceKind {
		ref = observation.Ref{Namespace: ref.Name}
	}
	if len(codes) > 0 {
		p.Mutes = append(p.Mutes, Mute{nameOf(ref), codes})
	}
}

// sourceBefore returns the template that Helm names above the object at line i.
func (s *scanner) sourceBefore(i int) string {
	for i--; i >= 0 && (s.lines[i] == "" || s.lines[i][0] == '#'); i-- {
		if source, ok := strings.CutPrefix(s.lines[i], "# Source: "); ok {
			return source
		}
	}
	return ""
}
