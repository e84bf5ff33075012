package importer

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"

	"podline/internal/importer/budget"
	"podline/internal/importer/manifest"
)

// A bundle is a folder or an archive. This file reads its files, of which most are of no use and some are broken.

// A member is one file of a bundle.
type member struct {
	path    string // with slashes
	cluster string // for a recording that names none
	open    func() (io.ReadCloser, error)
}

// The limits on a bundle.
const (
	MaxBundleFiles = 200_000
	MaxBundleBytes = 4 << 30 // once decompressed, and with the logs of which only the ends are kept

	// Past MaxPasteBytes, a bundle may be no more than so many times its stored size.
	maxExpansion = 100
)

var errTooManyFiles = fmt.Errorf("%w: it has more than the limit of %d files", ErrTooLarge, MaxBundleFiles)

// fewFiles is how many a folder may have and still be taken for things that someone chose to paste.
const fewFiles = 10

func (r *reader) readBundle(input Input, members iter.Seq2[member, error], isChosen bool) error {
	report := InputReport{Name: input.Name, Format: BundleFormat}
	r.pasteCluster = cmp.Or(r.pasteCluster, input.Cluster, "paste")
	for m, err := range members {
		if err == nil {
			err = r.readMember(input, m, isChosen, &report.Bundle)
		}
		var whole wholeError
		switch {
		case err == nil:
		case errors.As(err, &whole), r.ctx.Err() != nil, errors.Is(err, ErrTooLarge) && !isOfOneObject(err):
			return fmt.Errorf("%s: %w", cmp.Or(m.path, "the archive"), err)
		default:
			report.Bundle.Failures = append(report.Bundle.Failures, Failure{File: m.path, Text: causeOf(err)})
		}
	}
	r.paste.IsBundle = r.paste.IsBundle || !isChosen || report.Bundle.Logs > 0
	r.report.Inputs = append(r.report.Inputs, report)
	return nil
}

// A wholeError is one after which the rest cannot be used either, since part of a stream has been passed on.
type wholeError struct{ error }

func (e wholeError) Unwrap() error { return e.error }

func isOfOneObject(err error) bool {
	return errors.Is(err, budget.ErrTooManyContainers) || errors.Is(err, budget.ErrTooManyValues) || errors.Is(err, manifest.ErrTooLarge)
}

func causeOf(err error) string {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return "it is cut short"
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err.Error()
	}
	return err.Error()
}

func (r *reader) readMember(input Input, m member, isChosen bool, report *BundleReport) error {
	log, isLog := logNamed(m.path)
	extension := strings.ToLower(path.Ext(m.path))
	if isHidden(m.path) || !isLog && extension == ".log" {
		report.Others++
		return nil
	}
	file, err := m.open()
	if err != nil {
		return err
	}
	defer file.Close()
	plain, err := r.decompress(file)
	if err != nil {
		return err
	}
	if archiveIn(plain) != "" {
		report.Archives++
		return nil
	}
	text := r.asText(meter{plain, r.countExpanded})
	head, _ := text.Peek(sniffBytes) // an error comes again when the text is read

	switch format := sniff(text); {
	case isLog:
		end, err := endOf(text)
		report.Logs++
		return cmp.Or(err, r.paste.AddLog(log, end))
	case bytes.HasPrefix(head, []byte(dumpedLogStart)):
		report.Logs++
		return r.readDumpedLogs(text)
	case format == RecordingFormat && ownRecording.Match(head) || format == DocumentFormat && bytes.Contains(head, []byte(formatFamily)):
		named := Input{Name: path.Join(input.Name, m.path), Cluster: cmp.Or(m.cluster, input.Cluster)}
		if err := r.readText(named, format, bufio.NewReader(meter{text, r.countDecoded})); err != nil {
			return wholeError{err}
		}
		return nil
	case (!isChosen || !IsFileName(m.path)) && !holdsObjects(head):
		report.Others++
		return nil
	}
	return r.readObjects(input, m, meter{text, r.countDecoded}, isChosen, report)
}

func (r *reader) readObjects(input Input, m member, text io.Reader, isChosen bool, report *BundleReport) error {
	content, err := readAtMost(text, MaxPasteBytes-r.pasteBytes)
	if err != nil {
		return err
	}
	r.pasteBytes += int64(len(content))
	add := r.paste.AddFile
	if isChosen {
		add = r.paste.Add
	}
	reading, err := add(r.ctx, content)
	if err != nil {
		return err
	}
	r.report.notePlaces(path.Join(input.Name, m.path), reading)
	for _, problem := range reading.Problems {
		report.Failures = append(report.Failures, Failure{m.path, problem.Line, problem.Text})
	}
	if reading.MalformedJSON > 0 && startsAsJSON(content) && strings.Contains(content, `"metadata"`) {
		report.Failures = append(report.Failures, Failure{m.path, reading.MalformedJSON, malformedJSON})
	}
	if len(reading.Sections) > 0 {
		report.Files++
	} else {
		report.Others++
	}
	return nil
}

func startsAsJSON(text string) bool { return strings.IndexAny(strings.TrimSpace(text), "{[") == 0 }

// isHidden is true of what Git, an editor or a Mac leaves among the files.
func isHidden(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return part == "__MACOSX" || strings.HasPrefix(part, ".") && part != "." && part != ".."
	})
}

var ownRecording = regexp.MustCompile(`"type":\s*"(?:CLUSTER|ADDED|MODIFIED|LIST|PROBES)"`)

// objectSigns are what only the API's objects begin with, or kubectl's tables and descriptions of them.
var objectSigns = []string{`"metadata"`, "metadata:", "\napiVersion:", "\nitems:", "\nNAME ", "\nNAMESPACE ", "\nLAST SEEN ", "\nName: "}

// holdsObjects spares the parsers the journals, metrics and programs that make up most of a bundle.
func holdsObjects(head []byte) bool {
	const enough = 8 << 10
	start := "\n" + string(head[:min(len(head), enough)])
	isText := !strings.ContainsRune(start, 0)
	return isText && slices.ContainsFunc(objectSigns, func(sign string) bool { return strings.Contains(start, sign) })
}

// countExpanded refuses a bundle that grows past the limits as it is decompressed.
func (r *reader) countExpanded(n int) error {
	r.expanded += int64(n)
	return r.affordExpanded(0)
}

func (r *reader) affordExpanded(more int64) error {
	limit := min(max(MaxPasteBytes, maxExpansion*max(r.stored, r.total)), MaxBundleBytes)
	if r.options.MaxBytes > 0 {
		const logsPerObject = 8 // in bytes
		limit = min(limit, logsPerObject*r.options.MaxBytes)
	}
	if more > limit-r.expanded {
		return fmt.Errorf("%w: it expands to more than the limit of %d MiB", ErrTooLarge, limit>>20)
	}
	return r.ctx.Err()
}
