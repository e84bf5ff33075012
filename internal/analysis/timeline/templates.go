package timeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"podline/internal/observation"
)

// changesBetween says how two templates differ, in the fields that are kept. It is empty if either is not known.
func changesBetween(before, after *observation.PodSpec) []string {
	if before == nil || after == nil {
		return nil
	}
	var changes []string
	for _, c := range after.Containers {
		old := containerNamed(before, c.Name)
		if old == nil {
			changes = append(changes, "container "+c.Name+" added")
			continue
		}
		changes = append(changes, differences(c.Name+" ", describeSpec(*old), describeSpec(c))...)
		changes = append(changes, changedCommands(c.Name+" ", *old, c)...)
		changes = append(changes, changedNames(c.Name+" ", old.Settings, c.Settings)...)
	}
	for _, c := range before.Containers {
		if containerNamed(after, c.Name) == nil && c.Kind != observation.EphemeralContainer {
			changes = append(changes, "container "+c.Name+" removed")
		}
	}
	changes = append(changes, differences("", describePod(before), describePod(after))...)
	changes = append(changes, changedNames("volume ", volumesByName(before), volumesByName(after))...)
	if len(changes) == 0 && before.RestartedAt != after.RestartedAt {
		return []string{PlainRestart}
	}
	return changes
}

// PlainRestart is the one change of a rollout that `kubectl rollout restart` began.
const PlainRestart = "a plain restart"

func containerNamed(spec *observation.PodSpec, name string) *observation.Container {
	for i := range spec.Containers {
		if spec.Containers[i].Name == name {
			return &spec.Containers[i]
		}
	}
	return nil
}

func differences(prefix string, before, after []setting) []string {
	var changes []string
	for i, is := range after {
		if was := before[i]; was != is {
			changes = append(changes, fmt.Sprintf("%s%s: %s → %s", prefix, is.name, cmp.Or(was.value, "none"), cmp.Or(is.value, "none")))
		}
	}
	return changes
}

// changedNames names the settings that differ, and never their values.
func changedNames(prefix string, before, after map[string]string) []string {
	var changes []string
	for _, name := range differingKeys(before, after) {
		_, had := before[name]
		_, has := after[name]
		verb := " changed"
		switch {
		case !had:
			verb = " added"
		case !has:
			verb = " removed"
		}
		changes = append(changes, prefix+name+verb)
	}
	return changes
}

func volumesByName(spec *observation.PodSpec) map[string]string {
	volumes := map[string]string{}
	for _, volume := range spec.Volumes {
		volumes[volume.Name] = volume.Type + " " + volume.Source
	}
	return volumes
}

func describePod(spec *observation.PodSpec) []setting {
	grace := DefaultGrace
	if spec.GraceSeconds != nil {
		grace = time.Duration(*spec.GraceSeconds) * time.Second
	}
	return []setting{
		{"grace period", Duration(grace)},
		{"service account", spec.ServiceAccount},
		{"pull secrets", strings.Join(spec.PullSecrets, ", ")},
		{"node selector", LabelText(spec.Placement.NodeSelector)},
		{"node affinity", strings.Join(spec.Placement.NodeAffinity, " or ")},
		{"anti-affinity", strings.Join(spec.Placement.AntiAffinity, ", ")},
		{"tolerations", strings.Join(spec.Placement.Tolerations, ", ")},
		{"pod CPU limit", spec.Limits.CPU},
		{"pod memory limit", spec.Limits.Memory},
	}
}

// LabelText writes labels as a selector: "app=web,tier=front".
func LabelText(labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return strings.Join(pairs, ",")
}

type setting struct{ name, value string }

func describeSpec(c observation.Container) []setting {
	settings := []setting{
		{"image", c.Image},
		{"CPU request", c.Requests.CPU}, {"CPU limit", c.Limits.CPU},
		{"memory request", c.Requests.Memory}, {"memory limit", c.Limits.Memory},
		{"preStop hook", describeHook(c.PreStop)},
	}
	for _, kind := range observation.ProbeKinds {
		value := ""
		if p := c.Probe(kind); p != nil {
			target := ProbeTarget(p)
			if p.Handler == observation.ExecHandler {
				target = "exec" // a change is told in notifications, and a command may hold a secret
			}
			value = fmt.Sprintf("%s every %d s, delay %d s, timeout %d s, threshold %d",
				target, p.PeriodSeconds, p.InitialDelaySeconds, p.TimeoutSeconds, p.FailureThreshold)
		}
		settings = append(settings, setting{string(kind) + " probe", value})
	}
	return settings
}

func describeHook(hook *observation.Hook) string {
	switch {
	case hook == nil:
		return ""
	case hook.Handler == observation.SleepHandler:
		return fmt.Sprintf("sleep %d s", hook.SleepSeconds)
	}
	return string(hook.Handler)
}

// ProbeTarget says what a probe asks: "HTTP :8080/healthz".
func ProbeTarget(p *observation.Probe) string {
	switch p.Handler {
	case observation.ExecHandler:
		return "exec " + strings.Join(p.Command, " ")
	case observation.GRPCHandler:
		return "gRPC :" + p.Port
	case "":
		return "a check that is not shown"
	}
	return strings.ToUpper(string(p.Handler)) + " :" + p.Port + p.Path
}

// changedCommands names the exec probes whose command differs.
func changedCommands(prefix string, before, after observation.Container) []string {
	var changes []string
	for _, kind := range observation.ProbeKinds {
		was, is := before.Probe(kind), after.Probe(kind)
		if was != nil && is != nil && was.Handler == is.Handler && !slices.Equal(was.Command, is.Command) {
			changes = append(changes, prefix+string(kind)+" probe's command changed")
		}
	}
	return changes
}
