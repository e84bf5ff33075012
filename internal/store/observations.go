package store

import (
	"context"
	"database/sql"
	"fmt"

	"podline/internal/observation"
	"podline/internal/store/codec"
)

const observationColumns = `o.subject, o.kind, o.sequence, o.at, o.body`

// decodeEach runs a query for observationColumns of the given subjects.
func decodeEach(ctx context.Context, db querier, subjects []Subject, query string, args []any, visit func(ID, observation.Observation)) error {
	byID := make(map[int64]*Subject, len(subjects))
	for i := range subjects {
		byID[int64(subjects[i].ID)] = &subjects[i]
	}
	var (
		coder    codec.Coder
		header   codec.Header
		id, kind int64
		body     sql.RawBytes
	)
	targets := []any{&id, &kind, &header.Sequence, &header.At, &body}
	return each(ctx, db, query, args, func(rows *sql.Rows) error {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		subject := byID[id]
		header.Cluster, header.Subject, header.Kind = subject.Cluster, subject.Ref, observation.Kind(kind)
		o, err := coder.Decode(header, body)
		if err != nil {
			return fmt.Errorf("%s %s/%s: %w", subject.Kind, subject.Namespace, subject.Name, err)
		}
		visit(subject.ID, o)
		return nil
	})
}
