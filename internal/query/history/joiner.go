package history

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
	"podline/internal/store/stored"
)

// spooledMembers are the document's arrays that wait until the pods, which go straight out, are done.
var spooledMembers = []string{"changes", "findings", "nodes", "observations", "resources", "services", "workloads"}

// A joiner writes the parts of a document as one.
type joiner struct {
	out *bufio.Writer
	err error

	pods    array
	spooled map[string]*array

	asked        map[stored.Object]bool            // told in full by their own parts, and in outline by others
	told         map[string]map[stored.Object]bool // by member, since an object that owns pods is in two
	toldFindings map[string]bool
	toldChanges  map[string]bool
	stories      map[string]story.Story
	gaps         map[string]timeline.Gap
	snapshot     bool
	verdicts     map[document.State]document.Verdict // the first of each
}

func newJoiner(w io.Writer, folder string, asked []stored.Subject) *joiner {
	j := &joiner{
		out: bufio.NewWriterSize(w, 64<<10), spooled: map[string]*array{}, asked: identitiesOf(asked),
		told: map[string]map[stored.Object]bool{}, toldFindings: map[string]bool{}, gaps: map[string]timeline.Gap{}, snapshot: true,
		toldChanges: map[string]bool{}, stories: map[string]story.Story{}, verdicts: map[document.State]document.Verdict{},
	}
	j.pods.to = j.out
	for _, name := range spooledMembers {
		waiting := &spool{folder: folder}
		j.spooled[name], j.told[name] = &array{to: waiting, spool: waiting}, map[stored.Object]bool{}
	}
	_, j.err = fmt.Fprintf(j.out, `{"format":%q,"pods":[`, document.Format)
	return j
}

func (j *joiner) put(member string, item any) { j.err = cmp.Or(j.err, j.spooled[member].add(item)) }

// add takes a part, which is about one object or none.
func (j *joiner) add(doc *document.Document, about *stored.Subject) error {
	j.snapshot = j.snapshot && doc.Snapshot
	for _, pod := range doc.Pods {
		j.err = cmp.Or(j.err, j.pods.add(pod))
	}
	tell := func(member string, subject timeline.Subject) {
		identity := identityOf(subject.Common())
		if !j.told[member][identity] && j.mayTell(identity, about) {
			j.told[member][identity] = true
			j.put(member, subject)
		}
	}
	for _, workload := range doc.Workloads {
		if !j.asked[identityOf(&workload.Object)] {
			workload = workload.Outline()
		}
		tell("workloads", workload)
	}
	for _, service := range doc.Services {
		tell("services", service)
	}
	for _, node := range doc.Nodes {
		tell("nodes", node)
	}
	for _, resource := range doc.Resources {
		tell("resources", resource)
	}
	j.addChanges(doc.Changes, about)
	j.addVerdict(doc)
	j.addFindings(doc.Findings)
	j.addStories(doc.Stories)
	j.addGaps(doc.Gaps)
	for i := range doc.Observations {
		j.put("observations", &doc.Observations[i])
	}
	return j.err
}

// mayTell reports whether the part about a subject may tell of an object. One that was asked for has a part of its own.
func (j *joiner) mayTell(object stored.Object, about *stored.Subject) bool {
	return !j.asked[object] || (about != nil && object == about.Object().Identity())
}

func (j *joiner) addChanges(changes []timeline.Change, about *stored.Subject) {
	for _, change := range changes {
		if !j.mayTell(stored.Object{Cluster: change.Cluster, Ref: change.Subject}.Identity(), about) {
			continue
		}
		encoded, err := json.Marshal(change)
		j.err = cmp.Or(j.err, err)
		if !j.toldChanges[string(encoded)] {
			j.toldChanges[string(encoded)] = true
			j.put("changes", json.RawMessage(encoded))
		}
	}
}

// addVerdict leaves out that of a part which is not known only because it has no pods.
func (j *joiner) addVerdict(doc *document.Document) {
	state := doc.Verdict.State
	counts := state == document.Failing || len(doc.Pods) > 0
	if kept := j.verdicts[state]; counts && (kept.State == "" || (kept.Ended && !doc.Verdict.Ended)) {
		j.verdicts[state] = doc.Verdict
	}
}

// verdict returns the worst of the parts' verdicts, or else that of a document which has none.
func (j *joiner) verdict(empty document.Verdict) document.Verdict {
	healthy := j.verdicts[document.Healthy]
	if healthy.State != "" {
		healthy.Summary = "None of " + timeline.Plural(j.pods.length, "pod") + " failed."
	}
	return cmp.Or(j.verdicts[document.Failing], j.verdicts[document.Unknown], healthy, empty)
}

func (j *joiner) addFindings(findings []diagnose.Finding) {
	for i, f := range findings {
		if !j.toldFindings[f.ID] {
			j.toldFindings[f.ID] = true
			j.put("findings", &findings[i])
		}
	}
}

func (j *joiner) addStories(stories []story.Story) {
	for _, part := range stories {
		whole, isKnown := j.stories[part.ID]
		if isKnown {
			whole.Join(part)
		} else {
			whole = part
		}
		j.stories[part.ID] = whole
	}
}

// addGaps keeps the longest of the gaps that differ only in their start, which for the first depends on the oldest pod.
func (j *joiner) addGaps(gaps []timeline.Gap) {
	for _, gap := range gaps {
		key := fmt.Sprintln(gap.Cluster, gap.Namespace, gap.Node, gap.Reason, gap.Resources, gap.To.UnixMilli())
		other, ok := j.gaps[key]
		if !ok || gap.From.Before(other.From) {
			j.gaps[key] = gap
		}
	}
}

// finish writes the waiting arrays, and the other members of rest.
func (j *joiner) finish(rest *document.Document) error {
	rest.Stories = slices.SortedFunc(maps.Values(j.stories), story.Compare)
	rest.Snapshot, rest.Verdict = j.snapshot, j.verdict(rest.Verdict)
	rest.Gaps = slices.AppendSeq([]timeline.Gap{}, maps.Values(j.gaps))
	slices.SortFunc(rest.Gaps, func(a, b timeline.Gap) int {
		return cmp.Or(a.From.Compare(b.From), strings.Compare(fmt.Sprint(a), fmt.Sprint(b)))
	})
	var members map[string]json.RawMessage
	encoded, err := json.Marshal(rest)
	if err := cmp.Or(j.err, err, json.Unmarshal(encoded, &members)); err != nil {
		return err
	}
	// The writer keeps its first error for Flush to return.
	fmt.Fprint(j.out, "]")
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if name != "format" && name != "pods" && j.spooled[name] == nil {
			fmt.Fprintf(j.out, ",%q:%s", name, members[name])
		}
	}
	for _, name := range spooledMembers {
		waiting := j.spooled[name]
		if waiting.length == 0 && name != "findings" {
			continue
		}
		fmt.Fprintf(j.out, ",%q:[", name)
		if err := waiting.spool.writeTo(j.out); err != nil {
			return err
		}
		fmt.Fprint(j.out, "]")
	}
	fmt.Fprintln(j.out, "}")
	return j.out.Flush()
}

func (j *joiner) close() error {
	var errs []error
	for _, waiting := range j.spooled {
		if waiting.spool.file != nil {
			errs = append(errs, waiting.spool.file.Close())
		}
	}
	return errors.Join(errs...)
}
