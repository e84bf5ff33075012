package server_test

import (
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"podline/internal/importer/demo"
)

func TestAnAgentsAnswersAreShortAndClaimNoEndThatWasNotSeen(t *testing.T) {
	observations, now, err := demo.ReadAll(t.Context())
	must(t, err)
	site := serve(t, observations, now)
	transport := &mcp.StreamableClientTransport{Endpoint: site.URL + "/mcp"}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	tried := []string{"liveness.failureThreshold=30"}
	for _, c := range []struct {
		tool string
		with map[string]any
		want string
	}{
		{"whats_failing", map[string]any{"namespace": "night-pss"}, "still so when last seen"},
		{"whats_failing", map[string]any{"namespace": "nowhere"}, "Not known."},
		{"whats_failing", map[string]any{"from": "soon"}, "from: "},
		{"explain", map[string]any{"namespace": "cases"}, "more findings"},
		{"explain", map[string]any{"namespace": "night-data", "subject": "sts/cache"}, "When: ended"},
		{"what_changed", map[string]any{"namespace": "night-shop"}, "Secret payments-db"},
		{"try_probe_settings", map[string]any{"namespace": "night-shop", "workload": "deploy/thumbnailer", "set": tried}, "killed"},
		{"try_probe_settings", map[string]any{"namespace": "night-shop", "workload": "deploy/thumbnailer", "set": []string{"speed=9"}}, "speed"},
		{"search", map[string]any{"words": "exceeded quota"}, "Deployment/api in namespace night-quota"},
		{"explain_text", map[string]any{"text": "hello"}, "Podline reads"},
	} {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: c.tool, Arguments: c.with})
		if err != nil {
			t.Fatal(err)
		}
		text := result.Content[0].(*mcp.TextContent).Text
		t.Log(text)
		if !strings.Contains(text, c.want) || len(text) > 6200 {
			t.Errorf("%s %v lacks %q, or is long at %d bytes:\n%s", c.tool, c.with, c.want, len(text), text)
		}
	}
}
