package collector

import (
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"podline/internal/observation"
	"podline/internal/observation/kube"
)

// A resource is one kind of object, and how to ask the API for it.
type resource struct {
	*kube.Converter
	// Only discovery knows these of a general kind.
	served schema.GroupVersionKind
	plural string
}

const corePrefix = "/api/v1"

// resourcesFor returns the resources that a configuration asks for.
func resourcesFor(config Config) []resource {
	var resources []resource
	for _, row := range kube.Converters {
		if row.Resource != observation.SecretsResource || config.WatchSecrets {
			resources = append(resources, resource{Converter: row})
		}
	}
	return resources
}

func resourceNamed(name observation.Resource) resource {
	i := slices.IndexFunc(kube.Converters, func(row *kube.Converter) bool { return row.Resource == name })
	return resource{Converter: kube.Converters[i]}
}

func (r resource) path(namespace string) string {
	version, plural := r.GroupVersion(), string(r.Resource)
	if r.General {
		version, plural = r.served.GroupVersion(), r.plural
	}
	prefix := corePrefix
	if r.Group != "" {
		prefix = "/apis/" + version.String()
	}
	if namespace == "" || !r.Namespaced {
		return prefix + "/" + plural
	}
	return prefix + "/namespaces/" + namespace + "/" + plural
}

// accept returns the Accept header of a request. For a resource of which only metadata
// is wanted, it names the kind of the answer, and allows no answer that has more.
func (r resource) accept(metadataKind string) string {
	if r.General {
		return runtime.ContentTypeJSON
	}
	if !r.MetadataOnly {
		return acceptedTypes
	}
	as := ";as=" + metadataKind + ";g=meta.k8s.io;v=v1"
	return runtime.ContentTypeProtobuf + as + "," + runtime.ContentTypeJSON + as
}

// whole returns an object under its own type, if the API sent only its metadata.
func (r resource) whole(object runtime.Object) runtime.Object {
	if partial, ok := object.(*metav1.PartialObjectMetadata); ok {
		return r.FromMetadata(partial.ObjectMeta)
	}
	if r.General {
		object.GetObjectKind().SetGroupVersionKind(r.served) // the items of a list may lack it
	}
	return object
}

// seldomChanges reports whether objects of the resource may stay the same for months. Such a
// resource is listed again by a Podline that stores more fields, or it would not learn them.
func (r resource) seldomChanges() bool {
	return r.Class != observation.PodClass && r.Class != observation.UnknownClass
}

// cost ends a sentence that says why the resource cannot be read.
func (r resource) cost() string {
	if r.General {
		return ", so only their Warning events are recorded"
	}
	if r.Needed == "" {
		return ""
	}
	return ", so Podline cannot " + r.Needed
}

// pageSize is small for ConfigMaps and custom resources, each of which may hold a megabyte.
func (r resource) pageSize() int {
	if r.Resource == observation.ConfigMapsResource || r.General && r.Class == observation.UnknownClass {
		return 25
	}
	return pageSize
}

// scheme knows only the kinds that the collector reads. client-go's own would link them all.
var scheme = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(kube.AddToScheme, corev1.AddToScheme, authorizationv1.AddToScheme)
	utilruntime.Must(groups.AddToScheme(scheme))
	return scheme
}()

var codecs = serializer.NewCodecFactory(scheme)
