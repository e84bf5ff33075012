package diagnose

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"podline/internal/analysis/timeline"
)

// IDOf returns the ID of the finding of one code about one subject.
func IDOf(code string, subject Subject) string {
	ref := subject.Identity()
	parts := []string{subject.Cluster, ref.Kind, ref.Namespace, ref.Name, ref.UID, subject.Container, code}
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// Merge joins, in place, the findings that have one ID. It keeps the order of their first appearances.
func Merge(findings []Finding) []Finding {
	merged := findings[:0]
	places := make(map[string]int, len(findings))
	for _, f := range findings {
		if f.ID == "" { // it was stored by an earlier release
			f.ID = IDOf(f.Code, f.Subject)
		}
		place, seen := places[f.ID]
		switch {
		case !seen:
			places[f.ID] = len(merged)
			merged = append(merged, f)
		case f.SpansWorkloads():
			merged[place] = *merge(&merged[place], &f)
		}
	}
	return merged
}

// merge keeps the wording of the more severe report, or else of the one that ended
// later. Episodes are joined only where they are as severe.
func merge(kept, report *Finding) *Finding {
	switch {
	case kept == nil || report.Severity.Rank() > kept.Severity.Rank():
		return report
	case report.Severity != kept.Severity:
		return kept
	}
	episodes := timeline.Unite(slices.Concat(kept.Episodes, report.Episodes), 0)
	if len(kept.Episodes) > 0 && len(report.Episodes) > 0 && !kept.Ongoing() && !last(report.Episodes).From.Before(last(kept.Episodes).To) {
		kept = report
	}
	kept.Episodes = episodes
	return kept
}
