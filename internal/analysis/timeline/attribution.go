package timeline

import (
	"slices"
	"strings"

	"podline/internal/observation"
)

func (p *Pod) eventsOf(c *Container) []Event {
	return slices.DeleteFunc(slices.Clone(p.Events), func(e Event) bool {
		return e.Container != c.Name || (c.Name == "" && !e.aboutContainer())
	})
}

// attributeEvents names the container of each event that leaves it out, as kubectl's
// tables do. Probe failures that could be any container's go to one without a name.
func (b *podBuilder) attributeEvents() {
	unclaimed := false
	for i := range b.Events {
		e := &b.Events[i]
		if c := b.Container(e.Container); !e.aboutContainer() || (c != nil && (c.Name != "" || len(b.Containers) == 1)) {
			continue
		}
		if c := b.containerMeantBy(*e); c != nil {
			e.Container = c.Name
		} else if e.Container == "" && e.Reason == "Unhealthy" {
			unclaimed = true
		}
	}
	if unclaimed && b.Container("") == nil {
		unnamed := observation.Container{Partial: true, Kind: observation.AppContainer}
		b.Containers = append(b.Containers, &Container{Kind: unnamed.Kind, Spec: unnamed})
	}
}

// containerMeantBy returns the one container that an event can be about, or nil.
func (b *podBuilder) containerMeantBy(e Event) *Container {
	report, isProbe := e.Probe()
	probed := func(c *Container) bool { return isProbe && (c.Spec.Partial || c.Spec.Probe(report.Kind) != nil) }
	for _, fits := range []func(*Container) bool{
		func(c *Container) bool { return c.Name != "" && mentions(e.Message, c.Name) },
		func(c *Container) bool { return isProbe && c.Spec.Probe(report.Kind) != nil },
		func(c *Container) bool { return isProbe && c.probesPortIn(report) },
		func(c *Container) bool { return probed(c) && b.wasKilledBy(report.Kind, c) },
		func(c *Container) bool { return probed(c) && report.Kind != observation.Liveness && b.runsUnready(c) },
		func(c *Container) bool {
			return (probed(c) && report.Kind != observation.Readiness || !isProbe && (e.Reason == "BackOff" || e.Count > 1)) && b.hasRestarted(c)
		},
		func(c *Container) bool { return c.Kind == observation.AppContainer },
	} {
		if only := b.onlyContainer(fits); only != nil {
			return only
		}
	}
	return nil
}

func (b *podBuilder) wasKilledBy(kind observation.ProbeKind, c *Container) bool {
	return slices.ContainsFunc(b.Events, func(e Event) bool {
		cause, _ := e.Kill()
		return cause == Cause(kind) && (e.Container == c.Name || mentions(e.Message, c.Name))
	})
}

func (b *podBuilder) runsUnready(c *Container) bool {
	status := b.lastStatusOf(c)
	return status.Running != nil && status.Ready != nil && !*status.Ready
}

func (b *podBuilder) hasRestarted(c *Container) bool {
	count := b.lastStatusOf(c).RestartCount
	return count != nil && *count > 0
}

func (b *podBuilder) lastStatusOf(c *Container) observation.ContainerStatus {
	for _, e := range slices.Backward(b.statuses) {
		if status := b.statusOf(c, e); status != nil {
			return *status
		}
	}
	return observation.ContainerStatus{}
}

// probesPortIn reports whether the output names the port that the container's probe asks.
func (c *Container) probesPortIn(report ProbeReport) bool {
	port, ok := c.ProbePort(report.Kind)
	return ok && port == report.Port()
}

func mentions(message, container string) bool {
	for _, lead := range []string{"ontainer ", "ontainer: ", "://"} {
		if strings.Contains(message+" ", lead+container+" ") || strings.Contains(message, lead+container+":") {
			return true
		}
	}
	return false
}

func (p *Pod) onlyContainer(fits func(*Container) bool) *Container {
	var only *Container
	for _, c := range p.Containers {
		if fits(c) {
			if only != nil {
				return nil
			}
			only = c
		}
	}
	return only
}
