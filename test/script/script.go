// Package script turns short texts into observations, so that a test can say
// what happened in a cluster much as a person would.
//
//	container app port=8080 liveness=8080
//	0s  start
//	30s event Killing Container app failed liveness probe, will be restarted
//	31s exit 0
//	want cause 1 liveness observed
//
// A line that begins with a time is something that happens then; see steps.go.
// A line that begins with "want" is left to the test. Any other declares
// something; see declare.go. Steps apply to the pod and container last named.
package script

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"podline/internal/observation"
)

// Start is the time that a script's times count from.
var Start = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)

// The names of what every script takes place in.
const (
	Cluster   = "test"
	Namespace = "shop"
	Node      = "node-1"
)

// A Script is what one text says.
type Script struct {
	Name         string
	Observations []observation.Observation

	// Now is the latest time that it names.
	Now time.Time

	// Wants holds the words after "want" on each such line.
	Wants [][]string

	t           testing.TB
	at          time.Time
	pods        map[string]*pod
	jobs        map[string]observation.Workload
	pod         *pod
	events      map[string]*observation.Event
	revisions   map[string]int                         // how many each Deployment has had
	firstWanted map[string]time.Time                   // by ReplicaSet
	made        map[observation.Ref]observation.Moment // general objects
	snapshot    bool
	counters    bool
	gaps        []time.Time // where coverage stops and starts, in turn
}

// Load reads a file of scripts, each under a line "== its name".
func Load(t testing.TB, path string) []*Script {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var scripts []*Script
	for _, section := range strings.Split("\n"+string(text), "\n== ")[1:] {
		name, body, _ := strings.Cut(section, "\n")
		s := Run(t, body)
		s.Name, scripts = name, append(scripts, s)
	}
	return scripts
}

// Run reads one script.
func Run(t testing.TB, text string) *Script {
	t.Helper()
	s := &Script{
		t: t, Now: Start, at: Start,
		pods: map[string]*pod{}, jobs: map[string]observation.Workload{}, events: map[string]*observation.Event{},
	}
	s.revisions, s.firstWanted = map[string]int{}, map[string]time.Time{}
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		offset, err := time.ParseDuration(words[0])
		switch {
		case words[0] == "want":
			s.Wants = append(s.Wants, words[1:])
		case err != nil:
			s.declare(words[0], words[1:])
		default:
			if s.at = Start.Add(offset); s.at.After(s.Now) {
				s.Now = s.at
			}
			s.step(words[1], words[2:])
		}
	}
	s.cover()
	return s
}

func (s *Script) observe(subject observation.Ref, o observation.Observation) {
	o.Cluster, o.Subject, o.Seen, o.Version = Cluster, subject, observation.At(s.at), uint64(len(s.Observations)+1)
	s.Observations = append(s.Observations, o)
}

// cover says that everything was watched throughout, but for the script's gaps.
func (s *Script) cover() {
	if s.snapshot {
		return
	}
	edges := append(append([]time.Time{Start.Add(-time.Hour)}, s.gaps...), s.Now)
	for i := 0; i+1 < len(edges); i += 2 {
		watch := func(subject observation.Ref, resource observation.Resource) {
			s.observe(subject, observation.Observation{Coverage: &observation.Coverage{Resource: resource, From: edges[i], To: edges[i+1]}})
		}
		for _, resource := range []observation.Resource{
			observation.PodsResource, observation.EventsResource, observation.SlicesResource, observation.NodesResource,
			observation.ServicesResource, observation.VolumesResource, observation.StorageClassesResource,
		} {
			watch(observation.Ref{Kind: observation.ClusterKind}, resource)
		}
		if s.counters {
			watch(observation.Ref{Kind: observation.NodeKind, Name: Node}, observation.ProbesResource)
		}
	}
}

// options reads words of the form key=value. A bare word is a key whose value is "true".
func options(words []string) map[string]string {
	values := map[string]string{}
	for _, word := range words {
		key, value, found := strings.Cut(word, "=")
		if values[key] = value; !found {
			values[key] = "true"
		}
	}
	return values
}

func (s *Script) number(text string, otherwise int32) int32 {
	if text == "" {
		return otherwise
	}
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		s.t.Fatal(err)
	}
	return int32(n)
}

func (s *Script) offset(text string) time.Time {
	offset, err := time.ParseDuration(text)
	if err != nil {
		s.t.Fatal(err)
	}
	return Start.Add(offset)
}
