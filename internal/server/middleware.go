package server

import (
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"podline/web/static"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; frame-ancestors 'none'"

// protect sets the headers that every answer carries.
func protect(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		header := c.Response().Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin") // an incident's address is its secret
		header.Set("Cache-Control", "no-store")
		return next(c)
	}
}

// limited bounds a request's time, its connection's included, and the size of its body.
func limited(deadline time.Duration, bodyBytes int64) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if c.Request().ContentLength > bodyBytes {
				return &http.MaxBytesError{Limit: bodyBytes}
			}
			ctx, cancel := context.WithTimeout(c.Request().Context(), deadline)
			defer cancel()
			request := c.Request().WithContext(ctx)
			request.Body = http.MaxBytesReader(c.Response(), request.Body, bodyBytes)
			c.SetRequest(request)

			// The connection gets a little longer, to say that time ran out.
			connection, limit := http.NewResponseController(c.Response()), time.Now().Add(deadline+5*time.Second)
			_ = connection.SetReadDeadline(limit) // a writer that has no deadlines needs none
			_ = connection.SetWriteDeadline(limit)
			return next(c)
		}
	}
}

func serveAsset(c echo.Context) error {
	for _, asset := range static.Assets {
		if asset.Name != c.Param("name") {
			continue
		}
		// A page from before an upgrade gets today's asset, but not to keep.
		if asset.Path() == c.Request().URL.Path {
			c.Response().Header().Set("Cache-Control", "public, max-age=31536000, immutable")
		}
		return c.Blob(http.StatusOK, asset.ContentType, []byte(asset.Text))
	}
	return echo.ErrNotFound
}
