package store

import (
	"fmt"
	"strings"
	"text/template"

	"k8s.io/utils/lru"
)

// fragments are the parts of a statement that each engine writes in its own way.
// A statement is a text/template that names them, as in {{in "?1"}}. Each is a format, in which %[1]s is its argument.
type fragments struct {
	in, notIn string // follow a column, and take a parameter that is a list
	each      string // a table of a list's items, with the column value

	// The rest only steer the planner.
	using     string // follows a table: read it by this index
	byRowID   string // follows a table: read it by no index
	thenJoin  string // a JOIN whose left table is read first
	unindexed string // a column whose index is not to be used
	among     string // precedes a subquery: the column is among its results, which are to be gathered once
}

// A translator writes statements for one engine. Its cache is bounded, since a label selector shapes its own statement.
type translator struct {
	functions template.FuncMap
	cache     *lru.Cache
}

func newTranslator(f fragments) translator {
	functions := template.FuncMap{}
	for name, format := range map[string]string{
		"in": f.in, "notIn": f.notIn, "each": f.each,
		"using": f.using, "byRowID": f.byRowID, "thenJoin": f.thenJoin, "unindexed": f.unindexed, "among": f.among,
	} {
		functions[name] = func(argument ...any) string {
			if !strings.Contains(format, "%") {
				return format
			}
			return fmt.Sprintf(format, argument...)
		}
	}
	return translator{functions, lru.New(1000)}
}

// translate writes out a statement's fragments, and then passes it through finish.
// Statements hold no input, so one that is malformed is a fault of the program.
func (t translator) translate(statement string, finish func(string) string) string {
	if translated, ok := t.cache.Get(statement); ok {
		return translated.(string)
	}
	var written strings.Builder
	if err := template.Must(template.New("statement").Funcs(t.functions).Parse(statement)).Execute(&written, nil); err != nil {
		panic(err)
	}
	translated := finish(written.String())
	t.cache.Add(statement, translated)
	return translated
}
