package importer

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

const (
	samplePod = "wrong-port-59b4d945c-wjmhs"
	sampleUID = "30836b00-913b"
)

// sample returns the part of a snapshot that shows one pod, in a crash loop.
func sample(b *testing.B, file, separator, cue string) string {
	for part := range strings.SplitSeq(contents(b, cases+file), separator) {
		if regexp.MustCompile(cue).MatchString(part) {
			return part
		}
	}
	b.Fatalf("%s has no %s", file, cue)
	return ""
}

func copies(text, separator string, count int) string {
	all := make([]string, count)
	for i := range all {
		all[i] = strings.NewReplacer(samplePod, fmt.Sprintf("app%d-59b4d945c-%05d", i/10, i), sampleUID, fmt.Sprintf("%08d-913b", i)).Replace(text)
	}
	return strings.Join(all, separator)
}

// BenchmarkExplain reads a dump and derives its document.
func BenchmarkExplain(b *testing.B) {
	described := sample(b, "describe-pods.txt", "\n\n\n", "^Name: +"+samplePod)
	item := "- " + sample(b, "objects.yaml", "\n- ", "(?s)^apiVersion: v1\n  kind: Pod\n.*name: "+samplePod)
	var asJSON []json.RawMessage
	if err := utilyaml.Unmarshal([]byte(item), &asJSON); err != nil {
		b.Fatal(err)
	}
	indented, _ := json.MarshalIndent(asJSON[0], "        ", "    ")

	for _, form := range []struct {
		name string
		dump func(pods int) string
	}{
		{"describe", func(pods int) string { return copies(described, "\n\n\n", pods) }},
		{"yaml", func(pods int) string { return "apiVersion: v1\nitems:\n" + copies(item, "\n", pods) + "\nkind: List\n" }},
		{"json", func(pods int) string { return "{\n\"items\": [\n" + copies(string(indented), ",\n", pods) + "\n]\n}\n" }},
	} {
		for _, pods := range []int{1, 500, 5000} {
			b.Run(fmt.Sprintf("%s/pods=%d", form.name, pods), func(b *testing.B) {
				text := form.dump(pods)
				b.SetBytes(int64(len(text)))
				b.ReportAllocs()
				for b.Loop() {
					if got := len(explain(b, text, Options{}).Pods); got != pods {
						b.Fatalf("read %d pods", got)
					}
				}
			})
		}
	}
}
