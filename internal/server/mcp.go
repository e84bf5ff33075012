package server

import (
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"podline/internal/server/agent"
)

// maxMCPBytes leaves room for JSON's escapes in the longest text.
const maxMCPBytes = 2 * agent.MaxText

// answerAgent keeps no session, so each call has the rights of whoever signed that request.
func (s *Server) answerAgent(c echo.Context) error {
	_, view := s.view(c)
	base := s.BaseURL
	if base == nil {
		base = &url.URL{Scheme: c.Scheme(), Host: c.Request().Host}
	}
	tools := agent.Tools{View: view, BaseURL: base, Now: s.Now, Version: s.Version}
	// The gate has checked the host and the origin. The SDK's own check would refuse a proxy on this machine.
	options := &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true, DisableLocalhostProtection: true, PropagateRequestCancellation: true}
	mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools.Server() }, options).ServeHTTP(c.Response(), c.Request())
	return nil
}
