package kube

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podline/internal/observation"
)

// How deployment tools mark their objects. A name and a namespace follow each prefix.
const (
	helmAnnotations   = "meta.helm.sh/release-"
	fluxHelmLabels    = "helm.toolkit.fluxcd.io/"
	fluxLabels        = "kustomize.toolkit.fluxcd.io/"
	argoAnnotation    = "argocd.argoproj.io/tracking-id" // APPLICATION:GROUP/KIND:NAMESPACE/NAME
	argoLabel         = "argocd.argoproj.io/instance"
	instanceLabel     = "app.kubernetes.io/instance" // Argo CD's before 3.0, and many charts' too
	argoManagerPrefix = "argocd"
)

// originPaths are what releaseOf and writeOf read.
var originPaths = slices.Concat(
	under("metadata.managedFields", "manager", "time", "subresource"),
	under("metadata.annotations", helmAnnotations+"*", argoAnnotation),
	under("metadata.labels", fluxHelmLabels+"*", fluxLabels+"*", argoLabel, instanceLabel),
)

// releaseOf prefers Flux and Argo CD to Helm, which they may be driving.
func releaseOf(meta metav1.Object) observation.Release {
	labels, annotations := meta.GetLabels(), meta.GetAnnotations()
	application, _, _ := strings.Cut(annotations[argoAnnotation], ":")
	candidates := []observation.Release{
		{Tool: observation.Flux, Name: labels[fluxHelmLabels+"name"], Namespace: labels[fluxHelmLabels+"namespace"]},
		{Tool: observation.Flux, Name: labels[fluxLabels+"name"], Namespace: labels[fluxLabels+"namespace"]},
		{Tool: observation.ArgoCD, Name: application},
		{Tool: observation.ArgoCD, Name: labels[argoLabel]},
	}
	isArgo := func(entry metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(entry.Manager, argoManagerPrefix) }
	if slices.ContainsFunc(meta.GetManagedFields(), isArgo) {
		candidates = append(candidates, observation.Release{Tool: observation.ArgoCD, Name: labels[instanceLabel]})
	}
	candidates = append(candidates, observation.Release{
		Tool: observation.Helm, Name: annotations[helmAnnotations+"name"], Namespace: annotations[helmAnnotations+"namespace"],
	})
	for _, release := range candidates {
		if release.Name != "" {
			return release
		}
	}
	return observation.Release{}
}

func writeOf(meta metav1.Object) observation.Write {
	var write observation.Write
	for _, entry := range meta.GetManagedFields() {
		switch {
		case entry.Subresource == "scale":
			write.ScaledBy = entry.Manager
		case entry.Subresource == "" && entry.Time != nil && !entry.Time.Time.Before(write.At):
			write.By, write.At = entry.Manager, instantOf(*entry.Time)
		}
	}
	return write
}
