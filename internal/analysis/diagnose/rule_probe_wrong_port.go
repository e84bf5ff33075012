package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "probe-wrong-port",
	Title: "The probe asks the wrong port",
	Doc: `The probe is refused on a port other than those that the container declares, or that its log says it listens on, and was never seen to pass.

A declared port is only documentation, and probing an undeclared management port is common. So Podline says this only when the probe has never passed, and not for a probe that a service mesh has rewritten to its sidecar.

A manifest has no probe results, so there a number that the pod does not declare is {info}. A name that the container does not declare can never work, and is a warning.`,

	Reasons:   []string{"localhost"},
	ReadsLogs: true,
	rank:      probeSettingsRank,
	explains:  runEnded | notUp | probeFailing,
	ownCause:  true,
	checks:    []check{onEachProbe(askingWrongPort), onEachProbe(listeningElsewhere), onMany(inWorkloadManifest), onMany(inPodManifest)},
})

func askingWrongPort(c container, h *probeHistory) *Finding {
	if len(tcpPorts(c.Spec)) == 0 || !h.findsPortClosed() || h.viaMesh() || !c.neverPassed(h) {
		return nil
	}
	port := c.refusedPort(h)
	if port == 0 || slices.ContainsFunc(c.pod.containers, func(other container) bool { return other.declares(port) }) {
		return nil
	}
	var declared []string
	for _, p := range tcpPorts(c.Spec) {
		declared = append(declared, strconv.Itoa(int(p.Number)))
	}
	episodes, severity, harm := h.harm(c)
	f := &Finding{
		Severity: worse(severity, Warning),
		Summary: prose(
			sentence("%s, which asks port %d while the container declares %s", clause(harm), port, list(declared)),
			"The connection is refused every time.",
			h.aftermath(c),
		),
		Fix:      sentence("Point the %s probe at the port that the program listens on", h.kind),
		Evidence: append(c.citeProbes(matching(h.failures, refusal)), c.citeKills(h)...),
		Episodes: episodes,
	}
	if h.spec != nil && h.spec.Port != "" && len(declared) == 1 {
		f.Fix = sentence("Point the %s probe at port %s", h.kind, declared[0])
		f.Patch = c.patch(func(written observation.Container) fields { return movedProbes(written, h.spec.Port, declared[0]) })
	}
	return f
}

// listeningElsewhere joins a refused probe with what the program's log says that it listens on.
func listeningElsewhere(c container, h *probeHistory) *Finding {
	if !h.findsPortClosed() || h.viaMesh() || !c.neverPassed(h) || (h.kind == observation.Readiness && listeningElsewhere(c, c.probes[observation.Liveness]) != nil) {
		return nil
	}
	asked := c.refusedPort(h)
	open, local := c.listening()
	episodes, severity, harm := h.harm(c)
	f := &Finding{
		Severity: worse(severity, Warning), Basis: timeline.Inferred, Episodes: episodes,
		Evidence: append(c.citeProbes(matching(h.failures, refusal)), c.citeKills(h)...),
	}
	switch {
	case slices.Contains(local, fmt.Sprint(asked)):
		f.Reason, f.Summary = "localhost", sentence("%s, which asks port %d while its log says that it listens there only on localhost", clause(harm), asked)
		f.Fix = "The kubelet asks the pod's own address. Have the program listen on all addresses, or use an exec probe if it must stay private."
	// A program that is still starting may have opened only its first port.
	case asked != 0 && len(open) > 0 && !slices.Contains(open, fmt.Sprint(asked)) && !c.declares(asked) && askingWrongPort(c, h) == nil:
		f.Summary = sentence("%s, which asks port %d while its log says that it listens on %s", clause(harm), asked, list(open))
		f.Fix = sentence("Point its probes at the port that the program listens on, or have it listen on %d", asked)
	default:
		return nil
	}
	f.Summary = prose(f.Summary, "The connection is refused every time.", h.aftermath(c))
	return f
}

func inWorkloadManifest(w workload) []*Finding {
	if !w.isManifest() {
		return nil
	}
	return w.probingUndeclaredPorts(w.Ref, w.template())
}

func inPodManifest(p pod) []*Finding {
	if !p.IsManifest() {
		return nil
	}
	return p.probingUndeclaredPorts(p.Ref, p.Spec())
}

func (s scene) probingUndeclaredPorts(owner observation.Ref, spec *observation.PodSpec) []*Finding {
	var reports []*Finding
	for _, c := range spec.Containers {
		for _, kind := range observation.ProbeKinds {
			if f := s.probingUndeclaredPort(owner, spec, c, kind); f != nil {
				reports = append(reports, f)
			}
		}
	}
	return reports
}

func (s scene) probingUndeclaredPort(owner observation.Ref, spec *observation.PodSpec, c observation.Container, kind observation.ProbeKind) *Finding {
	probe := c.Probe(kind)
	if probe == nil || probe.Port == "" || probe.Host != "" || messages.IsMeshContainer(c.Name) || meshProbe.matches(":"+probe.Port+probe.Path) {
		return nil
	}
	var declared []string
	for _, p := range tcpPorts(c) {
		declared = append(declared, port{name: p.Name, number: p.Number}.withName())
	}
	f := &Finding{
		Severity: Warning,
		Summary: sentence("The %s probe of container %s in %s %s asks port %s, while the container declares %s",
			kind, c.Name, owner.Kind, owner.Name, probe.Port, cmp.Or(list(declared), "none")),
		Fix:      "Point the probe at the port that the program listens on, and declare that port.",
		Evidence: []timeline.Evidence{{Text: sentence("Its %sProbe has the port %s", kind, probe.Port)}},
		Episodes: instant(s.now),
	}
	asked := parsePort(probe.Port, "")
	// A number reaches any container of the pod, but a name is looked up in the probe's own.
	if asked.name == "" {
		f.Severity, f.Basis = Info, timeline.Inferred
		f.Fix = "If the program listens there, nothing is wrong, and declaring the port says so. Otherwise point the probe at one that it listens on."
		if len(declared) == 0 || declaresAnywhere(spec, asked) {
			return nil
		}
		return f
	}
	if slices.ContainsFunc(c.Ports, func(p observation.Port) bool { return p.Name == asked.name }) {
		return nil
	}
	f.Summary = prose(f.Summary, "The kubelet cannot run a probe on a name that the container does not declare.")
	return f
}

// neverPassed reports whether the probe has failed for long enough to matter, with no sign of a success.
func (c container) neverPassed(h *probeHistory) bool {
	switch {
	case h.wasCountedPassing(c) || len(h.onStartup) > 0 || c.answersNow(h):
		return false
	case h.kind == observation.Readiness:
		// The program may still be starting, unless another probe shows that it is up.
		failsWhileUp := len(c.Ready) == 0 && int64(probes(h.failures)) >= h.threshold() && c.passes(c.probes[observation.Liveness])
		return c.stuck != nil || failsWhileUp
	case h.kills.count() == 0 && (int64(probes(h.failures)) < h.threshold() || (h.spec == nil && h.kind == observation.Startup)):
		return false
	}
	return h.spec == nil || !h.outlivedAllowance(c)
}

// refusedPort returns the port that the probe was refused on, or zero.
func (c container) refusedPort(h *probeHistory) int32 {
	if port, ok := c.ProbePort(h.kind); ok {
		return port
	}
	return timeline.ProbeReport{Output: lastOutput(matching(h.failures, refusal))}.Port()
}

func (c container) declares(port int32) bool {
	return slices.ContainsFunc(c.Spec.Ports, func(p observation.Port) bool { return p.Number == port })
}

// movedProbes returns the change that points every probe that asks one port at another.
func movedProbes(written observation.Container, from, to string) fields {
	var change fields
	for _, kind := range observation.ProbeKinds {
		if probe := written.Probe(kind); probe != nil && probe.Port == from {
			if change == nil {
				change = fields{}
			}
			change[string(kind)+"Probe"] = fields{handlerNames[probe.Handler]: fields{"port": portValue(to)}}
		}
	}
	return change
}
