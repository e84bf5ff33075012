package history

import (
	"context"
	"slices"

	"podline/internal/document"
	"podline/internal/observation"
)

// rights are what it takes to see all of a document. They are stored with incidents.
type rights struct {
	Pods  []right `json:"pods,omitempty"`
	Logs  []right `json:"logs,omitempty"`
	Nodes []right `json:"nodes,omitempty"`
}

type right struct {
	Cluster   string `json:"cluster"`
	Namespace string `json:"namespace,omitempty"`
}

// rightsFor returns what it takes to see a document that has its observations.
func rightsFor(doc *document.Document) rights {
	var r rights
	need := func(list *[]right, cluster, namespace string) {
		if !slices.Contains(*list, right{cluster, namespace}) {
			*list = append(*list, right{cluster, namespace})
		}
	}
	nodesAsked := len(doc.Subjects) == 0 || slices.ContainsFunc(doc.Subjects, func(s document.Subject) bool {
		return s.Kind == observation.NodeKind || (s.Kind == "" && s.Namespace == "")
	})
	about := func(cluster string, ref observation.Ref) {
		switch {
		case ref.Kind == observation.NodeKind:
			// A pod's own node is part of its story, as on its page.
			if nodesAsked {
				need(&r.Nodes, cluster, "")
			}
		case ref.Kind != observation.ClusterKind || ref.Namespace != "":
			need(&r.Pods, cluster, ref.Namespace)
		}
	}
	for i := range doc.Observations {
		o := &doc.Observations[i]
		if about(o.Cluster, o.Subject); o.Log != nil {
			need(&r.Logs, o.Cluster, o.Subject.Namespace)
		}
	}
	for _, finding := range doc.Findings {
		about(finding.Subject.Cluster, finding.Subject.Ref)
		for _, related := range finding.Related {
			about(related.Cluster, related.Ref)
		}
	}
	return r
}

func (v *View) holds(ctx context.Context, r rights) bool {
	return !slices.ContainsFunc(r.Pods, func(n right) bool { return !v.seesPods(ctx, n.Cluster, n.Namespace) }) &&
		!slices.ContainsFunc(r.Logs, func(n right) bool { return !v.viewer.SeesLogs(ctx, n.Cluster, n.Namespace) }) &&
		!slices.ContainsFunc(r.Nodes, func(n right) bool { return !v.viewer.SeesNodes(ctx, n.Cluster) })
}
