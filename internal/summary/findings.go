package summary

import (
	"slices"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
	"podline/internal/store/stored"
	"podline/internal/summary/chains"
)

const mostEpisodes = 16 // of one finding, in the index

// link links the drafts' findings to the stored ones, and puts them in the form that is stored.
func (b *batch) link(drafts []*draft) error {
	reader := chains.Reader{Source: b.store, Clock: b.clock, Judged: map[stored.Object]bool{}}
	var (
		fresh   []diagnose.Finding
		objects []stored.Object
	)
	for _, d := range drafts {
		d.findings = slices.DeleteFunc(d.findings, func(f diagnose.Finding) bool { return len(f.Episodes) == 0 || f.IsNote() })
		fresh = append(fresh, d.findings...)
		objects = append(objects, d.Object())
		reader.Judged[d.Object().Identity()] = true
	}
	before, err := b.lastFindings(objects)
	if err != nil {
		return err
	}
	all, err := reader.Link(b.ctx, fresh)
	if err != nil {
		return err
	}
	linked := chains.IndexOf(all)
	for _, d := range drafts {
		d.dependOnSuspects()
		var after []version
		for _, f := range d.findings {
			v := version{linked[f.ID], linked.Root(linked[f.ID]).ID}
			row, err := b.encode(v, d.frozen)
			if err != nil {
				return err
			}
			after = append(after, v)
			d.Findings = append(d.Findings, row)
		}
		d.announce(before[d.Object().Identity()], after, b.clock.Now(d.Cluster))
		b.restIfLooping(d)
	}
	return nil
}

// lastFindings returns the objects' findings as they are stored.
func (b *batch) lastFindings(objects []stored.Object) (map[stored.Object][]version, error) {
	rows, err := b.store.FindingsAbout(b.ctx, objects)
	byObject := map[stored.Object][]version{}
	for _, row := range rows {
		// One that cannot be read is about to be replaced.
		if f, err := chains.Decode(row); err == nil {
			f.ID = diagnose.IDOf(f.Code, f.Subject) // in place of a provisional one
			object := chains.ObjectOf(f.Subject)
			byObject[object] = append(byObject[object], version{&f, row.Root})
		}
	}
	return byObject, err
}

// dependOnSuspects has the subject summarised again when a finding appears that one of its own may follow from.
func (d *draft) dependOnSuspects() {
	suspects, anyService := diagnose.Suspects(d.findings)
	for _, suspect := range suspects {
		d.DependsOn = append(d.DependsOn, stored.FindingsOf(chains.ObjectOf(suspect)))
	}
	if anyService {
		d.DependsOn = append(d.DependsOn, stored.AddressedFindings(d.Cluster))
	}
}

func (b *batch) encode(f version, frozen bool) (stored.Finding, error) {
	cluster := f.Subject.Cluster
	row := stored.Finding{
		ID: f.ID, Reason: f.Reason, CausedBy: f.CausedBy, Root: f.root, Period: b.periodOf(cluster, f.Extent()),
		Code: f.Code, Severity: f.Severity.Rank(), Addressed: len(f.Addresses) > 0,
	}
	if f.Ongoing() && !frozen {
		row.Worded = b.clock.Now(cluster)
	}
	for _, span := range timeline.Coarsen(f.Episodes, mostEpisodes) {
		row.Episodes = append(row.Episodes, b.periodOf(cluster, span))
	}
	var err error
	row.Whole, err = chains.Encode(*f.Finding)
	return row, err
}
