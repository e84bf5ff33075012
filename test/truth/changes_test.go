package truth

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/observation/kube"
)

// write stores a change that a person made.
func (c *cluster) write(o object) {
	if c.recordsWrites {
		o.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: "kubectl-edit", Time: new(metav1.Now())}})
	}
	c.api.put(o)
}

func (c *cluster) changeByChance() {
	switch c.random.IntN(300) {
	case 0:
		c.edits = append(c.edits, time.Now())
		c.config.Data["mode"] = strconv.Itoa(len(c.edits))
		c.write(c.config)
	case 1:
		c.deployment.Spec.Template = *c.deployment.Spec.Template.DeepCopy()
		c.deployment.Spec.Template.Spec.Containers[0].Image = fmt.Sprint("web:", len(c.sets)+1)
		c.rollOut(c.newReplicaSet())
	case 2:
		if first := c.sets[0]; first != c.replicaSet {
			c.deployment.Spec.Template = first.Spec.Template
			c.rollOut(first)
		}
	}
}

func (c *cluster) newReplicaSet() *appsv1.ReplicaSet {
	name := fmt.Sprint("web-5d8f", len(c.sets))
	set := &appsv1.ReplicaSet{ObjectMeta: metaOf(name, c.deployment), Spec: appsv1.ReplicaSetSpec{Template: c.deployment.Spec.Template}}
	c.sets = append(c.sets, set)
	return set
}

// rollOut replaces all the pods at once.
func (c *cluster) rollOut(to *appsv1.ReplicaSet) {
	c.rollouts = append(c.rollouts, time.Now())
	c.write(c.deployment)
	c.replicaSet.Spec.Replicas = new(int32(0))
	c.api.put(c.replicaSet)
	for _, p := range c.wanted() {
		c.deletePod(p)
	}
	c.want(to)
	for range *c.deployment.Spec.Replicas {
		c.createPod()
	}
}

// want gives a ReplicaSet the next revision, as the Deployment's controller does.
func (c *cluster) want(set *appsv1.ReplicaSet) {
	revision := map[string]string{kube.RevisionAnnotation: strconv.Itoa(len(c.rollouts) + 1)}
	c.replicaSet, set.Annotations, set.Spec.Replicas, c.deployment.Annotations = set, revision, c.deployment.Spec.Replicas, revision
	c.api.put(set)
	c.api.put(c.deployment)
}

func (c *cluster) syncCounts() {
	status := appsv1.DeploymentStatus{ObservedGeneration: 1}
	for _, p := range c.wanted() {
		status.Replicas++
		if p.status().Ready {
			status.AvailableReplicas++
		}
	}
	was := c.deployment.Status
	if c.deployment.DeletionTimestamp == nil && (was.Replicas != status.Replicas || was.AvailableReplicas != status.AvailableReplicas) {
		c.deployment.Status = status
		c.api.put(c.deployment)
	}
}

// checkCounts wants no count drawn for a time at which it did not hold. A count may come a controller's lag late.
func (r *trial) checkCounts(drawn *document.Document) {
	const margin = 10 // seconds
	for _, level := range drawn.Workloads[0].Levels {
		for i, m := range r.moments {
			around := r.moments[max(i-margin, 0):min(i+margin+1, len(r.moments))]
			held := slices.ContainsFunc(around, func(other moment) bool { return other.available == level.Available })
			if level.Contains(m.sample()) && !held {
				r.Errorf("%d are drawn as available from %s to %s, but at %s there were %d",
					level.Available, clock(level.From), clock(level.To), clock(m.at), m.available)
				break
			}
		}
	}
}

// checkChanges wants each change at its true time, or within a range that holds it.
func (r *trial) checkChanges(drawn *document.Document) {
	number := func(rollout timeline.Rollout) int {
		n, _ := strconv.Atoi(rollout.Number)
		return n
	}
	if !slices.IsSortedFunc(drawn.Workloads[0].Rollouts, func(a, b timeline.Rollout) int { return number(a) - number(b) }) {
		r.Error("the rollouts are not drawn in the order of their revisions")
	}
	for _, change := range drawn.Changes {
		var actual []time.Time
		switch change.Kind {
		case timeline.RolloutChange:
			actual = r.rollouts[number(*change.Rollout)-2:][:1]
		case timeline.ConfigMapChange:
			actual = r.edits
		default:
			continue
		}
		within := change.Extent().Widened(time.Second, time.Second)
		if !slices.ContainsFunc(actual, within.Contains) {
			r.Errorf("it was not between %s and %s that %s", clock(within.From), clock(within.To), change.Text)
		}
	}
}
