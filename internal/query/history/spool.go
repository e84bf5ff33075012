package history

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
)

// An array is the items of a JSON array, without its brackets.
type array struct {
	to     io.Writer
	spool  *spool
	length int
}

func (a *array) add(item any) error {
	a.length++
	if a.length > 1 {
		if _, err := io.WriteString(a.to, ","); err != nil {
			return err
		}
	}
	return json.NewEncoder(a.to).Encode(item)
}

// A spool holds bytes for later: the latest in memory, the rest in a nameless
// file beside the database, the one folder that is sure to be writable.
type spool struct {
	folder string
	file   *os.File
	latest bytes.Buffer
}

func (s *spool) Write(p []byte) (n int, err error) {
	const inMemory = 1 << 20
	s.latest.Write(p)
	if s.latest.Len() < inMemory {
		return len(p), nil
	}
	if s.file == nil {
		s.file, err = os.CreateTemp(s.folder, ".podline-export-*")
		if err != nil {
			return 0, err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return 0, err
		}
	}
	_, err = s.latest.WriteTo(s.file)
	return len(p), err
}

func (s *spool) writeTo(w io.Writer) error {
	var whole io.Reader = &s.latest
	if s.file != nil {
		whole = io.MultiReader(io.NewSectionReader(s.file, 0, 1<<62), whole)
	}
	_, err := io.Copy(w, whole)
	return err
}
