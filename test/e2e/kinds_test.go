package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"k8s.io/client-go/rest"

	"podline/internal/collector"
	"podline/internal/observation"
	"podline/test/harness"
)

// planted is in every value that Podline must not keep.
const planted = "pl4nted"

// configured fills in a value of the ConfigMaps and Secrets. No template names the "unused" ones.
func configured(value string) string {
	var manifests []string
	for _, name := range []string{"used", "unused"} {
		manifests = append(manifests,
			fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {edited: %s, same: %s}}", name, planted+value, planted),
			fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s, annotations: {a: %s}}, stringData: {key: %s}}",
				name, planted, planted+value))
	}
	return "---\n" + strings.Join(manifests, "\n---\n")
}

func consumer(value string) string {
	return `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: app
        image: $IMAGE
        command: [sh, -c, "sleep 1; echo no ledger; exit 3 # ` + planted + `"]
        args: [--token=` + planted + `, -p` + planted + `]
        env: [{name: EDITED, value: ` + planted + value + `}, {name: SAME, value: ` + planted + `}]
        envFrom: [{configMapRef: {name: used}}, {secretRef: {name: used}}]
`
}

const storage = `
apiVersion: v1
kind: ResourceQuota
metadata: {name: team}
spec: {hard: {pods: "9"}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: $NAMESPACE}
provisioner: kubernetes.io/no-provisioner
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: $NAMESPACE}
spec: {storageClassName: $NAMESPACE, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /nowhere}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {storageClassName: no-such-class, accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: waits}
spec:
  containers: [{name: app, image: $IMAGE}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
`

type observations []observation.Observation

func (all observations) of(kind, name string, body observation.Kind) observations {
	return slices.DeleteFunc(slices.Clone(all), func(o observation.Observation) bool {
		return o.Subject.Kind != kind || o.Subject.Name != name || o.Kind() != body
	})
}

func (all observations) hasLog(text string) bool {
	return slices.ContainsFunc(all, func(o observation.Observation) bool { return o.Log != nil && strings.Contains(o.Log.Text, text) })
}

// checkStorage wants the latest state of each of the objects in storage.
func (all observations) checkStorage(namespace string) error {
	for _, want := range []struct{ kind, name, field, value string }{
		{observation.QuotaKind, "team", observation.HardPrefix + "pods", "9"},
		{observation.StorageClassKind, namespace, observation.ProvisionerField, "kubernetes.io/no-provisioner"},
		{observation.VolumeKind, namespace, observation.CapacityField, "1Gi"},
		{observation.ClaimKind, "data", observation.StorageClassField, "no-such-class"},
	} {
		states := all.of(want.kind, want.name, observation.KindState)
		if len(states) == 0 || states[len(states)-1].State.Fields[want.field] != want.value {
			return fmt.Errorf("none of the %d states of %s %s has %s of %s", len(states), want.kind, want.name, want.field, want.value)
		}
	}
	if len(all.of(observation.ClaimKind, "data", observation.KindEvent)) == 0 {
		return errors.New("the claim has no event")
	}
	return nil
}

// checkEdits wants one edit of each of the template, the ConfigMap and the Secret, and nothing of the unused ones.
func (all observations) checkEdits() error {
	if slices.ContainsFunc(all, func(o observation.Observation) bool { return o.Subject.Name == "unused" }) {
		return errors.New("an object that no template names was kept")
	}
	configs := all.of(observation.ConfigMapKind, "used", observation.KindState)
	secrets := all.of(observation.SecretKind, "used", observation.KindState)
	webs := all.of(observation.DeploymentKind, "web", observation.KindWorkload)
	if len(configs) != 2 || len(secrets) != 2 || len(webs) < 2 {
		return fmt.Errorf("the ConfigMap has %d states, the Secret %d and the Deployment %d", len(configs), len(secrets), len(webs))
	}
	if changed := changedKeys(configs[0].State.Fields, configs[1].State.Fields); changed != "data.edited" {
		return fmt.Errorf("of the ConfigMap, these changed: %s", changed)
	}
	first, last := webs[0].Workload.Template.Containers[0], webs[len(webs)-1].Workload.Template.Containers[0]
	if changed := changedKeys(first.Settings, last.Settings); changed != "env EDITED" {
		return fmt.Errorf("of the template, these changed: %s", changed)
	}
	return nil
}

func changedKeys(before, after map[string]string) string {
	var keys []string
	for key := range after {
		if before[key] != after[key] {
			keys = append(keys, key)
		}
	}
	return strings.Join(keys, ", ")
}

func TestEditsAreKeptAndValuesAreNot_Cluster(t *testing.T) {
	t.Parallel()
	cluster := harness.Connect(t)
	namespace, folder := cluster.Namespace("edits"), t.TempDir()
	database, recording := filepath.Join(folder, "podline.db"), filepath.Join(folder, "recording.jsonl")
	flags := []string{"--kubeconfig", cluster.Kubeconfig, "-n", namespace, "--watch-secrets", "--capture-logs"}
	serve := func() *harness.Process { return harness.Serve(t, append(flags, "--db", database)...) }
	export := func() []byte { return harness.Run(t, "export", "--db", database, "-n", namespace, "--logs") }
	exported := func() observations { return parse(t, export()).Observations }

	// The ConfigMaps and Secrets come before the template that names them, and before a restart.
	cluster.Apply(namespace, configured("1"))
	serve().Stop()
	podline := serve()
	recorder := harness.Start(t, harness.Command(t, slices.Concat([]string{"record", recording}, flags)...))
	cluster.Apply(namespace, consumer("1")+"---"+storage)
	harness.Eventually(t, harness.Patience, func() error {
		lines, _ := os.ReadFile(recording) // it may not be there yet
		if !exported().hasLog("no ledger") || !bytes.Contains(lines, []byte("no ledger")) {
			return errors.New("no log yet")
		}
		return nil
	})

	// What is the same after a restart must have the same fingerprint.
	podline.Stop()
	serve()
	cluster.Apply(namespace, consumer("2")+configured("2"))
	harness.Eventually(t, harness.Patience, func() error { return exported().checkEdits() })
	hangUp := syscall.SIGHUP
	if signal.Ignored(hangUp) {
		hangUp = syscall.SIGTERM // the tests run under nohup, and so does the recorder
	}
	recorder.Signal(hangUp)
	if code := recorder.Wait(); code != 0 {
		t.Errorf("after a hang-up, record exits with %d", code)
	}

	imported := filepath.Join(folder, "imported.db")
	harness.Run(t, "import", "--db", imported, recording)
	replayed := harness.Run(t, "export", "--db", imported, "-n", namespace, "--logs")
	all := observations(parse(t, replayed).Observations)
	harness.Must(t, errors.Join(all.checkEdits(), all.checkStorage(namespace)))

	kept := map[string][]byte{"the export": export(), "the recording's export": replayed}
	for _, format := range []string{"html", "svg", "markdown"} {
		kept["the "+format] = harness.Run(t, "export", "--db", database, "-n", namespace, "--logs", "-o", format)
	}
	for _, path := range []string{database, database + "-wal", recording} {
		text, err := os.ReadFile(path)
		harness.Must(t, err)
		kept[filepath.Base(path)] = text
	}
	for name, text := range kept {
		if bytes.Contains(text, []byte(planted)) {
			t.Errorf("%s holds a value", name)
		}
	}
}

func TestALivePodComesWithItsStorageAndItsLog_Cluster(t *testing.T) {
	t.Parallel()
	cluster := harness.Connect(t)
	namespace := cluster.Namespace("snapshot")
	cluster.Apply(namespace, storage+`---
{apiVersion: v1, kind: Pod, metadata: {name: fails},
 spec: {containers: [{name: app, image: $IMAGE, command: [sh, -c, "echo 'panic: no ledger'; exit 3"]}]}}`)
	reader, err := collector.New(collector.Config{Connect: func() (*rest.Config, error) { return cluster.Config, nil }})
	harness.Must(t, err)
	harness.Eventually(t, harness.Patience, func() error {
		snapshot, err := reader.Snapshot(t.Context(), namespace, "waits")
		harness.Must(t, err)
		return observations(snapshot.Observations).checkStorage(namespace)
	})
	harness.Eventually(t, harness.Patience, func() error {
		answer := harness.Run(t, "explain", "--kubeconfig", cluster.Kubeconfig, "-n", namespace, "pod/fails")
		if !bytes.Contains(answer, []byte("no ledger")) {
			return fmt.Errorf("it does not quote the log:\n%s", answer)
		}
		return nil
	})
}

func TestTheRolesOfAnEarlierInstallStillServe_Cluster(t *testing.T) {
	t.Parallel()
	cluster := harness.Connect(t)
	namespace := cluster.Namespace("earlier")
	cluster.Apply(namespace, roleFor(allResources)+"---"+sleeps)
	podline := harness.Serve(t, "--kubeconfig", cluster.WriteKubeconfig("", "", cluster.Token(namespace, "podline")), "-n", namespace)
	awaitTimeline(t, podline, namespace, isRunning)

	harness.Eventually(t, harness.Patience, func() error {
		page := string(podline.Get("/status"))
		for _, want := range []string{
			"missing permission: list persistentvolumeclaims in namespace " + namespace + ", so Podline cannot say why a claim is not bound",
			"missing permission: list configmaps in namespace " + namespace + ", so Podline cannot",
			"missing permission: list storageclasses, so Podline cannot",
		} {
			if !strings.Contains(page, want) {
				return fmt.Errorf("the Status page lacks %q", want)
			}
		}
		return nil
	})
	if bytes.Contains(podline.Get("/status"), []byte("secrets")) {
		t.Error("it asks for Secrets without --watch-secrets")
	}
}
