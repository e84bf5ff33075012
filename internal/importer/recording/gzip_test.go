package recording

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestAGzipFileIsWholeWithoutBeingClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var file bytes.Buffer
		w := NewGzipWriter(&file)
		want := ""
		for _, line := range []string{"one\n", "two\n"} {
			if _, err := io.WriteString(w, line); err != nil {
				t.Fatal(err)
			}
			want += line
			time.Sleep(memberTime)
			synctest.Wait()

			unzipped, err := gzip.NewReader(bytes.NewReader(file.Bytes()))
			if err != nil {
				t.Fatal(err)
			}
			if got, err := io.ReadAll(unzipped); string(got) != want || err != nil {
				t.Errorf("the file holds %q, %v; want %q", got, err, want)
			}
		}
	})
}

func TestAFailedMemberFailsTheNextWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := NewGzipWriter(fullDisk{})
		_, _ = io.WriteString(w, "one\n")
		time.Sleep(2 * memberTime)
		if _, err := io.WriteString(w, "two\n"); !errors.Is(err, errFull) {
			t.Errorf("got %v", err)
		}
	})
}
