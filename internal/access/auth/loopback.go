package auth

import (
	"context"
	"crypto/subtle"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// A Pod is the one that Podline runs in.
//
// kubectl port-forward arrives on its loopback, and so does whatever a sidecar passes on, as a mesh's proxy does.
// Nothing tells the two apart. So loopback is trusted only in a pod that has no other container, and elsewhere needs the Key.
type Pod struct {
	Namespace, Name string
	Cluster         Cluster

	// Key is known only to whoever may run a command in Podline's container.
	Key string
}

// KeyPath takes a Pod's key as ?key=, and gives the browser a cookie with it.
const KeyPath = "/auth/key"

func arrivedOnLoopback(r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ok && local.IP.IsLoopback()
}

// isLocal reports whether a request is from this machine or a port-forward, and needs no sign-in for that.
func (g *Gate) isLocal(r *http.Request) bool {
	if !g.config.TrustLoopback || !arrivedOnLoopback(r) {
		return false
	}
	pod := g.config.Pod
	return pod == nil || pod.isKeyIn(r) || g.isAlone(r.Context())
}

// keyCookie is named after the pod, since a browser gives every port of localhost the same cookies.
func (p *Pod) keyCookie() string { return "podline_key_" + p.Name }

func (p *Pod) isKey(text string) bool {
	return p.Key != "" && subtle.ConstantTimeCompare([]byte(text), []byte(p.Key)) == 1
}

func (p *Pod) isKeyIn(r *http.Request) bool {
	token, _ := bearerToken(r)
	return p.isKey(token) || slices.ContainsFunc(r.CookiesNamed(p.keyCookie()), func(c *http.Cookie) bool { return p.isKey(c.Value) })
}

func (p *Pod) howToSignIn() string {
	return fmt.Sprintf("Come through kubectl port-forward. Where a sidecar could pass others on in the same way, also open the link that this prints:\n\n"+
		"  kubectl -n %s exec %s -c podline -- /podline sign-in\n\n", p.Namespace, p.Name)
}

func (g *Gate) takeKey(w http.ResponseWriter, r *http.Request) {
	pod := g.config.Pod
	if !pod.isKey(r.URL.Query().Get("key")) {
		g.challenge(w, r, "This link is of another pod, or from before a restart. "+pod.howToSignIn())
		return
	}
	http.SetCookie(w, &http.Cookie{Name: pod.keyCookie(), Value: pod.Key, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
	http.Redirect(w, r, g.prefix+"/", http.StatusSeeOther)
}

// isAlone reports whether nothing else shares the pod's loopback. A pod's containers cannot change, so a yes
// lasts through an outage of the API server.
func (g *Gate) isAlone(ctx context.Context) bool {
	if g.alone.Load() {
		return true
	}
	pod := g.config.Pod
	got := g.reviewer.remember(ctx, g.reviewer.rights, pod, func(ctx context.Context) answer {
		got := (&apiServer{Cluster: pod.Cluster}).review(ctx, pod.askIfAlone)
		if got.err != nil {
			slog.Warn("cannot list Podline's own pod to see if it has a sidecar, so a port-forward needs the link from podline sign-in", "error", got.err)
		}
		return got
	})
	if got.yes {
		g.alone.Store(true)
	}
	return got.yes
}

func (p *Pod) askIfAlone(ctx context.Context, c *clients) answer {
	// A list needs no right beyond those for recording.
	var pods corev1.PodList
	err := c.core.Get().Namespace(p.Namespace).Resource("pods").Param("fieldSelector", "metadata.name="+p.Name).Do(ctx).Into(&pods)
	if err != nil || len(pods.Items) != 1 {
		return answer{err: err}
	}
	spec := pods.Items[0].Spec
	keepsRunning := func(c corev1.Container) bool { return c.RestartPolicy != nil }
	return answer{yes: len(spec.Containers) == 1 && !slices.ContainsFunc(spec.InitContainers, keepsRunning) && !spec.HostNetwork}
}

// CheckPod learns at the start whether a port-forward needs the key, so that an outage of the API server later locks nobody out.
func (g *Gate) CheckPod(ctx context.Context) {
	if g.config.Pod == nil {
		return
	}
	if !g.isAlone(ctx) {
		slog.Info("others may share this pod's loopback, so a port-forward also needs the link from podline sign-in")
	}
}
