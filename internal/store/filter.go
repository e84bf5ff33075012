package store

import (
	"slices"
	"strings"

	"podline/internal/store/stored"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// A clause is a WHERE clause in the making.
type clause struct {
	terms []string
	args  []any
}

func (c *clause) add(term string, args ...any) {
	c.terms, c.args = append(c.terms, term), append(c.args, args...)
}

// and returns a copy with one more term.
func (c *clause) and(term string, args ...any) *clause {
	longer := &clause{terms: slices.Clone(c.terms), args: slices.Clone(c.args)}
	longer.add(term, args...)
	return longer
}

func (c *clause) addNot(other *clause) { c.add("NOT ("+other.condition()+")", other.args...) }

func (c *clause) condition() string {
	if len(c.terms) == 0 {
		return "true"
	}
	return strings.Join(c.terms, " AND ")
}

func (c *clause) String() string { return " WHERE " + c.condition() }

// among adds a list, if there is one. The plus sign keeps the planner from choosing
// an index for it: each query names the one that bounds its work.
func (c *clause) among(column string, ids []stored.ID) {
	if ids != nil {
		c.add("+"+column+inList, numbers(ids))
	}
}

func (c *clause) scopes(column string, scopes stored.Scopes) {
	if !scopes.All {
		c.add("+"+column+inList, numbers(scopes.IDs))
	}
}

func (c *clause) facets(f stored.Filter) {
	c.scopes("scope", f.Scopes)
	c.among("node", f.Nodes)
	c.among("workload", f.Workloads)
	c.among("subject", f.Subjects)
	c.selector("+labels", f.Selector)
}

func (c *clause) during(f stored.Filter) {
	c.add(`last >= ?`, millis(f.From))
	if !f.To.IsZero() { // without it, an index is often enough
		c.add(`first <= ?`, millis(f.To))
	}
}

// findings adds what selects episodes by their finding.
func (c *clause) findings(f stored.Filter) {
	c.severity(max(f.Severity, info))
	switch {
	case f.IsJoint:
		c.add(`(code = ? OR cause IN (SELECT id FROM episodes WHERE severity IN (2, 3) AND last >= ? AND code = ?))`, f.Code, millis(f.From), f.Code)
	case f.Code != "":
		c.add(`code = ?`, f.Code)
	}
	c.unmuted("code", f.Mutes)
}

func (c *clause) unmuted(code string, mutes []stored.Mute) {
	for _, mute := range mutes {
		var muted clause
		muted.add(code+` = ?`, mute.Code)
		muted.selector("+labels", mute.Selector)
		c.addNot(&muted)
	}
}

// severity lists the values, so that SQLite can use the column after it in an index.
func (c *clause) severity(least int) {
	c.add("severity IN (" + strings.Join([]string{"0", "1", "2", "3"}[min(least, critical):], ", ") + ")")
}

func (c *clause) selector(column string, selector labels.Selector) {
	if selector == nil {
		return
	}
	among := `{{among "` + column + `"}} `
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		sets, values := `SELECT labels FROM labels WHERE key = ?`, r.ValuesUnsorted()
		switch r.Operator() {
		case selection.Equals, selection.DoubleEquals, selection.In:
			c.add(among+`(`+sets+` AND value`+inList+`)`, r.Key(), texts(values))
		case selection.NotEquals, selection.NotIn:
			c.add(column+` NOT IN (`+sets+` AND value`+inList+`)`, r.Key(), texts(values))
		case selection.Exists:
			c.add(among+`(`+sets+`)`, r.Key())
		case selection.DoesNotExist:
			c.add(column+` NOT IN (`+sets+`)`, r.Key())
		case selection.GreaterThan:
			c.add(among+`(`+sets+isNumber+` > CAST(? AS bigint))`, r.Key(), values[0])
		case selection.LessThan:
			c.add(among+`(`+sets+isNumber+` < CAST(? AS bigint))`, r.Key(), values[0])
		}
	}
}

const isNumber = ` AND CASE WHEN length(value) BETWEEN 1 AND 18 AND ltrim(value, '0123456789') = '' THEN CAST(value AS bigint) END`
