package importer

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// sniffBytes is how much of an input decides its format.
const sniffBytes = 128 << 10

var gzipMagic = []byte{0x1f, 0x8b}

// decompress undoes gzip, if the file has it.
func (r *reader) decompress(file io.Reader) (*bufio.Reader, error) {
	stored := bufio.NewReader(file)
	if magic, _ := stored.Peek(len(gzipMagic)); !bytes.Equal(magic, gzipMagic) {
		return stored, nil
	}
	plain, err := gzip.NewReader(stored)
	if err != nil {
		return nil, fmt.Errorf("reading gzip: %w", err)
	}
	return bufio.NewReader(plain), nil
}

// asText returns content as UTF-8. It is valid until the next call, since a bundle has many small files.
func (r *reader) asText(content io.Reader) *bufio.Reader {
	if r.text == nil {
		r.text = bufio.NewReaderSize(nil, sniffBytes)
	}
	r.text.Reset(transform.NewReader(content, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	return r.text
}

func (r *reader) countStored(n int64) {
	r.stored += n
	if r.options.Progress != nil {
		r.options.Progress(Progress{Bytes: r.stored, Total: r.total})
	}
}

func (r *reader) countDecoded(n int) error {
	r.decoded += int64(n)
	if limit := r.options.MaxBytes; limit > 0 && r.decoded > limit {
		return fmt.Errorf("%w: the limit is %d MiB, once decompressed", ErrTooLarge, limit>>20)
	}
	return r.ctx.Err()
}

// meter tells count of every read, and fails when count does.
type meter struct {
	io.Reader
	count func(n int) error
}

func (m meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	if refusal := m.count(n); refusal != nil {
		return 0, refusal
	}
	return n, err
}

// readAtMost reads in pieces. One buffer that grew would take several times the limit before it refused.
func readAtMost(text io.Reader, limit int64) (string, error) {
	const pieceBytes = 1 << 20
	var pieces []string
	var piece bytes.Buffer
	for left := limit; ; left -= pieceBytes {
		piece.Reset()
		_, err := io.CopyN(&piece, text, pieceBytes)
		pieces = append(pieces, piece.String())
		switch {
		case int64(piece.Len()) > left:
			return "", fmt.Errorf("%w: the limit for kubectl output is %d MiB; ask for one namespace at a time", ErrTooLarge, MaxPasteBytes>>20)
		case errors.Is(err, io.EOF):
			return strings.Join(pieces, ""), nil
		case err != nil:
			return "", err
		}
	}
}

// ownPage matches the start of a page that Podline made.
var ownPage = regexp.MustCompile(`(?is)^\s*<!doctype html>.*· Podline</title>`)

// sniff tells the format from the members of a leading JSON object.
func sniff(text *bufio.Reader) Format {
	head, _ := text.Peek(sniffBytes) // an error comes again when the text is read
	if ownPage.Match(head) {
		return pageFormat
	}
	decoder := json.NewDecoder(bytes.NewReader(head))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return KubectlFormat
	}
	var timed, typed bool
	for {
		key, err := decoder.Token()
		if err != nil || key == json.Delim('}') {
			return KubectlFormat
		}
		switch key {
		case "format", "findings", "gaps", "pods", "observations":
			return DocumentFormat
		case "time":
			timed = true
		case "type":
			typed = true
		}
		if timed && typed {
			return RecordingFormat
		}
		if decoder.Decode(&ignored{}) != nil {
			return KubectlFormat
		}
	}
}

// ignored takes any JSON value and keeps nothing of it.
type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }
