package main

import (
	"context"
	"time"

	"podline/test/bench/standin"
)

// export exports one namespace with its observations, and then one ten times as large.
func (b *bench) export(ctx context.Context, t *table) error {
	t.add("Pods", "Document", "Time", "Podline's CPU", "Peak memory")
	for _, pods := range []int{2000, 20_000} {
		config := standin.Scaled(pods)
		config.Namespaces, config.Largest = 1, 0
		_, database, err := b.past(ctx, "export", config, 1)
		if err != nil {
			return err
		}
		if err := b.exportOnce(ctx, t, pods, database); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) exportOnce(ctx context.Context, t *table, pods int, database string) error {
	p, err := b.serve(database, nil, keepAll)
	if err != nil {
		return err
	}
	defer p.stop()
	if err := p.awaitPage(ctx, "/readyz"); err != nil {
		return err
	}
	var size counter
	before, began := p.usage(), time.Now()
	if err := get(ctx, p.url+"/api/v1/timeline?namespace=team-0&observations=true", &size); err != nil {
		return err
	}
	after := p.usage()
	t.add(pods, mebibytes(int64(size)), seconds(time.Since(began)), seconds(after.cpu-before.cpu), mebibytes(after.peak))
	return nil
}

// A counter counts the bytes written to it.
type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}
