// Package importer turns files and pasted text into observations. It reads
// recordings, exported timeline documents, whatever kubectl prints, and folders
// and archives of those, and tells them apart by their content.
package importer

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"podline/internal/importer/budget"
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

	// Undated stands in for TakenAt where the input has only ages. If it is zero
	// too, they count back from observation.Unanchored.
	Undated time.Time

	// MaxItems caps the events and states of objects in all inputs, as a
	// budget.Budget counts them. Without it only kubectl output is capped, at MaxPasteItems.
	MaxItems int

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

// The caps on kubectl output, which is held in memory so that its parts can be joined.
const (
	MaxPasteBytes = 512 << 20
	MaxPasteItems = 2_000_000
)

// ErrTooLarge is wrapped by the error for input past a limit on size.
var ErrTooLarge = budget.ErrTooLarge

// Read passes the observations in inputs to emit. Recordings and documents are
// streamed; kubectl output is joined across all inputs and comes last. After an
// error, what was emitted is incomplete and should be dropped.
func Read(ctx context.Context, inputs []Input, options Options, emit func(observation.Observation) error) (*Report, error) {
	r := &reader{
		ctx: ctx, options: options, sink: emit, report: &Report{}, recorded: newRecorded(),
		total: totalSize(inputs), alone: len(inputs) == 1 && len(inputs[0].files) <= 1,
	}
	r.budget.Limit = options.MaxItems
	r.paste.Budget.Limit = cmp.Or(options.MaxItems, MaxPasteItems)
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
	// In pieces, since one list that grew would be copied five times over.
	const pieceSize = 1024
	pieces := [][]observation.Observation{nil}
	report, err := Read(ctx, inputs, options, func(o observation.Observation) error {
		if len(pieces[len(pieces)-1]) == pieceSize {
			pieces = append(pieces, make([]observation.Observation, 0, pieceSize))
		}
		pieces[len(pieces)-1] = append(pieces[len(pieces)-1], o)
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	return slices.Concat(pieces...), report, nil
}

// reader is the state of one call of Read.
type reader struct {
	ctx     context.Context
	options Options
	sink    func(observation.Observation) error
	report  *Report
	alone   bool // there is only one input

	budget   budget.Budget
	recorded *recorded

	stored, total int64 // bytes as stored, for Progress
	decoded       int64 // bytes after decompression, for MaxBytes
	expanded      int64 // bytes of bundles after decompression
	text          *bufio.Reader

	paste        paste.Paste
	pasteBytes   int64
	pasteCluster string
	finishing    bool // all that is left to emit is the paste
}

func (r *reader) read(input Input) error {
	if input.Open == nil {
		return named(input, r.readBundle(input, r.folderMembers(input), len(input.files) <= fewFiles))
	}
	file, err := input.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := r.decompress(meter{file, func(n int) error {
		r.countStored(int64(n))
		return nil
	}})
	if err != nil {
		return named(input, err)
	}
	if kind := archiveIn(content); kind != "" {
		return named(input, r.readArchive(input, kind, file, content))
	}
	text := r.asText(meter{content, r.countDecoded})
	return named(input, r.readText(input, sniff(text), text))
}

func named(input Input, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", input.Name, err)
	}
	return nil
}

func (r *reader) readText(input Input, format Format, text *bufio.Reader) error {
	switch format {
	case RecordingFormat:
		return r.readRecording(input, text)
	case DocumentFormat:
		return r.readDocument(input, text)
	case pageFormat:
		return errOwnPage
	default:
		return r.readPaste(input, text)
	}
}

var errOwnPage = errors.New("this is Podline's own HTML export, which is for people to read and holds no observations; " +
	"export the timeline as JSON instead")

func (r *reader) emit(observations ...observation.Observation) error {
	for _, o := range observations {
		if err := cmp.Or(checkContainers(&o), r.budget.SpendOn(1, &o)); err != nil {
			return err
		}
		if !r.alone && !r.finishing {
			r.recorded.note(&o)
		}
		o.Mask()
		r.report.Observations++
		r.report.reach(o.Seen.Latest)
		if err := r.sink(o); err != nil {
			return err
		}
	}
	return nil
}

func checkContainers(o *observation.Observation) error {
	var count int
	switch {
	case o.PodSpec != nil:
		count = len(o.PodSpec.Containers)
	case o.PodStatus != nil:
		count = len(o.PodStatus.Containers)
	case o.Workload != nil && o.Workload.Template != nil:
		count = len(o.Workload.Template.Containers)
	}
	if count > budget.MaxContainers {
		return budget.ErrTooManyContainers
	}
	return nil
}

func (r *reader) readPaste(input Input, text *bufio.Reader) error {
	content, err := readAtMost(text, MaxPasteBytes-r.pasteBytes)
	if err != nil {
		return err
	}
	r.pasteBytes += int64(len(content))
	r.pasteCluster = cmp.Or(r.pasteCluster, input.Cluster, "paste")

	reading, err := r.paste.Add(r.ctx, content)
	if err != nil {
		return err
	}
	r.report.notePlaces(input.Name, reading)
	reading.Manifests = nil
	r.report.Inputs = append(r.report.Inputs, InputReport{Name: input.Name, Format: KubectlFormat, Reading: reading})
	return nil
}

func (r *reader) finishPaste() error {
	r.finishing = true
	r.report.Request.Unjudged += len(r.report.Failures())
	r.report.Mutes = r.paste.Mutes
	r.paste.Undated = cmp.Or(r.recorded.end, r.options.Undated)
	observations := r.paste.Observations(cmp.Or(r.options.Cluster, r.recorded.cluster(), r.pasteCluster), r.options.TakenAt)
	if err := r.ctx.Err(); err != nil {
		return err
	}
	if len(observations) == 0 && r.report.Observations == 0 {
		failures := r.report.Failures()
		switch {
		case r.paste.Objects > 0: // they are valid, and hold nothing to judge
			r.report.Now = observation.Unanchored
		case len(failures) > 0:
			return fmt.Errorf("%s, and Podline %w", failures[0], ErrNothingRead)
		case slices.ContainsFunc(r.report.Inputs, func(input InputReport) bool { return input.Bundle.Archives > 0 }):
			return fmt.Errorf("archives inside a folder or another archive are not opened, so name one of them; Podline %w", ErrNothingRead)
		default:
			return ErrNothingRead
		}
	}
	for _, o := range observations {
		if !r.recorded.join(&o) {
			continue
		}
		if err := r.emit(o); err != nil {
			return err
		}
	}
	return nil
}

// ErrNothingRead is the error for input in which nothing was recognised.
var ErrNothingRead = errors.New("found nothing to read. Podline reads the output of kubectl describe and kubectl get, for any kind " +
	"(as a table, -o yaml or -o json); kubectl's events, logs and errors; manifests; support bundles and dumps; " +
	"and its own recordings and exported JSON. Try: kubectl describe pod NAME")
