package server_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"podline/internal/analysis/document"
	"podline/internal/base/paging"
	"podline/internal/query/incident"
	"podline/internal/query/overview"
	"podline/internal/server"
)

// contract checks answers against the OpenAPI description and the schema that the site itself serves.
type contract struct {
	*site
	compiler *jsonschema.Compiler
	paths    map[string]any
}

func contractOf(s *site) contract {
	c := contract{site: s, compiler: jsonschema.NewCompiler()}
	c.compiler.AssertFormat()
	for _, name := range []string{"timeline.schema.json", "openapi.json"} {
		parsed, err := jsonschema.UnmarshalJSON(strings.NewReader(s.get("/api/v1/"+name).expect(s.t, http.StatusOK).body))
		must(s.t, err)
		must(s.t, c.compiler.AddResource(name, parsed))
		c.paths, _ = parsed.(map[string]any)["paths"].(map[string]any)
	}
	return c
}

func (c contract) satisfies(location string, a answer) {
	c.t.Helper()
	schema, err := c.compiler.Compile(location)
	must(c.t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(a.body))
	must(c.t, err)
	if err := schema.Validate(value); err != nil {
		c.t.Errorf("%.2000v", err)
	}
}

// call makes a request, and checks its answer against what the description says of that route and status.
func (c contract) call(method, route, path, body string, status int) answer {
	c.t.Helper()
	a := c.send(method, path, body).expect(c.t, status)
	responses := c.paths[route].(map[string]any)[strings.ToLower(method)].(map[string]any)["responses"].(map[string]any)
	key := strconv.Itoa(status)
	if status >= http.StatusBadRequest {
		key = "default"
	}
	location, shared := responses[key].(map[string]any)["$ref"].(string)
	if !shared {
		location = "#/paths/" + strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D").Replace(route) + "/" + strings.ToLower(method) +
			"/responses/" + key
	}
	if status != http.StatusNoContent {
		c.satisfies("openapi.json"+location+"/content/application~1json/schema", a)
	}
	return a
}

func (c contract) read(path string, status int) answer {
	c.t.Helper()
	route, _, _ := strings.Cut(path, "?")
	return c.call(http.MethodGet, route, path, "", status)
}

func TestEveryAPIRouteIsDescribed(t *testing.T) {
	c := contractOf(serveScript(t, "0s start"))
	for _, route := range c.podline.Routes() {
		operations, _ := c.paths[strings.Replace(route.Path, ":id", "{id}", 1)].(map[string]any)
		if strings.HasPrefix(route.Path, "/api/") && operations[strings.ToLower(route.Method)] == nil {
			t.Errorf("%s %s is not described", route.Method, route.Path)
		}
	}
}

func TestAnswersKeepTheContract(t *testing.T) {
	c := contractOf(serveDemo(t))
	for query, pods := range map[string]int{
		"namespace=cases&observations=true":                  34,
		"namespace=cases&pod=same-name":                      2,
		"namespace=cases&pod=hangs&pod=leaks&from=now-5m":    2,
		"namespace=cases&workload=deploy/rollout-blind":      4,
		"namespace=cases&workload=rollout-blind&from=now-1m": 2,
		"namespace=cases&service=no-match":                   0,
		"namespace=cases&pod=hangs&to=2020-01-01T00:00:00Z":  0,
	} {
		a := c.read("/api/v1/timeline?"+query, http.StatusOK)
		c.satisfies("timeline.schema.json", a)
		if got := len(decode[document.Document](t, a).Pods); got != pods && (pods < 30 || got < 30) {
			t.Errorf("%s has %d pods, want %d", query, got, pods)
		}
	}
	c.read("/api/v1/status", http.StatusOK)
	c.read("/api/v1/tuning?namespace=cases&workload=deploy/wrong-port&set=liveness.failureThreshold=9", http.StatusOK)
	c.read("/api/v1/incidents", http.StatusOK)
	c.read("/api/v1/pods?q=nothing-has-this-name", http.StatusOK)
	c.read("/api/v1/findings?code=oom-killed", http.StatusOK).expect(t, http.StatusOK, `"leaks"`)

	first := decode[paging.List[overview.Pod]](t, c.read("/api/v1/pods?limit=3", http.StatusOK))
	second := decode[paging.List[overview.Pod]](t, c.read("/api/v1/pods?limit=2&offset=2", http.StatusOK))
	if len(first.Items) != 3 || first.Total < 30 || second.Items[0].UID != first.Items[2].UID {
		t.Errorf("the pages are %+v and %+v", first, second)
	}
}

func TestABadRequestNamesItsField(t *testing.T) {
	c := contractOf(serveScript(t, "0s start\n1m now"))
	check := func(a answer, field string) {
		t.Helper()
		if problem := decode[server.Problem](t, a); problem.Field != field || problem.Error == "" {
			t.Errorf("the problem is %+v, want one with %s", problem, field)
		}
	}
	for query, field := range map[string]string{
		"": "namespace", "pod=web": "namespace", "namespace=shop&workload=secret/db": "workload", "namespace=shop&from=soon": "from",
		"namespace=shop&from=now&to=now": "to",
		"namespace=shop&format=pdf":      "format", "namespace=shop&observations=maybe": "observations", "namespace=shop&tz=Local": "tz",
		"namespace=shop&uid=1": "uid",
	} {
		check(c.read("/api/v1/timeline?"+query, http.StatusBadRequest), field)
	}
	check(c.read("/api/v1/timeline?namespace=shop&pod=nobody", http.StatusNotFound), "pod")
	check(c.read("/api/v1/timeline?namespace=shop&workload=nobody", http.StatusNotFound), "workload")
	check(c.read("/api/v1/pods?limit=0", http.StatusBadRequest), "limit")
	check(c.read("/api/v1/findings?selector=%3D%3D%3D", http.StatusBadRequest), "selector")

	const incidents = "/api/v1/incidents"
	for body, field := range map[string]string{
		`{"namespace":"shop"}`: "title", `{"title":"t"}`: "namespace", `{"title":7}`: "title",
		`{"title":"t","namespace":"shop","pods":"web"}`:                                             "",
		`{"title":"` + strings.Repeat("é", incident.MaxTitle+1) + `","namespace":"shop"}`:           "title",
		`{"title":"t","note":"` + strings.Repeat("n", incident.MaxNote+1) + `","namespace":"shop"}`: "note",
		`{"title":"t","namespace":"shop","uid":"uid-web"}`:                                          "uid",
		`{"title":"t","namespace":"shop","from":"now","to":"now-1h"}`:                               "to",
	} {
		check(c.call(http.MethodPost, incidents, incidents, body, http.StatusBadRequest), field)
	}
	check(c.call(http.MethodPost, incidents, incidents, `{"title":"t","namespace":"shop","pod":"nobody"}`, http.StatusNotFound), "pod")
	c.call(http.MethodPost, incidents, incidents, strings.Repeat(" ", 1<<20), http.StatusRequestEntityTooLarge)
	c.read(incidents, http.StatusOK).expect(t, http.StatusOK, `"total":0`)
}

func TestAnIncidentsLife(t *testing.T) {
	c := contractOf(serveDemo(t))
	const all, one = "/api/v1/incidents", "/api/v1/incidents/{id}"
	saved := decode[server.SavedIncident](t, c.call(http.MethodPost, all, all,
		`{"title":"Checkout flaps","namespace":"cases","pod":"`+wrongPort+`","subjects":[{"namespace":"cases","service":"flapping"}]}`,
		http.StatusCreated))
	path, page := all+"/"+saved.ID, strings.TrimPrefix(saved.URL, c.URL)

	frozen := c.call(http.MethodGet, one, path, "", http.StatusOK).expect(t, http.StatusOK, "probe-wrong-port", "service-outage")
	c.get(page).expect(t, http.StatusOK, `og:title" content="Checkout flaps"`, "asks port 9090", "live view of flapping", "ready endpoints")
	c.get(page+"?again=true&from=now-5m").expect(t, http.StatusOK, "today's rules make", "asks port 9090")
	c.call(http.MethodGet, one, path+"?observations=true", "", http.StatusOK).expect(t, http.StatusOK, `"podStatus"`)

	c.call(http.MethodPatch, one, path, `{"title":"Renamed"}`, http.StatusOK)
	c.read(all, http.StatusOK).expect(t, http.StatusOK, "Renamed")
	if c.get(path).body != frozen.body {
		t.Error("retitling changed the document")
	}
	c.call(http.MethodDelete, one, path, "", http.StatusNoContent)
	c.call(http.MethodGet, one, path, "", http.StatusGone)
	c.get(page).expect(t, http.StatusGone)
	c.call(http.MethodGet, one, all+"/never-was", "", http.StatusNotFound)
}
