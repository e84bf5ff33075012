package script

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// HealthyWeek returns the script of a cluster in which nothing goes wrong. Each night one node replaces another, and each
// day has deploys, a peak for which the autoscalers add pods and a node, and the shutdown of a spot node.
func HealthyWeek(seed uint64) string {
	w := &week{random: rand.New(rand.NewPCG(seed, seed)), revisions: map[string]int{}, pods: map[string]weekPod{}}
	for range 3 {
		w.addNode()
	}
	for _, app := range weekApps {
		w.revisions[app] = 1
		w.say("service %s app=%s", app, app)
		for _, node := range w.nodes {
			w.startPod(app, node)
		}
	}
	for day := range 7 {
		at := func(hour int) { w.now = time.Duration(24*day+hour)*time.Hour + w.upTo(time.Hour) }
		at(2)
		w.addNode()
		w.drain(w.nodes[0])
		at(9)
		w.deploy(weekApps[day%len(weekApps)])
		at(12)
		w.peak()
		at(16)
		w.deploy(weekApps[w.random.IntN(len(weekApps))])
		at(20)
		w.shutDown(w.nodes[w.random.IntN(len(w.nodes))])
	}
	w.now += time.Hour
	w.at("now")
	return w.text.String()
}

var weekApps = []string{"web", "api", "cache"}

type weekPod struct{ app, node string }

type week struct {
	text      strings.Builder
	random    *rand.Rand
	now       time.Duration
	made      int
	nodes     []string
	revisions map[string]int
	pods      map[string]weekPod
}

func (w *week) say(format string, args ...any) { fmt.Fprintf(&w.text, format+"\n", args...) }
func (w *week) at(format string, args ...any)  { w.say(w.now.String()+" "+format, args...) }

func (w *week) upTo(most time.Duration) time.Duration {
	return time.Second + time.Duration(w.random.Int64N(int64(most))).Truncate(time.Second)
}

func (w *week) name(prefix string) string {
	w.made++
	return fmt.Sprintf("%s-%d", prefix, w.made)
}

func (w *week) podsWhere(holds func(weekPod) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(w.pods)), func(name string) bool { return !holds(w.pods[name]) })
}

// addNode has a node join as one does: not ready until its network agent has started.
func (w *week) addNode() string {
	node := w.name("node")
	w.at("node False name=%s boot=a message=container_runtime_network_not_ready", node)
	agent := w.name("calico-node")
	w.say("pod %s daemonset=calico-node app=calico-node node=%s\ncontainer app readiness=80", agent, node)
	w.at("wait ContainerCreating")
	w.now += w.upTo(40 * time.Second)
	w.boot()
	w.at("node True name=%s boot=a", node)
	w.nodes, w.pods[agent] = append(w.nodes, node), weekPod{"calico-node", node}
	return node
}

func (w *week) boot() {
	w.at("start")
	w.at("phase Running")
	w.now += time.Second
	w.at("event Unhealthy Readiness probe failed: dial tcp 10.0.0.1:80: connect: connection refused")
	w.now += w.upTo(40 * time.Second)
	w.at("ready")
}

func (w *week) declare(app, node, options string) string {
	name := w.name(app)
	w.say("pod %s deployment=%s app=%s revision=r%d node=%s %s", name, app, app, w.revisions[app], node, options)
	w.say("container app readiness=80 image=%s:%d prestop=5", app, w.revisions[app])
	w.pods[name] = weekPod{app, node}
	return name
}

// count has the controllers report an app's pods. The current pod must be of its latest revision.
func (w *week) count(app string) {
	pods, revision := len(w.podsWhere(func(p weekPod) bool { return p.app == app })), w.revisions[app]
	w.at("workload deployment/%s replicas=%d revision=%d needs=cache", app, pods, revision)
	w.at("workload replicaset/%s-r%d replicas=%d revision=%d needs=cache owner=deployment/%s", app, revision, pods, revision, app)
}

func (w *week) startPod(app, node string) string {
	name := w.declare(app, node, "")
	w.count(app)
	w.at("wait ContainerCreating")
	w.now += w.upTo(20 * time.Second)
	w.boot()
	w.at("endpoint %s ready", app)
	return name
}

func (w *week) stopPod(name, reason string) {
	w.say("pod %s", name)
	if reason != "" {
		w.at("condition DisruptionTarget True %s", reason)
	}
	w.at("delete")
	w.at("event Killing Stopping container app")
	w.at("endpoint %s terminating", w.pods[name].app)
	w.now += 6 * time.Second
	w.at("exit 0")
	w.at("endpoint %s absent", w.pods[name].app)
	w.at("gone")
	delete(w.pods, name)
}

func (w *week) servingOn(node string) []string {
	return w.podsWhere(func(p weekPod) bool { return p.node == node && slices.Contains(weekApps, p.app) })
}

func (w *week) drain(node string) {
	w.nodes = slices.DeleteFunc(w.nodes, func(other string) bool { return other == node })
	w.at("node True name=%s boot=a cordoned", node)
	for _, name := range w.servingOn(node) {
		app := w.pods[name].app
		w.stopPod(name, "EvictionByEvictionAPI")
		w.startPod(app, w.nodes[len(w.nodes)-1])
	}
	w.now += w.upTo(time.Minute)
	w.removeNode(node, "cordoned")
}

// removeNode has the machine go some time before its Node does.
func (w *week) removeNode(node, options string) {
	w.now += 45 * time.Second
	w.at("node Unknown name=%s boot=a message=Kubelet_stopped_posting_node_status. %s", node, options)
	w.now += w.upTo(2 * time.Minute)
	w.at("remove node/%s", node)
	for _, name := range w.podsWhere(func(p weekPod) bool { return p.node == node }) {
		w.say("pod %s", name)
		w.at("gone")
		delete(w.pods, name)
	}
}

func (w *week) deploy(app string) {
	w.revisions[app]++
	for _, old := range w.podsWhere(func(p weekPod) bool { return p.app == app }) {
		w.startPod(app, w.pods[old].node)
		w.stopPod(old, "")
	}
}

func (w *week) peak() {
	fits := w.startPod("web", w.nodes[0])
	waits := w.declare("web", "", "unscheduled")
	w.count("web")
	w.at("condition PodScheduled False Unschedulable")
	w.at("event FailedScheduling 0/3 nodes are available: 3 Insufficient cpu.")
	w.now += 10 * time.Second
	w.at("event TriggeredScaleUp pod triggered scale-up: [{spot 3->4 (max: 9)}]")
	w.now += 2*time.Minute + w.upTo(4*time.Minute)
	node := w.addNode()
	w.say("pod %s", waits)
	w.at("bind %s", node)
	w.pods[waits] = weekPod{"web", node}
	w.boot()
	w.at("endpoint web ready")

	w.now += 2 * time.Hour
	w.stopPod(fits, "")
	w.stopPod(waits, "")
	w.count("web")
	w.now += 10 * time.Minute
	w.drain(node)
}

func (w *week) shutDown(node string) {
	w.nodes = slices.DeleteFunc(w.nodes, func(other string) bool { return other == node })
	w.at("node False name=%s boot=a message=node_is_shutting_down", node)
	var apps []string
	for _, name := range w.podsWhere(func(p weekPod) bool { return p.node == node }) {
		w.say("pod %s", name)
		w.at("event Killing Stopping container app")
		w.now += time.Second
		w.at("exit 0")
		w.at("condition DisruptionTarget True TerminationByKubelet")
		w.at("phase Failed Terminated Pod was terminated in response to imminent node shutdown.")
		if app := w.pods[name].app; slices.Contains(weekApps, app) {
			w.at("endpoint %s absent", app)
			apps = append(apps, app)
		}
	}
	w.removeNode(node, "")
	fresh := w.addNode()
	for _, app := range apps {
		w.startPod(app, fresh)
	}
}
