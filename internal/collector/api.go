package collector

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	restwatch "k8s.io/client-go/rest/watch"

	"podline/internal/collector/wire"
)

const (
	acceptedTypes  = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	pageSize       = 500
	requestTimeout = time.Minute
)

// api is the collector's way to one cluster.
type api struct {
	connect func() (*rest.Config, error)
	probes  ProbeConfig
	turns   *semaphore.Weighted
	clients atomic.Pointer[clients]

	mu       sync.Mutex
	reloaded time.Time
	identity string
}

// clients are those made from one reading of the credentials.
type clients struct {
	config  *rest.Config
	rest    *rest.RESTClient
	kubelet *http.Client
}

func newAPI(config Config) (*api, error) {
	a := &api{connect: config.Connect, probes: config.Probes, turns: config.Turns}
	if a.turns == nil {
		a.turns = NewTurns()
	}
	made, err := a.newClients()
	a.clients.Store(made)
	return a, err
}

func (a *api) newClients() (*clients, error) {
	config, err := a.connect()
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.GroupVersion, config.NegotiatedSerializer = &corev1.SchemeGroupVersion, codecs.WithoutConversion()
	config.AcceptContentTypes, config.ContentType = acceptedTypes, runtime.ContentTypeJSON
	config.QPS, config.Burst, config.Timeout = 200, 400, 0
	config.WarningHandler = rest.NoWarnings{}

	made := &clients{config: config}
	if made.rest, err = rest.RESTClientFor(config); err != nil {
		return nil, err
	}
	if made.kubelet, err = kubeletClient(config, a.probes); err != nil {
		return nil, err
	}
	return made, nil
}

// reload reads the credentials again, unless it just has, or they now lead elsewhere.
func (a *api) reload() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Since(a.reloaded) < 2*time.Second {
		return
	}
	a.reloaded = time.Now()
	if made, err := a.newClients(); err == nil && made.config.Host == a.clients.Load().config.Host {
		a.clients.Store(made)
	}
}

func (a *api) request(path string) *rest.Request {
	return a.clients.Load().rest.Get().AbsPath(path)
}

func fetch(ctx context.Context, request *rest.Request) rest.Result {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return request.Do(ctx)
}

// A decoder reads a watch's notifications.
type decoder interface {
	Decode() (watch.EventType, runtime.Object, error)
	Close()
}

// watch opens a watch that the server ends after length. Unlike client-go's,
// its decoder tells that end, which is io.EOF, from a broken connection.
func (a *api) watch(ctx context.Context, r resource, namespace, version string, length time.Duration) (decoder, error) {
	target := a.request(r.path(namespace)).Param("watch", "true").Param("allowWatchBookmarks", "true").
		Param("resourceVersion", version).Param("timeoutSeconds", strconv.Itoa(int(length.Seconds()))).URL()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", r.accept("PartialObjectMetadata"))
	response, err := a.clients.Load().rest.Client.Do(request)
	if err != nil {
		return nil, err
	}
	if r.General && response.StatusCode == http.StatusOK {
		return generalDecoder{response.Body, json.NewDecoder(response.Body)}, nil
	}
	decoder, err := watchDecoder(response)
	if err != nil {
		_ = response.Body.Close()
	}
	return decoder, err
}

func watchDecoder(response *http.Response) (decoder, error) {
	if response.StatusCode != http.StatusOK {
		return nil, withRetryAfter(responseError(response), response.Header)
	}
	mediaType, params, err := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if err != nil {
		return nil, err
	}
	if mediaType == runtime.ContentTypeProtobuf {
		return wire.NewDecoder(response.Body, scheme), nil
	}
	negotiator := runtime.NewClientNegotiator(codecs.WithoutConversion(), corev1.SchemeGroupVersion)
	objects, frames, framer, err := negotiator.StreamDecoder(mediaType, params)
	if err != nil {
		return nil, err
	}
	return restwatch.NewDecoder(streaming.NewDecoder(framer.NewFrameReader(response.Body), frames), objects), nil
}

// responseError returns the error that a response other than 200 stands for.
func responseError(response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	if object, err := runtime.Decode(codecs.UniversalDeserializer(), body); err == nil {
		return apierrors.FromObject(object)
	}
	return apierrors.NewGenericServerResponse(response.StatusCode, "get", schema.GroupResource{}, "", string(body), 0, true)
}

// A delayError is a failure after which the server wants no request for a while.
type delayError struct {
	error
	delay time.Duration
}

func (e delayError) Unwrap() error { return e.error }

// withRetryAfter adds the header's delay to an error. The API server gives it in
// seconds, and a proxy before it may give a date.
func withRetryAfter(cause error, header http.Header) error {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return delayError{cause, time.Duration(seconds) * time.Second}
	}
	if date, err := http.ParseTime(value); err == nil {
		return delayError{cause, time.Until(date)}
	}
	return cause
}

// askedDelay returns how long the server asked to be left alone, in a header or in its Status.
func askedDelay(err error) time.Duration {
	const longest = 10 * time.Minute // so that one wrong answer cannot end the recording
	seconds, _ := apierrors.SuggestsClientDelay(err)
	inHeader, _ := errors.AsType[delayError](err)
	return min(max(time.Duration(seconds)*time.Second, inHeader.delay), longest)
}

// mayGetOfNodes asks whether the credentials may get a subresource of every node.
func (a *api) mayGetOfNodes(ctx context.Context, subresource string) (bool, error) {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "get", Resource: "nodes", Subresource: subresource},
	}}
	body, err := runtime.Encode(codecs.LegacyCodec(authorizationv1.SchemeGroupVersion), review)
	if err != nil {
		return false, err
	}
	err = a.clients.Load().rest.Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Timeout(requestTimeout).Do(ctx).Into(review)
	return review.Status.Allowed, err
}

// clusterUID returns that of kube-system, or nothing if it may not be read.
func (a *api) clusterUID(ctx context.Context) (string, error) {
	object, err := fetch(ctx, a.request(corePrefix+"/namespaces/"+metav1.NamespaceSystem)).Get()
	if namespace, ok := object.(*corev1.Namespace); ok {
		return string(namespace.UID), nil
	}
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return "", nil
	}
	return "", fmt.Errorf("identifying the cluster: %w", err)
}

// fingerprint tells the cluster from another under the same name, whose
// resource versions would mean something else.
func (a *api) fingerprint(ctx context.Context) (string, error) {
	a.mu.Lock()
	known := a.identity
	a.mu.Unlock()
	if known != "" {
		return known, nil
	}

	uid, err := a.clusterUID(ctx)
	if err != nil {
		return "", err
	}
	config := rest.CopyConfig(a.clients.Load().config)
	if err := rest.LoadTLSFiles(config); err != nil {
		return "", fmt.Errorf("identifying the cluster: %w", err)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\n%s\n%s", config.Host, uid, config.CAData))

	a.mu.Lock()
	defer a.mu.Unlock()
	a.identity = hex.EncodeToString(sum[:12])
	return a.identity, nil
}
