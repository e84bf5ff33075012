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
// tables do, where only one container can be meant.
func (p *Pod) attributeEvents() {
	for i := range p.Events {
		e := &p.Events[i]
		if c := p.Container(e.Container); !e.aboutContainer() || (c != nil && (c.Name != "" || len(p.Containers) == 1)) {
			continue
		}
		report, isProbe := e.Probe()
		fits := []func(*Container) bool{
			func(c *Container) bool { return c.Name != "" && mentions(e.Message, c.Name) },
			func(c *Container) bool { return isProbe && c.Spec.Probe(report.Kind) != nil },
			func(c *Container) bool { return isProbe && c.probesPortIn(report) },
			func(c *Container) bool { return !isProbe && c.Restarts() > 0 && (e.Reason == "BackOff" || e.Count > 1) },
			func(c *Container) bool { return c.Kind == observation.AppContainer },
		}
		for _, fit := range fits {
			if only := p.onlyContainer(fit); only != nil {
				e.Container = only.Name
				break
			}
		}
	}
}

// probesPortIn reports whether the output names the port that the container's probe asks.
func (c *Container) probesPortIn(report ProbeReport) bool {
	port, ok := c.ProbePort(report.Kind)
	return ok && port == report.Port()
}

func mentions(message, container string) bool {
	for _, lead := range []string{"ontainer ", "ontainer: ", "://"} {
		_, rest, found := strings.Cut(message+" ", lead+container)
		if found && strings.ContainsAny(rest[:1], " :") {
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
