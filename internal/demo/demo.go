// Package demo holds the recording that Podline shows when it has no cluster:
// test/lab/scenarios.yaml, as it ran in the lab.
package demo

//go:generate go run ./cut ../../test/recordings/cases/recording.jsonl.gz demo.jsonl.gz

import (
	"bytes"
	"context"
	_ "embed"
	"time"

	"podline/internal/importer"
	"podline/internal/observation"
)

//go:embed demo.jsonl.gz
var recording []byte

// Read returns the demo's observations, and the time at which they end. Shown
// as of that time, the demo looks as the cluster did.
func Read(ctx context.Context) ([]observation.Observation, time.Time, error) {
	input := importer.Stream("the demo", bytes.NewReader(recording))
	observations, report, err := importer.ReadAll(ctx, []importer.Input{input}, importer.Options{})
	if err != nil {
		return nil, time.Time{}, err
	}
	return observations, report.Now, nil
}
