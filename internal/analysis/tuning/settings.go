package tuning

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"podline/internal/analysis/replay"
	"podline/internal/analysis/timeline"
	"podline/internal/base/refusal"
	"podline/internal/observation"
)

// Bounds on a trial.
const (
	mostChanges  = 500
	largestValue = 1_000_000
)

// A change is one setting to try, written [CONTAINER:]PROBE.FIELD=VALUE, or [CONTAINER:]PROBE=none to remove a probe.
type change struct {
	text, container string
	kind            observation.ProbeKind
	field, value    string
}

// askFields are those that change what a probe asks.
var askFields = map[string]func(*observation.Probe, string){
	"handler": func(p *observation.Probe, value string) { p.Handler = observation.Handler(value) },
	"host":    func(p *observation.Probe, value string) { p.Host = value },
	"port":    func(p *observation.Probe, value string) { p.Port = value },
	"path":    func(p *observation.Probe, value string) { p.Path = value },
	"command": func(p *observation.Probe, value string) {
		p.Command = nil
		if value != "" {
			p.Command = strings.Split(value, commandSeparator)
		}
	},
}

const commandSeparator = "\x1f"

func (c change) refuse(format string, args ...any) error {
	return refusal.New(refusal.ErrInvalid, "set", "%q: %s", timeline.Shortened(c.text, 80), fmt.Sprintf(format, args...))
}

func parseChange(text string) (change, error) {
	c := change{text: text}
	name, value, hasValue := strings.Cut(text, "=")
	if container, rest, ok := strings.Cut(name, ":"); ok {
		c.container, name = strings.TrimSpace(container), rest
	}
	kind, field, _ := strings.Cut(strings.TrimSpace(name), ".")
	c.kind, c.field, c.value = observation.ProbeKind(strings.TrimSuffix(strings.ToLower(kind), "probe")), field, strings.TrimSpace(value)
	if !hasValue || !slices.Contains(observation.ProbeKinds, c.kind) || (field == "" && c.value != "none") {
		return c, c.refuse("write a setting as liveness.failureThreshold=5, app:startup.periodSeconds=2 or readiness=none")
	}
	return c, nil
}

// targets returns the probes of the container that is named, or else of those that have the probe, or else of all.
func (c change) targets(settings map[string]replay.Probes) []replay.Probes {
	if c.container != "" {
		return []replay.Probes{settings[c.container]}
	}
	all := slices.Collect(maps.Values(settings))
	having := slices.DeleteFunc(slices.Clone(all), func(probes replay.Probes) bool { return probes[c.kind] == nil })
	if len(having) > 0 {
		return having
	}
	return all
}

// applyTo reports whether the container has the probe, or one that it can be made from.
func (c change) applyTo(probes replay.Probes) (bool, error) {
	if c.field == "" {
		delete(probes, c.kind)
		return true, nil
	}
	if probes[c.kind] == nil && !c.addTo(probes) {
		return false, nil
	}
	if set := askFields[c.field]; set != nil {
		set(probes[c.kind], c.value)
		return true, nil
	}
	var names []string
	for _, setting := range replay.Settings {
		if !strings.EqualFold(setting.Name, c.field) {
			names = append(names, setting.Name)
			continue
		}
		n, err := strconv.ParseInt(c.value, 10, 32)
		if err != nil || n < int64(setting.Least) || n > largestValue {
			return false, c.refuse("%s takes a whole number from %d to %s", setting.Name, setting.Least, timeline.Number(largestValue))
		}
		*setting.Of(probes[c.kind]) = int32(n)
		return true, nil
	}
	return false, c.refuse("a probe has no such setting; choose from %s", strings.Join(names, ", "))
}

// addTo adds a probe with Kubernetes' defaults, which asks what another of the container's does.
func (c change) addTo(probes replay.Probes) bool {
	added := &observation.Probe{}
	for _, kind := range []observation.ProbeKind{observation.Readiness, observation.Liveness} {
		if probes[kind] != nil {
			added = new(*probes[kind])
		}
	}
	if added.Handler == "" && c.field != "handler" {
		return false
	}
	added.InitialDelaySeconds, added.PeriodSeconds, added.TimeoutSeconds, added.SuccessThreshold, added.FailureThreshold = 0, 10, 1, 1, 3
	probes[c.kind] = added
	return true
}

// tried returns each container's probes after the changes.
func tried(containers []observation.Container, changes []string) (map[string]replay.Probes, error) {
	if len(changes) > mostChanges {
		return nil, refusal.New(refusal.ErrInvalid, "set", "there are %d settings, and the limit is %d", len(changes), mostChanges)
	}
	settings := map[string]replay.Probes{}
	for i := range containers {
		settings[containers[i].Name] = replay.ProbesOf(&containers[i])
	}
	for _, text := range changes {
		c, err := parseChange(text)
		if err != nil {
			return nil, err
		}
		if c.container != "" && settings[c.container] == nil {
			return nil, c.refuse("the workload has no container of that name")
		}
		anyApplied := false
		for _, probes := range c.targets(settings) {
			applied, err := c.applyTo(probes)
			if err != nil {
				return nil, err
			}
			anyApplied = anyApplied || applied
		}
		if !anyApplied {
			return nil, c.refuse("there is no probe to change, or to make that one from")
		}
	}
	return settings, nil
}

// SettingsOf returns the changes that give a workload the probes of a template.
func SettingsOf(template *observation.PodSpec) []string {
	var changes []string
	for i := range template.Containers {
		c := &template.Containers[i]
		for _, kind := range observation.ProbeKinds {
			name, probe := c.Name+":"+string(kind), c.Probe(kind)
			if probe == nil {
				changes = append(changes, name+"=none")
				continue
			}
			changes = append(changes, name+".handler="+string(probe.Handler), name+".host="+probe.Host, name+".port="+probe.Port,
				name+".path="+probe.Path, name+".command="+strings.Join(probe.Command, commandSeparator))
			for _, setting := range replay.Settings {
				changes = append(changes, fmt.Sprintf("%s.%s=%d", name, setting.Name, *setting.Of(probe)))
			}
		}
	}
	return changes
}

// differences returns the changes that lead from some probes to others.
func differences(container string, from, to replay.Probes) []string {
	var changes []string
	for _, kind := range observation.ProbeKinds {
		for _, setting := range replay.Settings {
			if to[kind] != nil && (from[kind] == nil || *setting.Of(from[kind]) != *setting.Of(to[kind])) {
				changes = append(changes, fmt.Sprintf("%s:%s.%s=%d", container, kind, setting.Name, *setting.Of(to[kind])))
			}
		}
	}
	return changes
}
