package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// imports imports recordings that are large in different ways, each at two sizes.
func (b *bench) imports(ctx context.Context, t *table) error {
	lines, err := os.ReadFile("test/bench/testdata/cronjob.jsonl")
	if err != nil {
		return err
	}
	t.add("Of", "How many", "Recording", "CPU", "Peak memory")
	for _, shape := range []struct {
		name   string
		size   int
		record func(n int) string
	}{
		{"A CronJob's runs", b.days * 24 * 60, func(n int) string { return cronJobRuns(string(lines), n) }},
		{"Namespaces, each with a failing Service", 1000, func(n int) string { return failingServices(n, false) }},
		{"Causes in a chain", 300, func(n int) string { return failingServices(n, true) }},
	} {
		for _, n := range []int{shape.size / 10, shape.size} {
			recording := shape.record(n)
			used, err := b.runOn(ctx, recording, "import", "--db", b.fresh("import.db"))
			if err != nil {
				return err
			}
			t.add(shape.name, n, mebibytes(int64(len(recording))), seconds(used.cpu), mebibytes(used.peak))
		}
	}
	return nil
}

var recordingBegins = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// cronJobRuns returns a recording of a CronJob that runs every minute. The sample's first line is the CronJob, and the others are its first run.
func cronJobRuns(sample string, runs int) string {
	cronJob, firstRun, _ := strings.Cut(sample, "\n")
	var recording strings.Builder
	recording.WriteString(cronJob + "\n")
	for i := range runs {
		minute := recordingBegins.Add(time.Duration(i) * time.Minute).Format("2006-01-02T15:04:")
		recording.WriteString(strings.NewReplacer("2026-01-01T00:00:", minute, "29000000", strconv.Itoa(29000000+i)).Replace(firstRun))
	}
	return recording.String()
}

// failingServices returns a recording in which the one pod of each of some Services turns unready, a second after the last.
// In a chain, each says that it cannot reach the one before it. Otherwise each has a namespace of its own.
func failingServices(count int, chained bool) string {
	var recording strings.Builder
	for _, ready := range []bool{true, false} {
		for i := range count {
			at, namespace, message := recordingBegins, fmt.Sprint("team-", i), "HTTP probe failed with statuscode: 503"
			if !ready {
				at = at.Add(10*time.Minute + time.Duration(i)*time.Second)
			}
			if chained {
				namespace, message = "team", fmt.Sprintf("dial tcp app-%d:80: connect: connection refused", i-1)
			}
			writeService(&recording, namespace, fmt.Sprint("app-", i), at, ready, message)
		}
	}
	writeService(&recording, "team", "well", recordingBegins.Add(time.Hour), true, "")
	return recording.String()
}

func writeService(recording *strings.Builder, namespace, name string, at time.Time, ready bool, message string) {
	type object = map[string]any
	write := func(apiVersion, kind string, o object) {
		o["apiVersion"], o["kind"] = apiVersion, kind
		o["metadata"] = object{
			"namespace": namespace, "name": name, "uid": namespace + name + kind, "creationTimestamp": recordingBegins,
			"resourceVersion": fmt.Sprint(at.Unix()), "labels": object{"app": name, "kubernetes.io/service-name": name},
		}
		_ = json.NewEncoder(recording).Encode(object{"time": at, "type": "ADDED", "object": o}) // to memory
	}
	pod, status := object{"kind": "Pod", "namespace": namespace, "name": name, "uid": namespace + name + "Pod"}, "True"
	if ready {
		write("v1", "Service", object{"spec": object{"selector": object{"app": name}, "ports": []object{{"port": 80}}}})
	} else {
		status = "False"
		write("v1", "Event", object{
			"involvedObject": pod, "type": "Warning", "reason": "Unhealthy", "message": "Readiness probe failed: " + message,
			"count": 3, "firstTimestamp": at.Add(-20 * time.Second), "lastTimestamp": at,
		})
	}
	write("v1", "Pod", object{
		"spec": object{"nodeName": "node", "containers": []object{{"name": "app", "image": "app:1", "readinessProbe": object{"exec": object{"command": []string{"check"}}}}}},
		"status": object{
			"phase": "Running", "conditions": []object{{"type": "Ready", "status": status, "lastTransitionTime": at}},
			"containerStatuses": []object{{"name": "app", "ready": ready, "started": true, "state": object{"running": object{"startedAt": recordingBegins}}}},
		},
	})
	write("discovery.k8s.io/v1", "EndpointSlice", object{
		"addressType": "IPv4", "endpoints": []object{{"addresses": []string{"192.0.2.1"}, "conditions": object{"ready": ready}, "targetRef": pod}},
	})
}
