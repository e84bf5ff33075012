// Package templates holds the pages and their SVG, and the typed views that they are given.
package templates

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"

	"podline/internal/access"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// Site is what every page knows: where it is, and who it is for.
type Site struct {
	// Base is the path that Podline is served under, and Origin what goes before it in a shared link.
	Base, Origin string

	// Path and Query are the page's own address, below Base.
	Path  string
	Query url.Values

	Zone  *time.Location
	Theme string // light, dark, or empty to follow the system

	// Demo and Browsing are set where nothing is being recorded.
	Demo, Browsing bool

	User       string
	SignOutURL string

	// Hidden are the clusters that cannot be asked what the user may see.
	Hidden []access.Hidden

	// Problems holds a message for each field of the address that could not be used.
	Problems map[string]string
}

// URL returns the address of a page, with its query given as names and values. Empty values are left out.
// The zone carries over, since a reader who chose one wants it throughout.
func (s *Site) URL(path string, query ...string) templ.SafeURL {
	return address(s.Base+path, url.Values{"tz": s.Query["tz"]}, query)
}

// Here returns this page's address with some values changed, or removed if they are empty.
func (s *Site) Here(changes ...string) templ.SafeURL {
	return address(s.Base+s.Path, maps.Clone(s.Query), changes)
}

// near is like Here, in fewer bytes, for the many links of a chart.
func (s *Site) near(changes ...string) templ.SafeURL {
	return address("", maps.Clone(s.Query), changes)
}

func address(path string, query url.Values, changes []string) templ.SafeURL {
	if query == nil {
		query = url.Values{}
	}
	for i := 0; i+1 < len(changes); i += 2 {
		query.Del(changes[i])
		if changes[i+1] != "" {
			query.Set(changes[i], changes[i+1])
		}
	}
	if encoded := query.Encode(); encoded != "" {
		path += "?" + encoded
	}
	return templ.SafeURL(path)
}

// PathOf returns the path of a subject's page. A kind that has none is shown with its namespace.
func PathOf(subject document.Subject) string {
	namespace, name := "/"+segment(subject.Namespace), "/"+segment(subject.Name)
	info := observation.InfoOf(subject.Kind)
	switch {
	case observation.IsGeneral(subject.Kind):
		return "/" + observation.ObjectsPage + namespace + "/" + segment(subject.Kind) + name
	case isWorkload(subject):
		return "/workloads" + namespace + "/" + segment(subject.Kind) + name
	case info.Page != "" && info.Namespaced:
		return "/" + info.Page + namespace + name
	case info.Page != "":
		return "/" + info.Page + name
	case info.Class == observation.ClusterClass || !info.Namespaced:
		return "/"
	}
	return "/namespaces" + namespace
}

// isWorkload reports whether a subject is a workload, or of an unknown kind and so may own pods.
func isWorkload(subject document.Subject) bool {
	class := observation.ClassOf(subject.Kind)
	return class == observation.WorkloadClass || (class == observation.UnknownClass && subject.Kind != "")
}

// Unnamed stands in a path for a name that an imported fragment does not give. No real name can be it.
const Unnamed = "-"

func segment(name string) string { return url.PathEscape(cmp.Or(name, Unnamed)) }

// Link returns the address of a subject's page.
func (s *Site) Link(subject document.Subject, query ...string) templ.SafeURL {
	if !observation.InfoOf(subject.Kind).ByUID {
		subject.UID = ""
	}
	return s.URL(PathOf(subject), append([]string{"cluster", subject.Cluster, "uid", subject.UID}, query...)...)
}

// linkInRange is like Link, and keeps the range that the reader has chosen.
func (s *Site) linkInRange(subject document.Subject) templ.SafeURL {
	return s.Link(subject, "from", s.Query.Get("from"), "to", s.Query.Get("to"))
}

func subjectOf(cluster string, ref observation.Ref) document.Subject {
	return document.Subject{Cluster: cluster, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, UID: ref.UID}
}

// subjectParameter returns the API's parameter that names a subject within its namespace, or none for a namespace.
func subjectParameter(s document.Subject) (name, value string) {
	switch class := observation.ClassOf(s.Kind); {
	case class == observation.PodClass || class == observation.ServiceClass || class == observation.NodeClass:
		return strings.ToLower(s.Kind), cmp.Or(s.Name, Unnamed)
	case observation.IsGeneral(s.Kind):
		return "object", s.Kind + "/" + s.Name
	case isWorkload(s):
		return "workload", s.Kind + "/" + s.Name
	}
	return "", ""
}

// subjectQuery returns the API's parameters for a subject.
func subjectQuery(s document.Subject) url.Values {
	query := url.Values{}
	info := observation.InfoOf(s.Kind)
	if name, value := subjectParameter(s); name != "" {
		query.Set(name, value)
	}
	if info.ByUID && s.UID != "" {
		query.Set("uid", s.UID)
	}
	if s.Cluster != "" {
		query.Set("cluster", s.Cluster)
	}
	if info.Namespaced || info.General {
		query.Set("namespace", cmp.Or(s.Namespace, Unnamed))
	}
	return query
}

func millis(t time.Time) string { return strconv.FormatInt(t.UnixMilli(), 10) }

// Instant returns a time as an address holds it: in Unix milliseconds, unless those are too few to be told from seconds.
func Instant(t time.Time) string {
	if t.Year() < 1974 {
		return stamp(t)
	}
	return millis(t)
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

// A Pager is where a page is in a list.
type Pager struct {
	Param             string // of the page's number in the address
	Page, Size, Total int    // Page counts from 1
	TotalIsLowerBound bool
}

func (p Pager) first() int { return (p.Page-1)*p.Size + 1 }
func (p Pager) last() int  { return min(p.Page*p.Size, p.Total) }

func (p Pager) summary() string {
	text := timeline.Number(p.first()) + "–" + timeline.Number(p.last()) + " of " + timeline.Number(p.Total)
	if p.TotalIsLowerBound {
		text += " or more"
	}
	return text
}

// LastPage returns the number of the last page. An empty list has one.
func (p Pager) LastPage() int { return max((p.Total+p.Size-1)/p.Size, 1) }

func namesBut(values url.Values, except []string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(values)), func(name string) bool { return slices.Contains(except, name) })
}
