// Package demo holds the recordings that Podline shows when it has no cluster. The cluster
// "demo" is test/lab/scenarios.yaml as it ran in the lab, "night" is test/lab/night, "vitals" is test/lab/vitals.yaml,
// and "day" is test/lab/day, until its DNS has been down for a while.
package demo

//go:generate go run ./cut ../../../test/recordings/cases/recording.jsonl.gz demo.jsonl.gz
//go:generate go run ./shift ../../../test/recordings/night/recording.jsonl.gz demo.jsonl.gz night night.jsonl.gz
//go:generate go run ./shift ../../../test/recordings/vitals/recording.jsonl.gz demo.jsonl.gz vitals vitals.jsonl.gz
//go:generate go run ./shift ../../../test/recordings/day/recording.jsonl.gz demo.jsonl.gz day day.jsonl.gz 2027-01-01T03:24:03

import (
	"bytes"
	"context"
	_ "embed"
	"time"

	"podline/internal/importer"
	"podline/internal/observation"
)

var (
	//go:embed demo.jsonl.gz
	cases []byte

	//go:embed night.jsonl.gz
	night []byte

	//go:embed vitals.jsonl.gz
	vitals []byte

	//go:embed day.jsonl.gz
	day []byte
)

// ReadAll returns the demo's observations, and the time at which they end. Shown
// as of that time, the demo looks as the clusters did.
func ReadAll(ctx context.Context) ([]observation.Observation, time.Time, error) {
	return read(ctx, cases, night, vitals, day)
}

// Read is ReadAll for the cluster "demo" alone.
func Read(ctx context.Context) ([]observation.Observation, time.Time, error) { return read(ctx, cases) }

func read(ctx context.Context, recordings ...[]byte) ([]observation.Observation, time.Time, error) {
	var inputs []importer.Input
	for _, recording := range recordings {
		inputs = append(inputs, importer.Stream("the demo", bytes.NewReader(recording)))
	}
	observations, report, err := importer.ReadAll(ctx, inputs, importer.Options{})
	if err != nil {
		return nil, time.Time{}, err
	}
	return observations, report.Now, nil
}
