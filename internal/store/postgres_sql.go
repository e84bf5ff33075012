package store

import (
	"database/sql/driver"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var postgresStatements = newTranslator(fragments{
	in:    `= ANY(%s)`,
	notIn: `!= ALL(%s)`,
	each:  `(SELECT unnest(%s) AS value)`,

	thenJoin: `JOIN`,
	// A plus sign would also hide the column's statistics, and a long list would then seem to leave no row.
	unindexed: `%s`,
	// Negated twice, a subquery is hashed once. As a join it is walked for each row whenever its size is misjudged.
	among: `NOT %s NOT IN`,
})

var parameter = regexp.MustCompile(`\?\d*`)

// forPostgres returns a statement and its arguments as PostgreSQL takes them.
func forPostgres(statement string, args []any) (string, []any, error) {
	values := make([]any, len(args))
	for i, arg := range args {
		var err error
		values[i], err = postgresValue(arg)
		if err != nil {
			return "", nil, err
		}
	}
	return postgresStatements.translate(statement, func(s string) string { return numberParameters(s, values) }), values, nil
}

// numberParameters numbers them as SQLite does. It gives each the type of its value, where PostgreSQL would guess.
func numberParameters(statement string, values []any) string {
	highest := 0
	return parameter.ReplaceAllStringFunc(statement, func(written string) string {
		number, err := strconv.Atoi(written[1:])
		if err != nil {
			number = highest + 1
		}
		highest = max(highest, number)
		return fmt.Sprintf("$%d::%s", number, postgresType(values[number-1]))
	})
}

func postgresType(value any) string {
	switch value.(type) {
	case int64:
		return "bigint"
	case bool:
		return "boolean"
	case []byte:
		return "bytea"
	case []int64:
		return "bigint[]"
	case []string:
		return "text[]"
	}
	return "text"
}

func postgresValue(arg any) (any, error) {
	switch list := arg.(type) {
	case numberList:
		return []int64(list), nil
	case textList:
		texts := make([]string, len(list))
		for i, text := range list {
			texts[i] = storable(text)
		}
		return texts, nil
	}
	value, err := driver.DefaultParameterConverter.ConvertValue(arg)
	if text, isText := value.(string); isText {
		return storable(text), nil
	}
	return value, err
}

// storable replaces the bytes that PostgreSQL refuses in text.
func storable(text string) string {
	const replacement = "\uFFFD"
	return strings.ReplaceAll(strings.ToValidUTF8(text, replacement), "\x00", replacement)
}

var postgresDialect = dialect{
	lastOfSeries: [2]string{
		`SELECT DISTINCT ON (subject, kind, series) subject, kind, sequence, at, body FROM observations WHERE `,
		` ORDER BY subject, kind, series, sequence DESC`,
	},

	texts:     `search`,
	matching:  `words @@ CAST(? AS tsquery)`,
	phrases:   postgresPhrases,
	saveTexts: savePostgresTexts,

	columnsOf:     `SELECT CAST(attname AS text) FROM pg_attribute WHERE attrelid = to_regclass(?) AND attnum > 0 AND NOT attisdropped`,
	continueAfter: `SELECT setval(pg_get_serial_sequence('%[1]s', '%[2]s'), max(%[2]s)) FROM %[1]s`,
}

// lexeme quotes a word, which has only letters and digits. PostgreSQL's own parser would read 7e9f as a number and a letter.
func lexeme(word string) string { return "'" + indexable(word) + "'" }

func postgresPhrases(terms [][]string) string {
	var phrases []string
	for _, parts := range terms {
		var lexemes []string
		for _, part := range parts {
			lexemes = append(lexemes, lexeme(part))
		}
		phrases = append(phrases, strings.Join(lexemes, " <-> ")+":*")
	}
	return strings.Join(phrases, " & ")
}

var upsertText = `INSERT INTO search (docid, shelf, text, words) VALUES (?, ?, ?, CAST(? AS tsvector))` + replacing("docid", "shelf, text, words")

func savePostgresTexts(w *writer, texts []text) error {
	const largestVector = 512 << 10 // half of what PostgreSQL takes
	for _, t := range texts {
		var vector []byte
		for i, word := range strings.Fields(t.words) {
			if len(vector) < largestVector {
				vector = fmt.Appendf(vector, "%s:%d ", lexeme(word), i+1)
			}
		}
		if err := w.exec(upsertText, t.subject, t.section, t.words, string(vector)); err != nil {
			return err
		}
	}
	return nil
}
