package paste

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"podline/internal/observation"
)

// This file reads the errors that kubectl prints in place of an answer.

var (
	stillWaiting = regexp.MustCompile(
		`^Error from server.*: container "(` + label + `)" in pod "(` + label + `)" is waiting to start: ([A-Za-z' ]+)$`)
	pastDeadline = regexp.MustCompile(`^error: deployment "(` + label + `)" exceeded its progress deadline`)

	evictionError = regexp.MustCompile(`error when evicting pods?[/ ]"([^"]+)"(?: -n "([^"]+)")?[^:]*: (.*)`)
	calledService = regexp.MustCompile(`https://([a-z0-9-]+)\.([a-z0-9-]+)\.svc`)
	// A complaint is kubectl's or Helm's own, or the API server's as any other tool passes it on.
	complaint = regexp.MustCompile(`^(?:error: \w|error when |Error: (?:[A-Z]+ FAILED|failed to|unable to|Kubernetes cluster)|The \w+ "[^"]*" is invalid|` +
		`Unable to connect to the server|The connection to the server )|failed calling webhook "|admission webhook "[^"]*" denied|" is (?:invalid|forbidden): `)

	// A slip tells of the command or of the user's rights, and nothing of the cluster's health. It counts only if it stands alone.
	slip = regexp.MustCompile(`^Error from server \((?:NotFound|BadRequest|AlreadyExists|Conflict|Invalid)\)|` +
		`^error: |previous terminated container|User "[^"]*" cannot `)
)

// waitReasons are the two that the kubelet puts into other words.
var waitReasons = map[string]string{"trying and failing to pull image": "ImagePullBackOff", "image can't be pulled": "ErrImagePull"}

// scanErrors looks at every line, since an error may stand where a log was expected.
func (s *scanner) scanErrors() {
	s.command = command{}
	told := map[string]bool{}
	isTroubled := sync.OnceValue(func() bool { return slices.ContainsFunc(s.paste.sightings, (*sighting).troubled) })
	for i, line := range s.lines {
		line = strings.TrimSpace(line)
		isPlain := strings.HasPrefix(line, "Error from server") || strings.HasPrefix(line, "error: deployment ")
		if !isPlain && (s.read[i] || !complaint.MatchString(line[:min(len(line), 2000)])) {
			continue
		}
		if s.stopped() != nil {
			return
		}
		standsForLog := s.read[i]
		if !standsForLog {
			s.took("an error", i, i+1)
		}
		if told[line] {
			continue
		}
		told[line] = true
		seen := cmp.Or(sightingInError(line), refusedEviction(line))
		if seen == nil {
			seen = failedCommand(s.errorAt(i), len(told))
			seen.at = s.paste.clock.now()
		}
		seen.hearsay = true
		isCommand := seen.ref.Kind == observation.CommandKind
		switch {
		case isCommand && slip.MatchString(line):
			s.fail(s.paste.Budget.Spend(1))
			s.paste.slips = append(s.paste.slips, seen)
		case isCommand && standsForLog && isTroubled(): // the pod's trouble is what was asked about
		default:
			s.add(seen)
		}
	}
}

// errorAt returns the error at line i, with the lines that list its causes.
func (s *scanner) errorAt(i int) string {
	const most = 8
	text := strings.TrimSpace(s.lines[i])
	for j := i + 1; j <= i+most && s.line(j) != "" && !s.read[j]; j++ {
		next := strings.TrimSpace(s.lines[j])
		if !strings.HasSuffix(text, ":") && !strings.HasPrefix(next, "* ") {
			break
		}
		text += " " + next
		s.mark(j, j+1)
	}
	return text
}

// failedCommand makes an object of an error, since nothing in the cluster stands for it.
func failedCommand(text string, number int) *sighting {
	state := &observation.State{Fields: map[string]string{observation.StatusPrefix + "error": observation.Message(text)}}
	if match := calledService.FindStringSubmatch(text); match != nil {
		state.Relations = []observation.Relation{{Verb: observation.Names, Kind: observation.ServiceKind, Name: match[1], Namespace: match[2]}}
	}
	ref := observation.Ref{Kind: observation.CommandKind, Name: fmt.Sprint("error-", number)}
	return &sighting{ref: ref, state: state, clusterWide: true}
}

// refusedEviction reads what kubectl drain prints. It names the pod and not its budget.
func refusedEviction(line string) *sighting {
	match := evictionError.FindStringSubmatch(line)
	if match == nil || !strings.HasPrefix(match[3], "Cannot evict pod") {
		return nil
	}
	return &sighting{
		ref:    observation.Ref{Kind: observation.BudgetKind, Namespace: match[2]},
		state:  &observation.State{Relations: []observation.Relation{{Verb: observation.Guards, Kind: observation.PodKind, Name: match[1]}}},
		events: []*observation.Event{{Type: "Warning", Reason: observation.EvictionRefused, Message: observation.Message(match[3])}},
	}
}

func sightingInError(line string) *sighting {
	if match := pastDeadline.FindStringSubmatch(line); match != nil {
		stuck := observation.Condition{Type: "Progressing", Status: "False", Reason: "ProgressDeadlineExceeded"}
		return &sighting{
			ref:      observation.Ref{Kind: observation.DeploymentKind, Name: match[1]},
			workload: &observation.Workload{Conditions: []observation.Condition{stuck}},
		}
	}
	match := stillWaiting.FindStringSubmatch(line)
	if match == nil {
		return nil
	}
	container, pod, reason := match[1], match[2], cmp.Or(waitReasons[match[3]], match[3])
	return &sighting{
		ref:  observation.Ref{Kind: observation.PodKind, Name: pod},
		spec: &observation.PodSpec{Partial: true, Containers: []observation.Container{{Partial: true, Name: container, Kind: observation.AppContainer}}},
		status: &observation.PodStatus{Phase: "Pending", Containers: []observation.ContainerStatus{
			{Name: container, Kind: observation.AppContainer, Ready: new(false), Waiting: &observation.Waiting{Reason: reason}},
		}},
	}
}

// withoutWeakerErrors drops what an error says of an object whose state is shown better elsewhere.
func withoutWeakerErrors(sightings []*sighting) []*sighting {
	showsState := func(seen *sighting) bool {
		return seen.status != nil || (seen.workload != nil && len(seen.workload.Conditions) > 0)
	}
	nameOf := func(seen *sighting) string { return seen.ref.Kind + "/" + seen.ref.Name }
	shown := map[string]bool{}
	for _, seen := range sightings {
		if !seen.hearsay && showsState(seen) {
			shown[nameOf(seen)] = true
		}
	}
	return slices.DeleteFunc(sightings, func(seen *sighting) bool { return seen.hearsay && showsState(seen) && shown[nameOf(seen)] })
}

var (
	tellsOfError = regexp.MustCompile(`(?i)\b(?:error|failed|unable to|cannot|couldn't|denied|forbidden|not ready|timed out)\b`)
	// discoveryError is what kubectl logs when an API that extends the server is down.
	discoveryError = regexp.MustCompile(`couldn't get (?:resource list for|current server API group list).*`)
)

// scanQuotedErrors is the last resort, for an error that someone has set off in a short block of its own.
// Nothing says whose it is, so it counts only if it stands alone.
func (s *scanner) scanQuotedErrors() {
	const longest = 8 // lines
	opened := -1
	for i, line := range s.lines {
		switch {
		case len(s.paste.slips) > 0:
			return
		case len(line) < longLine && strings.Contains(line, "couldn't get ") && discoveryError.MatchString(line):
			s.paste.slips = append(s.paste.slips, s.quotedError(discoveryError.FindString(line), i, i+1))
		case line == fence && opened < 0:
			opened = i + 1
		case line == fence:
			block := s.lines[opened:i]
			if len(block) <= longest && !s.hasRead(opened, i) && !slices.ContainsFunc(block, logLine.MatchString) {
				if text := strings.Join(strings.Fields(strings.Join(block, " ")), " "); tellsOfError.MatchString(text) {
					s.paste.slips = append(s.paste.slips, s.quotedError(text, opened, i))
				}
			}
			opened = -1
		}
	}
}

func (s *scanner) quotedError(text string, first, end int) *sighting {
	if len(s.paste.sightings) == 0 {
		s.took("an error", first, end)
	}
	seen := failedCommand(text, 1)
	seen.at = s.paste.clock.now()
	return seen
}

// hasRead reports whether a parser has taken a line with text among those.
func (s *scanner) hasRead(first, end int) bool {
	for i := first; i < end; i++ {
		if s.read[i] && s.lines[i] != "" {
			return true
		}
	}
	return false
}
