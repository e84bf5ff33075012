package history

import (
	"context"

	"podline/internal/analysis/document"
	"podline/internal/query/live"
	"podline/internal/store/stored"
)

// latestRevisions is how many of a workload's ReplicaSets or Jobs a live page listens to.
const latestRevisions = 20

// Interest returns what a page about the subjects has to hear of. With no subjects it is the overview's.
func (v *View) Interest(ctx context.Context, subjects []document.Subject) (live.Interest, error) {
	if len(subjects) == 0 {
		return live.Interest{}, nil
	}
	selected, err := v.selectSubjects(ctx, document.Request{Subjects: subjects}, false)
	if err != nil {
		return live.Interest{}, err
	}
	interest := live.Interest{Namespaces: selected.namespaces}
	for _, pod := range selected.namedPods {
		interest.Subjects = append(interest.Subjects, pod.ID)
		if pod.Node != 0 {
			interest.Subjects = append(interest.Subjects, pod.Node)
		}
	}
	for _, object := range selected.objects {
		revisions, err := v.store.Revisions(ctx, []stored.ID{object.ID}, latestRevisions)
		if err != nil {
			return interest, err
		}
		interest.Subjects = append(interest.Subjects, object.ID)
		interest.Parents = append(interest.Parents, object.ID)
		interest.Parents = append(interest.Parents, stored.IDs(revisions)...)
	}
	return interest, nil
}
