package diagnose

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// A port is one that a pod offers, or that a Service leads to. A target has a name or a number.
type port struct {
	name     string
	number   int32
	protocol string // empty for TCP
}

func (p port) String() string {
	text := p.name
	if p.number != 0 {
		text = strconv.Itoa(int(p.number))
	}
	return text + when(p.protocol != "", "/"+p.protocol)
}

func (p port) withName() string { return p.String() + when(p.name != "", " ("+p.name+")") }

func (p port) isTargetOf(target port) bool {
	return (target.name != "" && p.name == target.name) || (target.number != 0 && p.number == target.number)
}

func parsePort(text, protocol string) port {
	if number, err := strconv.ParseInt(text, 10, 32); err == nil {
		return port{number: int32(number), protocol: protocol}
	}
	return port{name: text, protocol: protocol}
}

// portsOf returns the ports that the app's containers declare or are probed on.
func portsOf(spec *observation.PodSpec) []port {
	var ports []port
	for _, c := range spec.Containers {
		if messages.IsMeshContainer(c.Name) || c.Kind == observation.InitContainer {
			continue
		}
		for _, declared := range c.Ports {
			ports = append(ports, port{declared.Name, declared.Number, declared.Protocol})
		}
		for _, kind := range observation.ProbeKinds {
			probe := c.Probe(kind)
			if probe == nil || meshProbe.matches(":"+probe.Port+probe.Path) {
				continue
			}
			probed := parsePort(probe.Port, "")
			known := slices.ContainsFunc(ports, func(p port) bool { return p.isTargetOf(probed) && p.protocol == "" })
			if probed.number != 0 && !known {
				ports = append(ports, probed)
			}
		}
	}
	return ports
}

// A wrongPort is a time in which a Service led to a port that none of its pods offered.
type wrongPort struct {
	timeline.Span
	target      port
	offered     []port
	undeclared  []port // those of them that only a probe tells of
	probed      bool   // a probe passes on one of those
	othersMatch bool

	// before is the target that worked until an edit replaced it, or empty.
	before     string
	inManifest bool
}

// matters reports whether there is more against the target than that it is not declared, since declaring a port is optional.
func (w wrongPort) matters() bool {
	_, otherProtocol := w.sameNumber()
	switch {
	case w.othersMatch:
		return false
	case w.target.name != "" || w.before != "":
		return true
	case w.inManifest:
		return false
	}
	// The program is known by one port, which is not for scrapes or probes alone.
	return otherProtocol || (len(w.declared()) == 1 && len(w.undeclared) == 0 && !w.declared()[0].isAuxiliary())
}

var auxiliaryName = regexp.MustCompile(`metrics|prom|monitor|telemetry|health|probe|admin|debug|pprof`)

// isAuxiliary reports whether a port's name says that it is not for the program's clients.
func (p port) isAuxiliary() bool { return auxiliaryName.MatchString(p.name) }

// sameNumber returns the offered port that differs from the target only in its protocol.
func (w wrongPort) sameNumber() (port, bool) {
	i := slices.IndexFunc(w.offered, func(p port) bool { return p.isTargetOf(w.target) })
	if i < 0 {
		return port{}, false
	}
	return w.offered[i], true
}

func (w wrongPort) declared() []port {
	return pick.Where(w.offered, func(p port) bool { return !slices.Contains(w.undeclared, p) })
}

// wrongPorts judges each version of the Service by the pods of its own time.
func (s service) wrongPorts() []wrongPort {
	var found []wrongPort
	versions := s.Versions()
	for i, version := range versions {
		span := versions.Span(i, s.Lifetime())
		fleeting := !span.Open && span.Length(s.now) < slack
		// The port of a headless Service is only a label: its clients connect to the pods directly.
		if !selectsPods(version.State) || version.State.Headless || fleeting {
			continue
		}
		span.From = cmp.Or(span.From, s.now)
		// `kubectl describe` did not show ports' names before 1.34. A missing name empties the Service, though.
		emptied := version.State.NoEndpoints && slices.ContainsFunc(s.selected(), isReadyNow)
		wrong, ok := judgePorts(version.State, s.backends(version.State, span), !s.reader.hidesBeginnings() || emptied || s.isAmongManifests())
		if !ok {
			continue
		}
		wrong.Span, wrong.inManifest = span, s.isAmongManifests()
		if i > 0 && (len(found) == 0 || !last(found).To.Equal(span.From)) {
			wrong.before = workingTarget(versions[i-1].State, wrong.offered)
		}
		wrong.probed = wrong.probed && slices.ContainsFunc(s.selected(), func(p *timeline.Pod) bool { return p.Ready().Overlaps(span) })
		// A probe that does not pass may be the one that has the wrong port.
		onlyProbesTell := len(wrong.declared()) == 0 && wrong.target.name == ""
		if onlyProbesTell && (wrong.inManifest || (!wrong.probed && !s.mayPassProbesIn(span))) {
			continue
		}
		found = append(found, wrong)
	}
	return found
}

// workingTarget returns a target of the Service that is among the offered ports, or "".
func workingTarget(spec *observation.Service, offered []port) string {
	for _, target := range targetsOf(spec) {
		if slices.ContainsFunc(offered, func(p port) bool { return p.isTargetOf(target) }) {
			return target.String()
		}
	}
	return ""
}

// mayPassProbesIn reports whether one of its pods stayed ready, or there is none to tell.
func (s service) mayPassProbesIn(span timeline.Span) bool {
	pods := pick.Where(s.selected(), func(p *timeline.Pod) bool { return !p.IsManifest() })
	return len(pods) == 0 || slices.ContainsFunc(pods, func(p *timeline.Pod) bool {
		return slices.ContainsFunc(p.Ready(), func(ready timeline.Span) bool {
			return ready.Overlaps(span) && (p.Restarts() == 0 || ready.Length(s.now) >= provenReady)
		})
	})
}

// backends returns the specs of the newest pods that a Service selected in a span, or else of the templates that it would.
func (s service) backends(spec *observation.Service, span timeline.Span) []*observation.PodSpec {
	var specs []*observation.PodSpec
	for _, p := range slices.Backward(s.selected()) {
		if len(specs) < maxRelated && !p.Partial && p.Life.Overlaps(span) && selects(spec, p.Labels) {
			specs = append(specs, p.Spec())
		}
	}
	if len(specs) > 0 || len(s.Pods()) > 0 || !span.Open {
		return specs
	}
	for _, w := range s.judge.beside(&s.Object).workloads {
		if w.Spec != nil && w.Spec.Template != nil && !w.Spec.Template.Partial && w.GoneAt.IsZero() && selects(spec, w.Spec.Template.Labels) {
			specs = append(specs, w.Spec.Template)
		}
	}
	return specs
}

func judgePorts(spec *observation.Service, backends []*observation.PodSpec, namesShown bool) (wrongPort, bool) {
	var wrong wrongPort
	for _, backend := range backends {
		for _, p := range portsOf(backend) {
			if !slices.Contains(wrong.offered, p) {
				wrong.offered = append(wrong.offered, p)
			}
		}
		wrong.probed = wrong.probed || slices.ContainsFunc(backend.Containers, func(c observation.Container) bool {
			return c.Readiness != nil && c.Readiness.Port != "" && !messages.IsMeshContainer(c.Name)
		})
	}
	isDeclared := func(p port) bool {
		return slices.ContainsFunc(backends, func(b *observation.PodSpec) bool { return declaresAnywhere(b, p) })
	}
	wrong.undeclared = pick.Where(wrong.offered, func(p port) bool { return !isDeclared(p) })
	namesShown = namesShown || slices.ContainsFunc(wrong.offered, func(p port) bool { return p.name != "" })
	found := false
	for _, target := range targetsOf(spec) {
		matches := slices.ContainsFunc(wrong.offered, func(p port) bool {
			// What an earlier release stored has no protocols.
			return p.isTargetOf(target) && (p.protocol == target.protocol || len(spec.Ports) == 0)
		})
		meshOwn := isDeclared(target)
		// Pods that declare nothing may listen on any number, but have no names.
		undecided := len(backends) == 0 || (len(wrong.offered) == 0 && target.name == "") || (target.name != "" && !namesShown)
		switch {
		case matches || meshOwn || undecided:
			wrong.othersMatch = true
		case !found:
			wrong.target, found = target, true
		}
	}
	return wrong, found
}

// declaresAnywhere also looks at a mesh's own containers, to which a gateway's Service leads.
func declaresAnywhere(spec *observation.PodSpec, target port) bool {
	return slices.ContainsFunc(spec.Containers, func(c observation.Container) bool {
		return slices.ContainsFunc(c.Ports, func(p observation.Port) bool {
			return port{p.Name, p.Number, p.Protocol}.isTargetOf(target) && p.Protocol == target.protocol
		})
	})
}

func targetsOf(spec *observation.Service) []port {
	var targets []port
	for _, p := range spec.Ports {
		if p.Target != "" {
			targets = append(targets, parsePort(p.Target, p.Protocol))
		}
	}
	if len(spec.Ports) == 0 {
		for _, target := range spec.TargetPorts {
			targets = append(targets, parsePort(target, ""))
		}
	}
	return targets
}
