package store

import (
	"context"
	"time"

	"podline/internal/store/stored"
)

const selectFindings = `SELECT f.id, reason, caused_by, f.root, opened, ended, worded, whole FROM `

func findingFields(f *stored.Finding) []any {
	return []any{&f.ID, &f.Reason, &f.CausedBy, &f.Root, timeColumn{&f.From}, timeColumn{&f.To}, timeColumn{&f.Worded}, &f.Whole}
}

// FindingsAbout returns the objects' findings.
func (s *Store) FindingsAbout(ctx context.Context, objects []stored.Object) ([]stored.Finding, error) {
	if len(objects) == 0 {
		return nil, nil
	}
	return all(ctx, s.readers, findingFields,
		selectFindings+`subjects s CROSS JOIN findings f ON f.subject = s.id WHERE s.key`+inList, numbers(subjectKeys(objects)))
}

// FindingsByID returns those of the findings that exist.
func (s *Store) FindingsByID(ctx context.Context, ids []string) ([]stored.Finding, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return all(ctx, s.readers, findingFields, selectFindings+`findings f WHERE id`+inList, texts(ids))
}

// FindingsCausedBy returns, for each of the findings, the latest few that follow directly from it.
func (s *Store) FindingsCausedBy(ctx context.Context, ids []string, limit int) ([]stored.Finding, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return all(ctx, s.readers, findingFields, selectFindings+`(
			SELECT id, row_number() OVER (PARTITION BY caused_by ORDER BY ended DESC, id) AS place
			FROM findings WHERE caused_by`+inList+` AND caused_by != ''
		) placed CROSS JOIN findings f ON f.id = placed.id WHERE place <= ?`, texts(ids), limit)
}

// FindingsWithAddresses returns the latest of a cluster's findings in a period about what other programs connect to.
func (s *Store) FindingsWithAddresses(ctx context.Context, cluster string, during stored.Period, limit int) ([]stored.Finding, error) {
	return all(ctx, s.readers, findingFields, selectFindings+`findings f CROSS JOIN subjects s ON s.id = f.subject`+withScope+`
		WHERE addressed AND ended >= ? AND opened <= ? AND scopes.cluster = ? ORDER BY ended DESC LIMIT ?`,
		millis(during.From), end(during.To), cluster, limit)
}

// OnsetsVersion changes whenever an onset does.
func (s *Store) OnsetsVersion() int64 { return s.onsetsVersion.Load() }

// OnsetOutlines returns the onsets in the scopes and period, in order, without their Whole.
func (s *Store) OnsetOutlines(ctx context.Context, scopes []stored.ID, during stored.Period) ([]stored.Onset, error) {
	where := onsetsIn(scopes, during)
	return all(ctx, s.readers, onsetFields,
		`SELECT at, cluster, subject, workload, NULL`+fromOnsets+where.String()+` ORDER BY at, subject`, where.args...)
}

// Onsets returns up to limit of the onsets in the scopes and period, in order.
func (s *Store) Onsets(ctx context.Context, scopes []stored.ID, during stored.Period, limit int) ([]stored.Onset, error) {
	where := onsetsIn(scopes, during)
	return all(ctx, s.readers, onsetFields, `SELECT at, cluster, subject, workload, whole`+fromOnsets+where.String()+`
		ORDER BY at, subject LIMIT ?`, append(where.args, limit)...)
}

// OnsetTimes returns the times of the pods' onsets.
func (s *Store) OnsetTimes(ctx context.Context, pods []stored.ID) ([]time.Time, error) {
	return all(ctx, s.readers, timeField, `SELECT at FROM onsets WHERE subject`+inList, numbers(pods))
}

const fromOnsets = ` FROM onsets CROSS JOIN scopes ON scopes.id = scope`

func onsetFields(o *stored.Onset) []any {
	return []any{timeColumn{&o.At}, &o.Cluster, (*int64)(&o.Pod), (*int64)(&o.Workload), &o.Whole}
}

func onsetsIn(scopes []stored.ID, during stored.Period) *clause {
	where := &clause{}
	where.add(`at BETWEEN ? AND ?`, millis(during.From), end(during.To))
	where.among("scope", scopes)
	return where
}
