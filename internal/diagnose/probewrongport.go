package diagnose

import (
	"slices"
	"strconv"
	"strings"

	"podline/internal/observation"
	"podline/internal/timeline"
)

var probeWrongPort = &Rule{
	Code:  "probe-wrong-port",
	Title: "The probe asks the wrong port",
	Doc: `The probe is refused on a port other than those that the container declares, and was never seen to pass.

A declared port is only documentation, and probing an undeclared management port is common. So Podline says this only when the probe has never passed, and not for a probe that a service mesh has rewritten to its sidecar.`,
	container: func(c container) *Finding { return c.worstOf(askingWrongPort) },
}

func askingWrongPort(c container, h *probeHistory) *Finding {
	refused := matching(h.failures, refusal)
	if len(c.Spec.Ports) == 0 || !h.mostly(refused) || len(matching(h.failures, answer)) > 0 || h.viaMesh() || !c.neverPassed(h) {
		return nil
	}
	port := c.refusedPort(h, refused)
	if port == 0 || slices.ContainsFunc(c.pod.containers, func(other container) bool { return other.declares(port) }) {
		return nil
	}
	var declared []string
	for _, p := range c.Spec.Ports {
		declared = append(declared, strconv.Itoa(int(p.Number)))
	}
	episodes, severity, harm := h.harm(c)
	f := &Finding{
		Severity: severity,
		Summary: prose(
			sentence("%s, which asks port %d while the container declares %s", strings.TrimSuffix(harm, "."), port, list(declared)),
			"The connection is refused every time.",
			h.notACrash(),
		),
		Fix:      sentence("Point the %s probe at the port that the program listens on", h.kind),
		Evidence: append(c.citeProbes(refused), c.citeKills(h)...),
		Episodes: episodes,
	}
	if h.spec != nil && h.spec.Port != "" && len(declared) == 1 {
		f.Fix = sentence("Point the %s probe at port %s", h.kind, declared[0])
		f.Patch = c.patch(fields{string(h.kind) + "Probe": sameCheck(h.spec, declared[0])})
	}
	return f
}

// neverPassed reports whether the probe has failed for long enough to matter, with no sign of a success.
func (c container) neverPassed(h *probeHistory) bool {
	earlier := slices.ContainsFunc(c.EarlierProbes, func(t timeline.ProbeTotal) bool { return t.Kind == h.kind && t.Successes > 0 })
	switch {
	case earlier || len(h.successes) > 0 || len(h.onStartup) > 0:
		return false
	case h.kind == observation.Readiness:
		stuck := c.neverReady()
		return stuck != nil && (stuck.Severity != Info || c.pod.world.Snapshot)
	case h.kills.count() == 0 && (int64(probes(h.failures)) < h.threshold() || (h.spec == nil && h.kind == observation.Startup)):
		return false
	}
	return h.spec == nil || !h.outlivedAllowance(c)
}

// refusedPort returns the port that the probe was refused on, or zero.
func (c container) refusedPort(h *probeHistory, refused []timeline.ProbeSpan) int32 {
	if port, ok := c.ProbePort(h.kind); ok {
		return port
	}
	return timeline.ProbeReport{Output: lastOutput(refused)}.Port()
}

func (c container) declares(port int32) bool {
	return slices.ContainsFunc(c.Spec.Ports, func(p observation.Port) bool { return p.Number == port })
}
