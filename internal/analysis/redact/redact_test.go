package redact

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"podline/internal/analysis/document"
	"podline/internal/importer"
	"podline/internal/observation"
	"podline/test/harness"
	"podline/test/script"
)

// plant fills every field, each text with the marker, and reports the fields of text that the allow-list does not name.
func plant(t *testing.T, v reflect.Value, field, marker string) {
	isText := v.Kind() == reflect.String || v.Kind() == reflect.Map
	if isText && treatments[field] == nil && field != "State.Fields" {
		t.Errorf("%s is left out of a redacted export; give it a treatment", field)
	}
	switch {
	case v.Kind() == reflect.String:
		v.SetString(marker)
	case v.Kind() == reflect.Map:
		v.Set(reflect.ValueOf(map[string]string{marker: marker, observation.HardPrefix + marker: marker, observation.StorageClassField: marker}))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		plant(t, v.Elem(), field, marker)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		plant(t, v.Index(0), field, marker)
	case v.Type() == timeType:
		v.Set(reflect.ValueOf(script.Start))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			plant(t, v.Field(i), v.Type().Name()+"."+v.Type().Field(i).Name, marker)
		}
	}
}

func TestAMarkerInAnyFieldIsGone(t *testing.T) {
	for marker, secret := range map[string]string{
		"zebrafish":             "zebra",
		"ZebraFish":             "zebra",
		"pod-zebrafish-0":       "zebra",
		"зебра":                 "зебра",
		"203.0.113.77":          "113.77",
		"ip-203-0-113-77":       "113-77",
		"[2001:db8::77]:80":     "db8",
		"123456789012.dkr.test": "456789012",
		"card 4111 1111 1111":   "",
		"fatal: dial tcp zebrafish.example:5432: connect: connection refused": "zebra",
		`Get "https://user:zebrafish@example.com/zebra_fish": EOF`:            "zebra",
	} {
		var everything observation.Observation
		plant(t, reflect.ValueOf(&everything).Elem(), "", marker)
		d := &document.Document{Timeline: document.Derive(nil, script.Start).Timeline}
		plant(t, reflect.ValueOf(&d.Request).Elem(), "", marker)
		bodies := reflect.ValueOf(everything)
		for i := range bodies.NumField() {
			if bodies.Field(i).Kind() != reflect.Pointer {
				continue
			}
			o := observation.Observation{Cluster: marker, Subject: everything.Subject, Seen: everything.Seen}
			reflect.ValueOf(&o).Elem().Field(i).Set(bodies.Field(i))
			d.Observations = append(d.Observations, o)
		}
		if secret == "" {
			if got := newRedactor().message(marker); got != elision {
				t.Errorf("%q becomes %q", marker, got)
			}
			continue
		}
		written, err := json.Marshal(Document(d))
		harness.Must(t, err)
		if i := bytes.Index(bytes.ToLower(written), []byte(secret)); i >= 0 {
			t.Errorf("%q stays in %s", marker, written[max(i-60, 0):i+len(secret)])
		}
	}
}

// causes returns each finding as its code, reason and severity, and the code of its cause.
func causes(d *document.Document) []string {
	codes := map[string]string{}
	for _, f := range d.Findings {
		codes[f.ID] = f.Code
	}
	var told []string
	for _, f := range d.Findings {
		told = append(told, fmt.Sprintf("%s %s/%s after %s", f.Severity, f.Code, f.Reason, codes[f.CausedBy]))
	}
	slices.Sort(told)
	return append(told, string(d.Verdict.State))
}

func wantSameCauses(t *testing.T, name string, observations []observation.Observation, now time.Time) *document.Document {
	t.Helper()
	d := document.Derive(observations, now)
	d.Observations = observations
	redacted := Document(d)
	if diff := cmp.Diff(causes(d), causes(redacted)); diff != "" {
		t.Errorf("%s: %s", name, diff)
	}
	return redacted
}

func TestEveryRulesFindingsSurvive(t *testing.T) {
	paths, err := filepath.Glob("../diagnose/testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatal("there are no scripts", err)
	}
	for _, path := range paths {
		for _, s := range script.Load(t, path) {
			wantSameCauses(t, filepath.Base(path)+": "+s.Name, s.Observations, s.Now)
		}
	}
}

func TestARedactedRecordingImportsWithItsCauses(t *testing.T) {
	recordings, _ := filepath.Glob(harness.Root("test", "recordings", "*", "recording.jsonl.gz"))
	pastes, _ := filepath.Glob(harness.Root("test", "pastes", "*.txt"))
	for _, path := range append(recordings, pastes...) {
		inputs, err := importer.Files([]string{path}, nil)
		harness.Must(t, err)
		observations, report, err := importer.ReadAll(t.Context(), inputs, importer.Options{})
		if err != nil && slices.Contains(pastes, path) {
			continue // some hold nothing that can be read
		}
		harness.Must(t, err)
		redacted := wantSameCauses(t, path, observations, report.Now)
		written, err := json.Marshal(redacted)
		harness.Must(t, err)
		for _, p := range document.Derive(observations, report.Now).Pods {
			if strings.Contains(p.Name, "-") && bytes.Contains(written, []byte(`"`+p.Name+`"`)) {
				t.Errorf("%s still names %s", path, p.Name)
			}
		}
		observations, report, err = importer.ReadAll(t.Context(), []importer.Input{importer.Stream("file", bytes.NewReader(written))}, importer.Options{})
		harness.Must(t, err)
		if diff := cmp.Diff(causes(redacted), causes(report.Request.Derive(observations, report.Now))); diff != "" {
			t.Errorf("%s, imported: %s", path, diff)
		}
	}
}

func TestAMessageLosesNamesThatAreAlsoWords(t *testing.T) {
	r := newRedactor()
	r.names["registry"] = true
	for _, secret := range []string{"StatefulSet registry", "4321:9900", "fd12::"} {
		got := r.message("create Pod x-0 in StatefulSet registry successful, in range 2001:db8:4321:9900::/56 or fd12::/16")
		if strings.Contains(got, secret) {
			t.Errorf("%q is left in %q", secret, got)
		}
	}
}

func TestStandInsDifferBetweenFiles(t *testing.T) {
	const names = "checkout-payments-orders"
	if one, other := newRedactor().label(names), newRedactor().label(names); one == other {
		t.Errorf("both are %s", one)
	}
}
