package incident

import (
	"context"
	"slices"

	"podline/internal/access"
	"podline/internal/analysis/document"
	"podline/internal/observation"
)

// rights are what it takes to see all of a document. They are stored with incidents.
type rights struct {
	Pods  places   `json:"pods,omitempty"`
	Logs  places   `json:"logs,omitempty"`
	Nodes places   `json:"nodes,omitempty"`
	Kinds []kindIn `json:"kinds,omitempty"`
}

// A kindIn is a general kind in one namespace, or in none.
type kindIn struct {
	place
	Kind string `json:"kind"`
}

type place struct {
	Cluster   string `json:"cluster"`
	Namespace string `json:"namespace,omitempty"`
}

type places []place

func (p *places) add(cluster, namespace string) {
	if !slices.Contains(*p, place{cluster, namespace}) {
		*p = append(*p, place{cluster, namespace})
	}
}

// rightsFor returns what it takes to see a document that has its observations.
func rightsFor(doc *document.Document) rights {
	asksForNodes := len(doc.Subjects) == 0 || slices.ContainsFunc(doc.Subjects, func(s document.Subject) bool {
		isWholeCluster := s.Kind == "" && s.Namespace == ""
		return isWholeCluster || s.Kind == observation.NodeKind
	})
	var r rights
	need := func(cluster string, ref observation.Ref) {
		info := observation.InfoOf(ref.Kind)
		coversAllNamespaces := info.Class == observation.ClusterClass && ref.Namespace == ""
		switch {
		case info.Class == observation.NodeClass && asksForNodes:
			r.Nodes.add(cluster, "")
		case !info.Namespaced || coversAllNamespaces:
			// A pod's own node and volumes are part of its story, as on its page.
		default:
			r.Pods.add(cluster, ref.Namespace)
		}
	}
	needKind := func(cluster string, ref observation.Ref) {
		if kind := (kindIn{place{cluster, ref.ByName().Namespace}, ref.Kind}); !slices.Contains(r.Kinds, kind) {
			r.Kinds = append(r.Kinds, kind)
		}
	}
	for i := range doc.Observations {
		o := &doc.Observations[i]
		if observation.IsGeneral(o.Subject.Kind) {
			needKind(o.Cluster, o.Subject)
		}
		need(o.Cluster, o.Subject)
		if o.State != nil && o.State.Fields[observation.ClaimNamespaceField] != "" {
			r.Pods.add(o.Cluster, o.State.Fields[observation.ClaimNamespaceField])
		}
		if o.Log != nil && o.Log.Text != "" {
			r.Logs.add(o.Cluster, o.Subject.Namespace)
		}
	}
	for _, finding := range doc.Findings {
		need(finding.Subject.Cluster, finding.Subject.Ref)
		if finding.IsOfObject() {
			needKind(finding.Subject.Cluster, finding.Subject.Ref)
		}
		for _, related := range finding.Related {
			need(related.Cluster, related.Ref)
		}
		if finding.HasLogText() {
			r.Logs.add(finding.Subject.Cluster, finding.Subject.Namespace)
		}
	}
	return r
}

func (r rights) heldBy(ctx context.Context, viewer access.Viewer) bool {
	for _, p := range r.Pods {
		if !access.SeesNamespace(ctx, viewer, p.Cluster, p.Namespace) {
			return false
		}
	}
	for _, p := range r.Logs {
		if !viewer.SeesLogs(ctx, p.Cluster, p.Namespace) {
			return false
		}
	}
	for _, p := range r.Nodes {
		if !viewer.SeesNodes(ctx, p.Cluster) {
			return false
		}
	}
	return !slices.ContainsFunc(r.Kinds, func(k kindIn) bool {
		return !access.SeesObject(ctx, viewer, k.Cluster, observation.Ref{Kind: k.Kind, Namespace: k.Namespace})
	})
}
