package release

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"podline/test/harness"
)

// linesOf returns the lines of each release's file of that name.
func linesOf(t *testing.T, name string, from ...release) (lines []string) {
	for _, r := range from {
		lines = append(lines, strings.Split(strings.TrimSpace(string(r.read(t, name))), "\n")...)
	}
	return lines
}

func TestFlagsRemain(t *testing.T) {
	help := map[string][]byte{}
	for _, line := range linesOf(t, "flags.txt", releases...) {
		command, flag, _ := strings.Cut(line, " ")
		if help[command] == nil {
			help[command] = harness.Run(t, command, "--help")
		}
		if !regexp.MustCompile(`(?m)^ +(-\w, )?` + flag + ` `).Match(help[command]) {
			t.Errorf("%s has lost %s", command, flag)
		}
	}
}

func TestRoutesRemain(t *testing.T) {
	podline := harness.Serve(t, "--no-cluster", "--db", first.database(t))
	for _, line := range linesOf(t, "routes.txt", first) {
		status, rest, _ := strings.Cut(line, " ")
		method, rest, _ := strings.Cut(rest, " ")
		path, body, _ := strings.Cut(rest, " ")
		request, err := http.NewRequestWithContext(t.Context(), method, podline.URL+path, strings.NewReader(body))
		harness.Must(t, err)
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		response, err := http.DefaultClient.Do(request)
		harness.Must(t, err)
		harness.Must(t, response.Body.Close())
		if strconv.Itoa(response.StatusCode) != status {
			t.Errorf("%s %s gives %d, and gave %s", method, path, response.StatusCode, status)
		}
	}
}

// A contract is a JSON Schema or an OpenAPI description, as a set of promises.
type contract struct {
	root     object
	promises map[string]bool
}

func promisesIn(t *testing.T, text []byte) map[string]bool {
	c := contract{root: parse(t, text), promises: map[string]bool{}}
	c.walk("", c.root, nil)
	return c.promises
}

// walk follows references, so that a promise is a member's path and does not depend on a type's name.
func (c contract) walk(path string, value any, within []string) {
	switch value := value.(type) {
	case object:
		for name, inner := range value {
			isMember := strings.HasSuffix(path, ".properties")
			switch {
			case !isMember && slices.Contains(unpromised, name):
			case name == "$ref":
				c.follow(path, inner.(string), within)
			default:
				c.walk(path+"."+name, inner, within)
			}
		}
	case []any:
		for _, item := range value {
			parameter, _ := item.(object)
			name, _ := parameter["name"].(string)
			c.walk(path+"["+name+"]", item, within)
		}
	default:
		c.promises[fmt.Sprint(path, " = ", value)] = true
	}
}

var unpromised = []string{"description", "summary", "title", "example", "info", "$defs", "components"}

func (c contract) follow(path, reference string, within []string) {
	if slices.Contains(within, reference) {
		return
	}
	var target any = c.root
	for name := range strings.SplitSeq(strings.TrimPrefix(reference, "#/"), "/") {
		target = target.(object)[name]
	}
	c.walk(path, target, append(within, reference))
}

func TestMembersAndParametersRemain(t *testing.T) {
	podline := harness.Serve(t, "--no-cluster", "--db", first.database(t))
	for _, name := range []string{"timeline.schema.json", "openapi.json"} {
		today := promisesIn(t, podline.Get("/api/v1/"+name))
		released := map[string]bool{}
		for _, r := range releases {
			maps.Copy(released, promisesIn(t, r.read(t, name+".gz")))
		}
		if len(released) < 500 {
			t.Fatalf("found only %d promises in %s", len(released), name)
		}
		for _, promise := range slices.Sorted(maps.Keys(released)) {
			if !today[promise] {
				t.Errorf("%s has lost %s", name, promise)
			}
		}
	}
}

// refusingCluster returns the kubeconfig of an API server that forbids everything.
func refusingCluster(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	t.Cleanup(server.Close)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	const config = `{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}`
	harness.Must(t, os.WriteFile(path, fmt.Appendf([]byte("---\n"), config, server.URL), 0o600))
	return path
}

func TestMetricsRemain(t *testing.T) {
	podline := harness.Serve(t, "--kubeconfig", refusingCluster(t), "--db", first.database(t), "--capture-logs", "--retention", "36500d")
	harness.Eventually(t, harness.Patience, func() error {
		metrics := podline.Get("/metrics")
		for _, line := range linesOf(t, "metrics.txt", first) {
			words := strings.Fields(line)
			name, kind, labels := words[0], words[1], words[2:]
			pattern := "# TYPE " + name + " " + kind + `\n` + name
			for _, label := range labels {
				pattern += `.*\b` + label + `="`
			}
			if !regexp.MustCompile(pattern).Match(metrics) {
				return fmt.Errorf("lost the metric %s", line)
			}
		}
		return nil
	})
}

func TestHelmValuesRemain(t *testing.T) { forEach(t, checkHelmValues) }

func checkHelmValues(t *testing.T, r release) {
	current, err := os.ReadFile(harness.Root("deploy", "chart", "values.yaml"))
	harness.Must(t, err)
	var today, released object
	harness.Must(t, yaml.Unmarshal(current, &today))
	harness.Must(t, yaml.Unmarshal(r.read(t, "values.yaml"), &released))
	for name, value := range released {
		if _, kept := today[name]; !kept || !holds(today[name], value) {
			t.Errorf("%s was %v, and is %v", name, value, today[name])
		}
	}

	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("needs helm, which is kubernetes-helm in conda-forge")
	}
	// `helm upgrade --reuse-values` gives the templates none of the later values.
	chart := filepath.Join(t.TempDir(), "chart")
	harness.Must(t, os.CopyFS(chart, os.DirFS(harness.Root("deploy", "chart"))))
	harness.Must(t, os.WriteFile(filepath.Join(chart, "values.yaml"), r.read(t, "values.yaml"), 0o600))
	if output, err := exec.Command("helm", "template", "podline", chart).CombinedOutput(); err != nil {
		t.Errorf("the chart does not render with the released values alone: %s", output)
	}
}
