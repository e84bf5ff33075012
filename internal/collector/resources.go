package collector

import (
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"podline/internal/observation"
)

// A resource is one kind of object, and where the API serves it.
type resource struct {
	name        observation.Resource
	prefix      string
	clusterWide bool
}

const (
	corePrefix  = "/api/v1"
	appsPrefix  = "/apis/apps/v1"
	batchPrefix = "/apis/batch/v1"
)

var resources = []resource{
	{name: observation.PodsResource, prefix: corePrefix},
	{name: observation.EventsResource, prefix: corePrefix},
	{name: observation.SlicesResource, prefix: "/apis/discovery.k8s.io/v1"},
	{name: observation.ServicesResource, prefix: corePrefix},
	{name: observation.NodesResource, prefix: corePrefix, clusterWide: true},
	{name: observation.DeploymentsResource, prefix: appsPrefix},
	{name: observation.ReplicaSetsResource, prefix: appsPrefix},
	{name: observation.StatefulSetsResource, prefix: appsPrefix},
	{name: observation.DaemonSetsResource, prefix: appsPrefix},
	{name: observation.JobsResource, prefix: batchPrefix},
	{name: observation.CronJobsResource, prefix: batchPrefix},
}

func resourceNamed(name observation.Resource) resource {
	for _, r := range resources {
		if r.name == name {
			return r
		}
	}
	return resource{}
}

func (r resource) path(namespace string) string {
	if namespace == "" || r.clusterWide {
		return r.prefix + "/" + string(r.name)
	}
	return r.prefix + "/namespaces/" + namespace + "/" + string(r.name)
}

// scheme knows only these API groups. client-go's own would link them all.
var scheme = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(corev1.AddToScheme, discoveryv1.AddToScheme, appsv1.AddToScheme,
		batchv1.AddToScheme, authorizationv1.AddToScheme)
	utilruntime.Must(groups.AddToScheme(scheme))
	return scheme
}()

var codecs = serializer.NewCodecFactory(scheme)
