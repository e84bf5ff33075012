package diagnose

import (
	"slices"
	"strings"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// stoppedContainer matches what runtimes say when asked to exec in a container that has ended.
var stoppedContainer = newPattern(`(?i)container that has stopped|stopped (container|state)|CONTAINER_EXITED|` +
	`container (\S+ )?(is )?not (created or )?running|no running task found|task \S+ not found|no such container|` +
	`container is stopping|cannot exec in a deleted state|ttrpc: closed|container not found|failed to find container|code = NotFound desc`)

// meshProbe matches a probe that Istio has rewritten to its sidecar, or the sidecar's own.
var meshProbe = newPattern(`/app-health/|:1502[01]/healthz/ready`)

// viaMesh reports whether the probe asks a service mesh's sidecar, on a port that nobody declares.
func (h *probeHistory) viaMesh() bool {
	return (h.spec != nil && meshProbe.matches(":"+h.spec.Port+h.spec.Path)) || h.everSays(meshProbe)
}

var (
	refusal = newPattern(messages.ProbeRefusal)
	timeout = newPattern(messages.ProbeTimeout)
	answer  = newPattern(`statuscode: (\d{3})|service unhealthy`)
)

// tally counts the failures by their output, which is what rules ask about. A loop has thousands, with a few outputs.
func tally(failures []timeline.ProbeSpan) map[string]int64 {
	if len(failures) == 0 {
		return nil
	}
	outputs := map[string]int64{}
	for i := range failures {
		if output := failures[i].Message; output != "" {
			outputs[output] += failures[i].Count
		}
	}
	return outputs
}

// everSays reports whether the output of any failure matches.
func (h *probeHistory) everSays(p *pattern) bool {
	for output := range h.outputs {
		if p.matches(output) {
			return true
		}
	}
	return false
}

// mostlySays reports whether most of the failures whose output is known have one that is accepted.
func (h *probeHistory) mostlySays(accept func(output string) bool) bool {
	var accepted, all int64
	for output, count := range h.outputs {
		all += count
		if accept(output) {
			accepted += count
		}
	}
	return 2*accepted > all
}

// lastOutput returns the latest output among the spans.
func lastOutput(spans []timeline.ProbeSpan) string {
	for _, span := range slices.Backward(spans) {
		if span.Message != "" {
			return span.Message
		}
	}
	return ""
}

// quoteOutput returns a sentence that quotes the latest output among the spans.
// The kubelet words that itself for any probe but an exec one.
func (h *probeHistory) quoteOutput(spans []timeline.ProbeSpan) string {
	if h.spec != nil && h.spec.Handler != observation.ExecHandler && h.spec.Handler != "" {
		return reporting("The probe", gist(lastOutput(spans)))
	}
	return saying("The probe", gist(lastOutput(spans)))
}

// gist drops the layers that a container runtime wraps around an error.
func gist(output string) string {
	for _, wrapper := range []string{"desc = ", "unable to start container process: ", "starting container process caused "} {
		if _, rest, found := strings.Cut(output, wrapper); found {
			output = rest
		}
	}
	return strings.TrimSuffix(output, ": unknown")
}

// isTimeout reports whether a probe got no answer in time. A gRPC probe words a closed port as a timeout too.
func isTimeout(output string) bool { return timeout.matches(output) && !refusal.matches(output) }

func (h *probeHistory) timeouts() []timeline.ProbeSpan {
	if !h.everSays(timeout) {
		return nil
	}
	return pick.Where(h.failures, func(s timeline.ProbeSpan) bool { return isTimeout(s.Message) })
}

// probeFaults are the codes that say why a probe fails.
var probeFaults = []string{"probe-wrong-port", "probe-misconfigured", "slow-start-killed", "probe-timeout"}

// findsPortClosed reports whether the probe is mostly refused, and never answered.
func (h *probeHistory) findsPortClosed() bool {
	return h.mostlySays(refusal.matches) && !h.everSays(answer)
}

// closedPortAdvice says what to check if nothing has ever listened on a probe's port, and is otherwise empty.
func (c container) closedPortAdvice(h *probeHistory) string {
	asked := c.refusedPort(h)
	if asked == 0 || !h.findsPortClosed() || h.viaMesh() || !c.neverPassed(h) {
		return ""
	}
	return sentence("Nothing has answered on port %d: check that the program listens there, and not only on localhost", asked)
}
