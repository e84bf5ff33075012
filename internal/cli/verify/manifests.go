package verify

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"podline/internal/analysis/document"
	"podline/internal/observation"
)

// A Release is what some manifests run.
type Release struct {
	// Workloads have no namespace where their manifest names none.
	Workloads []document.Subject

	// Skipped names the others that run pods.
	Skipped []string
}

// Read adds the objects in YAML or JSON documents.
func (r *Release) Read(manifests io.Reader) error {
	const sniffed = 4096
	documents := yaml.NewYAMLOrJSONDecoder(transform.NewReader(manifests, unicode.BOMOverride(unicode.UTF8.NewDecoder())), sniffed)
	for {
		var object unstructured.Unstructured
		switch err := documents.Decode(&object.Object); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		if err := r.add(&object); err != nil {
			return err
		}
	}
}

func (r *Release) add(item runtime.Object) error {
	object := item.(*unstructured.Unstructured)
	if object.IsList() {
		return object.EachListItem(r.add)
	}
	kind := object.GroupVersionKind()
	isBuiltIn := kind.Group == "apps" || kind.Group == "batch"
	// Helm waits for its hooks itself, and may delete them or not run them at all.
	isHook := object.GetAnnotations()["helm.sh/hook"] != ""
	_, hasTemplate, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "template", "spec", "containers")
	switch {
	case isBuiltIn && slices.Contains(Kinds, kind.Kind) && object.GetName() != "" && !isHook:
		r.Workloads = append(r.Workloads, document.Subject{Kind: kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName()})
	case hasTemplate || kind.Kind == observation.PodKind || kind.Kind == observation.CronJobKind:
		r.Skipped = append(r.Skipped, kind.Kind+" "+cmp.Or(object.GetName(), object.GetGenerateName()))
	}
	return nil
}
