package importer

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"podline/internal/analysis/document"
	"podline/internal/observation"
)

// crashing is a pod as an API server gives it in a typed list, with no kind.
func crashing(name, uid string) string {
	return fmt.Sprintf(`{"metadata": {"name": %q, "namespace": "shop", "uid": %q, "creationTimestamp": "2026-03-01T10:00:00Z"},
"spec": {"containers": [{"name": "app-main", "image": "app:1"}]},
"status": {"phase": "Running", "containerStatuses": [{"name": "app-main", "restartCount": 5, "state": {"waiting": {"reason": "CrashLoopBackOff"}},
"lastState": {"terminated": {"exitCode": 1, "startedAt": "2026-03-01T10:09:00Z", "finishedAt": "2026-03-01T10:09:01Z"}}}]}}`, name, uid)
}

const readyPod = "NAME    READY   STATUS    RESTARTS   AGE\nweb-0   1/1     Running   0          3h\n"

func tarOf(t testing.TB, files map[string]string) string {
	t.Helper()
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	err := archive.WriteHeader(&tar.Header{Name: "pods.json", Typeflag: tar.TypeSymlink, Linkname: "elsewhere.json"})
	for _, name := range slices.Sorted(maps.Keys(files)) {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: "./bundle/" + name, Size: int64(len(files[name]))}))
		_, failed := archive.Write([]byte(files[name]))
		err = errors.Join(err, failed)
	}
	if err := errors.Join(err, archive.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

// zipOf packs the files as Windows would: in UTF-16, with CRLF, and with backslashes in their paths.
func zipOf(t testing.TB, files map[string]string) string {
	t.Helper()
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file, err := archive.Create(strings.ReplaceAll(name, "/", `\`))
		if err != nil {
			t.Fatal(err)
		}
		text, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(files[name], "\n", "\r\n"))
		if _, err := file.Write([]byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

// eachPacking reads the files as a folder and as each kind of archive.
func eachPacking(t *testing.T, files map[string]string, check func(*testing.T, *document.Document, *Report)) {
	t.Helper()
	archives := writeFiles(t, map[string]string{"b.tar.gz": tarOf(t, files), "b.zip": zipOf(t, files)})
	for name, path := range map[string]string{
		"folder": writeFiles(t, files), "tar": filepath.Join(archives, "b.tar.gz"), "zip": filepath.Join(archives, "b.zip"), "piped zip": "-",
	} {
		t.Run(name, func(t *testing.T) {
			inputs, err := Files([]string{path}, strings.NewReader(zipOf(t, files)))
			if err != nil {
				t.Fatal(err)
			}
			observations, report, err := ReadAll(t.Context(), inputs, Options{})
			if err != nil {
				t.Fatal(err)
			}
			check(t, report.Request.Derive(observations, report.Now), report)
		})
	}
}

func TestEachToolsLogsAreFound(t *testing.T) {
	const log = "2026-03-01T10:09:00.123456789Z starting\n2026-03-01T10:09:01.123456789Z panic: the rate table is empty\n"
	for path, text := range map[string]string{
		"cluster-resources/pods/logs/shop/ledger-0/app-main-previous.log":         log,
		"image/namespaces/shop/pods/ledger-0/app-main/app-main/logs/previous.log": log,
		"config/pod/shop/logs/ledger-0/app-main_previous.log":                     log,
		"logs-ledger-0-app-main-20260301-101000-prev.log":                         log,
		"sos_commands/kubernetes/pods/kubectl_--namespace_shop_logs_ledger-0":     log,
		"shop/ledger-0/logs.txt": "==== START logs for container app-main of pod shop/ledger-0 ====\n" + strings.TrimSpace(log) +
			"==== END logs for container app-main of pod shop/ledger-0 ====\n",
	} {
		files := map[string]string{path: text, "objects/ledger": crashing("ledger-0", "u1"), "objects/search": crashing("search-0", "u2")}
		eachPacking(t, files, func(t *testing.T, d *document.Document, _ *Report) {
			for _, f := range d.Findings {
				if strings.Contains(f.Fix, "kubectl") {
					t.Errorf("the reader of a bundle is told %q", f.Fix)
				}
				if strings.Contains(f.Summary, "rate table is empty") != (f.Subject.Name == "ledger-0") {
					t.Errorf("%s: %s has %q", path, f.Subject.Name, f.Summary)
				}
			}
			if len(d.Findings) != 2 {
				t.Errorf("%s gives %+v", path, d.Findings)
			}
		})
	}
}

func TestOneFileNeverRefusesTheRest(t *testing.T) {
	files := map[string]string{
		"pods.txt": readyPod, "metrics.json": `{"pods": [{"podRef": {"name": "web-0"}}]}`, "journal": "Error: secret \"x\" not found\n",
		"gone/pods/logs/shop/gone-0/app.log": "panic: long ago", "__MACOSX/._pods.txt": "\x00\x05",
	}
	eachPacking(t, files, func(t *testing.T, d *document.Document, report *Report) {
		if d.Verdict.State != document.Healthy || len(report.Summary()) != 1 {
			t.Errorf("got %+v, having %q", d.Verdict, report.Summary())
		}
	})

	files["cut.json"] = "{\n" + `"items": [` + crashing("ledger-0", "u1")[:100]
	eachPacking(t, files, func(t *testing.T, d *document.Document, report *Report) {
		if d.Verdict.State != document.Unknown || !strings.Contains(strings.Join(report.Summary(), "\n"), "cut.json:1: the JSON") {
			t.Errorf("with a file cut short, got %+v, having %q", d.Verdict, report.Summary())
		}
	})
}

func TestAnArchiveThatIsCutShortGivesWhatItHas(t *testing.T) {
	packed := tarOf(t, map[string]string{"a.txt": readyPod, "z.json": `{"metadata": {}, "rest": "` + repeated(20_000, "%x ")})
	observations, report := mustRead(t, packed[:len(packed)/2], Options{})
	if d := report.Request.Derive(observations, report.Now); len(d.Pods) != 1 || d.Verdict.State != document.Unknown {
		t.Errorf("got %+v, having %q", d.Verdict, report.Summary())
	}
}

func TestArchivesPastTheLimitsAreRefused(t *testing.T) {
	var claimsMuch, hasMany bytes.Buffer
	if err := tar.NewWriter(&claimsMuch).WriteHeader(&tar.Header{Name: "zeros", Size: MaxBundleBytes + 1}); err != nil {
		t.Fatal(err)
	}
	many := zip.NewWriter(&hasMany)
	for i := range MaxBundleFiles + 1 {
		if _, err := many.CreateRaw(&zip.FileHeader{Name: fmt.Sprint(i)}); err != nil {
			t.Fatal(err)
		}
	}
	if err := many.Close(); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		claimsMuch.String():    "expands to more than the limit",
		hasMany.String():       "more than the limit of 200000 files",
		"\xfd7zXZ\x00\x00\x04": "compressed with xz",
		tarOf(t, map[string]string{"a.log": strings.Repeat("0", 9<<20)}):        "expands to more than the limit",
		tarOf(t, map[string]string{"inner.zip": zipOf(t, map[string]string{})}): "are not opened",
	} {
		limit := max(int64(len(text)), 1<<20)
		_, _, err := readText(t, text, Options{MaxBytes: limit})
		wantError(t, want, err, want)
	}
}

func TestALinkInAFolderIsNotFollowed(t *testing.T) {
	outside := writeFiles(t, map[string]string{"pod.json": crashing("ledger-0", "u1")})
	folder := writeFiles(t, map[string]string{"pods.txt": readyPod})
	if err := os.Symlink(filepath.Join(outside, "pod.json"), filepath.Join(folder, "pod.json")); err != nil {
		t.Fatal(err)
	}
	inputs, err := Files([]string{folder}, nil)
	if err != nil {
		t.Fatal(err)
	}
	observations, _, err := ReadAll(t.Context(), inputs, Options{})
	if pods := ofKind(observations, observation.KindPodStatus); err != nil || len(pods) != 1 {
		t.Errorf("got %+v, %v", pods, err)
	}
}

func TestWhatADumpCanBeMisreadAs(t *testing.T) {
	const node = `{"kind": "Node", "metadata": {"name": "a"}, "status": {"conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": "2026-03-01T12:00:00Z"}]}}`
	d := explain(t, crashing("ledger-0", "scrubbed")+"\n"+crashing("search-0", "scrubbed")+"\n"+node+"\n"+
		"==== START logs for container app-main of pod shop/ledger-0 ====\nRequest log error: an error on the server\n==== END logs\n", Options{})
	if len(d.Pods) != 2 {
		t.Errorf("pods with one scrubbed UID are %d", len(d.Pods))
	}
	if !d.Now.Equal(time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)) {
		t.Errorf("it is dated %s, and not by the node's heartbeat", d.Now)
	}
	for _, f := range d.Findings {
		if strings.Contains(f.Summary+f.LastLines, "Request log error") {
			t.Errorf("kubectl's own error is taken for the program's: %+v", f)
		}
	}
}

func TestAnObjectBesideAReadyPodCounts(t *testing.T) {
	const object = "\napiVersion: certs.example/v1\nkind: Certificate\nmetadata:\n  name: shop\n"
	for rest, want := range map[string]document.State{
		object: document.Healthy,
		object + "status:\n  conditions:\n  - {type: Ready, status: 'True'}":    document.Healthy,
		object + "status:\n  conditions:\n  - {type: Ready, status: 'False'}":   document.Failing,
		object + "status:\n  conditions:\n  - {type: Ready, status: 'Unknown'}": document.Unknown,
		object + "status:\n  colour: mauve":                                     document.Unknown,
		object + "status:\n  conditions: [":                                     document.Unknown,
	} {
		if got := explain(t, readyPod+rest, Options{}).Verdict; got.State != want {
			t.Errorf("beside %q it is %+v, want %s", rest, got, want)
		}
	}
}

// FuzzArchives damages a packed bundle, and packs any text under any name.
func FuzzArchives(f *testing.F) {
	files := map[string]string{"pods/shop.json": crashing("ledger-0", "u1"), "pods/logs/shop/ledger-0/app-main.log": "panic: no"}
	f.Add(tarOf(f, files), "pods/logs/shop/ledger-0/app-main.log")
	f.Add(zipOf(f, files), "shop/ledger-0/logs.txt")
	f.Add("==== START logs for container a of pod b/c ====\nx", "logs.txt")
	f.Fuzz(func(t *testing.T, text, name string) {
		inputs := []string{text}
		if !strings.ContainsAny(name, "\x00") && !strings.HasSuffix(name, "/") && name != "" && len(name) < 90 {
			inputs = append(inputs, tarOf(t, map[string]string{name: text, "pod": crashing("ledger-0", "u1")}))
		}
		for _, input := range inputs {
			if observations, report, err := readText(t, input, Options{MaxBytes: 1 << 20, MaxItems: 1000}); err == nil {
				written(t, report.Request.Derive(observations, report.Now), "html")
			}
		}
	})
}
