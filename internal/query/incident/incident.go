// Package incident freezes documents, so that they outlast the history that they were made from.
package incident

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"podline/internal/access"
	"podline/internal/analysis/document"
	"podline/internal/base/paging"
	"podline/internal/base/refusal"
	"podline/internal/observation"
	"podline/internal/query/history"
	"podline/internal/store/stored"
)

// A Store keeps incidents.
type Store interface {
	Now() time.Time
	SaveIncident(ctx context.Context, incident stored.Incident, contents stored.Contents) error
	Incident(ctx context.Context, id string) (stored.Incident, error)
	IncidentContents(ctx context.Context, id string) (stored.Contents, error)
	Incidents(ctx context.Context) ([]stored.Incident, error)
	RetitleIncident(ctx context.Context, old stored.Incident, title, note string) (bool, error)
	DeleteIncident(ctx context.Context, id string) error
}

// A View is the incidents as one viewer may see and change them.
type View struct {
	store   Store
	history *history.View
	viewer  access.Viewer
}

// NewView returns the viewer's View. New incidents are made from their history.
func NewView(store Store, history *history.View, viewer access.Viewer) *View {
	return &View{store: store, history: history, viewer: viewer}
}

// An Incident is a document that was frozen, with the observations behind it.
type Incident struct {
	ID      string    `json:"id"`
	Title   string    `json:"title"`
	Note    string    `json:"note,omitempty"`
	Author  string    `json:"author,omitempty"`
	SavedAt time.Time `json:"savedAt"`

	// Revision changes whenever its title or note does.
	Revision string `json:"revision"`

	// Request is its subjects and range, which name the live view of the same.
	document.Request

	// Headline is the first sentence of its leading finding, if it has one.
	Headline string `json:"headline,omitempty"`

	// Pasted is set if it was made from pasted text or files, and so has no live view.
	Pasted bool `json:"pasted,omitempty"`

	// MayChange says whether this viewer may retitle or delete it.
	MayChange bool `json:"mayChange"`
}

// about is how an incident's particulars are stored. Later versions must go on reading it.
type about struct {
	document.Request
	Headline string `json:"headline,omitempty"`
	Pasted   bool   `json:"pasted,omitempty"`
	Needs    rights `json:"needs"`
}

var (
	errDeleted = refusal.New(refusal.ErrGone, "id", "this incident has been deleted")
	errUnknown = refusal.New(refusal.ErrNotFound, "id",
		"there is no such incident that you may see; if you lack the rights, ask for its HTML export")
)

// Get returns an incident's particulars. It is refused as gone if it has been
// deleted, and as not found unless the viewer may see all that is in it.
func (v *View) Get(ctx context.Context, id string) (*Incident, error) {
	record, err := v.store.Incident(ctx, id)
	if errors.Is(err, stored.ErrNotFound) {
		return nil, errUnknown
	}
	if err != nil {
		return nil, err
	}
	incident, err := v.describe(ctx, record)
	if err == nil && record.Deleted {
		return nil, errDeleted
	}
	return incident, err
}

// List returns a page of the incidents that the viewer may see, newest first.
// One that was pasted is listed only for those who may change it.
func (v *View) List(ctx context.Context, page paging.Range) (*paging.List[Incident], error) {
	page, err := page.Check(paging.UsualLimit)
	if err != nil {
		return nil, err
	}
	records, err := v.store.Incidents(ctx)
	if err != nil {
		return nil, err
	}
	incidents := []Incident{}
	for _, record := range records {
		incident, err := v.describe(ctx, record)
		switch {
		case errors.Is(err, errUnknown):
		case err != nil:
			return nil, err
		case !incident.Pasted || incident.MayChange:
			incidents = append(incidents, *incident)
		}
	}
	return &paging.List[Incident]{Items: paging.Of(incidents, page), Total: len(incidents)}, nil
}

// describe returns errUnknown for an incident that the viewer may not see.
func (v *View) describe(ctx context.Context, record stored.Incident) (*Incident, error) {
	var a about
	if err := json.Unmarshal(record.About, &a); err != nil {
		return nil, fmt.Errorf("incident %s: %w", record.ID, err)
	}
	if !a.Needs.heldBy(ctx, v.viewer) {
		return nil, errUnknown
	}
	isAuthor := record.Author != "" && record.Author == v.viewer.Name()
	return &Incident{
		ID: record.ID, Title: record.Title, Note: record.Note, Author: record.Author, SavedAt: record.Saved,
		Revision: digest(record.Title, record.Note), Request: a.Request, Headline: observation.Mask(a.Headline), Pasted: a.Pasted,
		MayChange: isAuthor || v.viewer.IsAdministrator(),
	}, nil
}
