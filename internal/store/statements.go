package store

import (
	"database/sql/driver"
	"encoding/json"
	"strings"
)

// These follow a column, and take a list. A list is one argument, so that a statement's text does not depend on its length.
const (
	inList    = ` {{in "?"}}`
	notInList = ` {{notIn "?"}}`
)

// The kinds of list. SQLite is given them as JSON, and PostgreSQL as arrays.
type (
	numberList []int64
	textList   []string
)

func numbers[T ~int64](items []T) numberList {
	list := make(numberList, len(items))
	for i, item := range items {
		list[i] = int64(item)
	}
	return list
}

func texts(items []string) textList { return append(textList{}, items...) }

func (l numberList) Value() (driver.Value, error) { return string(encode(l)), nil }
func (l textList) Value() (driver.Value, error)   { return string(encode(l)), nil }

// encode is for numbers, strings and this package's own types, which always encode.
func encode(value any) []byte {
	encoded, _ := json.Marshal(value)
	return encoded
}

// insertInto returns a statement that takes a value for each of the columns.
func insertInto(table, columns string) string {
	return `INSERT INTO ` + table + ` (` + columns + `) VALUES (?` + strings.Repeat(", ?", strings.Count(columns, ",")) + `)`
}

// replacing follows an INSERT, to replace some columns of the row that has the same key.
func replacing(key, columns string) string {
	var assignments []string
	for column := range strings.SplitSeq(columns, ", ") {
		assignments = append(assignments, column+" = excluded."+column)
	}
	return ` ON CONFLICT (` + key + `) DO UPDATE SET ` + strings.Join(assignments, ", ")
}

// upsert returns a statement that takes a row's key and then its other columns, and adds or replaces it.
func upsert(table, key, columns string) string {
	return insertInto(table, key+", "+columns) + replacing(key, columns)
}

// indexable shortens a name that no cluster would accept, since PostgreSQL cannot index a long one.
func indexable(name string) string {
	const longest = 512
	if len(name) <= longest {
		return name
	}
	return strings.ToValidUTF8(name[:longest], "")
}
