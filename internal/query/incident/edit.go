package incident

import (
	"context"
	"strings"
	"unicode"
	"unicode/utf8"

	"podline/internal/base/refusal"
	"podline/internal/store/stored"
)

// The most characters in an incident's title and note.
const (
	MaxTitle = 200
	MaxNote  = 10_000
)

// An Edit is a new title and note.
type Edit struct {
	Title string
	Note  *string // nil leaves it as it is

	// Revision is optional: that of the incident when the editor read it.
	Revision string
}

var errEditedMeanwhile = refusal.New(refusal.ErrConflict, "revision",
	"someone else has changed this incident since you opened it; read their version, then make your change again")

// Edit changes an incident's title and note, unless it has changed since the edit's revision.
func (v *View) Edit(ctx context.Context, id string, edit Edit) (*Incident, error) {
	old, err := v.changeable(ctx, id)
	if err != nil {
		return nil, err
	}
	title, note := edit.Title, old.Note
	if edit.Note != nil {
		note = *edit.Note
	}
	if err := cleanText(&title, &note); err != nil {
		return nil, err
	}
	if title == old.Title && note == old.Note {
		return old, nil // as when a form is sent twice
	}
	if edit.Revision != "" && edit.Revision != old.Revision {
		return nil, errEditedMeanwhile
	}
	changed, err := v.store.RetitleIncident(ctx, stored.Incident{ID: id, Title: old.Title, Note: old.Note}, title, note)
	if err != nil {
		return nil, err
	}
	current, err := v.Get(ctx, id)
	if err == nil && !changed && current.Revision != digest(title, note) {
		return nil, errEditedMeanwhile
	}
	return current, err
}

// Delete deletes an incident. Its link is then refused as gone.
func (v *View) Delete(ctx context.Context, id string) error {
	if _, err := v.changeable(ctx, id); err != nil {
		return err
	}
	return v.store.DeleteIncident(ctx, id)
}

func (v *View) changeable(ctx context.Context, id string) (*Incident, error) {
	incident, err := v.Get(ctx, id)
	if err == nil && !incident.MayChange {
		return nil, refusal.New(refusal.ErrForbidden, "", "only its author or an administrator may change or delete this incident")
	}
	return incident, err
}

// cleanText trims a title and a note, and checks them.
func cleanText(title, note *string) error {
	*title = strings.TrimSpace(*title)
	*note = strings.TrimSpace(strings.ReplaceAll(*note, "\r\n", "\n"))
	titleLength, noteLength := utf8.RuneCountInString(*title), utf8.RuneCountInString(*note)
	switch {
	case titleLength == 0:
		return refusal.New(refusal.ErrInvalid, "title", "an incident needs a title")
	case titleLength > MaxTitle:
		return refusal.New(refusal.ErrInvalid, "title", "the title has %d characters, and the most is %d", titleLength, MaxTitle)
	case !utf8.ValidString(*title) || strings.ContainsFunc(*title, unicode.IsControl):
		return refusal.New(refusal.ErrInvalid, "title", "the title must be one line of text")
	case noteLength > MaxNote:
		return refusal.New(refusal.ErrInvalid, "note", "the note has %d characters, and the most is %d", noteLength, MaxNote)
	case !utf8.ValidString(*note):
		return refusal.New(refusal.ErrInvalid, "note", "the note must be text in UTF-8")
	}
	return nil
}
