package store

import (
	"context"
	"encoding/json"
	"strings"
	"unicode"
)

// words returns the text as the index holds it: runs of letters and digits, in lower case.
func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func (w *writer) saveText(s *Summary, old former, _ facets) error {
	if text := strings.Join(words(s.Text), " "); text != old.text {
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

// phrases returns the terms that were typed, all of which must match. A term's
// parts must be adjacent, as in "checkout-7d9f", and its last may be unfinished.
func phrases(typed string) []string {
	var found []string
	for term := range strings.FieldsSeq(typed) {
		if parts := words(term); len(parts) > 0 {
			found = append(found, strings.Join(parts, " "))
		}
	}
	return found
}

// saying adds that a row's subject matches what was typed. It reads that one
// subject's text, so unlike the index it costs no more for a common word.
func (c *clause) saying(typed string) {
	if typed == "" {
		return
	}
	var match clause
	for _, phrase := range phrases(typed) {
		match.add(`instr(' ' || c0text, ?)`, " "+phrase)
	}
	if len(match.terms) == 0 {
		match.add(`false`)
	}
	c.add(`(SELECT `+match.condition()+` FROM search_content WHERE docid = subject)`, match.args...)
}

// SearchTroubled returns the subjects that match what was typed, and have a
// finding that the filter selects. The result is not nil.
func (s *Store) SearchTroubled(ctx context.Context, f Filter, typed string) ([]ID, error) {
	var said clause
	said.saying(typed)
	where := episodesOf(f)
	found, err := all(ctx, s.readers, idField, `WITH troubled AS MATERIALIZED (SELECT DISTINCT +subject AS subject FROM episodes`+where.String()+`)
		SELECT subject FROM troubled`+said.String(), append(where.args, said.args...)...)
	return append([]ID{}, found...), err
}

// Search returns up to limit subjects in the scopes that match what was typed,
// newest first. Nil scopes are all scopes. The result is not nil.
func (s *Store) Search(ctx context.Context, typed string, scopes []ID, limit int) ([]ID, error) {
	wanted := phrases(typed)
	if len(wanted) == 0 {
		return []ID{}, nil
	}
	var where clause
	where.add(`search MATCH ?`, `"`+strings.Join(wanted, `*" "`)+`*"`)
	if scopes != nil {
		where.add(`(SELECT scope FROM subjects WHERE id = docid)`+inList, jsonList(scopes))
	}
	found, err := all(ctx, s.readers, idField, `SELECT docid FROM search`+where.String()+` ORDER BY docid DESC LIMIT ?`, append(where.args, limit)...)
	return append([]ID{}, found...), err
}

func idField(id *ID) []any { return []any{(*int64)(id)} }
