package collector

import (
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"podline/internal/observation"
)

func writeCounters(w io.Writer, pod string) {
	fmt.Fprintf(w, "prober_probe_total{container=\"app\",pod_uid=%q,probe_type=\"Liveness\",result=\"successful\"} 3\n", pod)
}

// allowing answers access reviews, granting only one subresource of nodes.
func allowing(subresource string, w http.ResponseWriter, r *http.Request) bool {
	if path.Base(r.URL.Path) != "selfsubjectaccessreviews" {
		return false
	}
	body, _ := io.ReadAll(r.Body)
	return reply(w, authorizationv1.SelfSubjectAccessReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "authorization.k8s.io/v1", Kind: "SelfSubjectAccessReview"},
		Status:   authorizationv1.SubjectAccessReviewStatus{Allowed: strings.Contains(string(body), `"`+subresource+`"`)},
	})
}

func (m *memory) counted(pod string) bool {
	return len(m.where(func(o observation.Observation) bool { return o.ProbeCount != nil && o.Subject.Name == pod })) > 0
}

func TestBadNodesDelayNoOther(t *testing.T) {
	t.Parallel()
	server, sink := newStandIn(t), &memory{}
	for _, node := range []string{"dead", "garbled", "huge", "good"} {
		server.put(watch.Added, podOn(node, node, 0))
	}
	server.setFault(func(w http.ResponseWriter, r *http.Request) bool {
		node, proxied := strings.CutSuffix(strings.TrimPrefix(r.URL.Path, "/api/v1/nodes/"), "/proxy/metrics/probes")
		if !proxied {
			return allowing("proxy", w, r)
		}
		switch writeCounters(w, node); node {
		case "dead":
			<-r.Context().Done()
		case "garbled":
			fmt.Fprintln(w, "<html>")
		case "huge":
			fmt.Fprint(w, strings.Repeat("# padding\n", maxScrapeBytes/10))
		}
		return true
	})
	config := server.config(sink)
	config.Probes.Source = Auto
	c, _ := start(t, config)

	await(t, "three scrapes", func() bool {
		probes := c.Status().Probes
		return probes.Source == Proxy && probes.Nodes == 4 && probes.Scraped == 1 && len(probes.Failing) == 2
	})
	sink.awaitProblem(t, observation.NodeKind, "malformed")
	sink.awaitProblem(t, observation.NodeKind, "exceed 8 MiB")
	if !sink.counted("good") || sink.counted("garbled") || sink.counted("huge") {
		t.Error("only the good node's probes should count")
	}
}

func TestNoPermissionForCounters(t *testing.T) {
	t.Parallel()
	server, sink := newStandIn(t), &memory{}
	server.setFault(func(w http.ResponseWriter, r *http.Request) bool { return allowing("nothing", w, r) })
	config := server.config(sink)
	config.Probes.Source = Auto
	start(t, config)
	sink.awaitProblem(t, observation.ClusterKind, "missing permission: get nodes/metrics")
}

func TestCredentialsGoOnlyToAVerifiedKubelet(t *testing.T) {
	for _, trust := range []string{"none", "authority", "opt-out"} {
		t.Run(trust, func(t *testing.T) {
			t.Parallel()
			var gotToken atomic.Bool
			kubelet := newTLSServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				gotToken.Store(r.Header.Get("Authorization") == "Bearer secret")
				writeCounters(w, "a")
			}))
			server, sink := newStandIn(t), &memory{}
			server.restartPod("a", 0)
			server.setFault(func(w http.ResponseWriter, r *http.Request) bool {
				if r.FormValue("fieldSelector") == "metadata.name=node" {
					return reply(w, nodeAt(netip.MustParseAddrPort(kubelet.Listener.Addr().String())))
				}
				return allowing("metrics", w, r)
			})

			config := server.config(sink)
			config.Connect = func() (*rest.Config, error) { // this opt-out is about the API server alone
				return &rest.Config{Host: server.URL, BearerToken: "secret", TLSClientConfig: rest.TLSClientConfig{Insecure: true}}, nil
			}
			config.Probes = ProbeConfig{InsecureSkipVerify: trust == "opt-out"}
			if trust == "authority" {
				config.Probes.CAFile = filepath.Join(t.TempDir(), "ca.crt")
				if err := os.WriteFile(config.Probes.CAFile, server.authority(), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			start(t, config)

			if trust == "none" {
				sink.awaitProblem(t, observation.ClusterKind, "kubelet.insecureSkipVerify")
			} else {
				await(t, "counts", func() bool { return sink.counted("a") })
			}
			if gotToken.Load() != (trust != "none") {
				t.Errorf("the kubelet got the token: %v", gotToken.Load())
			}
		})
	}
}

func nodeAt(address netip.AddrPort) corev1.NodeList {
	return corev1.NodeList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "NodeList"}, Items: []corev1.Node{{Status: corev1.NodeStatus{
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.Addr().String()}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(address.Port())}},
	}}}}
}

func TestScheduleAtScale(t *testing.T) {
	const nodes, urgent, tick = 5000, 5 * time.Second, time.Second / 4
	s, began := schedule{targets: map[string]*target{}}, time.Now()
	for i := range nodes {
		s.add(fmt.Sprint("node-", i), "shop")
	}
	s.notice(podOn("node-7", "looping", 3), began)

	scrapes := map[string]int{}
	for at := began; at.Before(began.Add(5 * time.Minute)); at = at.Add(tick) {
		started := s.start(at, urgent)
		if len(started) > healthySlots {
			t.Fatalf("%d scrapes at once", len(started))
		}
		for _, node := range started {
			scrapes[node.name]++
			s.change(node.name, func(node *target) { node.running = false })
		}
	}
	if len(scrapes) != nodes || scrapes["node-7"] != 60 || scrapes["node-8"] != 1 {
		t.Errorf("scraped %d nodes, the troubled one %d times and a healthy one %d", len(scrapes), scrapes["node-7"], scrapes["node-8"])
	}
}
