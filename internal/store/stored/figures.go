package stored

import "time"

// Figures tell how the database is doing. Sizes are in bytes.
type Figures struct {
	Size    int64 `json:"size"` // WAL included
	WALSize int64 `json:"walSize"`
	MaxSize int64 `json:"maxSize"`

	IncidentsSize int64 `json:"incidentsSize"`
	IncidentQuota int64 `json:"incidentQuota"`

	// Oldest is when the oldest history that is kept was recorded or imported.
	Oldest    time.Time     `json:"oldest,omitzero"`
	Retention time.Duration `json:"-"` // zero if nothing is pruned

	// Queued observations wait to be written, and Unsummarised subjects to be summarised.
	Queued       int `json:"queued"`
	Unsummarised int `json:"unsummarised"`

	// Written counts the observations committed since the database was opened.
	Written   int64     `json:"written"`
	LastWrite time.Time `json:"lastWrite,omitzero"`

	// Problem says why nothing can be written, if that is so.
	Problem string `json:"problem,omitempty"`
}
