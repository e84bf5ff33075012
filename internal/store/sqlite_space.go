package store

import (
	"context"
	"database/sql"

	"podline/internal/store/stored"
)

// walRoom is the part of the size limit that is left for the WAL.
func (o Options) walRoom() int64 {
	const least, most = 4 << 20, 128 << 20
	return min(max(o.MaxSize/8, least), most, o.MaxSize/2)
}

// pages is how the database's pages are spent, in bytes.
type pages struct{ used, free int64 }

func (s *sqlite) pages(ctx context.Context) (pages, error) {
	return one(ctx, sqliteQuerier{s.writer}, func(p *pages) []any { return []any{&p.used, &p.free} },
		`SELECT (page_count - freelist_count) * page_size, freelist_count * page_size
		FROM pragma_page_count, pragma_freelist_count, pragma_page_size`)
}

// Space returns how much the file holds, and how much it may beside its WAL.
func (s *sqlite) Space(ctx context.Context) (stored.Space, error) {
	pages, err := s.pages(ctx)
	return stored.Space{Used: pages.used, Limit: s.options.MaxSize - s.options.walRoom()}, err
}

func (s *sqlite) measure(_ context.Context, figures *stored.Figures) error {
	figures.WALSize = fileSize(s.path + "-wal")
	figures.Size, figures.MaxSize = fileSize(s.path)+figures.WALSize, s.options.MaxSize
	return nil
}

// ReleaseSpace gives free pages back to the file system, but for a few that the next writes will take.
func (s *sqlite) ReleaseSpace(ctx context.Context) error {
	for {
		pages, err := s.pages(ctx)
		if err != nil || pages.free <= pages.used/100 {
			return err
		}
		// The pragma frees one page for each row that is read.
		if err := each(ctx, sqliteQuerier{s.writer}, `PRAGMA incremental_vacuum(256)`, nil, func(*sql.Rows) error { return nil }); err != nil {
			return err
		}
	}
}
