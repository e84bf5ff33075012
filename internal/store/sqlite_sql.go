package store

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
)

// The plus signs hide a statement's parameters from the planner. SQLite compiles a statement again
// for each run if its plan may depend on their values, which takes several times as long as running most.
var sqliteWords = strings.NewReplacer(
	"= ?", "= +?", "LIMIT ?", "LIMIT +?", "OFFSET ?", "OFFSET +?",
	"greatest(", "max(", "least(", "min(",
)

var sqliteStatements = newTranslator(fragments{
	in:    `IN (SELECT value FROM json_each(%s))`,
	notIn: `NOT IN (SELECT value FROM json_each(%s))`,
	each:  `json_each(%s)`,

	using:     `INDEXED BY %s`,
	byRowID:   `NOT INDEXED`,
	thenJoin:  `CROSS JOIN`,
	unindexed: `+%s`,
	among:     `%s IN`,
})

func forSQLite(statement string) string {
	return sqliteStatements.translate(statement, sqliteWords.Replace)
}

var sqliteDialect = dialect{
	// With max(), SQLite takes the other columns from the row that has it.
	lastOfSeries: [2]string{`SELECT subject, kind, max(sequence), at, body FROM observations WHERE `, ` GROUP BY subject, kind, series`},

	texts:     `(SELECT docid, langid AS shelf, c0text AS text FROM search_content)`,
	matching:  `search MATCH ?`,
	phrases:   sqlitePhrases,
	saveTexts: saveSQLiteTexts,

	columnsOf: `SELECT name FROM pragma_table_info(?)`,
}

func sqlitePhrases(terms [][]string) string {
	var phrases []string
	for _, parts := range terms {
		phrases = append(phrases, `"`+strings.Join(parts, " ")+`*"`)
	}
	return strings.Join(phrases, " ")
}

// Each statement makes a segment of the index for each stretch of one section, so this takes all the texts in one, in order.
func saveSQLiteTexts(w *writer, texts []text) error {
	rows := make([][3]any, len(texts))
	for i, t := range texts {
		rows[i] = [3]any{t.subject, t.section, t.words}
	}
	encoded, err := json.Marshal(rows)
	if err != nil {
		return err
	}
	return w.exec(`INSERT OR REPLACE INTO search (docid, shelf, text)
		SELECT value ->> 0, value ->> 1, value ->> 2 FROM json_each(?) ORDER BY 2, 1`, string(encoded))
}

type traceKey struct{}

// Plans runs do, and returns the plan of each query that it made with the context that it was given. It works only on SQLite.
func (s *Store) Plans(ctx context.Context, do func(context.Context)) (map[string][]string, error) {
	var mu sync.Mutex
	queries := map[string][]any{}
	do(context.WithValue(ctx, traceKey{}, func(query string, args []any) {
		mu.Lock()
		defer mu.Unlock()
		queries[query] = args
	}))
	plans := map[string][]string{}
	for query, args := range queries {
		lastColumn := func(step *string) []any { return []any{new(int), new(int), new(int), step} }
		steps, err := all(ctx, s.readers, lastColumn, `EXPLAIN QUERY PLAN `+query, args...)
		if err != nil {
			return nil, err
		}
		plans[query] = steps
	}
	return plans, nil
}
