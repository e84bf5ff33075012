// Package install tests the chart and the compose file.
package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"podline/internal/observation/kube"
	"podline/test/harness"
)

func need(t *testing.T, program, conda string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("needs %s, which is %s in conda-forge", program, conda)
	}
}

func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var log strings.Builder
	cmd.Stderr = &log
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &log)
	}
	return string(output)
}

func helmTemplate(t *testing.T, namespace, values string, flags ...string) *exec.Cmd {
	need(t, "helm", "kubernetes-helm")
	cmd := exec.Command("helm", "template", "podline", harness.Root("deploy", "chart"), "--namespace", namespace, "--values", "-")
	cmd.Args, cmd.Stdin = append(cmd.Args, flags...), strings.NewReader(values)
	return cmd
}

// ofKind returns the rendered objects of one kind.
func ofKind[T any](t *testing.T, manifests, kind string) []T {
	var objects []T
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		if strings.Contains(document, "\nkind: "+kind+"\n") {
			objects = append(objects, *new(T))
			harness.Must(t, yaml.UnmarshalStrict([]byte(document), &objects[len(objects)-1]))
		}
	}
	return objects
}

func TestManifestIsUpToDate(t *testing.T) {
	need(t, "helm", "kubernetes-helm")
	fresh := filepath.Join(t.TempDir(), "podline.yaml")
	run(t, exec.Command(harness.Root("deploy", "render"), fresh))
	got, err := os.ReadFile(harness.Root("deploy", "podline.yaml"))
	harness.Must(t, err)
	if want, err := os.ReadFile(fresh); err != nil || string(got) != string(want) {
		t.Errorf("deploy/podline.yaml differs from the chart; run deploy/render (%v)", err)
	}
}

func TestRightsAreTheLeast(t *testing.T) {
	clusterWide := func(values string) (resources []string) {
		for _, role := range ofKind[rbacv1.ClusterRole](t, run(t, helmTemplate(t, "tools", values)), "ClusterRole") {
			for _, rule := range role.Rules {
				readOnly := !slices.ContainsFunc(rule.Verbs, func(verb string) bool { return verb != "get" && verb != "list" && verb != "watch" })
				if !readOnly && !strings.HasSuffix(rule.Resources[0], "reviews") {
					t.Errorf("it may %v %v", rule.Verbs, rule.Resources)
				}
				resources = append(resources, rule.Resources...)
			}
		}
		return resources
	}
	if got := clusterWide(""); !slices.Contains(got, "nodes/metrics") || slices.Contains(got, "nodes/proxy") || slices.Contains(got, "pods/log") {
		t.Errorf("by default it may read %v", got)
	}
	withSecrets := clusterWide("watchSecrets: true")
	for _, row := range kube.Converters {
		if !slices.Contains(withSecrets, string(row.Resource)) {
			t.Errorf("the chart's roles lack %s", row.Resource)
		}
	}
	if slices.Contains(clusterWide(""), "secrets") {
		t.Error("by default it may read Secrets")
	}
	if got := clusterWide("captureLogs: true"); !slices.Contains(got, "pods/log") {
		t.Errorf("to capture logs it may read %v", got)
	}
	if got := clusterWide("{namespaces: [shop], notify: {labels: [team]}}"); !slices.Contains(got, "namespaces") {
		t.Errorf("to copy a namespace's labels it may read %v", got)
	}
	if got := clusterWide("namespaces: [shop]"); got != nil {
		t.Errorf("kept to a namespace, it may still read %v", got)
	}
	if got := clusterWide("{namespaces: [shop], signIn: {proxy: {addresses: [10.0.0.1]}}}"); !slices.Equal(got, []string{"tokenreviews", "subjectaccessreviews"}) {
		t.Errorf("kept to a namespace, with sign-in, it has %v", got)
	}
}

func TestUnsafeValuesAreRefused(t *testing.T) {
	for values, want := range map[string]string{
		"{ingress: {enabled: true}, baseURL: 'https://a.example'}":                "needs a sign-in",
		"signIn: {oidc: {issuer: 'https://a.example', clientID: a}}":              "needs baseURL",
		"notify: {alertmanager: {urls: ['http://a'], serviceAccountToken: true}}": "needs https",
		"captureLog: true":                           "captureLog",
		"retention: two weeks":                       "retention",
		"replicas: 2":                                "needs postgres.secretName",
		"postgres: {secretName: db}":                 "needs clusterName",
		"kubelet: {ca: a, insecureSkipVerify: true}": "set one of them",
	} {
		if output, err := helmTemplate(t, "tools", values).CombinedOutput(); err == nil || !strings.Contains(string(output), want) {
			t.Errorf("%s gives %.200s", values, output)
		}
	}
}

func TestPodlineKnowsEveryFlagOfTheChart(t *testing.T) {
	manifests := run(t, helmTemplate(t, "tools", `
captureLogs: true
watchSecrets: true
namespaces: [shop, bank]
kubelet: {ca: PEM}
baseURL: https://tools.example/podline
ingress: {enabled: true, tlsSecretName: tls}
monitoring: {enabled: true}
signIn:
  oidc: {issuer: "https://id.example", clientID: podline, secretName: oidc, ca: PEM}
  proxy: {addresses: [10.0.0.1], groupsHeader: X-Groups}
  userPrefix: "sso:"
  groupPrefix: "sso:"
  admins: [ada]
  adminGroups: [sre]
`))
	args := ofKind[appsv1.Deployment](t, manifests, "Deployment")[0].Spec.Template.Spec.Containers[0].Args
	if !slices.Contains(args, "--namespace=shop,bank") || slices.Contains(args, "--trust-loopback") {
		t.Errorf("the arguments are %v", args)
	}
	harness.Run(t, append(args, "--help")...) // which comes after the flags are parsed
}

func TestComposeFile(t *testing.T) {
	need(t, "docker-compose", "docker-compose")
	var config struct {
		Services map[string]struct {
			Command []string
			Ports   []struct {
				HostIP string `json:"host_ip"`
			}
		}
	}
	cmd := exec.Command("docker-compose", "--file", harness.Root("docker-compose.yml"), "--profile", "cluster", "--profile", "postgres", "config")
	harness.Must(t, yaml.Unmarshal([]byte(run(t, cmd)), &config))
	for _, name := range []string{"demo", "cluster", "shared"} {
		service := config.Services[name]
		if len(service.Ports) != 1 || service.Ports[0].HostIP != "127.0.0.1" {
			t.Errorf("%s is published on %v", name, service.Ports)
		}
		harness.Run(t, append(service.Command, "--help")...)
	}
	if ports := config.Services["postgres"].Ports; len(ports) > 0 {
		t.Errorf("PostgreSQL is published on %v", ports)
	}
}

func TestReplicasShareADatabaseFromASecret(t *testing.T) {
	manifests := run(t, helmTemplate(t, "podline", "{postgres: {secretName: db, secretKey: uri}, clusterName: prod, replicas: 3}"))
	spec := ofKind[appsv1.Deployment](t, manifests, "Deployment")[0].Spec
	container := spec.Template.Spec.Containers[0]
	harness.Run(t, append(container.Args, "--help")...)
	args := strings.Join(container.Args, " ")
	if *spec.Replicas != 3 || !strings.Contains(args, "--cluster-name=prod") || strings.Contains(args, "--db") || strings.Contains(args, "--max-size") {
		t.Errorf("%d replicas run %s", *spec.Replicas, args)
	}
	if env := container.Env; len(env) != 1 || env[0].Name != "PODLINE_DB" || env[0].ValueFrom.SecretKeyRef.Name != "db" || env[0].ValueFrom.SecretKeyRef.Key != "uri" {
		t.Errorf("their variables are %+v", env)
	}
	budgets := ofKind[policyv1.PodDisruptionBudget](t, manifests, "PodDisruptionBudget")
	if len(budgets) != 1 || strings.Contains(manifests, "ersistentVolumeClaim") {
		t.Errorf("want a disruption budget and no volume:\n%s", manifests)
	}
}

func TestReceiversComeFromASecret(t *testing.T) {
	const values = "{notify: {secretName: chat, namespaces: [shop], labels: [team], logs: true}, monitoring: {workloadNames: true}}"
	deployment := ofKind[appsv1.Deployment](t, run(t, helmTemplate(t, "podline", values)), "Deployment")[0]
	container := deployment.Spec.Template.Spec.Containers[0]
	help := string(harness.Run(t, append(container.Args, "--help")...))
	for _, variable := range container.Env {
		from := variable.ValueFrom.SecretKeyRef
		flag := strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(variable.Name, "PODLINE_"), "_", "-"))
		if from.Name != "chat" || flag != "notify-"+from.Key || !strings.Contains(help, "--"+flag+" ") {
			t.Errorf("%s comes from %+v", variable.Name, from)
		}
	}
	for _, want := range []string{"--notify-namespace=shop", "--notify-label=team", "--notify-logs=true", "--metrics-names"} {
		if len(container.Env) != 7 || !slices.Contains(container.Args, want) {
			t.Errorf("want %s and seven variables, got %v and %v", want, container.Args, container.Env)
		}
	}
}

func TestOpenShiftPicksTheUser(t *testing.T) {
	contextWith := func(values string) *corev1.PodSecurityContext {
		manifests := run(t, helmTemplate(t, "podline", values, "--api-versions", "security.openshift.io/v1"))
		return ofKind[appsv1.Deployment](t, manifests, "Deployment")[0].Spec.Template.Spec.SecurityContext
	}
	if got := contextWith(""); got.RunAsUser != nil || got.RunAsGroup != nil || got.FSGroup != nil || !*got.RunAsNonRoot {
		t.Errorf("by default it asks for %v", got)
	}
	if got := contextWith("podSecurityContext: {runAsUser: 1000680000}"); *got.RunAsUser != 1000680000 || got.FSGroup != nil {
		t.Errorf("given a user, it asks for %v", got)
	}
}

func TestTheUsualValuesReachTheirObjects(t *testing.T) {
	manifests := run(t, helmTemplate(t, "podline", `
commonLabels: {team: sre}
podLabels: {azure.workload.identity/use: "true"}
serviceAccount: {annotations: {eks.amazonaws.com/role-arn: arn}}
priorityClassName: monitoring
extraInitContainers: [{name: first, image: a}]
extraContainers: [{name: proxy, image: b}]
extraVolumes: [{name: ca, secret: {secretName: ca}}]
extraVolumeMounts: [{name: ca, mountPath: /ca}]
notify: {alertmanager: {urls: ["https://a:9093", "https://b:9093"], headers: {X-Scope-OrgID: shop}, serviceAccountToken: true}, caConfigMap: {name: ca}}
`))
	spec := ofKind[appsv1.Deployment](t, manifests, "Deployment")[0].Spec
	pod, account := spec.Template.Spec, ofKind[corev1.ServiceAccount](t, manifests, "ServiceAccount")[0]
	if len(spec.Selector.MatchLabels) != 2 || len(spec.Template.Labels) != 4 || account.Labels["team"] != "sre" || len(account.Annotations) != 1 {
		t.Errorf("it selects %v, of pods with %v, under %v", spec.Selector, spec.Template.Labels, &account)
	}
	if len(pod.InitContainers) != 1 || len(pod.Containers) != 2 || len(pod.Volumes) != 4 || len(pod.Containers[0].VolumeMounts) != 4 || pod.PriorityClassName == "" {
		t.Errorf("the pod is %v", &pod)
	}
	help := string(harness.Run(t, "notify-test", "--help"))
	for _, variable := range pod.Containers[0].Env {
		if flag := strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(variable.Name, "PODLINE"), "_", "-")); !strings.Contains(help, "-"+flag+" ") {
			t.Errorf("%s sets no flag", variable.Name)
		}
	}
}
