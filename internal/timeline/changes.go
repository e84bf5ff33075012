package timeline

import (
	"cmp"
	"fmt"
	"strings"

	"podline/internal/observation"
)

// changesBetween says how two pods' specs differ, in the fields that are kept.
func changesBetween(before, after *Pod) []string {
	var changes []string
	for _, c := range after.Containers {
		old := before.Container(c.Name)
		if old == nil {
			changes = append(changes, "container "+c.Name+" added")
			continue
		}
		was, is := describeSpec(old.Spec), describeSpec(c.Spec)
		for i := range is {
			if was[i] != is[i] {
				changes = append(changes, fmt.Sprintf("%s %s: %s → %s", c.Name, is[i].name, cmp.Or(was[i].value, "none"), cmp.Or(is[i].value, "none")))
			}
		}
	}
	for _, c := range before.Containers {
		if after.Container(c.Name) == nil && c.Kind != observation.EphemeralContainer {
			changes = append(changes, "container "+c.Name+" removed")
		}
	}
	if was, is := before.Grace(nil), after.Grace(nil); was != is {
		changes = append(changes, fmt.Sprintf("grace period: %s → %s", Duration(was), Duration(is)))
	}
	return changes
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
			value = fmt.Sprintf("%s every %d s, delay %d s, timeout %d s, threshold %d",
				ProbeTarget(p), p.PeriodSeconds, p.InitialDelaySeconds, p.TimeoutSeconds, p.FailureThreshold)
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
