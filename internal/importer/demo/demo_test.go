package demo

import (
	"reflect"
	"testing"

	"podline/internal/importer"
	"podline/internal/observation"
)

func TestDemoShowsWhatTheRawRecordingDoes(t *testing.T) {
	inputs, err := importer.Files([]string{"../../../test/recordings/cases/recording.jsonl.gz"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	want, report, err := importer.ReadAll(t.Context(), inputs, importer.Options{Cluster: "demo"})
	if err != nil {
		t.Fatal(err)
	}
	got, end, err := Read(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if !end.Equal(report.Now) || len(got) != len(want) {
		t.Fatalf("%d observations up to %v, want %d up to %v; run go generate", len(got), end, len(want), report.Now)
	}
	for i := range want {
		dropFingerprints(got[i])
		dropFingerprints(want[i])
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("observation %d is %+v, want %+v; run go generate", i, got[i], want[i])
		}
	}
}

// dropFingerprints keeps the settings' names. A raw recording gets its fingerprints under a random key.
func dropFingerprints(o observation.Observation) {
	if o.Service != nil {
		o.Service.Host = ""
	}
	clear(o.Hosts())
	if o.Workload == nil || o.Workload.Template == nil {
		return
	}
	for _, container := range o.Workload.Template.Containers {
		for name := range container.Settings {
			container.Settings[name] = ""
		}
	}
}
