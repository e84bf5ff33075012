package main

import (
	"os"
	"strings"
	"testing"
)

func TestTheCheckOfManifests(t *testing.T) {
	const (
		settings = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n"
		faulty   = settings + `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: shop, image: "shop:1", ports: [{name: http, containerPort: 80}], readinessProbe: {httpGet: {port: admin}}}
`
		widget = "apiVersion: example.org/v1\nkind: Widget\nmetadata: {name: main}\n"
	)
	sound := strings.Replace(faulty, "port: admin", "port: http", 1)
	muting := func(code string) string {
		return strings.Replace(faulty, "{name: web}", "{name: web, annotations: {podline/mute: "+code+"}}", 1)
	}
	t.Chdir(t.TempDir())
	t.Setenv("GITHUB_ACTIONS", "true")
	for name, test := range map[string]struct {
		input string
		exit  int
		says  string
	}{
		"sound":                      {sound, 0, "Passed"},
		"faulty":                     {faulty, 2, "::error file=all.yaml,line=5,"},
		"muted":                      {muting("probe-wrong-port"), 0, "all.yaml:5: probe-wrong-port is muted"},
		"another code muted":         {muting("oom-killed"), 2, "all.yaml:5: warning probe-wrong-port"},
		"sound, with a quoted count": {strings.Replace(sound, "replicas: 2", `replicas: "2"`, 1), 1, "replicas"},
		"nothing to check":           {settings, 0, "Passed"},
		"a custom object":            {widget, 0, "Passed"},
		"a status that is not known": {widget + "status: {colour: mauve}\n", 1, ""},
		"empty":                      {"", 1, ""},
	} {
		if err := os.WriteFile("all.yaml", []byte(test.input), 0o600); err != nil {
			t.Fatal(err)
		}
		_, stderr, err := execute(t, "", "podline", "explain", "--fail-on", "warning", "all.yaml")
		exit := 0
		if err != nil {
			exit = exitCode(err)
		}
		if exit != test.exit || !strings.Contains(stderr, test.says) {
			t.Errorf("%s: exits with %d for %v, having said:\n%s", name, exit, err, stderr)
		}
	}
}
