// Package importer turns files and pasted text into observations. It reads
// recordings, exported timeline documents and whatever kubectl prints, and
// tells them apart by their content.
package importer

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"podline/internal/importer/paste"
	"podline/internal/observation"
)

// Options adjust how inputs are read. The zero value is ready for use.
type Options struct {
	// Cluster names the cluster. By default it is the one that the input names,
	// or else the input's own name.
	Cluster string

	// TakenAt is when kubectl ran, which anchors the ages in its output.
	TakenAt time.Time

	// MaxBytes caps all inputs together, once decompressed. Without it only
	// kubectl output is capped, at MaxPasteBytes, since all else is streamed.
	MaxBytes int64

	// Progress, if set, is called as the inputs are read.
	Progress func(Progress)
}

// Progress says how far the reading has come.
type Progress struct {
	Bytes int64 // of all inputs so far, as stored
	Total int64 // zero if the size of some input is not known
}

// MaxPasteBytes caps kubectl output, which is held in memory so that its parts
// can be joined.
const MaxPasteBytes = 512 << 20

// ErrTooLarge is wrapped by the error for input past a limit on size.
var ErrTooLarge = errors.New("too large")

// Read passes the observations in inputs to emit. Recordings and documents are
// streamed; kubectl output is joined across all inputs and comes last. After an
// error, what was emitted is incomplete and should be dropped.
func Read(ctx context.Context, inputs []Input, options Options, emit func(observation.Observation) error) (*Report, error) {
	r := &reader{ctx: ctx, options: options, sink: emit, total: totalSize(inputs), alone: len(inputs) == 1, report: &Report{}}
	for _, input := range inputs {
		if err := r.read(input); err != nil {
			return nil, err
		}
	}
	if err := r.finishPaste(); err != nil {
		return nil, err
	}
	return r.report, nil
}

// ReadAll is Read for callers that want all observations at once.
func ReadAll(ctx context.Context, inputs []Input, options Options) ([]observation.Observation, *Report, error) {
	var all []observation.Observation
	report, err := Read(ctx, inputs, options, func(o observation.Observation) error {
		all = append(all, o)
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	return all, report, nil
}

// reader is the state of one call of Read.
type reader struct {
	ctx     context.Context
	options Options
	sink    func(observation.Observation) error
	report  *Report
	alone   bool // there is only one input

	stored, total int64 // bytes as stored, for Progress
	decoded       int64 // bytes after decompression, for MaxBytes

	paste        paste.Paste
	pasteBytes   int64
	pasteCluster string
}

func (r *reader) read(input Input) error {
	file, err := input.Open()
	if err != nil {
		return err
	}
	defer file.Close()

	text, err := r.decode(file)
	if err == nil {
		switch sniff(text) {
		case RecordingFormat:
			err = r.readRecording(input, text)
		case DocumentFormat:
			err = r.readDocument(input, text)
		case KubectlFormat:
			err = r.readPaste(input, text)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", input.Name, err)
	}
	return nil
}

func (r *reader) emit(observations ...observation.Observation) error {
	for _, o := range observations {
		r.report.Observations++
		r.report.reach(o.Seen.Latest)
		if err := r.sink(o); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readPaste(input Input, text *bufio.Reader) error {
	content, err := readAtMost(text, MaxPasteBytes-r.pasteBytes)
	if err != nil {
		return err
	}
	r.pasteBytes += int64(len(content))
	r.pasteCluster = cmp.Or(r.pasteCluster, r.options.Cluster, input.Cluster, "paste")

	reading, err := r.paste.Add(r.ctx, content)
	if err != nil {
		return err
	}
	r.report.Inputs = append(r.report.Inputs, InputReport{Name: input.Name, Format: KubectlFormat, Reading: reading})
	return nil
}

func (r *reader) finishPaste() error {
	observations := r.paste.Observations(r.pasteCluster, r.options.TakenAt)
	if len(observations) == 0 && r.report.Observations == 0 {
		for _, input := range r.report.Inputs {
			if input.MalformedJSON > 0 {
				return fmt.Errorf("%s: %s, and Podline %w", input.Name, input.malformed(), ErrNothingRead)
			}
		}
		return ErrNothingRead
	}
	return r.emit(observations...)
}

// ErrNothingRead is the error for input in which nothing was recognised.
var ErrNothingRead = errors.New("found nothing to read. Podline reads the output of kubectl describe " +
	"(pods, Services, Endpoints, workloads, nodes), kubectl get (pods, events, Services, Endpoints, nodes; " +
	"as a table, -o yaml or -o json), kubectl events and kubectl cluster-info dump; manifests; " +
	"and its own recordings and exported JSON. Try: kubectl describe pod NAME")
