package history

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"podline/internal/document"
	"podline/internal/observation"
	"podline/internal/store"
)

// The most characters in an incident's title and note.
const (
	MaxTitle = 200
	MaxNote  = 10_000
)

// An Incident is a document that was frozen, with the observations behind it.
type Incident struct {
	ID      string    `json:"id"`
	Title   string    `json:"title"`
	Note    string    `json:"note,omitempty"`
	Author  string    `json:"author,omitempty"`
	SavedAt time.Time `json:"savedAt"`

	// Request is its subjects and range, which name the live view of the same.
	document.Request

	// Headline is the first sentence of its leading finding, if it has one.
	Headline string `json:"headline,omitempty"`

	// Pasted is set if it was made from pasted text or files, and so has no live view.
	Pasted bool `json:"pasted,omitempty"`

	// MayChange says whether this viewer may retitle or delete it.
	MayChange bool `json:"mayChange"`
}

// A Draft is an incident to be saved.
type Draft struct {
	Title, Note string
	document.Request

	// Logs keeps the captured logs, and then only those who may read them see the incident.
	Logs bool
}

// about is how an incident's particulars are stored. Later versions must go on reading it.
type about struct {
	document.Request
	Headline string `json:"headline,omitempty"`
	Pasted   bool   `json:"pasted,omitempty"`
	Needs    rights `json:"needs"`
}

// SaveIncident freezes the document for the draft's subjects and range. If it
// fails, nothing is stored.
func (v *View) SaveIncident(ctx context.Context, draft Draft) (*Incident, error) {
	if err := checkText(&draft.Title, &draft.Note); err != nil {
		return nil, err
	}
	if len(draft.Subjects) == 0 {
		return nil, refuse(ErrInvalid, "namespace", "an incident needs a subject: a namespace, or a pod, workload, Service or node")
	}
	page, err := v.Load(ctx, Query{Request: draft.Request, Observations: true, Logs: draft.Logs})
	if err != nil {
		return nil, err
	}
	if len(page.Pods)+len(page.Findings) == 0 && !slices.ContainsFunc(draft.Subjects, standsWithoutPods) {
		return nil, refuse(ErrInvalid, "from", "the range is empty: none of the subjects had a pod in it")
	}
	return v.freeze(ctx, draft, page.Document, about{Needs: rightsFor(page.Document)})
}

func standsWithoutPods(s document.Subject) bool {
	return s.Kind == observation.NodeKind || s.Kind == observation.ServiceKind
}

// SavePaste freezes what was read from pasted text or files, as of now. It
// touches no history. No cluster vouches for it, so whoever has its link may see it.
func (v *View) SavePaste(ctx context.Context, draft Draft, observations []observation.Observation, now time.Time) (*Incident, error) {
	if err := errors.Join(checkText(&draft.Title, &draft.Note), checkRange(draft.From, draft.To)); err != nil {
		return nil, err
	}
	if len(observations) > documentBudget.observations {
		return nil, refuse(ErrTooLarge, "", "this holds %d observations, and the limit is %d; paste only the pods that matter", len(observations), documentBudget.observations)
	}
	doc := draft.Replay(observations, now)
	doc.Observations = observations
	return v.freeze(ctx, draft, doc, about{Pasted: true})
}

func (v *View) freeze(ctx context.Context, draft Draft, doc *document.Document, a about) (*Incident, error) {
	if a.Request = doc.Request; doc.Lead() != nil {
		a.Headline = doc.Lead().Headline()
	}
	contents, err := pack(doc)
	if err != nil {
		return nil, err
	}
	stored := store.Incident{
		ID: strings.ToLower(rand.Text()), Saved: observation.Instant(v.store.Now()),
		Author: v.viewer.Name(), Title: draft.Title, Note: draft.Note,
	}
	if stored.About, err = json.Marshal(a); err != nil {
		return nil, err
	}
	if err = v.store.SaveIncident(ctx, stored, contents); errors.Is(err, store.ErrQuota) {
		return nil, refuse(ErrTooLarge, "", "%v; delete some incidents, or narrow this one", err)
	} else if err != nil {
		return nil, err
	}
	return v.describe(stored, a), nil
}

// checkText trims a title and a note, and checks them.
func checkText(title, note *string) error {
	*title, *note = strings.TrimSpace(*title), strings.TrimSpace(strings.ReplaceAll(*note, "\r\n", "\n"))
	switch {
	case *title == "":
		return refuse(ErrInvalid, "title", "an incident needs a title")
	case utf8.RuneCountInString(*title) > MaxTitle:
		return refuse(ErrInvalid, "title", "the title has %d characters, and the most is %d", utf8.RuneCountInString(*title), MaxTitle)
	case !utf8.ValidString(*title) || strings.ContainsFunc(*title, unicode.IsControl):
		return refuse(ErrInvalid, "title", "the title must be one line of text")
	case utf8.RuneCountInString(*note) > MaxNote:
		return refuse(ErrInvalid, "note", "the note has %d characters, and the most is %d", utf8.RuneCountInString(*note), MaxNote)
	case !utf8.ValidString(*note):
		return refuse(ErrInvalid, "note", "the note must be text in UTF-8")
	}
	return nil
}

func (v *View) describe(i store.Incident, a about) *Incident {
	return &Incident{
		ID: i.ID, Title: i.Title, Note: i.Note, Author: i.Author, SavedAt: i.Saved, Request: a.Request, Headline: a.Headline, Pasted: a.Pasted,
		MayChange: v.viewer.IsAdministrator() || (i.Author != "" && i.Author == v.viewer.Name()),
	}
}

// visible returns a stored incident, or nil if the viewer may not see it.
func (v *View) visible(ctx context.Context, stored store.Incident) (*Incident, error) {
	var a about
	if err := json.Unmarshal(stored.About, &a); err != nil {
		return nil, fmt.Errorf("incident %s: %w", stored.ID, err)
	}
	if !v.holds(ctx, a.Needs) {
		return nil, nil
	}
	return v.describe(stored, a), nil
}

// Incident returns an incident's particulars: ErrGone if it has been deleted, and
// ErrNotFound unless the viewer may see all that is in it.
func (v *View) Incident(ctx context.Context, id string) (*Incident, error) {
	var incident *Incident
	stored, err := v.store.Incident(ctx, id)
	if err == nil {
		incident, err = v.visible(ctx, stored)
	}
	switch {
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return nil, err
	case incident == nil:
		return nil, refuse(ErrNotFound, "id", "there is no such incident that you may see; if you lack the rights, ask for its HTML export")
	case stored.Deleted:
		return nil, errDeleted
	}
	return incident, nil
}

var errDeleted = refuse(ErrGone, "id", "this incident has been deleted")

// Incidents returns a page of the incidents that the viewer may see, newest
// first. One that was pasted is listed only for those who may change it.
func (v *View) Incidents(ctx context.Context, paging Paging) (*List[Incident], error) {
	paging, err := paging.check(usualPage)
	if err != nil {
		return nil, err
	}
	stored, err := v.store.Incidents(ctx)
	if err != nil {
		return nil, err
	}
	incidents := []Incident{}
	for _, each := range stored {
		incident, err := v.visible(ctx, each)
		if err != nil {
			return nil, err
		}
		if incident != nil && (!incident.Pasted || incident.MayChange) {
			incidents = append(incidents, *incident)
		}
	}
	return &List[Incident]{Items: pageOf(incidents, paging), Total: len(incidents)}, nil
}

// RetitleIncident changes an incident's title and, unless note is nil, its note.
func (v *View) RetitleIncident(ctx context.Context, id, title string, note *string) (*Incident, error) {
	incident, err := v.changeable(ctx, id)
	if err != nil {
		return nil, err
	}
	if incident.Title = title; note != nil {
		incident.Note = *note
	}
	if err := checkText(&incident.Title, &incident.Note); err != nil {
		return nil, err
	}
	return incident, v.store.RetitleIncident(ctx, id, incident.Title, incident.Note)
}

// DeleteIncident deletes an incident. Its link then gives ErrGone.
func (v *View) DeleteIncident(ctx context.Context, id string) error {
	if _, err := v.changeable(ctx, id); err != nil {
		return err
	}
	return v.store.DeleteIncident(ctx, id)
}

func (v *View) changeable(ctx context.Context, id string) (*Incident, error) {
	incident, err := v.Incident(ctx, id)
	if err == nil && !incident.MayChange {
		return nil, refuse(ErrForbidden, "", "only its author or an administrator may change or delete this incident")
	}
	return incident, err
}
