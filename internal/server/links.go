package server

import (
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"podline/internal/analysis/timeline"
	"podline/web/templates"
)

// A RunLink puts a link to one of the team's own tools on each run.
type RunLink struct{ name, template string }

// LinkFields lists what a link's template may hold in braces.
const LinkFields = "cluster, namespace, pod, uid, container, node, from, to, from_ms and to_ms"

// Other braces, such as those of a LogQL selector, are left as they are.
var linkField = regexp.MustCompile(`\{[a-z_]+\}`)

// ParseRunLink reads NAME=TEMPLATE.
func ParseRunLink(text string) (RunLink, error) {
	name, template, _ := strings.Cut(text, "=")
	if name == "" || (!strings.HasPrefix(template, "https://") && !strings.HasPrefix(template, "http://")) {
		return RunLink{}, fmt.Errorf("%q is not NAME=URL, as in Logs=https://logs.example.com/?pod={pod}&from={from_ms}&to={to_ms}", text)
	}
	known := linkValues(&timeline.Pod{}, &timeline.Container{}, timeline.Span{})
	for _, field := range linkField.FindAllString(template, -1) {
		if _, ok := known[field]; !ok {
			return RunLink{}, fmt.Errorf("link %s holds %s, but the fields are %s", name, field, LinkFields)
		}
	}
	return RunLink{name, template}, nil
}

func linkValues(p *timeline.Pod, c *timeline.Container, span timeline.Span) map[string]string {
	return map[string]string{
		"{cluster}": p.Cluster, "{namespace}": p.Namespace, "{pod}": p.Name, "{uid}": p.UID, "{container}": c.Name, "{node}": p.Node,
		"{from}": span.From.Format(time.RFC3339), "{from_ms}": strconv.FormatInt(span.From.UnixMilli(), 10),
		"{to}": span.To.Format(time.RFC3339), "{to_ms}": strconv.FormatInt(span.To.UnixMilli(), 10),
	}
}

func runLinks(links []RunLink, now time.Time) func(*timeline.Pod, *timeline.Container, *timeline.Run) []templates.Link {
	if len(links) == 0 {
		return nil
	}
	return func(p *timeline.Pod, c *timeline.Container, run *timeline.Run) []templates.Link {
		// A run's end is cut to the second, and its last lines matter most.
		values := linkValues(p, c, timeline.Between(run.Extent().From, run.Extent().End(now).Add(time.Second)))
		filled := make([]templates.Link, len(links))
		for i, link := range links {
			filled[i] = templates.Link{Name: link.name, URL: linkField.ReplaceAllStringFunc(link.template, func(field string) string {
				return url.QueryEscape(values[field])
			})}
		}
		return filled
	}
}
