package export

import (
	"fmt"
	"strings"

	"podline/internal/query/week"
	"podline/internal/render/chart"
)

// Week returns a review as Markdown.
func Week(review *week.Review, clock chart.Clock) string {
	var text strings.Builder
	fmt.Fprintf(&text, "# Workloads from %s to %s\n\n", clock.Full(review.This.From), clock.Full(review.This.To))
	if review.Before.IsKnown() {
		fmt.Fprintf(&text, "In brackets is the range before, from %s.\n", clock.Full(review.Before.From))
	}
	for _, caveat := range review.Caveats() {
		fmt.Fprintln(&text, caveat)
	}
	if len(review.Rows) == 0 {
		return text.String() + "\nNo workload was seen to lose its endpoints, restart or nearly do so.\n"
	}
	fmt.Fprintf(&text, "\n| Workload | Cluster | %s |\n", strings.Join(week.Columns, " | "))
	fmt.Fprintf(&text, "|---|---|%s\n", strings.Repeat("---:|", len(week.Columns)))
	for _, row := range review.Rows {
		fmt.Fprintf(&text, "| %s | %s |", plain(row.Name()), plain(row.Workload.Cluster))
		for _, cell := range review.Cells(row) {
			fmt.Fprintf(&text, " %s |", cell)
		}
		text.WriteString("\n")
	}
	return text.String()
}
