package server

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/base/paging"
	"podline/internal/base/when"
	"podline/internal/observation"
	"podline/internal/query/history"
	"podline/internal/query/overview"
	"podline/web/templates"
)

func parseTime(query url.Values, name string, now time.Time, zone *time.Location) (time.Time, error) {
	return parseTimeAfter(query, name, time.Time{}, now, zone)
}

func parseTimeAfter(query url.Values, name string, from, now time.Time, zone *time.Location) (time.Time, error) {
	if strings.TrimSpace(query.Get(name)) == "" {
		return time.Time{}, nil
	}
	t, err := when.ParseEnd(query.Get(name), from, now, zone)
	if err != nil {
		return t, invalid(name, "%s: %v", name, err)
	}
	return observation.Instant(t), nil
}

func parseRange(query url.Values, now time.Time, zone *time.Location) (from, to time.Time, err error) {
	if from, err = parseTime(query, "from", now, zone); err != nil {
		return from, to, err
	}
	if to, err = parseTimeAfter(query, "to", from, now, zone); err != nil {
		return from, to, err
	}
	if !from.IsZero() && !to.IsZero() && !to.After(from) {
		return from, to, invalid("to", "the range is empty or reversed: to must be later than from")
	}
	return from, to, nil
}

func parseZone(query url.Values) (*time.Location, error) {
	if query.Get("tz") == "" {
		return time.UTC, nil
	}
	zone, err := when.Zone(query.Get("tz"))
	if err != nil {
		return nil, invalid("tz", "tz: %v", err)
	}
	return zone, nil
}

func parseSwitch(query url.Values, name string) (bool, error) {
	if query.Get(name) == "" {
		return false, nil
	}
	on, err := strconv.ParseBool(query.Get(name))
	if err != nil {
		return false, invalid(name, "%s is %q; it takes true or false", name, query.Get(name))
	}
	return on, nil
}

func parseCount(query url.Values, name string, least, most int) (int, error) {
	if query.Get(name) == "" {
		return 0, nil
	}
	n, err := strconv.Atoi(query.Get(name))
	if err != nil || n < least || n > most {
		return 0, invalid(name, "%s is %q; it takes a number from %d to %d", name, query.Get(name), least, most)
	}
	return n, nil
}

const maxOffset = 10_000_000

// parsePaging reads the API's offset and limit.
func parsePaging(query url.Values) (part paging.Range, err error) {
	if part.Offset, err = parseCount(query, "offset", 0, maxOffset); err != nil {
		return part, err
	}
	part.Limit, err = parseCount(query, "limit", 1, paging.MaxLimit)
	return part, err
}

// parsePage reads a page's number.
func parsePage(query url.Values, size int) (paging.Range, templates.Pager, error) {
	page, err := parseCount(query, "page", 1, maxOffset/size)
	page = max(page, 1)
	return paging.Range{Offset: (page - 1) * size, Limit: size}, templates.Pager{Param: "page", Page: page, Size: size}, err
}

// filterOf reads a filter, but for its range.
func filterOf(query url.Values) overview.Filter {
	return overview.Filter{
		Cluster: query.Get("cluster"), Namespace: query.Get("namespace"), Node: strings.TrimSpace(query.Get("node")),
		Selector: query.Get("selector"), Code: query.Get("code"), Severity: diagnose.Severity(query.Get("severity")),
		Search:   query.Get("q"),
		Workload: query.Get("workload"), Status: query.Get("status"),
	}
}

// realName undoes what stands in an address for a name that is not known.
func realName(text string) string {
	text = strings.TrimSpace(text)
	if text == templates.Unnamed {
		return ""
	}
	return text
}

// parseSubjects reads the pods, workloads, Services, nodes and other objects that a query names, or else its namespace.
func parseSubjects(query url.Values) ([]document.Subject, error) {
	var subjects []document.Subject
	for _, param := range []string{"pod", "workload", "service", "node", "object"} {
		for _, text := range query[param] {
			if text == "" {
				continue
			}
			subject, err := parseSubject(query, param, text)
			if err != nil {
				return nil, err
			}
			subjects = append(subjects, subject)
		}
	}
	switch {
	case query.Get("uid") != "" && (len(query["pod"]) != 1 || query.Get("pod") == ""):
		return nil, invalid("uid", "uid tells apart pods of one name, so it needs exactly one pod")
	case len(subjects) > 0:
		return subjects, nil
	case query.Get("namespace") == "":
		return nil, invalid("namespace", "namespace is missing")
	}
	return []document.Subject{{Cluster: query.Get("cluster"), Namespace: realName(query.Get("namespace"))}}, nil
}

func parseSubject(query url.Values, param, text string) (document.Subject, error) {
	subject := document.Subject{Cluster: query.Get("cluster"), Namespace: realName(query.Get("namespace")), Name: realName(text)}
	switch param {
	case "pod":
		subject.Kind, subject.UID = observation.PodKind, query.Get("uid")
	case "service":
		subject.Kind = observation.ServiceKind
	case "node":
		subject.Kind, subject.Namespace = observation.NodeKind, ""
	case "workload", "object":
		subject.Kind, subject.Name = document.ParseName(text)
		subject.Kind = cmp.Or(subject.Kind, history.AnyWorkload)
	}
	if subject.Kind != observation.NodeKind && query.Get("namespace") == "" {
		return subject, invalid("namespace", "namespace is missing; %s needs it", param)
	}
	return subject, checkHasTimeline(subject.Kind)
}

// checkHasTimeline refuses a kind that is shown only beside what uses it. An unknown kind may own pods.
func checkHasTimeline(kind string) error {
	if info := observation.InfoOf(kind); info.Class != observation.UnknownClass && info.Page == "" {
		return invalid("workload", "a %s is not a workload; it is shown with the workloads that use it", kind)
	}
	return nil
}
