package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/a-h/templ"
	"github.com/dustin/go-humanize"
	"github.com/labstack/echo/v4"

	"podline/internal/base/refusal"
	"podline/internal/store/stored"
	"podline/web/templates"
)

// Problem is the API's answer to a request that it cannot serve.
type Problem struct {
	Error string `json:"error"`

	// Field names the parameter or member that is at fault, if one is.
	Field string `json:"field,omitempty"`
}

// invalid returns the error for a field that cannot be used.
func invalid(field, format string, args ...any) error {
	return &refusal.Error{Kind: refusal.ErrInvalid, Field: field, Message: fmt.Sprintf(format, args...)}
}

var statuses = map[error]int{
	refusal.ErrInvalid:   http.StatusBadRequest,
	refusal.ErrForbidden: http.StatusForbidden,
	refusal.ErrNotFound:  http.StatusNotFound,
	refusal.ErrConflict:  http.StatusConflict,
	refusal.ErrGone:      http.StatusGone,
	refusal.ErrTooLarge:  http.StatusRequestEntityTooLarge,
}

const databaseAway = "Podline cannot reach its database. Recording holds back until it can, and then goes on from where it was"

func explainError(err error) (int, Problem) {
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return statuses[refused.Kind], Problem{Error: refused.Message, Field: refused.Field}
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		limit := humanize.IBytes(uint64(tooLarge.Limit))
		return http.StatusRequestEntityTooLarge, Problem{Error: "the request is larger than the limit of " + limit}
	}
	if refused, ok := errors.AsType[*echo.HTTPError](err); ok {
		if refused.Code == http.StatusNotFound {
			return refused.Code, Problem{Error: "there is nothing at this address"}
		}
		return refused.Code, Problem{Error: fmt.Sprint(refused.Message)}
	}
	if errors.Is(err, stored.ErrAway) {
		return http.StatusServiceUnavailable, Problem{Error: databaseAway}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return http.StatusServiceUnavailable, Problem{Error: "this took too long; ask for a shorter range or fewer pods"}
	}
	return http.StatusInternalServerError, Problem{Error: "Podline failed to answer; its log says why"}
}

// answerError tells the user what went wrong, as a page or as JSON.
func (s *Server) answerError(err error, c echo.Context) {
	status, problem := explainError(err)
	if c.Request().Context().Err() != nil && errors.Is(err, context.Canceled) && !c.Response().Committed {
		return // they have left
	}
	hasLeft := errors.Is(err, errReaderLeft) || errors.Is(err, context.Canceled)
	if status == http.StatusInternalServerError && !hasLeft {
		slog.Error("a request failed", "route", c.Path(), "error", err)
	}
	if c.Response().Committed {
		// Only a broken connection tells a client that what it has got is not the whole.
		panic(http.ErrAbortHandler)
	}
	c.Response().Header().Del(echo.HeaderContentDisposition)
	c.Response().Header().Del(echo.HeaderContentType)
	if status == http.StatusServiceUnavailable {
		c.Response().Header().Set(echo.HeaderRetryAfter, "5")
	}
	if strings.HasPrefix(c.Request().URL.Path, "/api/") {
		err = c.JSON(status, problem)
	} else {
		outlastDeadline(c)
		err = render(c, status, s.errorPage(c, status, asSentence(problem.Error)))
	}
	if err != nil {
		slog.Debug("could not report an error", "error", err)
	}
}

// outlastDeadline lets an error be drawn when the request's own time is what ran out.
func outlastDeadline(c echo.Context) {
	c.SetRequest(c.Request().WithContext(context.WithoutCancel(c.Request().Context())))
}

func (s *Server) errorPage(c echo.Context, status int, message string) templ.Component {
	site := s.site(c)
	isOfSubject := slices.Contains(c.ParamNames(), "name") || slices.Contains(c.ParamNames(), "namespace")
	switch {
	case c.Request().Method == http.MethodPost && c.Path() == "/paste":
		site.Problems["text"] = message
		return templates.PastePage(pasteView(site, c.Request().PostForm))
	case message == asSentence(databaseAway):
		return templates.AwayPage(site, message)
	case status == http.StatusNotFound && isOfSubject:
		return templates.AwaitedPage(site, message)
	}
	return templates.ErrorPage(site, http.StatusText(status), message)
}

func asSentence(message string) string {
	if message == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(message)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(message[size:], ".") + "."
}
