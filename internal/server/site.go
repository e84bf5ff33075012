package server

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"podline/internal/access"
	"podline/internal/access/auth"
	"podline/internal/base/refusal"
	"podline/internal/base/when"
	"podline/web/templates"
)

// site returns what the request's page needs to know of where it is and who it is for.
func (s *Server) site(c echo.Context) *templates.Site {
	ctx := c.Request().Context()
	site := &templates.Site{
		Origin:   c.Scheme() + "://" + c.Request().Host,
		Path:     c.Request().URL.EscapedPath(),
		Query:    maps.Clone(c.QueryParams()),
		Zone:     time.UTC,
		Demo:     s.Demo,
		Browsing: s.Browsing,
		User:     auth.ViewerOf(ctx).Name(),
		Hidden:   auth.HiddenFrom(ctx),
		Problems: map[string]string{},
	}
	maps.DeleteFunc(site.Query, func(_ string, values []string) bool { return values[0] == "" })
	if chosen := site.Query.Get("cluster"); chosen != "" {
		site.Hidden = slices.DeleteFunc(site.Hidden, func(h access.Hidden) bool { return h.Cluster != chosen })
	}
	if s.BaseURL != nil {
		site.Base, site.Origin = s.BaseURL.Path, s.BaseURL.Scheme+"://"+s.BaseURL.Host
	}
	if auth.CanSignOut(ctx) {
		site.SignOutURL = site.Base + auth.SignOutPath
	}
	if theme := preference(c, "theme"); theme == "light" || theme == "dark" {
		site.Theme = theme
	}
	if own, err := when.Zone(preference(c, "tz")); err == nil {
		site.Zone = own
	}
	if name := site.Query.Get("tz"); name != "" {
		if chosen, err := when.Zone(name); err == nil {
			site.Zone = chosen
		} else {
			site.Problems["tz"] = asSentence(err.Error())
		}
	}
	return site
}

// preference returns what the page's script has noted of the reader's browser.
func preference(c echo.Context, name string) string {
	cookie, err := c.Cookie("podline_" + name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// plotWidth returns how many pixels the reader's charts have.
func plotWidth(c echo.Context) int {
	const narrowest, widest = 200, 2000
	width, err := strconv.Atoi(preference(c, "width"))
	if err != nil {
		return templates.DefaultWidth
	}
	return min(max(width, narrowest), widest)
}

// noteProblem puts an error about one of the page's fields beside that field, and reports whether it was one.
func noteProblem(site *templates.Site, err error) bool {
	refused, ok := errors.AsType[*refusal.Error](err)
	if !ok || !errors.Is(err, refusal.ErrInvalid) {
		return false
	}
	field := refused.Field
	if field == "search" {
		field = "q"
	}
	if site.Query.Get(field) == "" || site.Problems[field] != "" {
		return false
	}
	site.Problems[field] = asSentence(refused.Message)
	return true
}

// show renders a page, as a bad request if one of its fields had a problem.
func show(c echo.Context, site *templates.Site, page templ.Component) error {
	if len(site.Problems) > 0 {
		return render(c, http.StatusBadRequest, page)
	}
	return render(c, http.StatusOK, page)
}

// showPaged is show for one page of a list. A page past the end leads to the last.
func showPaged(c echo.Context, site *templates.Site, pager templates.Pager, page templ.Component) error {
	if last := pager.LastPage(); pager.Page > last {
		return redirect(c, site.Here(pager.Param, strconv.Itoa(last)))
	}
	return show(c, site, page)
}

func render(c echo.Context, status int, page templ.Component) error {
	buffer := templ.GetBuffer()
	defer templ.ReleaseBuffer(buffer)
	if err := page.Render(c.Request().Context(), buffer); err != nil {
		return err
	}
	return c.HTMLBlob(status, buffer.Bytes())
}

func redirect(c echo.Context, to templ.SafeURL) error {
	return c.Redirect(http.StatusSeeOther, string(to))
}
