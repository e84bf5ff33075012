package stored

import (
	"errors"
	"time"
)

// ErrQuota says that the incidents have no room for another.
var ErrQuota = errors.New("the incident quota is used up")

// An Incident is a saved incident, without its contents.
type Incident struct {
	ID                  string
	Saved               time.Time
	Author, Title, Note string
	About               []byte
	Size                int64
	Deleted             bool
}

// Contents are an incident's frozen bytes.
type Contents struct{ Document, Observations []byte }
