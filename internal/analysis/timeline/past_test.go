package timeline_test

import (
	"reflect"
	"testing"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/importer"
)

func TestAPastIsStoredWhole(t *testing.T) {
	for _, name := range []string{"cases", "night", "vitals"} {
		inputs, err := importer.Files([]string{"../../../test/recordings/" + name + "/recording.jsonl.gz"}, nil)
		if err != nil {
			t.Fatal(err)
		}
		observations, report, err := importer.ReadAll(t.Context(), inputs, importer.Options{})
		if err != nil {
			t.Fatal(err)
		}
		for _, p := range timeline.Build(observations, report.Now).Pods {
			past := p.PastBetween(time.Time{}, report.Now)
			read, encoded := timeline.Past{Until: past.Until}, past.Encode()
			if err := read.Decode(encoded); err != nil || !reflect.DeepEqual(read, past) {
				t.Fatalf("%s: %s is read back as another: %v", name, p.Name, err)
			}
			if new(timeline.Past).Decode(encoded[:len(encoded)-1]) == nil {
				t.Fatalf("%s: %s is read although it was cut short", name, p.Name)
			}
		}
	}
}
