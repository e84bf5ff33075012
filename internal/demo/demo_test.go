package demo

import (
	"reflect"
	"testing"

	"podline/internal/importer"
)

func TestDemoShowsWhatTheRawRecordingDoes(t *testing.T) {
	inputs, err := importer.Files([]string{"../../test/recordings/cases/recording.jsonl.gz"}, nil)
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
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("observation %d is %+v, want %+v; run go generate", i, got[i], want[i])
		}
	}
}
