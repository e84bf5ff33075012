package auth

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/cache"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
)

const (
	// answerLifetime is how long a withdrawn right or a revoked token goes on working.
	answerLifetime = 30 * time.Second

	// failureLifetime keeps a cluster that is down from being waited for at every request.
	failureLifetime = 5 * time.Second

	reviewTimeout = 5 * time.Second
	answersKept   = 20_000
	reviewsPerSec = 200
)

// A reviewer asks API servers who a token is, and what someone may do.
type reviewer struct {
	servers map[string]*apiServer
	asking  singleflight.Group

	// Tokens have a cache of their own, so that a flood of bad ones costs nobody else their answers.
	rights, tokens *cache.LRUExpireCache
}

func newReviewer(clusters []Cluster, now clock.PassiveClock) *reviewer {
	r := &reviewer{
		servers: map[string]*apiServer{},
		rights:  cache.NewLRUExpireCacheWithClock(answersKept, now),
		tokens:  cache.NewLRUExpireCacheWithClock(answersKept/10, now),
	}
	for _, cluster := range clusters {
		r.servers[cluster.Name] = &apiServer{Cluster: cluster}
	}
	return r
}

// A userKey stands for all that RBAC and other authorisers may go by.
type userKey [sha256.Size]byte

func keyOf(who user) userKey {
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", who.Username, who.UID, who.Groups, who.Extra))
}

func (r *reviewer) allows(ctx context.Context, cluster string, who user, key userKey, wanted permission) (bool, error) {
	type question struct {
		cluster string
		user    userKey
		access  permission
	}
	got := r.ask(ctx, r.rights, question{cluster, key, wanted}, cluster, func(ctx context.Context, c *clients) answer {
		spec := authorizationv1.SubjectAccessReviewSpec{
			ResourceAttributes: wanted.attributes(),
			User:               who.Username, UID: who.UID, Groups: who.Groups, Extra: map[string]authorizationv1.ExtraValue{},
		}
		for name, values := range who.Extra {
			spec.Extra[name] = authorizationv1.ExtraValue(values)
		}
		review := &authorizationv1.SubjectAccessReview{}
		err := c.rights.Post().Resource("subjectaccessreviews").Body(&authorizationv1.SubjectAccessReview{Spec: spec}).Do(ctx).Into(review)
		return answer{yes: err == nil && review.Status.Allowed, err: err}
	})
	return got.yes, got.err
}

// bearer returns whose token it is, if the cluster accepts it.
func (r *reviewer) bearer(ctx context.Context, cluster, token string) answer {
	type question struct {
		cluster string
		token   [sha256.Size]byte
	}
	return r.ask(ctx, r.tokens, question{cluster, sha256.Sum256([]byte(token))}, cluster, func(ctx context.Context, c *clients) answer {
		got := c.reviewToken(ctx, token, []string{Audience})
		if !got.yes && got.err == nil {
			return c.reviewToken(ctx, token, nil)
		}
		return got
	})
}

// Audience is that of a Kubernetes token which opens Podline and not the cluster: kubectl create token --audience podline.
const Audience = "podline"

// reviewToken takes no audiences for the API server's own.
func (c *clients) reviewToken(ctx context.Context, token string, audiences []string) answer {
	asked := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: audiences}}
	review := &authenticationv1.TokenReview{}
	if err := c.tokens.Post().Resource("tokenreviews").Body(asked).Do(ctx).Into(review); err != nil {
		return answer{err: err}
	}
	return answer{yes: review.Status.Authenticated && review.Status.User.Username != "", who: review.Status.User}
}

type answer struct {
	yes bool
	who user
	err error
}

// ask is remember for a question to a cluster.
func (r *reviewer) ask(ctx context.Context, answers *cache.LRUExpireCache, question any, cluster string, review func(context.Context, *clients) answer) answer {
	return r.remember(ctx, answers, question, func(ctx context.Context) answer {
		got := r.servers[cluster].review(ctx, review)
		r.servers[cluster].failing.Store(got.err != nil)
		if got.err != nil {
			slog.Warn("cannot check permission, so it is refused; Podline needs to create tokenreviews and subjectaccessreviews",
				"cluster", cluster, "error", got.err)
		}
		return got
	})
}

// remember returns a recent answer to the question, or else gets one for all who wait for it.
func (r *reviewer) remember(ctx context.Context, answers *cache.LRUExpireCache, question any, get func(context.Context) answer) answer {
	if kept, ok := answers.Get(question); ok {
		return kept.(answer)
	}
	pending := r.asking.DoChan(fmt.Sprintf("%#v", question), func() (any, error) {
		// Others may be waiting too, so this request's end is not the review's.
		got, lifetime := get(context.WithoutCancel(ctx)), answerLifetime
		if got.err != nil {
			lifetime = failureLifetime
		}
		answers.Add(question, got, lifetime)
		return got, nil
	})
	select {
	case result := <-pending:
		return result.Val.(answer)
	case <-ctx.Done():
		return answer{err: ctx.Err()}
	}
}

// reviewCodecs know only the reviews and pods. The typed clients would link in every API group, which is a fifth of the binary.
var reviewCodecs = func() serializer.CodecFactory {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(authenticationv1.AddToScheme(scheme), authorizationv1.AddToScheme(scheme), corev1.AddToScheme(scheme)))
	return serializer.NewCodecFactory(scheme)
}()

type clients struct{ rights, tokens, core *rest.RESTClient }

func clientOf(group schema.GroupVersion, config *rest.Config) (*rest.RESTClient, error) {
	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion, config.NegotiatedSerializer = "/apis", &group, reviewCodecs.WithoutConversion()
	if group == corev1.SchemeGroupVersion {
		config.APIPath = "/api"
	}
	return rest.RESTClientFor(config)
}

// An apiServer connects when first asked, and again after a failure, since
// Podline's own credentials may have been rotated.
type apiServer struct {
	Cluster
	mu      sync.Mutex
	clients *clients

	failing atomic.Bool // its last review failed
}

func (s *apiServer) review(ctx context.Context, review func(context.Context, *clients) answer) answer {
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	c, err := s.connect()
	if err != nil {
		return answer{err: err}
	}
	got := review(ctx, c)
	if got.err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.clients = nil
	}
	return got
}

func (s *apiServer) connect() (*clients, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.clients != nil {
		return s.clients, nil
	}
	config, err := s.Connect()
	if err != nil {
		return nil, err
	}
	config.QPS, config.Burst = reviewsPerSec, 5*reviewsPerSec
	rights, err := clientOf(authorizationv1.SchemeGroupVersion, config)
	if err != nil {
		return nil, err
	}
	tokens, err := clientOf(authenticationv1.SchemeGroupVersion, config)
	if err != nil {
		return nil, err
	}
	core, err := clientOf(corev1.SchemeGroupVersion, config)
	if err != nil {
		return nil, err
	}
	s.clients = &clients{rights: rights, tokens: tokens, core: core}
	return s.clients, nil
}
