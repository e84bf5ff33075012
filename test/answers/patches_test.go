package answers

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/test/harness"
)

// A trial applies a finding's own patch to a Deployment in the lab.
type trial struct {
	t                     *testing.T
	lab                   *harness.Lab
	podline               *harness.Process
	namespace, deployment string
}

const lateListener = `
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: late-listener}
spec:
  selector: {matchLabels: {app: late-listener}}
  template:
    metadata: {labels: {app: late-listener}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: app
        image: lab/subject:1
        command: [sh, -c, "sleep 20; exec subject"]
        ports: [{containerPort: 8080}]
        livenessProbe: {tcpSocket: {port: 8080}, periodSeconds: 3}
`

func TestEachPatchEndsItsFinding_Cluster(t *testing.T) {
	t.Parallel()
	lab := harness.ConnectLab(t)
	namespace := lab.Namespace("patches")
	podline := harness.Serve(t, "--kubeconfig", lab.Kubeconfig, "-n", namespace, "--db", filepath.Join(t.TempDir(), "podline.db"))
	manifests := strings.Split(lab.Manifests("scenarios.yaml")+"\n---\n"+lab.Manifests("ordinary.yaml")+lateListener, "\n---\n")

	// They mostly wait, so they run together whatever -parallel says.
	var trials sync.WaitGroup
	for deployment, code := range map[string]string{
		"wrong-port": "probe-wrong-port", "late-listener": "slow-start-killed", "rollout-blind": "rollout-without-readiness", "abrupt": "shutdown-race",
	} {
		named := regexp.MustCompile(`name: ` + deployment + `\b`)
		lab.ApplyWithTruth(namespace, strings.Join(slices.DeleteFunc(slices.Clone(manifests), func(m string) bool { return !named.MatchString(m) }), "\n---\n"))
		trials.Go(func() {
			t.Run(code, func(t *testing.T) { trial{t, lab, podline, namespace, deployment}.run(code) })
		})
	}
	trials.Wait()
}

func (r trial) run(code string) {
	onRollout := !r.isKilled()
	if onRollout {
		r.awaitRollout(time.Time{})
	}
	var patch *diagnose.Patch
	var rolled time.Time
	r.await(time.Time{}, func(d *document.Document) error {
		i := slices.IndexFunc(d.Findings, func(f diagnose.Finding) bool { return f.Code == code })
		if i < 0 || d.Findings[i].Patch == nil {
			// On a busy machine a pod can take too long to stop to show the fault.
			if onRollout && time.Since(rolled) > 40*time.Second {
				rolled = time.Now()
				r.roll(fmt.Sprint("at-", rolled.Unix()))
			}
			return errors.New("no patch for " + code + " yet")
		}
		patch = d.Findings[i].Patch
		return nil
	})
	patched := time.Now()
	r.patch(patch.YAML)
	r.awaitRollout(patched)

	// Now do again what brought the finding about.
	since := time.Now()
	if onRollout {
		r.roll("second")
		r.awaitRollout(since)
	}
	doc := r.await(since, func(d *document.Document) error {
		if onRollout || slices.ContainsFunc(d.Pods, outlivedItsProbe(d.Now)) {
			return nil
		}
		return errors.New("no run has outlived its probe yet")
	})
	for _, f := range doc.Findings {
		if f.Code == code {
			r.t.Errorf("after the patch: %s", f.Summary)
		}
	}
}

// isKilled reports whether the Deployment's fault gets it killed, rather than showing in a rollout.
func (r trial) isKilled() bool {
	return r.deployment == "wrong-port" || r.deployment == "late-listener"
}

func outlivedItsProbe(now time.Time) func(*timeline.Pod) bool {
	return func(p *timeline.Pod) bool {
		c := p.Containers[0]
		return len(c.Runs) == 1 && c.Runs[0].Extent().Length(now) > time.Duration(c.Spec.Liveness.FailureThreshold+1)*c.Spec.Liveness.Period()
	}
}

func (r trial) await(from time.Time, check func(*document.Document) error) *document.Document {
	path := "/api/v1/timeline?namespace=" + r.namespace + "&workload=deploy/" + r.deployment
	if !from.IsZero() {
		path += fmt.Sprint("&from=", from.UnixMilli())
	}
	var doc *document.Document
	harness.Eventually(r.t, harness.Patience, func() error {
		body, err := r.podline.Fetch(path)
		doc = new(document.Document)
		if err := errors.Join(err, json.Unmarshal(body, doc)); err != nil {
			return err
		}
		return check(doc)
	})
	return doc
}

// awaitRollout waits until the only pods left were made since the time, and serve or at least run.
func (r trial) awaitRollout(since time.Time) {
	r.await(time.Time{}, func(d *document.Document) error {
		left := slices.DeleteFunc(d.Pods, func(p *timeline.Pod) bool { return !p.GoneAt.IsZero() })
		if len(left) == 0 || slices.ContainsFunc(left, func(p *timeline.Pod) bool {
			serving := slices.ContainsFunc(p.Endpoints, timeline.Endpoint.Serving) || r.isKilled()
			return p.CreatedAt.Before(since.Truncate(time.Second)) || len(p.Ready()) == 0 || !serving
		}) {
			return errors.New("the rollout is not over")
		}
		return nil
	})
	time.Sleep(2 * time.Second) // pods are dated to the second
}

func (r trial) roll(name string) {
	r.patch("spec: {template: {metadata: {annotations: {rollout: " + name + "}}}}")
}

func (r trial) patch(text string) {
	patch, err := yaml.YAMLToJSON([]byte(text))
	harness.Must(r.t, err)
	_, err = r.lab.Client.AppsV1().Deployments(r.namespace).Patch(r.t.Context(), r.deployment, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
	harness.Must(r.t, err)
}

// probedJob is a Job whose work takes so long, and whose probe always fails.
func probedJob(name string, work time.Duration) string {
	return fmt.Sprintf(`
apiVersion: batch/v1
kind: Job
metadata: {name: %s}
spec:
  template:
    spec:
      restartPolicy: OnFailure
      terminationGracePeriodSeconds: 1
      containers:
      - name: work
        image: lab/subject:1
        command: [sleep, "%.0f"]
        livenessProbe: {exec: {command: ["false"]}, periodSeconds: 2}
`, name, work.Seconds())
}

// A Job's spec cannot change, so its patch is for its manifest.
func TestAJobsPatchLetsItFinish_Cluster(t *testing.T) {
	t.Parallel()
	lab := harness.ConnectLab(t)
	namespace := lab.Namespace("job-patch")
	podline := harness.Serve(t, "--kubeconfig", lab.Kubeconfig, "-n", namespace, "--db", filepath.Join(t.TempDir(), "podline.db"))
	awaitJob := func(name string, holds func(*document.Document) bool) *document.Document {
		var doc document.Document
		harness.Eventually(t, harness.Patience, func() error {
			body, err := podline.Fetch("/api/v1/timeline?namespace=" + namespace + "&workload=job/" + name)
			if err := errors.Join(err, json.Unmarshal(body, &doc)); err != nil || holds(&doc) {
				return err
			}
			return errors.New(doc.Verdict.Summary)
		})
		return &doc
	}
	lab.Apply(namespace, probedJob("before", time.Hour)) // a short one could finish before a busy kubelet probes it
	lead := awaitJob("before", func(d *document.Document) bool { return d.Lead() != nil && d.Lead().Patch != nil }).Lead()

	manifest, err := yaml.YAMLToJSON([]byte(probedJob("after", 20*time.Second)))
	harness.Must(t, err)
	patch, err := yaml.YAMLToJSON([]byte(lead.Patch.YAML))
	harness.Must(t, err)
	patched, err := strategicpatch.StrategicMergePatch(manifest, patch, batchv1.Job{})
	harness.Must(t, err)
	lab.Apply(namespace, string(patched))
	awaitJob("after", func(d *document.Document) bool { return d.Verdict.Summary == "1 pod succeeded, no restarts." })
}
