package timeline

import (
	"regexp"
	"strconv"
	"strings"

	"podline/internal/observation"
)

// ProbeReport is what an Unhealthy event says.
type ProbeReport struct {
	Kind   observation.ProbeKind
	Result ProbeResult
	Output string
}

// Probe returns what the event says about a probe, and false if it is about something else.
func (e Event) Probe() (ProbeReport, bool) {
	subject, rest, found := strings.Cut(e.Message, " probe ")
	if !found || e.Reason != "Unhealthy" {
		return ProbeReport{}, false
	}
	report := ProbeReport{Result: ProbeFailure}
	for _, kind := range observation.ProbeKinds {
		if strings.EqualFold(subject, string(kind)) {
			report.Kind = kind
		}
	}
	if strings.HasPrefix(rest, "errored") {
		report.Result = ProbeError
	}
	_, output, _ := strings.Cut(rest, ":")
	report.Output = strings.TrimSpace(output)
	return report, report.Kind != ""
}

var probedPort = regexp.MustCompile(`(?:\d\.\d+|\]|localhost):(\d{1,5})\b`)

// Port returns the port that the output names, or zero.
func (r ProbeReport) Port() int32 {
	match := probedPort.FindStringSubmatch(r.Output)
	if match == nil {
		return 0
	}
	port, _ := strconv.ParseInt(match[1], 10, 32) // five digits always fit
	return int32(port)
}

// Kill returns the cause that a Killing event gives, and false for any other event.
func (e Event) Kill() (Cause, bool) {
	switch {
	case e.Reason != "Killing":
		return "", false
	case strings.Contains(e.Message, "liveness probe"), strings.Contains(e.Message, "is unhealthy"):
		return CauseLiveness, true
	case strings.Contains(e.Message, "startup probe"):
		return CauseStartup, true
	case strings.Contains(e.Message, "PostStart"):
		return CauseHook, true
	}
	return CauseStopped, true
}

// sentAfterStop reports whether a Killing event is of the form, used until about
// Kubernetes 1.14, that follows the container's end rather than preceding it.
func (e Event) sentAfterStop() bool { return strings.HasPrefix(e.Message, "Killing container with") }

// IsRestartBackoff reports whether the event is about a restart held back, not an image pull.
func (e Event) IsRestartBackoff() bool {
	return e.Reason == "BackOff" && !strings.Contains(e.Message, "pulling image")
}

// specChanged reports whether the kubelet stopped a container to apply a new image or size.
func (e Event) specChanged() bool {
	return e.Reason == "Killing" && (strings.Contains(e.Message, "definition changed") ||
		strings.Contains(e.Message, "hash changed") || strings.Contains(e.Message, "resize requires restart"))
}

func (e Event) aboutContainer() bool {
	switch e.Reason {
	case "Unhealthy", "ProbeWarning", "Killing", "BackOff", "Created", "Started", "Pulling", "Pulled",
		"Failed", "FailedPostStartHook", "FailedPreStopHook":
		return true
	}
	return false
}
