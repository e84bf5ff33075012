package standin

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"podline/internal/observation"
)

type resourceKind struct {
	name observation.Resource
	kind schema.GroupVersionKind
}

var resources = []resourceKind{
	{observation.NodesResource, corev1.SchemeGroupVersion.WithKind("Node")},
	{observation.DeploymentsResource, appsv1.SchemeGroupVersion.WithKind("Deployment")},
	{observation.ReplicaSetsResource, appsv1.SchemeGroupVersion.WithKind("ReplicaSet")},
	{observation.StatefulSetsResource, appsv1.SchemeGroupVersion.WithKind("StatefulSet")},
	{observation.DaemonSetsResource, appsv1.SchemeGroupVersion.WithKind("DaemonSet")},
	{observation.JobsResource, batchv1.SchemeGroupVersion.WithKind("Job")},
	{observation.CronJobsResource, batchv1.SchemeGroupVersion.WithKind("CronJob")},
	{observation.ServicesResource, corev1.SchemeGroupVersion.WithKind("Service")},
	{observation.PodsResource, corev1.SchemeGroupVersion.WithKind("Pod")},
	{observation.SlicesResource, discoveryv1.SchemeGroupVersion.WithKind("EndpointSlice")},
	{observation.EventsResource, corev1.SchemeGroupVersion.WithKind("Event")},
}

// generalResources are served in JSON, and found by discovery. Only a rich World has them.
var generalResources = []resourceKind{{autoscalers, autoscalerKind}, {caches, cacheKind}}

func (w *World) resources() []resourceKind {
	if w.config.Rich {
		return slices.Concat(resources, generalResources)
	}
	return resources
}

func (r resourceKind) isGeneral() bool { return slices.Contains(generalResources, r) }

func (r resourceKind) plural() string {
	plural, _, _ := strings.Cut(string(r.name), ".")
	return plural
}

func (r resourceKind) path() string {
	if r.kind.Group == "" {
		return "/api/v1/" + string(r.name)
	}
	return "/apis/" + r.kind.GroupVersion().String() + "/" + r.plural()
}

var scheme = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(corev1.AddToScheme, discoveryv1.AddToScheme, appsv1.AddToScheme, batchv1.AddToScheme)
	utilruntime.Must(groups.AddToScheme(scheme))
	return scheme
}()

var serializer = protobuf.NewSerializer(scheme, scheme)

// An encoder reuses its memory: what it returns is valid until the next call.
type encoder struct {
	memory  runtime.Allocator
	encoded bytes.Buffer
}

func (e *encoder) encode(object runtime.Object, kind schema.GroupVersionKind) []byte {
	object.GetObjectKind().SetGroupVersionKind(kind)
	e.encoded.Reset()
	utilruntime.Must(serializer.EncodeWithAllocator(object, &e.encoded, &e.memory))
	return e.encoded.Bytes()
}

// A Server serves a World in real time: over HTTP/2 with TLS and in protobuf, as
// an API server does, with each kubelet's counters behind its proxy.
type Server struct {
	world *World
	http  *httptest.Server
	feeds map[observation.Resource]*feed

	// VitalsBytes counts what the kubelets have sent of memory and CPU, before any compression.
	VitalsBytes atomic.Int64
	measured    map[*node]bool // the nodes that have, under the World's lock

	published atomic.Uint64 // the last version that watches can have
	stop      func()        // stops the World's clock
}

// Serve brings the World up to the present, and serves it on loopback until ctx ends.
func (w *World) Serve(ctx context.Context) *Server {
	w.Advance(time.Now())
	s := &Server{world: w, measured: map[*node]bool{}, feeds: map[observation.Resource]*feed{}}
	mux := http.NewServeMux()
	for _, resource := range w.resources() {
		s.feeds[resource.name] = newFeed(resource, w.version)
		mux.HandleFunc("GET "+resource.path(), func(out http.ResponseWriter, r *http.Request) { s.listOrWatch(out, r, s.feeds[resource.name]) })
		inNamespace := "GET " + path.Dir(resource.path()) + "/namespaces/{namespace}/" + resource.plural()
		mux.HandleFunc(inNamespace, func(out http.ResponseWriter, r *http.Request) { s.listOrWatch(out, r, s.feeds[resource.name]) })
		mux.HandleFunc(inNamespace+"/{name}", func(out http.ResponseWriter, r *http.Request) { s.get(out, r, resource) })
		if resource.isGeneral() {
			serveDiscovery(mux, resource)
		}
	}
	mux.HandleFunc("GET /api/v1/nodes/{node}/proxy/metrics/{endpoint}", s.metrics)
	mux.HandleFunc("POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews", func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", runtime.ContentTypeJSON)
		fmt.Fprint(out, `{"apiVersion":"authorization.k8s.io/v1","kind":"SelfSubjectAccessReview","status":{"allowed":true}}`)
	})
	s.published.Store(w.version)
	w.listener = s
	s.http = httptest.NewUnstartedServer(mux)
	s.http.EnableHTTP2 = true
	s.http.StartTLS()
	context.AfterFunc(ctx, func() {
		s.http.CloseClientConnections()
		s.http.Close()
	})
	ticking, stop := context.WithCancel(ctx)
	var clock sync.WaitGroup
	clock.Go(func() {
		pulse := pulse{nodes: time.Now(), autoscalers: time.Now()}
		for tick := time.Tick(20 * time.Millisecond); ticking.Err() == nil; <-tick {
			w.Advance(time.Now())
			w.pulse(&pulse)
		}
	})
	s.stop = func() { stop(); clock.Wait() }
	return s
}

func serveDiscovery(mux *http.ServeMux, r resourceKind) {
	version := metav1.GroupVersionForDiscovery{GroupVersion: r.kind.GroupVersion().String(), Version: r.kind.Version}
	served := metav1.APIResource{Name: r.plural(), Kind: r.kind.Kind, Namespaced: true, Verbs: []string{"list", "watch"}}
	for name, answer := range map[string]any{
		r.kind.Group:         metav1.APIGroup{Name: r.kind.Group, Versions: []metav1.GroupVersionForDiscovery{version}},
		version.GroupVersion: metav1.APIResourceList{APIResources: []metav1.APIResource{served}},
	} {
		mux.HandleFunc("GET /apis/"+name, func(out http.ResponseWriter, _ *http.Request) { writeJSON(out, answer) })
	}
}

func writeJSON(out http.ResponseWriter, answer any) {
	out.Header().Set("Content-Type", runtime.ContentTypeJSON)
	_ = json.NewEncoder(out).Encode(answer) // the client may have left
}

// ClusterName returns the name of one of several clusters. The first is Cluster.
func ClusterName(i int) string {
	if i == 0 {
		return Cluster
	}
	return fmt.Sprintf("%s-%d", Cluster, i+1)
}

// WriteKubeconfig writes a kubeconfig with a context for each server, under its ClusterName.
func WriteKubeconfig(path string, servers ...*Server) error {
	config := clientcmdapi.NewConfig()
	config.CurrentContext, config.AuthInfos[Cluster] = Cluster, &clientcmdapi.AuthInfo{Token: "anything"}
	for i, s := range servers {
		name, authority := ClusterName(i), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.http.Certificate().Raw})
		config.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: Cluster}
		config.Clusters[name] = &clientcmdapi.Cluster{Server: s.http.URL, CertificateAuthorityData: authority}
	}
	return clientcmd.WriteToFile(*config, path)
}

func (s *Server) notified(resource observation.Resource, change watch.EventType, object runtime.Object) {
	f := s.feeds[resource]
	s.publish(f, f.encode(s.world.version, change, object))
}

func (s *Server) publish(f *feed, next frame) {
	f.add(next)
	s.published.Store(next.version)
}

// counted does nothing: Podline has to scrape for itself.
func (s *Server) counted(observation.Ref, observation.ProbeCount) {}

func (s *Server) listOrWatch(out http.ResponseWriter, r *http.Request, f *feed) {
	query := r.URL.Query()
	if query.Get("watch") == "true" {
		version, _ := strconv.ParseUint(query.Get("resourceVersion"), 10, 64)
		seconds, _ := strconv.Atoi(query.Get("timeoutSeconds"))
		ctx, cancel := context.WithTimeout(r.Context(), time.Duration(seconds)*time.Second)
		defer cancel()
		f.watch(ctx, out, r.PathValue("namespace"), version)
		return
	}
	limit, _ := strconv.Atoi(query.Get("limit"))
	offset, _ := strconv.Atoi(query.Get("continue"))
	kind := f.kind.GroupVersion().WithKind(f.kind.Kind + "List")
	items, header := s.page(f, r.PathValue("namespace"), offset, limit)
	if f.isGeneral() {
		writeJSON(out, map[string]any{"apiVersion": kind.GroupVersion().String(), "kind": kind.Kind, "metadata": header, "items": items})
		return
	}
	list, err := scheme.New(kind)
	utilruntime.Must(err)
	utilruntime.Must(meta.SetList(list, items))
	list.(metav1.ListInterface).SetResourceVersion(header.ResourceVersion)
	list.(metav1.ListInterface).SetContinue(header.Continue)
	out.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
	_, _ = out.Write(new(encoder).encode(list, kind))
}

func (s *Server) get(out http.ResponseWriter, r *http.Request, resource resourceKind) {
	s.world.mu.Lock()
	defer s.world.mu.Unlock()
	for _, build := range s.world.objects(resource.name, r.PathValue("namespace")) {
		if object := build(); object.(metav1.Object).GetName() == r.PathValue("name") {
			object.GetObjectKind().SetGroupVersionKind(resource.kind)
			writeJSON(out, object)
			return
		}
	}
	http.NotFound(out, r)
}

// page returns part of a list. One list of each resource is served at a time. A
// limit of one, which only asks for the version, does not count as one.
func (s *Server) page(f *feed, namespace string, offset, limit int) ([]runtime.Object, metav1.ListMeta) {
	if limit == 1 {
		return nil, metav1.ListMeta{ResourceVersion: strconv.FormatUint(s.published.Load(), 10)}
	}
	w := s.world
	w.mu.Lock()
	defer w.mu.Unlock()
	if offset == 0 {
		f.listing, f.listedAt = w.objects(f.name, namespace), w.version
	}
	header, end := metav1.ListMeta{ResourceVersion: strconv.FormatUint(f.listedAt, 10)}, len(f.listing)
	if limit > 0 && offset+limit < end {
		end, header.Continue = offset+limit, strconv.Itoa(offset+limit)
	}
	var items []runtime.Object
	for _, build := range f.listing[min(offset, end):end] {
		items = append(items, build())
	}
	return items, header
}

func (s *Server) metrics(out http.ResponseWriter, r *http.Request) {
	var text bytes.Buffer
	s.world.mu.Lock()
	switch n := s.world.named[r.PathValue("node")]; {
	case n == nil || n.isLost:
		out.WriteHeader(http.StatusServiceUnavailable)
	case r.PathValue("endpoint") == "probes":
		s.world.writeCounters(&text, n)
	default:
		s.world.writeResources(&text, n, r.PathValue("endpoint") == "cadvisor")
		s.VitalsBytes.Add(int64(text.Len()))
		s.measured[n] = true
	}
	s.world.mu.Unlock()
	_, _ = text.WriteTo(out)
}

// NodesMeasured returns how many nodes have been asked for their vitals.
func (s *Server) NodesMeasured() int {
	s.world.mu.Lock()
	defer s.world.mu.Unlock()
	return len(s.measured)
}
