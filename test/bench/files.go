package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"sigs.k8s.io/yaml"
)

// The pod that a dump is made of copies of. It is in a crash loop.
const (
	sampleFolder = "test/recordings/cases/"
	samplePod    = "wrong-port-59b4d945c-wjmhs"
	sampleUID    = "30836b00-913b"
)

// explain runs `podline explain` on dumps of many pods, in each of kubectl's forms.
func (b *bench) explain(ctx context.Context, t *table) error {
	described, err := sample("describe-pods.txt", "\n\n\n", "^Name: +"+samplePod)
	if err != nil {
		return err
	}
	item, err := sample("objects.yaml", "\n- ", "(?s)^apiVersion: v1\n  kind: Pod\n.*name: "+samplePod)
	if err != nil {
		return err
	}
	var object any
	if err := yaml.Unmarshal([]byte("  "+item), &object); err != nil {
		return err
	}
	indented, _ := json.MarshalIndent(object, "        ", "    ") // it has just been JSON

	t.add("Form", "Pods", "Size", "CPU", "Peak memory")
	for _, pods := range []int{500, 5000} {
		for _, dump := range []struct{ form, text string }{
			{"describe", copies(described, "\n\n\n", pods)},
			{"yaml", "apiVersion: v1\nitems:\n" + copies("- "+item, "\n", pods) + "\nkind: List\n"},
			{"json", "{\n\"items\": [\n" + copies(string(indented), ",\n", pods) + "\n]\n}\n"},
		} {
			used, err := b.runOn(ctx, dump.text, "explain")
			if err != nil {
				return err
			}
			t.add(dump.form, pods, mebibytes(int64(len(dump.text))), seconds(used.cpu), mebibytes(used.peak))
		}
	}
	return nil
}

// sample returns the part of a snapshot that matches the cue.
func sample(file, separator, cue string) (string, error) {
	text, err := os.ReadFile(sampleFolder + file)
	if err != nil {
		return "", err
	}
	for part := range strings.SplitSeq(string(text), separator) {
		if regexp.MustCompile(cue).MatchString(part) {
			return part, nil
		}
	}
	return "", fmt.Errorf("%s has no %s", file, cue)
}

// copies returns so many pods, in Deployments of ten.
func copies(text, separator string, count int) string {
	all := make([]string, count)
	for i := range all {
		all[i] = strings.NewReplacer(samplePod, fmt.Sprintf("app%d-59b4d945c-%05d", i/10, i), sampleUID, fmt.Sprintf("%08d-913b", i)).Replace(text)
	}
	return strings.Join(all, separator)
}

// runOn runs a command of Podline's on a file that holds the text.
func (b *bench) runOn(ctx context.Context, text string, args ...string) (usage, error) {
	input := b.path("input")
	if err := os.WriteFile(input, []byte(text), 0o644); err != nil {
		return usage{}, err
	}
	p, err := b.start(args[0], exec.CommandContext(ctx, b.podline, append(args, input)...))
	if err != nil {
		return usage{}, err
	}
	// The peak that the kernel reports at the end would include this process's, from before the exec.
	var peak int64
	_ = p.await(ctx, 5*time.Millisecond, func() bool {
		peak = max(peak, usageOf(p.command.Process.Pid).peak)
		return false
	})
	<-p.ended
	ended := p.command.ProcessState
	if !ended.Success() {
		return usage{}, fmt.Errorf("%s failed; see its log", p.command)
	}
	return usage{cpu: ended.UserTime() + ended.SystemTime(), peak: peak}, nil
}
