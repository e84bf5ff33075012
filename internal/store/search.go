package store

import (
	"context"
	"encoding/json"
	"strings"
	"unicode"
)

// A Tag narrows a search within the index, however many subjects its words
// match. Each is a private-use character, which words never holds.
type Tag string

// The tags.
const (
	Anything Tag = ""
	Troubled Tag = "\ue000" // it has a finding above info
	Noted    Tag = "\ue001" // it has any finding
	Workload Tag = "\ue002" // it is not a pod that has an owner
)

// words returns the text as the index holds it: runs of letters and digits, in lower case.
func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func (w *writer) saveText(s *Summary, old former, _ facets) error {
	indexed := words(s.Text)
	if s.severity() >= warning {
		indexed = append(indexed, string(Troubled))
	}
	if s.severity() >= info {
		indexed = append(indexed, string(Noted))
	}
	if s.Workload == s.Ref && len(indexed) > 0 {
		indexed = append(indexed, string(Workload))
	}
	if text := strings.Join(indexed, " "); text != old.text {
		w.texts = append(w.texts, [2]any{s.ID, text})
	}
	return nil
}

// index writes the texts that have changed. Each statement makes a segment of the
// index, so it takes them all in one.
func (w *writer) index() error {
	if len(w.dropped) > 0 {
		if err := w.exec(`DELETE FROM search WHERE docid`+inList, jsonList(w.dropped)); err != nil {
			return err
		}
	}
	if w.dropped = nil; len(w.texts) == 0 {
		return nil
	}
	encoded, err := json.Marshal(w.texts)
	w.texts = nil
	if err != nil {
		return err
	}
	return w.exec(`INSERT OR REPLACE INTO search (docid, text) SELECT value ->> 0, value ->> 1 FROM json_each(?) ORDER BY 1`, string(encoded))
}

// matchExpression asks for every term that was typed. A term's parts must be
// adjacent, as in "checkout-7d9f", and its last may be unfinished.
func matchExpression(typed string) string {
	var phrases []string
	for term := range strings.FieldsSeq(typed) {
		if parts := words(term); len(parts) > 0 {
			phrases = append(phrases, `"`+strings.Join(parts, " ")+`*"`)
		}
	}
	return strings.Join(phrases, " ")
}

// Search returns up to limit subjects in the scopes that have the tag and all
// that was typed, newest first. Nil scopes are all scopes. The result is not nil.
func (s *Store) Search(ctx context.Context, typed string, tag Tag, scopes []ID, limit int) ([]ID, error) {
	expression := matchExpression(typed)
	if expression == "" {
		return []ID{}, nil
	}
	var where clause
	where.add(`search MATCH ?`, strings.TrimSpace(string(tag)+" "+expression))
	if scopes != nil {
		where.add(`(SELECT scope FROM subjects WHERE id = docid)`+inList, jsonList(scopes))
	}
	found, err := all(ctx, s.readers, func(id *ID) []any { return []any{(*int64)(id)} },
		`SELECT docid FROM search`+where.String()+` ORDER BY docid DESC LIMIT ?`, append(where.args, limit)...)
	return append([]ID{}, found...), err
}
