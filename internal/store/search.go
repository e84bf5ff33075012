package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"podline/internal/observation"
	"podline/internal/store/stored"
)

// A section is a part of the search index that can be searched alone, so that the
// overview never reads the names of all the pods that nothing went wrong with.
// The numbers are stored, as shelves.
type section int64

const (
	otherSection    section = iota
	troubledSection         // whatever else has findings
	workloadSection
)

// A text is what a subject is found by.
type text struct {
	subject int64
	section section
	words   string
}

func sectionOf(s *stored.Summary) section {
	switch {
	case s.Workload == s.Ref && s.Kind != observation.ServiceKind:
		return workloadSection
	case len(s.Episodes) > 0:
		return troubledSection
	}
	return otherSection
}

// words returns the text as the index holds it: runs of letters and digits, in lower case.
func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func (w *writer) saveText(s *stored.Summary, old lastSummary, _ facets) error {
	joined := strings.Join(words(s.Text), " ")
	if joined == old.text && (joined == "" || sectionOf(s) == old.section) {
		return nil
	}
	if old.text != "" {
		w.unindexed = append(w.unindexed, s.ID)
	}
	if joined != "" {
		w.texts = append(w.texts, text{int64(s.ID), sectionOf(s), joined})
	}
	return nil
}

// index writes the texts that have changed.
func (w *writer) index() error {
	unindexed, texts := w.unindexed, w.texts
	w.unindexed, w.texts = nil, nil
	if len(unindexed) > 0 {
		if err := w.exec(`DELETE FROM search WHERE docid`+inList, numbers(unindexed)); err != nil {
			return err
		}
	}
	if len(texts) == 0 {
		return nil
	}
	return w.dialect.saveTexts(w, texts)
}

// matches returns a query for the subjects in some sections that match what was typed, and its arguments. All its terms must
// match, and none matches nothing. A term's parts must be adjacent, as in "checkout-7d9f", and its last may be unfinished.
func (s *Store) matches(typed string, sections ...section) (query string, args []any) {
	var terms [][]string
	for term := range strings.FieldsSeq(typed) {
		if parts := words(term); len(parts) > 0 {
			terms = append(terms, parts)
		}
	}
	var queries []string
	for _, section := range sections {
		queries = append(queries, fmt.Sprintf(`SELECT docid FROM search WHERE %s AND shelf = %d`, s.dialect.matching, section))
		args = append(args, s.dialect.phrases(terms))
	}
	return strings.Join(queries, ` UNION ALL `), args
}

// SearchTroubled returns the subjects that have a finding which the filter selects,
// and that match what was typed or are listed under a workload that does. The result is not nil.
func (s *Store) SearchTroubled(ctx context.Context, f stored.Filter, typed string) ([]stored.ID, error) {
	where := episodesOf(f)
	where.add(`({{among "+subject"}} (SELECT docid FROM matches) OR {{among "+workload"}} (SELECT docid FROM matches))`)
	matches, args := s.matches(typed, workloadSection, troubledSection)
	found, err := all(ctx, s.readers, idField, `WITH matches AS MATERIALIZED (`+matches+`)
		SELECT DISTINCT subject FROM episodes`+where.String(), append(args, where.args...)...)
	return append([]stored.ID{}, found...), err
}

// Search returns up to limit subjects in the scopes that match what was typed,
// newest first. The result is not nil.
func (s *Store) Search(ctx context.Context, typed string, scopes stored.Scopes, limit int) ([]stored.ID, error) {
	var where clause
	if !scopes.All {
		where.add(`(SELECT scope FROM subjects WHERE id = docid)`+inList, numbers(scopes.IDs))
	}
	found := []stored.ID{}
	for _, section := range []section{otherSection, troubledSection, workloadSection} {
		matches, args := s.matches(typed, section)
		more, err := all(ctx, s.readers, idField, matches+` AND `+where.condition()+` ORDER BY docid DESC LIMIT ?`,
			slices.Concat(args, where.args, []any{limit})...)
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	slices.SortFunc(found, func(a, b stored.ID) int { return cmp.Compare(b, a) })
	return found[:min(len(found), limit)], nil
}
