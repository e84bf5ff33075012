package integrations

import (
	"errors"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"podline/internal/cli/client"
	"podline/test/harness"
)

type arguments = map[string]any

// An agent calls tools with the SDK's client.
type agent struct {
	t       *testing.T
	session *mcp.ClientSession
}

func connect(t *testing.T, transport mcp.Transport) agent {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	harness.Must(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return agent{t, session}
}

// call returns a tool's answer, which must be short. A refusal starts with "refused: ".
func (a agent) call(tool string, with arguments) string {
	a.t.Helper()
	result, err := a.session.CallTool(a.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: with})
	harness.Must(a.t, err)
	text := result.Content[0].(*mcp.TextContent).Text
	if len(text) > 6200 {
		a.t.Errorf("%s answers with %d bytes", tool, len(text))
	}
	if result.IsError {
		return "refused: " + text
	}
	return text
}

func TestAnAgentGetsShortAnswersWithinItsRights_Cluster(t *testing.T) {
	t.Parallel()
	lab := harness.ConnectLab(t)
	own, other := lab.Namespace("agent"), lab.Namespace("agent")
	database := filepath.Join(t.TempDir(), "podline.db")
	server := harness.Serve(t, "--kubeconfig", lab.Kubeconfig, "-n", own, "-n", other, "--db", database,
		"--capture-logs", "--probe-counters=off", "--token-sign-in")
	token := lab.Token(own, "reader", "podline")
	lab.Apply(own, deployment("checkout", 1, cannotConnect...)+deployment("catalog", 0)+reader)
	lab.Apply(other, deployment("payroll", 1, cannotConnect...))
	lab.Apply(own, deployment("catalog", 1))
	checkout := arguments{"namespace": own, "subject": "deploy/checkout"}

	// Whoever has the database sees everything.
	operator := connect(t, &mcp.CommandTransport{Command: harness.Command(t, "mcp", "--db", database)})
	harness.Eventually(t, harness.Patience, func() error {
		return errors.Join(
			holds(operator.call("whats_failing", nil), "Deployment/checkout", "Deployment/payroll", "app-crash/cannot-connect"),
			holds(operator.call("explain", checkout), deadAddress))
	})

	remote, err := client.New(server.URL, token)
	harness.Must(t, err)
	relay := harness.Command(t, "mcp", "--server", server.URL)
	relay.Env = append(relay.Env, "PODLINE_TOKEN="+token)
	for _, transport := range []mcp.Transport{
		&mcp.StreamableClientTransport{Endpoint: server.URL + "/mcp", HTTPClient: remote.HTTP()},
		&mcp.CommandTransport{Command: relay},
	} {
		user := connect(t, transport)
		for tool, err := range user.session.Tools(t.Context(), nil) {
			if err != nil || !tool.Annotations.ReadOnlyHint {
				t.Fatalf("%+v: %v", tool, err)
			}
		}
		var answers string
		for _, c := range []struct {
			tool string
			with arguments
			want []string
		}{
			{"whats_failing", nil, []string{"Deployment/checkout", "Fix: ", "Link: " + server.URL}},
			{"explain", checkout, []string{"Failing.", "app-crash/cannot-connect", "Evidence: ", "Fix: ", "Link: " + server.URL + "/workloads/"}},
			{"what_changed", arguments{"namespace": own}, []string{"catalog was scaled from 0 to 1"}},
			{"search", arguments{"words": "check"}, []string{"1 pod found", "Deployment/checkout"}},
			{"search", arguments{"words": "payro"}, []string{"0 pods found"}},
			{"explain", arguments{"namespace": other}, []string{"refused: "}},
			{"explain", arguments{"subject": "deploy/checkout"}, []string{"refused: give the namespace"}},
			{"try_probe_settings", arguments{"namespace": other, "workload": "deploy/any"}, []string{"refused: "}},
			{"try_probe_settings", arguments{"namespace": own, "workload": "deploy/catalog"}, []string{"from the history of"}},
			{"explain_text", arguments{"text": "web-0   0/1   ImagePullBackOff   0   1h"}, []string{"image-pull"}},
		} {
			harness.Eventually(t, harness.Patience, func() error { return holds(user.call(c.tool, c.with), c.want...) })
			answers += user.call(c.tool, c.with)
		}
		if strings.Contains(answers, "payroll") || strings.Contains(answers, "fatal: dial") {
			t.Errorf("the user learns of another namespace, or of a log:\n%s", answers)
		}
	}

	stranger := connect(t, &mcp.CommandTransport{Command: harness.Command(t, "mcp", "--server", server.URL)})
	harness.Must(t, holds(stranger.call("whats_failing", nil), "refused: ", "PODLINE_TOKEN"))
	for audience, isAccepted := range map[string]bool{"podline": true, "vault": false} {
		server.Header = http.Header{"Authorization": {"Bearer " + lab.Token(own, "reader", audience)}}
		if _, err := server.Fetch("/api/v1/timeline?namespace=" + own); (err == nil) != isAccepted {
			t.Errorf("a token for %s gives %v", audience, err)
		}
	}
	for origin, want := range map[string]int{"": http.StatusUnauthorized, "https://elsewhere.example": http.StatusForbidden} {
		request, err := http.NewRequest(http.MethodPost, server.URL+"/mcp", strings.NewReader("{}"))
		harness.Must(t, err)
		request.Header.Set("Origin", origin)
		response, err := http.DefaultClient.Do(request)
		harness.Must(t, err)
		response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("from origin %q: %s", origin, response.Status)
		}
	}
}

func TestTheRelayStartsBeforeItsServer(t *testing.T) {
	t.Parallel()
	address := harness.UnusedAddress(t)
	relay := connect(t, &mcp.CommandTransport{Command: harness.Command(t, "mcp", "--server", "http://"+address)})
	tools, err := relay.session.ListTools(t.Context(), nil)
	if err != nil || len(tools.Tools) == 0 {
		t.Fatalf("it lists %v: %v", tools, err)
	}
	paste := arguments{"text": "web-0   0/1   ImagePullBackOff   0   1h"}
	harness.Must(t, holds(relay.call("explain_text", paste), "refused: cannot reach Podline at http://"+address))

	// It also outlasts the server, as when a port-forward is made again.
	for range 2 {
		server := harness.Serve(t, "--no-cluster", "--listen", address)
		harness.Must(t, holds(relay.call("explain_text", paste), "image-pull"))
		server.Stop()
	}
}
