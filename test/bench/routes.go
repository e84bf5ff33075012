package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"podline/internal/server"
	"podline/test/bench/standin"
)

// A call is one way to use a route, command or tool. It is made several times, each with another number.
type call struct {
	variant string
	do      func(i int) error
}

// routes times everything that users can call. The router, the program's help and the MCP server
// say what there is, so one that has no call here fails the benchmark.
func (b *bench) routes(ctx context.Context, t *table) error {
	small, err := b.timeCalls(ctx, b.pods/10)
	if err != nil {
		return err
	}
	large, err := b.timeCalls(ctx, b.pods)
	t.add("Median (95th percentile)", fmt.Sprint(b.pods/10, " pods"), fmt.Sprint(b.pods, " pods"), "Growth")
	for _, name := range slices.Sorted(maps.Keys(large)) {
		t.add(name, small[name].describe(), large[name].describe(), fmt.Sprintf("%.1f", float64(large[name].percentile(50))/float64(small[name].percentile(50))))
	}
	return err
}

func (b *bench) timeCalls(ctx context.Context, pods int) (map[string]timings, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s, err := b.richSite(ctx, pods)
	if err != nil {
		return nil, err
	}
	defer s.stop()
	v, err := newVisitor(ctx, s)
	if err != nil {
		return nil, err
	}
	calls, names := v.routeCalls(), routeNames()
	for _, more := range []func() (map[string][]call, []string, error){v.toolCalls, func() (map[string][]call, []string, error) { return b.commandCalls(v) }} {
		others, otherNames, err := more()
		if err != nil {
			return nil, err
		}
		maps.Copy(calls, others)
		names = append(names, otherNames...)
	}
	times := map[string]timings{}
	for _, name := range names {
		if calls[name] == nil {
			err = errors.Join(err, fmt.Errorf("nothing times %s", name))
		}
		for _, c := range calls[name] {
			if row, failure := strings.TrimSuffix(name+", "+c.variant, ", "), error(nil); c.do != nil {
				if times[row], failure = c.time(); failure != nil {
					delete(times, row)
					err = errors.Join(err, fmt.Errorf("%s: %w", row, failure))
				}
			}
		}
	}
	return times, err
}

// time makes the call 20 times, or as often as it can in three seconds.
func (c call) time() (timings, error) {
	var times timings
	for first := time.Now(); len(times) < 20 && time.Since(first) < 3*time.Second; {
		began := time.Now()
		if err := c.do(len(times)); err != nil {
			return nil, err
		}
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	return times, nil
}

func routeNames() []string {
	var names []string
	for _, route := range server.New(server.Config{}).Routes() {
		names = append(names, route.Method+" "+route.Path)
	}
	slices.Sort(names)
	return names
}

// A visitor has what it takes to use a site's routes.
type visitor struct {
	*site
	ctx                context.Context
	story, outage      string // the IDs of a usual story and of the largest
	incidents          []string
	asset, paste, kept string
}

func newVisitor(ctx context.Context, s *site) (*visitor, error) {
	v := &visitor{site: s, ctx: ctx}
	usual, err := s.stories(ctx, "")
	if err != nil || len(usual.Items) == 0 {
		return nil, errors.Join(errors.New("found no story"), err)
	}
	outages, err := s.stories(ctx, "from=now-14d&namespace="+standin.DNS.Namespace+"&workload="+standin.DNS.Name+"&code=service-outage")
	if err != nil || len(outages.Items) == 0 {
		return nil, errors.Join(errors.New("found no outage"), err)
	}
	v.story, v.outage = usual.Items[0].ID, outages.Items[0].ID
	for i := range 41 { // one is kept, and each way to delete takes 20
		var saved struct{ ID string }
		if err := v.saveIncident(i, &saved); err != nil {
			return nil, err
		}
		v.incidents = append(v.incidents, saved.ID)
	}
	paste, err := os.ReadFile(sampleFolder + "describe-pods.txt")
	v.paste = string(paste)
	var page strings.Builder
	if err := errors.Join(err, v.submit("/paste", url.Values{"text": {v.paste}}, &page)); err != nil {
		return nil, err
	}
	v.asset = regexp.MustCompile(`/static/[^"]+`).FindString(page.String())
	v.kept = html.UnescapeString(regexp.MustCompile(`H4sI[^"]+`).FindString(page.String())) // gzip, in base64
	return v, nil
}

func (v *visitor) saveIncident(i int, into any) error {
	w, answer := v.workload(i), &bytes.Buffer{}
	body := fmt.Sprintf(`{"title":"Slow","namespace":%q,"workload":%q}`, w.Namespace, w.Name)
	return errors.Join(v.send(http.MethodPost, "/api/v1/incidents", "application/json", body, answer), json.Unmarshal(answer.Bytes(), into))
}

func (v *visitor) workload(i int) standin.Name { return v.world.Workload(977*i + 5) }

// fill puts one workload's names in a text, and another's for each number.
func (v *visitor) fill(text string, i int) string {
	w, loop, largest := v.workload(i), v.world.Endless(), v.world.Workload(0)
	return strings.NewReplacer(
		"{namespace}", w.Namespace, "{workload}", w.Name, "{pod}", v.world.Sample(977*i+5).Name, "{node}", v.world.Node(977*i),
		"{loop}", loop.Namespace+"/"+loop.Name, "{largest namespace}", largest.Namespace, "{largest}", largest.Name,
		"{story}", v.story, "{outage}", v.outage, "{incident}", v.incidents[40], "{typed}", url.QueryEscape(typed(i*2)),
	).Replace(text)
}

func (v *visitor) send(method, path, contentType, body string, into io.Writer) error {
	request, err := http.NewRequestWithContext(v.ctx, method, v.url+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", contentType)
	return read(request, into)
}

func (v *visitor) submit(path string, form url.Values, into io.Writer) error {
	return v.send(http.MethodPost, path, "application/x-www-form-urlencoded", form.Encode(), into)
}

func (v *visitor) routeCalls() map[string][]call {
	const all = "from=now-14d"
	at := func(variant, path string) call {
		return call{variant, func(i int) error { return get(v.ctx, v.url+v.fill(path, i), io.Discard) }}
	}
	posting := func(path string, form url.Values) []call {
		return []call{{"", func(i int) error {
			filled := url.Values{}
			for name := range form {
				filled.Set(name, v.fill(form.Get(name), i))
			}
			return v.submit(v.fill(path, i), filled, io.Discard)
		}}}
	}
	calls := map[string][]call{
		"GET /": {at("", "/"), at("14 days", "/?"+all), at("searched", "/?q={typed}"), at("14 days, searched", "/?"+all+"&q={typed}"),
			at("one namespace", "/?namespace={namespace}"), at("by label", "/?selector=tier=backend")},
		"GET /stories/:id":                      {at("", "/stories/{story}"), at("the outage", "/stories/{outage}")},
		"GET /pods":                             {at("", "/pods"), at("searched", "/pods?q={typed}")},
		"GET /pods/:namespace/:name":            {at("", "/pods/{namespace}/{pod}"), at("a loop of 14 days", "/pods/{loop}?"+all)},
		"GET /services/:namespace/:name":        {at("", "/services/{namespace}/{workload}"), at("the largest", "/services/{largest namespace}/{largest}")},
		"GET /nodes/:name":                      {at("", "/nodes/{node}")},
		"GET /workloads/:namespace/:kind/:name": {at("", "/workloads/{namespace}/deploy/{workload}"), at("the largest", "/workloads/{largest namespace}/deploy/{largest}"), at("a CronJob", "/workloads/team-0/cronjob/report-0")},
		"GET /objects/:namespace/:kind/:name":   {at("", "/objects/"+v.world.Workload(1).Namespace+"/hpa/"+v.world.Workload(1).Name)},
		"GET /namespaces/:namespace":            {at("", "/namespaces/{namespace}"), at("the largest", "/namespaces/{largest namespace}")},
		"GET /go":                               {at("", "/go?namespace={namespace}&pod={pod}")},
		"GET /help/:code":                       {at("", "/help/liveness-kill")},
		"GET /incidents/:id":                    {at("", "/incidents/{incident}")},
		"GET /static/:checksum/:name":           {at("", v.asset)},
		"GET /api/v1/incidents/:id":             {at("", "/api/v1/incidents/{incident}")},
		"GET /api/v1/timeline":                  {at("a workload", "/api/v1/timeline?namespace={namespace}&workload={workload}"), at("the outage", "/api/v1/timeline?story={outage}")},
		"GET /api/v1/tuning":                    {at("", "/api/v1/tuning?namespace={namespace}&workload={workload}")},
		"GET /live": {{"until it is open", func(i int) error {
			stream, err := open(v.ctx, v.url+v.fill("/live?namespace={namespace}&pod={pod}", i))
			if err != nil {
				return err
			}
			return stream.Close()
		}}},
		"POST /paste":                posting("/paste", url.Values{"text": {v.paste}}),
		"POST /paste/keep":           posting("/paste/keep", url.Values{"kept": {v.kept}, "format": {"json"}}),
		"POST /incidents":            posting("/incidents", url.Values{"title": {"Slow"}, "namespace": {"{namespace}"}, "workload": {"{workload}"}}),
		"POST /incidents/:id":        posting("/incidents/{incident}", url.Values{"title": {"{pod}"}}),
		"POST /incidents/:id/delete": {{"", func(i int) error { return v.submit("/incidents/"+v.incidents[i]+"/delete", nil, io.Discard) }}},
		"POST /api/v1/incidents":     {{"", func(i int) error { return v.saveIncident(i, new(any)) }}},
		"DELETE /api/v1/incidents/:id": {{"", func(i int) error {
			return v.send(http.MethodDelete, "/api/v1/incidents/"+v.incidents[20+i], "", "", io.Discard)
		}}},
		"PATCH /api/v1/incidents/:id": {{"", func(i int) error {
			return v.send(http.MethodPatch, v.fill("/api/v1/incidents/{incident}", i), "application/json", `{"title":"Slower"}`, io.Discard)
		}}},
		"POST /mcp": {{variant: "see each tool"}},
	}
	for _, path := range []string{
		"/healthz", "/readyz", "/metrics", "/week", "/status", "/help", "/paste", "/incidents", "/api/v1/pods", "/api/v1/findings",
		"/api/v1/stories", "/api/v1/status", "/api/v1/incidents", "/api/v1/openapi.json", "/api/v1/timeline.schema.json",
	} {
		calls["GET "+path] = []call{at("", path)}
	}
	return calls
}
