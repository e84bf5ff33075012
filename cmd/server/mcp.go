package main

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"podline/internal/app/backend"
	"podline/internal/server/agent"
)

type mcpFlags struct {
	history historyFlags
	baseURL string
}

func newMCPCommand() *cobra.Command {
	var f mcpFlags
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Answer an AI agent over standard input and output",
		Long: "MCP gives an agent read-only tools of the Model Context Protocol, which answer from a database\n" +
			"or from a running Podline. An agent that speaks HTTP can use that Podline's /mcp instead.",
		Example: "  podline mcp --server https://podline.example.com",
		Args:    cobra.NoArgs,
		RunE:    f.run,
	}
	f.history.register(cmd)
	cmd.Flags().StringVar(&f.baseURL, "base-url", "http://127.0.0.1:8080", "`URL` at which the database is served, for links")
	return cmd
}

func (f *mcpFlags) run(cmd *cobra.Command, _ []string) error {
	startLogging(cmd, slog.LevelWarn)
	ctx := cmd.Context()
	if f.history.server.given() {
		return f.relay(ctx)
	}
	base, err := parseBaseURL(f.baseURL)
	if err != nil || base == nil {
		return fmt.Errorf("--base-url is %q; it takes a URL such as https://tools.example.com/podline", f.baseURL)
	}
	return f.history.withView(ctx, func(view *backend.View) error {
		return serveAgent(ctx, agent.Tools{View: view, BaseURL: base, Now: time.Now, Version: version()}.Server())
	})
}

func (f *mcpFlags) relay(ctx context.Context) error {
	remote, err := f.history.server.client()
	if err != nil {
		return err
	}
	connect := func(ctx context.Context) (*mcp.ClientSession, error) {
		// The API says better than the protocol does what is wrong with an address or a token.
		if err := remote.JSON(ctx, "/api/v1/status", nil, &struct{}{}); err != nil {
			return nil, err
		}
		transport := &mcp.StreamableClientTransport{Endpoint: remote.URL("/mcp"), HTTPClient: remote.HTTP(), DisableStandaloneSSE: true}
		return mcp.NewClient(&mcp.Implementation{Name: "podline", Version: version()}, nil).Connect(ctx, transport, nil)
	}
	return serveAgent(ctx, agent.Relay(connect, version()))
}

func serveAgent(ctx context.Context, server *mcp.Server) error {
	if err := server.Run(ctx, &mcp.StdioTransport{}); ctx.Err() == nil {
		return err
	}
	return nil
}
