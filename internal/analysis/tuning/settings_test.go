package tuning

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"podline/internal/analysis/replay"
	"podline/internal/observation"
)

func probe(path string, threshold int32) *observation.Probe {
	return &observation.Probe{
		Handler: observation.HTTPHandler, Port: "8080", Path: path,
		PeriodSeconds: 10, TimeoutSeconds: 1, SuccessThreshold: 1, FailureThreshold: threshold,
	}
}

func TestSettingsReachTheContainersThatTheyMean(t *testing.T) {
	containers := []observation.Container{{Name: "app", Liveness: probe("/live", 3)}, {Name: "proxy", Readiness: probe("/ready", 3)}}
	script := probe("", 2)
	script.Handler, script.Port, script.Command = observation.ExecHandler, "", []string{"sh", "-c", "test a=b"}
	manifest := &observation.PodSpec{Containers: []observation.Container{{Name: "app", Startup: script}, containers[1]}}
	for name, c := range map[string]struct {
		changes []string
		app     replay.Probes
	}{
		"only those with the probe": {[]string{" Liveness.failurethreshold = 5"}, replay.Probes{"liveness": probe("/live", 5)}},
		"a new probe": {
			[]string{"app:startup.failureThreshold=30"}, replay.Probes{"liveness": probe("/live", 3), "startup": probe("/live", 30)},
		},
		"no probe":   {[]string{"liveness=none"}, replay.Probes{}},
		"a manifest": {SettingsOf(manifest), replay.Probes{"startup": script}},
	} {
		got, err := tried(containers, c.changes)
		want := map[string]replay.Probes{"app": c.app, "proxy": {"readiness": probe("/ready", 3)}}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
	if containers[0].Liveness.FailureThreshold != 3 {
		t.Error("a trial changed the history")
	}
}
