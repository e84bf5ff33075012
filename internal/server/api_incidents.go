package server

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"podline/internal/analysis/document"
	"podline/internal/query/history"
	"podline/internal/query/incident"
)

// NewIncident is the body of a request to save an incident.
type NewIncident struct {
	Title string `json:"title"`
	Note  string `json:"note,omitempty"`
	IncidentSubject

	// Subjects are further ones to freeze with it, in any namespaces.
	Subjects []IncidentSubject `json:"subjects,omitempty"`

	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`

	// Logs keeps the captured logs.
	Logs bool `json:"logs,omitempty"`
}

// IncidentSubject names a namespace or something in it, or a node.
type IncidentSubject struct {
	Cluster   string `json:"cluster,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Pod       string `json:"pod,omitempty"`
	UID       string `json:"uid,omitempty"`
	Workload  string `json:"workload,omitempty"` // NAME or KIND/NAME
	Service   string `json:"service,omitempty"`
	Node      string `json:"node,omitempty"`
}

// SavedIncident says where an incident now is.
type SavedIncident struct {
	ID  string `json:"id"`
	URL string `json:"url"`
}

// IncidentChange is the body of a request to retitle an incident.
type IncidentChange struct {
	Title string  `json:"title"`
	Note  *string `json:"note,omitempty"`

	// Revision is optional. If the incident no longer has it, the change is refused with 409.
	Revision string `json:"revision,omitempty"`
}

func (i IncidentSubject) query(from, to string) url.Values {
	return url.Values{
		"cluster": {i.Cluster}, "namespace": {i.Namespace}, "pod": {i.Pod}, "uid": {i.UID},
		"workload": {i.Workload}, "service": {i.Service}, "node": {i.Node}, "from": {from}, "to": {to},
	}
}

// unreadable returns the error for a body that could not be read.
func unreadable(err error) error {
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	if tooLarge || errors.Is(err, errBusy) || errors.Is(err, errStalled) {
		return err
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
		return invalid(mistyped.Field, "%s cannot be a JSON %s", mistyped.Field, mistyped.Value)
	}
	return invalid("", "the body cannot be read: %v", err)
}

func decodeBody(c echo.Context, into any) error {
	decoder := json.NewDecoder(c.Request().Body)
	decoder.DisallowUnknownFields() // a misspelt "pod" would freeze the whole namespace
	if err := decoder.Decode(into); err != nil {
		return unreadable(err)
	}
	return nil
}

func (s *Server) postIncident(c echo.Context) error {
	var body NewIncident
	if err := decodeBody(c, &body); err != nil {
		return err
	}
	if body.IncidentSubject != (IncidentSubject{}) || len(body.Subjects) == 0 {
		body.Subjects = append([]IncidentSubject{body.IncidentSubject}, body.Subjects...)
	}
	if len(body.Subjects) > history.MaxSubjects {
		return invalid("subjects", "an incident takes at most %d subjects", history.MaxSubjects)
	}
	draft := incident.Draft{Title: body.Title, Note: body.Note, Logs: body.Logs}
	for _, subject := range body.Subjects {
		request, err := s.parseRequest(c, subject.query(body.From, body.To))
		if err != nil {
			return err
		}
		draft.Request = document.Request{Subjects: append(draft.Subjects, request.Subjects...), From: request.From, To: request.To}
	}
	saved, err := s.saveIncident(c, draft)
	if err != nil {
		return err
	}
	site := s.site(c)
	c.Response().Header().Set(echo.HeaderLocation, site.Base+"/api/v1/incidents/"+saved.ID)
	return c.JSON(http.StatusCreated, SavedIncident{ID: saved.ID, URL: site.Origin + site.Base + "/incidents/" + saved.ID})
}

func (s *Server) saveIncident(c echo.Context, draft incident.Draft) (*incident.Incident, error) {
	ctx, view := s.view(c)
	release, err := s.limits.analyses.take(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	return view.Incidents.Save(ctx, draft)
}

func (s *Server) listIncidents(c echo.Context) error {
	part, err := parsePaging(c.QueryParams())
	if err != nil {
		return err
	}
	ctx, view := s.view(c)
	incidents, err := view.Incidents.List(ctx, part)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, incidents)
}

func (s *Server) getIncident(c echo.Context) error {
	query := c.QueryParams()
	wanted, err := parseDownload(query)
	if err != nil {
		return err
	}
	ctx, view := s.view(c)
	about, err := view.Incidents.Get(ctx, c.Param("id"))
	if err != nil {
		return err
	}
	release, err := s.downloadPlaces(about.Request).take(ctx)
	if err != nil {
		return err
	}
	defer release()
	frozen, err := view.Incidents.Open(ctx, about.ID)
	if err != nil {
		return err
	}

	changesIt := wanted.isFile() || wanted.observations || query.Get("from")+query.Get("to")+query.Get("again") != ""
	if !changesIt {
		wanted.announce(c, frozen.Request)
		_, err := impatientWriter{c}.Write(frozen.JSON)
		return err
	}
	doc, err := incidentToSend(frozen, query, wanted)
	if err != nil {
		return err
	}
	return wanted.send(c, doc, frozen.Title, frozen.Note)
}

func incidentToSend(frozen *incident.Frozen, query url.Values, wanted download) (*document.Document, error) {
	doc, _, err := readIncident(frozen, query)
	if err != nil {
		return nil, err
	}
	from, to, err := parseRange(query, doc.Now, wanted.zone)
	if err != nil {
		return nil, err
	}
	if _, err := narrow(doc, from, to, wanted.zone); err != nil {
		return nil, err
	}
	doc.Timeline = *doc.Clip(doc.Span())
	if wanted.observations {
		if doc.Observations, err = frozen.Observations(); err != nil {
			return nil, err
		}
	}
	// A file gets passed on, so it has logs only on request.
	if wanted.isFile() && !wanted.logs {
		doc.DropLogs()
	}
	return doc, nil
}

// readIncident returns its document as it was saved or, if the query says so, as today's rules make it.
func readIncident(frozen *incident.Frozen, query url.Values) (doc *document.Document, again bool, err error) {
	again, err = parseSwitch(query, "again")
	switch {
	case err != nil:
	case again:
		doc, err = frozen.AnalyseAgain()
	default:
		doc, err = frozen.Document()
	}
	return doc, again, err
}

func (s *Server) patchIncident(c echo.Context) error {
	var change IncidentChange
	if err := decodeBody(c, &change); err != nil {
		return err
	}
	ctx, view := s.view(c)
	saved, err := view.Incidents.Edit(ctx, c.Param("id"), incident.Edit{Title: change.Title, Note: change.Note, Revision: change.Revision})
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, saved)
}

func (s *Server) deleteIncident(c echo.Context) error {
	ctx, view := s.view(c)
	if err := view.Incidents.Delete(ctx, c.Param("id")); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}
