package release

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"podline/test/harness"
)

// secret begins each that the second release's workloads planted, and that it stored in the clear.
const secret = "s3cr3t"

func secretsIn(text []byte) []string {
	found := regexp.MustCompile(secret+`[-a-z]*`).FindAllString(string(text), -1)
	return slices.Compact(slices.Sorted(slices.Values(found)))
}

func wantMasked(t *testing.T, what string, text []byte) {
	t.Helper()
	if found := secretsIn(text); len(found) > 0 || len(text) == 0 {
		t.Errorf("%s has %d bytes, with %q", what, len(text), found)
	}
}

func TestTheReleaseStoredEverySecret(t *testing.T) {
	want := []string{"s3cr3t-command", "s3cr3t-env", "s3cr3t-log", "s3cr3t-output", "s3cr3t-termination", "s3cr3t-waiting"}
	for _, name := range []string{"export.json.gz", "postgres-export.json.gz", "recording.jsonl.gz"} {
		if got := secretsIn(second.read(t, name)); !slices.Equal(got, want) {
			t.Errorf("%s has %q", name, got)
		}
	}
}

func TestStoredSecretsAreMasked(t *testing.T) {
	onBothEngines(t, func(t *testing.T, in installation) {
		podline := harness.Serve(t, "--no-cluster", "--db", in.address)
		const all = "from=2020-01-01&logs=true"
		paths := []string{
			"/?" + all, "/pods?" + all, "/namespaces/released?" + all, "/workloads/released/Deployment/web?" + all, "/services/released/web?" + all,
			"/pods/released/cache?" + all, "/pods/released/crasher?" + all, "/pods/released/late?" + all,
			"/incidents", "/incidents/" + in.incident, "/api/v1/incidents", "/api/v1/pods?" + all, "/api/v1/findings?" + all,
		}
		for _, format := range []string{"json", "html", "svg", "markdown"} {
			paths = append(paths, "/api/v1/timeline?namespace=released&observations=true&format="+format+"&"+all,
				"/api/v1/incidents/"+in.incident+"?logs=true&format="+format)
			wantMasked(t, "an export as "+format, harness.Run(t, "export", "--db", in.address, "-n", "released", "--logs", "-o", format))
			wantMasked(t, "the incident as "+format, harness.Run(t, "export", "--db", in.address, "--incident", in.incident, "--logs", "-o", format))
		}
		for _, path := range paths {
			wantMasked(t, path, podline.Get(path))
		}

		transport := &mcp.StreamableClientTransport{Endpoint: podline.URL + "/mcp"}
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
		harness.Must(t, err)
		defer session.Close()
		ask := func(tool string, arguments object) {
			arguments["namespace"], arguments["from"] = "released", "2020-01-01"
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
			harness.Must(t, err)
			answer, err := json.Marshal(result.Content)
			if harness.Must(t, err); result.IsError {
				t.Errorf("%s refuses %v: %s", tool, arguments, answer)
			}
			wantMasked(t, "the answer of "+tool, answer)
		}
		ask("whats_failing", object{})
		for _, subject := range []string{"deploy/web", "pod/cache", "pod/crasher", "pod/late"} {
			ask("explain", object{"subject": subject})
		}
	})
}

func TestSecretsInFilesAreMasked(t *testing.T) {
	for _, file := range []string{"export.json.gz", "recording.jsonl.gz"} {
		for _, format := range []string{"text", "json"} {
			wantMasked(t, file+" as "+format, harness.Run(t, "explain", "-o", format, second.path(file)))
		}
		imported := filepath.Join(t.TempDir(), "imported.db")
		harness.Run(t, "import", "--db", imported, second.path(file))
		wantMasked(t, "an import of "+file, harness.Run(t, "export", "--db", imported, "-n", "released", "--logs"))
	}
}
