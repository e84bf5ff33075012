package browser

import (
	"context"
	"net/http"
	"time"

	"podline/internal/access/auth"
	"podline/internal/app/backend"
	"podline/internal/importer/demo"
	"podline/internal/server"
	"podline/internal/store"
	"podline/internal/store/stored"
)

// Demo serves the demo from a new database at the path.
func Demo(ctx context.Context, path string) (http.Handler, error) {
	observations, end, err := demo.ReadAll(ctx)
	if err != nil {
		return nil, err
	}
	database, err := store.Open(ctx, path, store.Options{Now: func() time.Time { return end }})
	if err != nil {
		return nil, err
	}
	past := backend.New(database, backend.Options{})
	if err := past.Import(ctx, stored.SourceOf(observations, end)); err != nil {
		return nil, err
	}
	gate, err := auth.New(auth.Config{})
	if err != nil {
		return nil, err
	}
	return gate.Wrap(server.New(server.Config{Backend: past, Now: database.Now, Metrics: http.NotFoundHandler(), Demo: true})), nil
}
