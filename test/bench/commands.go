package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// commandCalls returns a call of each command, and the commands that the program says it has.
func (b *bench) commandCalls(v *visitor) (map[string][]call, []string, error) {
	help, err := exec.CommandContext(v.ctx, b.podline, "--help").Output()
	_, commands, _ := strings.Cut(string(help), "Available Commands:")
	var names []string
	for _, match := range regexp.MustCompile(`(?m)^  ([a-z-]+) `).FindAllStringSubmatch(commands, -1) {
		if !strings.HasPrefix(match[1], "-") {
			names = append(names, "podline "+match[1])
		}
	}
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	context.AfterFunc(v.ctx, receiver.Close)

	calls := map[string][]call{
		"podline serve":   {{variant: "see list and pages"}},
		"podline import":  {{variant: "see import"}},
		"podline copy":    {{variant: "see postgres"}},
		"podline sign-in": {{variant: "it only reads a file in Podline's pod"}},
	}
	const workload = " -n {namespace} deploy/{workload}"
	cluster, address := " --kubeconfig "+b.path("kubeconfig"), strings.TrimPrefix(v.url, "http://")
	for _, command := range []struct{ variant, line string }{
		{"", "backup --db " + v.database + " {new}"},
		{"", "completion bash"},
		{"asking the server", "explain --server " + v.url + workload},
		{"asking the cluster", "explain" + cluster + workload},
		{"a workload", "export --db " + v.database + workload},
		{"a namespace", "export --db " + v.database + " -n team-4"},
		{"", "healthcheck --listen " + address},
		{"", "help"},
		{"to start and end", "mcp --db " + v.database},
		{"", "notify-test --notify-webhook " + receiver.URL},
		{"a namespace for a second", "record --duration 1s -n {namespace} {new}" + cluster},
		{"", "tune --db " + v.database + workload},
		{"watching for a second", "verify --for 1s" + cluster + workload},
		{"", "version"},
	} {
		name := "podline " + strings.Fields(command.line)[0]
		calls[name] = append(calls[name], call{command.variant, func(i int) error {
			line := strings.ReplaceAll(v.fill(command.line, i), "{new}", b.fresh("output"))
			return run(exec.CommandContext(v.ctx, b.podline, strings.Fields(line)...))
		}})
	}
	return calls, names, err
}

// toolCalls returns a call of each MCP tool, and the tools that the server says it has.
func (v *visitor) toolCalls() (map[string][]call, []string, error) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(v.ctx, &mcp.StreamableClientTransport{Endpoint: v.url + "/mcp"}, nil)
	if err != nil {
		return nil, nil, err
	}
	listed, err := session.ListTools(v.ctx, nil)
	if err != nil {
		return nil, nil, err
	}
	var names []string
	for _, tool := range listed.Tools {
		names = append(names, "MCP "+tool.Name)
	}
	text, err := json.Marshal(map[string]string{"text": v.paste})
	calls := map[string][]call{}
	for _, tool := range []struct{ name, variant, arguments string }{
		{"whats_failing", "", `{}`},
		{"explain", "a workload", `{"namespace":"{namespace}","subject":"deploy/{workload}"}`},
		{"explain", "a namespace", `{"namespace":"{namespace}"}`},
		{"what_changed", "", `{"namespace":"{namespace}"}`},
		{"search", "", `{"words":"{workload}"}`},
		{"try_probe_settings", "", `{"namespace":"{namespace}","workload":"deploy/{workload}"}`},
		{"explain_text", "", string(text)},
	} {
		calls["MCP "+tool.name] = append(calls["MCP "+tool.name], call{tool.variant, func(i int) error {
			result, err := session.CallTool(v.ctx, &mcp.CallToolParams{Name: tool.name, Arguments: json.RawMessage(v.fill(tool.arguments, i))})
			if err == nil && result.IsError {
				return fmt.Errorf("the tool failed: %v", result.Content[0])
			}
			return err
		}})
	}
	return calls, names, err
}
