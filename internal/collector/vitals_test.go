package collector

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"podline/internal/observation"
)

// kubelets serves nodes that each run a pod of their own name. Only "troubled" and "docker" have a probe that fails.
type kubelets struct {
	mu    sync.Mutex
	asked map[string]int // by "NODE ENDPOINT"
}

func (k *kubelets) times(request string) int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.asked[request]
}

func (k *kubelets) serve(w http.ResponseWriter, r *http.Request) bool {
	node, _, proxied := strings.Cut(strings.TrimPrefix(r.URL.Path, "/api/v1/nodes/"), "/proxy/metrics/")
	if !proxied {
		return allowing("proxy", w, r)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	endpoint := path.Base(r.URL.Path)
	k.asked[node+" "+endpoint]++
	switch {
	case endpoint == "probes" && (node == "troubled" || node == "docker"):
		fmt.Fprintf(w, `prober_probe_total{container="app",pod_uid=%q,probe_type="Liveness",result="failed"} %d`+"\n", node, k.asked[node+" probes"])
	case endpoint == "cadvisor" && node == "docker":
		fmt.Fprintln(w, `container_memory_working_set_bytes{container="",namespace="shop",pod="docker"} 1e6`)
	case endpoint == "probes":
		writeCounters(w, node)
	case node == "broken":
		return refuse(w, http.StatusInternalServerError)
	default:
		fmt.Fprintf(w, "container_memory_working_set_bytes{container=\"app\",namespace=\"shop\",pod=%q} 1e6\n", node)
	}
	return true
}

func startWithKubelets(t *testing.T, vitals bool) (*kubelets, *memory) {
	server, sink, nodes := newStandIn(t), &memory{}, &kubelets{asked: map[string]int{}}
	for _, node := range []string{"calm", "troubled", "unprobed", "broken", "docker"} {
		pod := podOn(node, node, 0)
		pod.Status.ContainerStatuses[0].State.Running = &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(time.Now().Add(-time.Second))}
		if node == "unprobed" {
			pod.Spec.Containers[0].LivenessProbe = nil
		}
		server.put(watch.Added, pod)
	}
	server.setFault(nodes.serve)
	config := server.config(sink)
	config.Probes.Source, config.Vitals = Auto, vitals
	start(t, config)
	return nodes, sink
}

func TestTheLargeEndpointIsReadOnlyWhereAProbeFails(t *testing.T) {
	t.Parallel()
	nodes, sink := startWithKubelets(t, true)
	measured := func(pod string) bool {
		return len(sink.where(func(o observation.Observation) bool { return o.Usage != nil && o.Subject.Name == pod })) > 0
	}
	await(t, "vitals, and counters from the node that has none", func() bool {
		return measured("calm") && measured("unprobed") && nodes.times("troubled cadvisor") > 1 && sink.counted("broken")
	})
	if nodes.times("calm cadvisor")+nodes.times("unprobed cadvisor") > 0 || measured("broken") {
		t.Error("the large endpoint of a calm node was read, or a broken node's pod has vitals")
	}
}

func TestVitalsGoOnWhereCAdvisorNamesNoContainer(t *testing.T) {
	t.Parallel()
	nodes, _ := startWithKubelets(t, true)
	await(t, "a read of the large endpoint", func() bool { return nodes.times("docker cadvisor") > 0 })
	before := nodes.times("docker resource")
	await(t, "more reads of the small one", func() bool { return nodes.times("docker resource") > before+1 })
}

func TestVitalsCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	nodes, _ := startWithKubelets(t, false)
	await(t, "five scrapes", func() bool { return nodes.times("troubled probes") >= 5 })
	if nodes.times("calm resource")+nodes.times("troubled resource")+nodes.times("troubled cadvisor") > 0 {
		t.Error("vitals were read")
	}
}
