package paste

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	namePattern    = `[\w<*][^\s]*`
	addressPattern = `(?:[\da-fA-Fx*.:\[\]]+|<[\w-]+>)`
	timePattern    = `(?:\d{4}-\d\d-\d\dT\S+|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d [+-]\d{4} \S+|[A-Z][a-z]{2}, \d\d [A-Z][a-z]{2} \d{4} \S+ [+-]\d{4})`
	seenPattern    = `(?:` + agePattern + `(?: +\(x\d+ over +` + agePattern + `\))?|` + timePattern + `)`
	labelsPattern  = `(?:<none>|\S+=\S*)`

	// The source is a component, with its node until 1.20, and in braces before 1.6.
	sourcePattern = `(?:\{[^}]*\}|[a-z][\w./-]*(?:, +\S+)?)`
)

// A column is the form of one column's cells. Rows are matched by these forms,
// never by position, since pasting seldom keeps the alignment.
type column struct {
	pattern string
	sparse  bool // cells may be empty
}

// columns are named without spaces, which versions of kubectl disagree on.
var columns = map[string]column{
	"EVENT":          {pattern: `ADDED|MODIFIED|DELETED`},
	"NAMESPACE":      {pattern: `[a-z0-9<][\w<>-]*`},
	"NAME":           {pattern: namePattern},
	"READY":          {pattern: `\d+/\d+`},
	"STATUS":         {pattern: `[A-Z][\w:/,.-]*`},
	"RESTARTS":       {pattern: `\d+(?: +\(` + agePattern + ` ago\))?`},
	"AGE":            {pattern: seenPattern},
	"IP":             {pattern: addressPattern, sparse: true},
	"NODE":           {pattern: `[^\s=]+`},
	"NOMINATEDNODE":  {pattern: `[^\s=/]+`},
	"READINESSGATES": {pattern: `<none>|\d+/\d+`},
	"LABELS":         {pattern: labelsPattern},

	"LASTSEEN":      {pattern: seenPattern},
	"FIRSTSEEN":     {pattern: seenPattern},
	"COUNT":         {pattern: `\d+`},
	"TYPE":          {pattern: `[A-Z][A-Za-z]+`},
	"REASON":        {pattern: `[A-Z][\w.-]*`},
	"OBJECT":        {pattern: `[A-Za-z.]+/\S+`},
	"KIND":          {pattern: `[A-Z][A-Za-z]+`},
	"SUBOBJECT":     {pattern: `spec\.\w+\{[^}]*\}|implicitly required container \S+`, sparse: true},
	"SUBOBJECTPATH": {pattern: `spec\.\w+\{[^}]*\}|implicitly required container \S+`, sparse: true},
	"SOURCE":        {pattern: sourcePattern, sparse: true},
	"FROM":          {pattern: sourcePattern, sparse: true},
	"MESSAGE":       {pattern: `.*?`},

	"ROLES":             {pattern: `\S+`},
	"VERSION":           {pattern: `v\d\S*`},
	"CLUSTER-IP":        {pattern: addressPattern + `|None`},
	"EXTERNAL-IP":       {pattern: `\S+`, sparse: true},
	"PORT(S)":           {pattern: `\S+/[A-Z]+\S*|<none>`},
	"SELECTOR":          {pattern: labelsPattern},
	"ENDPOINTS":         {pattern: `(?:<none>|<unset>|\S+[.:]\S+(?: \+ \d+ more\.\.\.)?)`, sparse: true},
	"ADDRESSTYPE":       {pattern: `IPv[46]|FQDN`},
	"PORTS":             {pattern: `\S+`},
	"INTERNAL-IP":       {pattern: `\S+`},
	"OS-IMAGE":          {pattern: `.*?`},
	"KERNEL-VERSION":    {pattern: `\S+`},
	"CONTAINER-RUNTIME": {pattern: `\S+`},
}

// A table is one layout of rows.
type table struct {
	what    string
	columns []string
	row     *regexp.Regexp
	parser  func(*scanner, *table) rowParser
}

// A row holds its cells by column.
type row map[string]string

// A rowParser takes a table's rows in turn, and nil after the last.
type rowParser func(row)

// tableKinds tells what a table lists from the columns that it must have. Those
// after the last of them may be cut off.
var tableKinds = []struct {
	what   string
	needs  []string
	parser func(*scanner, *table) rowParser
}{
	{"events", []string{"REASON", "MESSAGE"}, (*scanner).eventRows},
	{"pods", []string{"NAME", "READY", "STATUS"}, (*scanner).podRows},
	{"nodes", []string{"NAME", "STATUS", "VERSION"}, (*scanner).nodeRows},
	{"Services", []string{"NAME", "CLUSTER-IP", "PORT(S)"}, (*scanner).serviceRows},
	{"endpoints", []string{"NAME", "ENDPOINTS", "AGE"}, (*scanner).endpointRows},
}

// tableOf returns nil unless the columns are those of a table that Podline reads.
// Its rows must reach the column through, if it has that one.
func tableOf(names []string, through string) *table {
	for _, kind := range tableKinds {
		required := slices.Index(names, through) + 1
		for _, needed := range kind.needs {
			i := slices.Index(names, needed)
			if required = max(required, i+1); i < 0 {
				required = -1
				break
			}
		}
		if required > 0 {
			return &table{what: kind.what, columns: names, parser: kind.parser, row: rowPattern(names, required)}
		}
	}
	return nil
}

func rowPattern(names []string, required int) *regexp.Regexp {
	pattern, tail, slack := "^", "", ` .*$`
	for i, name := range names {
		c, ok := columns[name]
		if !ok {
			c = column{pattern: `\S+`, sparse: true}
		}
		cell := ` +(` + c.pattern + `)`
		switch {
		case c.sparse:
			pattern += `(?:` + cell + `)?`
		case i >= required && (slack != " *$" || i == required):
			pattern, tail = pattern+`(?:`+cell, tail+`)?`
		default:
			pattern += cell
		}
		if name == "MESSAGE" {
			slack = " *$" // the columns after it are all there, or it runs to the end
		}
	}
	return regexp.MustCompile(pattern + tail + slack)
}

func (t *table) match(line string) row {
	if len(line) > longLine {
		return nil
	}
	cells := t.row.FindStringSubmatch(" " + line + " ")
	if cells == nil {
		return nil
	}
	r := make(row, len(t.columns))
	for i, name := range t.columns {
		r[name] = cells[i+1]
	}
	if eventType, ok := r["TYPE"]; ok && t.what == "events" && eventType != "Normal" && eventType != "Warning" {
		return nil
	}
	return r
}

func (t *table) has(name string) bool { return slices.Contains(t.columns, name) }

// columnsIn returns the columns that a line names, and how many of them are known.
func columnsIn(line string) (names []string, recognised int) {
	const most = 40
	text := strings.TrimSpace(line)
	if len(text) > 1000 || text == "" || text[0] < 'A' || text[0] > 'Z' {
		return nil, 0
	}
	words := strings.Fields(strings.ToUpper(text))
	for i := 0; i < len(words) && len(words) <= most; i++ {
		name := words[i]
		if i+1 < len(words) && columns[name+words[i+1]].pattern != "" {
			name += words[i+1]
			i++
		}
		if columns[name].pattern != "" {
			recognised++
		} else if text != strings.ToUpper(text) {
			return nil, 0
		}
		names = append(names, name)
	}
	return names, recognised
}

// headless holds the layouts that rows are tried against when their header was left out.
var headless = sync.OnceValue(func() []*table {
	var tables []*table
	for _, header := range []string{
		"TYPE REASON AGE FROM MESSAGE",
		"FIRSTSEEN LASTSEEN COUNT FROM SUBOBJECTPATH TYPE REASON MESSAGE",
		"[NAMESPACE] LASTSEEN TYPE REASON OBJECT SUBOBJECT MESSAGE",
		"[NAMESPACE] LASTSEEN FIRSTSEEN COUNT NAME KIND SUBOBJECT TYPE REASON SOURCE MESSAGE",
		"[NAMESPACE] LASTSEEN TYPE REASON KIND MESSAGE",
		"TYPE REASON OBJECT MESSAGE",
		"[NAMESPACE] NAME READY STATUS RESTARTS AGE IP NODE NOMINATEDNODE READINESSGATES LABELS",
		"NAME STATUS ROLES AGE VERSION",
		"[NAMESPACE] NAME TYPE CLUSTER-IP EXTERNAL-IP PORT(S) AGE SELECTOR",
	} {
		header, namespaced := strings.CutPrefix(header, "[NAMESPACE] ")
		tables = append(tables, tableOf(strings.Fields(header), "AGE"))
		if namespaced {
			tables = append(tables, tableOf(strings.Fields("NAMESPACE "+header), "AGE"))
		}
	}
	return tables
})

// mayBeRow spares most lines the patterns of the headless layouts.
func mayBeRow(line string) bool {
	text := strings.TrimSpace(line)
	word, _, spaced := strings.Cut(text, " ")
	return spaced && !strings.HasSuffix(word, ":") && word != "-" && word[0] != '"' &&
		(strings.Contains(text, "Normal ") || strings.Contains(text, "Warning ") || strings.Contains(text, "/") || strings.Contains(text, "Ready"))
}
