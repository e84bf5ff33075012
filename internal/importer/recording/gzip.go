package recording

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"sync"
	"time"
)

// A gzip file is a series of members. These bound one, and so what a crash loses.
const (
	memberTime  = 3 * time.Second
	memberBytes = 1 << 20
)

// A GzipWriter compresses a recording so that the file is whole at all times, however the
// process ends. It writes complete gzip members, and ends one only between two Writes.
type GzipWriter struct {
	out io.Writer

	mu     sync.Mutex
	member bytes.Buffer
	zipper *gzip.Writer
	timer  *time.Timer // nil while the member is empty
	err    error
}

// NewGzipWriter returns a GzipWriter that writes to out.
func NewGzipWriter(out io.Writer) *GzipWriter {
	w := &GzipWriter{out: out}
	w.zipper = gzip.NewWriter(&w.member)
	return w
}

// Write returns the error of any earlier member.
func (w *GzipWriter) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return 0, w.err
	}
	if w.timer == nil {
		w.timer = time.AfterFunc(memberTime, func() { _ = w.Flush() }) // the next Write tells of an error
	}
	_, w.err = w.zipper.Write(line)
	if w.member.Len() >= memberBytes {
		w.endMember()
	}
	return len(line), w.err
}

// Flush writes out all that was written so far.
func (w *GzipWriter) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.endMember()
	return w.err
}

func (w *GzipWriter) endMember() {
	if w.timer == nil {
		return
	}
	w.timer.Stop()
	w.timer = nil
	w.err = cmp.Or(w.err, w.zipper.Close())
	if w.err == nil {
		_, w.err = w.member.WriteTo(w.out)
	}
	w.zipper.Reset(&w.member)
}
