package server

import (
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"slices"

	"github.com/labstack/echo/v4"

	"podline/internal/analysis/document"
	"podline/internal/base/refusal"
	"podline/internal/query/incident"
	"podline/web/templates"
)

const incidentsPerPage = 50

func (s *Server) goToIncident(c echo.Context, id string) error {
	return redirect(c, s.site(c).URL("/incidents/"+id))
}

// draftOf reads what every form that saves an incident has.
func draftOf(fields url.Values, request document.Request) incident.Draft {
	return incident.Draft{Title: fields.Get("title"), Note: fields.Get("note"), Token: fields.Get("token"), Request: request}
}

func (s *Server) saveIncidentForm(c echo.Context) error {
	if err := c.Request().ParseForm(); err != nil {
		return unreadable(err)
	}
	saved, err := s.saveFromForm(c, c.Request().PostForm)
	if err != nil {
		return s.returnForm(c, err, nil)
	}
	return s.goToIncident(c, saved.ID)
}

func (s *Server) saveFromForm(c echo.Context, fields url.Values) (*incident.Incident, error) {
	request, err := s.parseRequest(c, fields)
	if err != nil {
		return nil, err
	}
	draft := draftOf(fields, ownSubjectFirst(request, fields.Get("own-kind")))
	if draft.Logs, err = parseSwitch(fields, "logs"); err != nil {
		return nil, err
	}
	return s.saveIncident(c, draft)
}

// ownSubjectFirst puts the subject of the page that was shared before those that were ticked, since the first leads.
func ownSubjectFirst(request document.Request, kind string) document.Request {
	if i := slices.IndexFunc(request.Subjects, func(s document.Subject) bool { return s.Kind == kind }); i > 0 {
		request.Subjects[0], request.Subjects[i] = request.Subjects[i], request.Subjects[0]
	}
	return request
}

// returnForm answers an incident's form that could not be saved with the form itself, so that nothing typed is lost.
// Newer is the incident as someone else has changed it, if that is why.
func (s *Server) returnForm(c echo.Context, cause error, newer *incident.Incident) error {
	status, problem := explainError(cause)
	if status == http.StatusInternalServerError {
		slog.Error("an incident could not be saved", "error", cause)
	}
	site := s.site(c)
	field := problem.Field
	if field != "title" && field != "note" {
		field = "form"
	}
	site.Problems[field] = asSentence(problem.Error)
	outlastDeadline(c)
	if status == http.StatusNotFound {
		return render(c, status, templates.UnsavedPage(site, c.Request().PostForm))
	}
	return render(c, status, templates.IncidentFormPage(site, c.Request().PostForm, newer))
}

func (s *Server) editIncidentForm(c echo.Context) error {
	if err := c.Request().ParseForm(); err != nil {
		return unreadable(err)
	}
	ctx, view := s.view(c)
	id, fields := c.Param("id"), c.Request().PostForm
	edit := incident.Edit{Title: fields.Get("title"), Note: new(fields.Get("note")), Revision: fields.Get("revision")}
	_, err := view.Incidents.Edit(ctx, id, edit)
	if err == nil {
		return s.goToIncident(c, id)
	}
	if !errors.Is(err, refusal.ErrConflict) {
		return s.returnForm(c, err, nil)
	}
	newer, readErr := view.Incidents.Get(ctx, id)
	if readErr != nil {
		return s.returnForm(c, readErr, nil)
	}
	fields.Set("revision", newer.Revision)
	return s.returnForm(c, err, newer)
}

func (s *Server) deleteIncidentForm(c echo.Context) error {
	ctx, view := s.view(c)
	if err := view.Incidents.Delete(ctx, c.Param("id")); err != nil {
		return err
	}
	return redirect(c, s.site(c).URL("/incidents"))
}

func (s *Server) incidentsPage(c echo.Context) error {
	site := s.site(c)
	part, pager, err := parsePage(site.Query, incidentsPerPage)
	if err != nil {
		return err
	}
	ctx, view := s.view(c)
	incidents, err := view.Incidents.List(ctx, part)
	if err != nil {
		return err
	}
	pager.Total, pager.TotalIsLowerBound = incidents.Total, incidents.AtLeast
	return showPaged(c, site, pager, templates.IncidentsPage(site, incidents.Items, pager))
}

func (s *Server) incidentPage(c echo.Context) error {
	site := s.site(c)
	ctx, view := s.view(c)
	frozen, err := view.Incidents.Open(ctx, c.Param("id"))
	if err != nil {
		return err
	}
	doc, again, err := readIncident(frozen, site.Query)
	if err != nil {
		return err
	}
	if address, ok := resolvedAddress(site, doc.Now); ok {
		return redirect(c, address)
	}
	v := templates.IncidentView{Incident: frozen.Incident, Again: again}
	from, to := pageRange(site, doc.Now)
	v.RangeWasCut, err = narrow(doc, from, to, site.Zone)
	if err != nil && !noteProblem(site, err) {
		return err
	}
	v.Zoomed = err == nil && (!from.IsZero() || !to.IsZero())
	v.Timeline = s.draw(c, site, doc)
	v.Unlinked = frozen.Pasted
	return show(c, site, templates.IncidentPage(v))
}
