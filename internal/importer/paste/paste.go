// Package paste reads kubectl output as people paste it: several commands'
// worth among prose, in the layouts of any version, cut up and without its
// indentation.
//
// It works in four steps. The text is cleaned into lines. The lines are split
// into sections, and each kind of section has one parser, which yields
// sightings: what that section shows of one object. Sightings of the same
// object are joined. Last, their ages are tied to a time.
package paste

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"podline/internal/importer/budget"
	"podline/internal/observation"
	"podline/internal/observation/kube"
)

// Lines is a range of lines, counted from 1.
type Lines struct{ First, Last int }

func (l Lines) String() string {
	if l.First == l.Last {
		return fmt.Sprint(l.First)
	}
	return fmt.Sprintf("%d-%d", l.First, l.Last)
}

// A Section is a part of a text that was read.
type Section struct {
	What  string // such as "a table of pods"
	Lines Lines
}

// Reading says what became of one text's lines. Prompts, fences and blank lines
// are in neither list.
type Reading struct {
	Sections []Section
	Unread   []Lines

	// MalformedJSON is the line at which JSON begins that is broken or cut short, or zero.
	MalformedJSON int
	// Problems are the objects that are not valid, and so were salvaged or skipped.
	Problems  []Problem
	Manifests []Manifest
}

// A Problem is what is wrong with the object that begins at a line.
type Problem struct {
	Line int
	Text string
}

// A Paste gathers texts that belong together. The zero value is an empty one.
type Paste struct {
	// Budget bounds what all the texts may hold together.
	Budget budget.Budget

	// Undated is the time of the paste if nothing else tells it. It may be zero.
	Undated time.Time

	// Objects counts those that were read, whether or not they hold anything that Podline keeps.
	Objects int
	Mutes   []Mute
	// IsBundle says that whoever reads the answer has no cluster to ask.
	IsBundle bool

	sightings []*sighting
	fileLogs  []*sighting
	slips     []*sighting // errors that count only if there is nothing else
	censuses  []census
	clock     clock
	key       kube.Key
}

// A sighting is what one section shows of one object. Its ref may lack any part
// but the kind. Times that come from ages are relative, as clock gives them.
type sighting struct {
	ref         observation.Ref
	at          time.Time // by the clock
	position    int       // in the paste; -1 for one that was inferred, so that any other outweighs it
	version     uint64    // the resource version, if shown
	gone        bool
	clusterWide bool // it is known to have no namespace
	form        form

	spec     *observation.PodSpec
	status   *observation.PodStatus
	workload *observation.Workload
	service  *observation.Service
	node     *observation.Node
	state    *observation.State
	slice    *slice
	log      *pastedLog

	counts           shownCounts
	heartbeat        time.Time // a node's last, which was just before the paste if it is well
	users            []string  // the pods that use a claim
	defaultContainer string    // as a pod's annotation names it

	events []*observation.Event

	// described is set where kubectl picked the events by the object's UID, and not just by its name.
	described bool
	// hearsay is set for a message that was quoted without its row, and for what an error lets slip.
	hearsay bool
	// template is set for a pod's spec that is really its workload's template.
	template bool
}

// A form is how kubectl printed an object. Each shows more than the one before.
type form uint8

const (
	inferredForm form = iota
	rowForm
	describedForm
	manifestForm
)

// A slice is the members of a Service that one EndpointSlice, Endpoints or line lists.
type slice struct {
	name    string
	members []member

	// unsure is set where addresses are listed, but not whether they are ready.
	unsure bool
}

type member struct {
	address string
	pod     *observation.Ref
	state   observation.EndpointState
	object  *object // the pod, once joined
}

// Add reads one text. It fails only for a text past a limit.
func (p *Paste) Add(ctx context.Context, text string) (Reading, error) {
	return p.add(ctx, text, false)
}

func (p *Paste) add(ctx context.Context, text string, isFile bool) (Reading, error) {
	const linesPerItem = 50 // as in a manifest
	lines, err := cleanLines(text, min(cmp.Or(p.Budget.Limit*linesPerItem, MaxLines), MaxLines))
	if err != nil {
		return Reading{}, err
	}
	if p.key == nil {
		p.key = kube.NewKey()
	}
	lines, numberOf := singleSpaced(lines)
	s := newScanner(ctx, p, lines)
	s.isFile = isFile
	if err := s.scan(); err != nil {
		return Reading{}, fmt.Errorf("line %d: %w", numberOf(s.next+1), err)
	}

	reading := s.reading()
	for i, section := range reading.Sections {
		reading.Sections[i].Lines = Lines{numberOf(section.Lines.First), numberOf(section.Lines.Last)}
	}
	for i, unread := range reading.Unread {
		reading.Unread[i] = Lines{numberOf(unread.First), numberOf(unread.Last)}
	}
	for i, problem := range reading.Problems {
		reading.Problems[i].Line = numberOf(problem.Line)
	}
	for i, manifest := range reading.Manifests {
		reading.Manifests[i].Line = numberOf(manifest.Line)
	}
	if reading.MalformedJSON > 0 {
		reading.MalformedJSON = numberOf(reading.MalformedJSON)
	}
	return reading, nil
}

// Observations joins all that was added, and is called once. Ages count back
// from takenAt; if that is zero, from a time that the texts imply, or else from
// Undated or observation.Unanchored.
func (p *Paste) Observations(cluster string, takenAt time.Time) []observation.Observation {
	if len(p.sightings) == 0 {
		p.sightings = p.slips
	}
	p.placeFileLogs()
	p.sightings = withoutWeakerErrors(p.sightings)
	objects := join(p.sightings)
	at := anchorOf(objects, p.clock.now(), observation.Instant(takenAt))
	if !p.Undated.IsZero() && observation.IsRelative(at.taken.Latest) {
		at.taken = observation.At(p.Undated)
	}
	objects.numberPods()
	used := usedConfigs(p.sightings)
	expected := 0
	for _, seen := range p.sightings {
		expected += 2 + len(seen.events)
	}
	p.sightings = nil
	observations := make([]observation.Observation, 0, expected)
	for _, object := range objects.all {
		if !isUnusedConfig(object.ref, used) || slices.ContainsFunc(object.sightings, (*sighting).troubled) {
			observations = object.appendObservations(observations, at)
		}
	}
	if len(observations) > 0 {
		observations = append(observations, censusObservations(p.censuses, objects, at)...)
	}
	if len(observations) > 0 && p.IsBundle {
		observations = append(observations, observation.Observation{
			Subject: observation.Ref{Kind: observation.ClusterKind}, Seen: observation.Moment{Latest: at.taken.Latest}, Version: 2,
			State: &observation.State{Fields: map[string]string{observation.BundleField: "true"}},
		})
	}
	scope(observations, cluster)
	return observations
}
