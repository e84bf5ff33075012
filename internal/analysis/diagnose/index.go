package diagnose

import "slices"

// An Index holds a document's findings by their IDs.
type Index map[string]*Finding

// IndexOf returns the index of some findings.
func IndexOf(findings []Finding) Index {
	index := make(Index, len(findings))
	for i := range findings {
		index[findings[i].ID] = &findings[i]
	}
	return index
}

// Causes returns what a finding follows from, the nearest first.
func (index Index) Causes(f *Finding) []*Finding {
	var causes []*Finding
	for cause := index[f.CausedBy]; cause != nil && !slices.Contains(causes, cause); cause = index[cause.CausedBy] {
		causes = append(causes, cause)
	}
	return causes
}
