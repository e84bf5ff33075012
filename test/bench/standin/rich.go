package standin

import (
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"podline/internal/observation"
)

// This file has what surrounds the Deployments of a rich World: their status, autoscalers and operators.

const (
	autoscalers observation.Resource = "horizontalpodautoscalers"
	caches      observation.Resource = "caches.data.example"
)

var (
	autoscalerKind = schema.GroupVersionKind{Group: "autoscaling", Version: "v2", Kind: "HorizontalPodAutoscaler"}
	cacheKind      = schema.GroupVersionKind{Group: "data.example", Version: "v1", Kind: "Cache"}
)

// richness is what a workload has only in a rich World.
type richness struct {
	environment []corev1.EnvVar

	wasRolling, isShort             bool
	progressed, shortSince          time.Time
	autoscalerVersion, cacheVersion uint64
}

// newRichness has each workload call the Service of the one before it in its namespace, and the first a database elsewhere.
func (w *World) newRichness(n int) *richness {
	upstream := "postgres://db.example:5432/app"
	if n >= w.config.Namespaces {
		upstream = "http://" + workloadName(n-w.config.Namespaces)
	}
	return &richness{
		environment: append(slices.Clone(environment), corev1.EnvVar{Name: "UPSTREAM", Value: upstream}),
		progressed:  w.start.Add(-time.Hour), shortSince: w.start.Add(-time.Hour), autoscalerVersion: 1, cacheVersion: 1,
	}
}

func (d *workload) isOneIn(n, offset int) bool { return d.rich != nil && d.number%n == offset }

func (d *workload) hasSidecar() bool   { return d.isOneIn(3, 0) }
func (d *workload) isAutoscaled() bool { return d.isOneIn(19, 2) }
func (d *workload) isOperated() bool   { return d.isOneIn(23, 3) }

type counts struct{ existing, ready int32 }

// recount brings the status of a pod's owners up to date with it.
func (w *World) recount(p *pod) {
	var now counts
	if p.state < terminating {
		now.existing = 1
	}
	if p.serves() {
		now.ready = 1
	}
	if was := p.counted; was != now {
		p.counted, p.counts = now, counts{p.counts.existing + now.existing - was.existing, p.counts.ready + now.ready - was.ready}
		w.tellStatus(p.replicaSet)
	}
}

func (w *World) tellStatus(r *replicaSet) {
	d := r.workload
	if d.rich == nil {
		return
	}
	if d.isRollingOut() != d.rich.wasRolling {
		d.rich.wasRolling, d.rich.progressed = d.isRollingOut(), w.now
	}
	w.tellReplicaSet(watch.Modified, r)
	isShort := int(d.total().ready) < len(d.pods)-len(d.pods)/4
	hasTurned := isShort != d.rich.isShort
	if hasTurned {
		d.rich.isShort, d.rich.shortSince = isShort, w.now
	}
	w.notify(observation.DeploymentsResource, watch.Modified, &d.version, func() runtime.Object { return d.deployment() })
	if hasTurned && d.isOperated() {
		w.notify(caches, watch.Modified, &d.rich.cacheVersion, func() runtime.Object { return d.cache() })
	}
}

// isRollingOut is not so while some pods of the largest workload are replaced.
func (d *workload) isRollingOut() bool { return d.rolling && d.previous != nil }

func (d *workload) total() counts {
	total := d.current.counts
	if d.previous != nil {
		total.existing, total.ready = total.existing+d.previous.counts.existing, total.ready+d.previous.counts.ready
	}
	return total
}

func (d *workload) status() appsv1.DeploymentStatus {
	available := appsv1.DeploymentCondition{Type: "Available", Status: "True", Reason: "MinimumReplicasAvailable", LastTransitionTime: stamp(d.rich.shortSince)}
	if d.rich.isShort {
		available.Status, available.Reason = "False", "MinimumReplicasUnavailable"
	}
	progressing := appsv1.DeploymentCondition{
		Type: "Progressing", Status: "True", Reason: "NewReplicaSetAvailable", LastTransitionTime: stamp(d.created), LastUpdateTime: stamp(d.rich.progressed),
	}
	if d.isRollingOut() {
		progressing.Reason = "ReplicaSetUpdated"
	}
	total := d.total()
	return appsv1.DeploymentStatus{
		ObservedGeneration: d.generation + 1, Replicas: total.existing, UpdatedReplicas: d.current.counts.existing,
		ReadyReplicas: total.ready, AvailableReplicas: total.ready, UnavailableReplicas: max(int32(len(d.pods))-total.ready, 0),
		Conditions: []appsv1.DeploymentCondition{available, progressing},
	}
}

const fewestReplicas, mostReplicas = 8, 10

// autoscale takes a workload from its most replicas to its fewest, or back.
func (w *World) autoscale(d *workload) {
	if d.rolling || slices.ContainsFunc(d.pods, func(p *pod) bool { return p.state < ready }) {
		return
	}
	var leaving, coming []*pod
	if len(d.pods) == mostReplicas {
		d.pods, leaving = d.pods[:fewestReplicas], slices.Clone(d.pods[fewestReplicas:])
	}
	for leaving == nil && len(d.pods) < mostReplicas {
		p := w.newPod(d, len(d.pods))
		d.pods, coming = append(d.pods, p), append(coming, p)
	}
	d.generation, d.current.replicas = d.generation+1, int32(len(d.pods))
	w.tellStatus(d.current)
	w.tellAutoscaler(d)
	for _, p := range leaving {
		w.remove(p)
	}
	for _, p := range coming {
		w.create(p, func() {})
	}
}

func (w *World) tellAutoscaler(d *workload) {
	w.notify(autoscalers, watch.Modified, &d.rich.autoscalerVersion, func() runtime.Object { return d.autoscaler(w.now) })
}

type fields = map[string]any

func (d *workload) general(kind schema.GroupVersionKind, uid string, version uint64, spec, status fields) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: fields{
		"apiVersion": kind.GroupVersion().String(), "kind": kind.Kind, "spec": spec, "status": status,
		"metadata": fields{
			"namespace": d.namespace, "name": d.name, "uid": uid, "resourceVersion": strconv.FormatUint(version, 10),
			"creationTimestamp": d.created.UTC().Format(time.RFC3339),
		},
	}}
}

func condition(kind, status, reason string, since time.Time) fields {
	return fields{"type": kind, "status": status, "reason": reason, "lastTransitionTime": since.UTC().Format(time.RFC3339)}
}

func (d *workload) autoscaler(now time.Time) *unstructured.Unstructured {
	cpu := func(part string, percent int64) []any {
		return []any{fields{"type": "Resource", "resource": fields{"name": "cpu", part: fields{"averageUtilization": percent}}}}
	}
	return d.general(autoscalerKind, "autoscaler-of-"+d.uid, d.rich.autoscalerVersion, fields{
		"scaleTargetRef": fields{"apiVersion": "apps/v1", "kind": "Deployment", "name": d.name},
		"minReplicas":    int64(2), "maxReplicas": int64(20), "metrics": cpu("target", 70),
	}, fields{
		"currentReplicas": int64(len(d.pods)), "desiredReplicas": int64(len(d.pods)), "currentMetrics": cpu("current", 64+now.Unix()%13),
		"conditions": []any{
			condition("AbleToScale", "True", "ReadyForNewScale", d.created), condition("ScalingActive", "True", "ValidMetricFound", d.created),
			condition("ScalingLimited", "False", "DesiredWithinRange", d.created),
		},
	})
}

// cache is the custom resource from which an operator has made the Deployment.
func (d *workload) cache() *unstructured.Unstructured {
	ready := condition("Ready", "True", "Reconciled", d.rich.shortSince)
	if d.rich.isShort {
		ready = condition("Ready", "False", "ReplicasUnavailable", d.rich.shortSince)
	}
	return d.general(cacheKind, "cache-of-"+d.uid, d.rich.cacheVersion, fields{"size": "large"}, fields{"conditions": []any{ready}})
}

// A pulse is how far the writes have come that hardly change an object: each node's status every five
// minutes, and each autoscaler's every 15 seconds. They leave nothing to store, so a recorded past has none.
type pulse struct {
	nodes, autoscalers time.Time
	node, workload     int
}

func (w *World) pulse(p *pulse) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.config.Rich {
		return
	}
	for ; p.nodes.Before(w.now); p.nodes, p.node = p.nodes.Add(5*time.Minute/time.Duration(len(w.nodes))), p.node+1 {
		if n := w.nodes[p.node%len(w.nodes)]; !n.isLost {
			n.heartbeat = w.now
			w.tellNode(watch.Modified, n)
		}
	}
	for ; p.autoscalers.Before(w.now); p.autoscalers, p.workload = p.autoscalers.Add(15*time.Second/time.Duration(len(w.workloads))), p.workload+1 {
		if d := w.workloads[p.workload%len(w.workloads)]; d.isAutoscaled() {
			w.tellAutoscaler(d)
		}
	}
}
