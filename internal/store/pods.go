package store

import (
	"context"
	"slices"

	"podline/internal/store/stored"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// Pods returns a page of the pods that the filter selects, the troubled first
// and then the latest, and how many there are, up to MostCounted.
func (s *Store) Pods(ctx context.Context, f stored.Filter, offset, limit int) ([]stored.Pod, int, error) {
	source, where := podsOf(f)
	total, err := one(ctx, s.readers, scalar[int], `SELECT count(*) FROM (SELECT 1 FROM `+source+where.String()+` LIMIT ?) capped`,
		append(slices.Clip(where.args), stored.MostCounted)...)
	if err != nil {
		return nil, 0, err
	}
	page, err := all(ctx, s.readers, func(p *stored.Pod) []any {
		return []any{
			(*int64)(&p.ID), (*int64)(&p.Workload), (*int64)(&p.Node), timeColumn{&p.From}, timeColumn{&p.To},
			&p.Deleted, &p.Restarts, &p.Ready, &p.Phase, &p.Status,
		}
	}, `SELECT subject, workload, node, first, last, gone, restarts, ready, phase, status FROM `+source+where.String()+`
		ORDER BY severity DESC, last DESC, subject DESC LIMIT ? OFFSET ?`, append(where.args, limit, offset)...)
	return page, total, err
}

// podsOf chooses the index that the filter narrows most.
func podsOf(f stored.Filter) (string, *clause) {
	where := &clause{}
	where.during(f)
	where.facets(f)
	where.status(f.Status)
	if f.Code != "" || f.Severity > 0 {
		found := episodesOf(f)
		where.add(`subject IN (SELECT subject FROM episodes`+found.String()+`)`, found.args...)
		return `pods {{byRowID}}`, where
	}
	named := firstNamedValue(f.Selector)
	switch {
	case !slices.Contains([]string{"", stored.RunningStatus, stored.DeletedStatus}, f.Status):
		where.add(rareStatus)
		return `pods {{using "pods_by_status"}}`, where
	case f.Subjects != nil:
		where.add(`subject`+inList, numbers(f.Subjects))
		return `pods {{byRowID}}`, where
	case f.Workloads != nil:
		where.add(`workload`+inList, numbers(f.Workloads))
		return `pods {{using "pods_by_workload"}}`, where
	case f.Nodes != nil:
		where.add(`subject IN (SELECT id FROM subjects WHERE node`+inList+`)`, numbers(f.Nodes))
		return `pods {{byRowID}}`, where
	case !f.Scopes.All && (len(f.Scopes.IDs) == 1 || named == nil):
		where.severity(0)
		where.add(`scope`+inList, numbers(f.Scopes.IDs))
		return `pods {{using "pods_by_scope"}}`, where
	case named != nil:
		where.selector("labels", named)
		return `pods {{using "pods_by_labels"}}`, where
	}
	where.severity(0) // only where the index begins with it, or PostgreSQL would prefer that index
	return `pods {{using "pods_by_trouble"}}`, where
}

// rareStatus is the condition of the index pods_by_status.
const rareStatus = `status != 'Running' AND NOT gone`

func (c *clause) status(status string) {
	switch status {
	case "":
	case stored.DeletedStatus:
		c.add(`gone`)
	default:
		c.add(`status = ? AND NOT gone`, status)
	}
}

// Statuses returns, in order, those that the scopes' present pods show, other than Running.
func (s *Store) Statuses(ctx context.Context, scopes stored.Scopes) ([]string, error) {
	var where clause
	where.add(rareStatus + ` AND status > ''`)
	where.scopes("scope", scopes)
	return all(ctx, s.readers, scalar[string],
		`SELECT DISTINCT status FROM pods {{using "pods_by_status"}}`+where.String()+` ORDER BY 1`, where.args...)
}

// firstNamedValue returns the first part of a selector that asks for particular values, or nil.
func firstNamedValue(selector labels.Selector) labels.Selector {
	if selector == nil {
		return nil
	}
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		if slices.Contains([]selection.Operator{selection.Equals, selection.DoubleEquals, selection.In}, r.Operator()) {
			return labels.NewSelector().Add(r)
		}
	}
	return nil
}
