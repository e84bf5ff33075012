package diagnose

import (
	"slices"
	"strconv"
	"strings"

	"podline/internal/analysis/health"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "route-broken",
	Title: "A route leads nowhere",
	Doc: `An Ingress, a Gateway API route or an APIService leads to a Service that does not exist ({no-service}) or to a port that the Service lacks ({no-port}), or its own status says that it was refused ({refused}).

Kubernetes accepts such an object and records no event, and requests for it fail. A route's port is the Service's {port}, not its {targetPort}.

A Service counts as missing only where Podline has seen all of the namespace's.`,

	Reasons:  []string{"no-service", "no-port", "refused"},
	rank:     aroundRank,
	explains: warned,
	follows:  serviceFailures,
	ofObject: true,
	checks:   []check{on(findBrokenRoute), reads(Relations, resource.isRoute)},
})

// serviceFailures are the codes that say why a Service does not answer.
var serviceFailures = []string{OutageCode, "service-no-endpoints", "selector-mismatch", "service-wrong-port"}

func (r resource) isRoute() bool { return slices.Contains(observation.RouteKinds, r.Kind) }

// A deadEnd is a time in which one of a route's relations led nowhere.
type deadEnd struct {
	timeline.Span
	observation.Relation
	service *observation.Service // nil if there was none
}

func findBrokenRoute(r resource) *Finding {
	if !r.isRoute() {
		return nil
	}
	all := r.deadEnds()
	if len(all) == 0 {
		return r.refusal()
	}
	latest := last(all)
	f := &Finding{Reason: "no-port", Severity: Warning, Episodes: timeline.Extents(all, nil)}
	var targets, vias, fixes []string
	for _, end := range pick.Where(all, func(end deadEnd) bool { return end.Overlaps(latest.Span) && end.Open == latest.Open }) {
		target := "port " + end.Port + " of Service " + end.Name
		fix := sentence("Service %s has %s", end.Name, describePorts(end.service))
		if end.service == nil {
			f.Reason, target, fix = "no-service", "Service "+end.Name, sentence("Create Service %s, or name one that exists", end.Name)
		}
		targets, vias, fixes = appendNew(targets, target), appendNew(vias, end.Via), appendNew(fixes, fix)
		f.Evidence = append(f.Evidence, timeline.Evidence{At: end.From, Lane: timeline.ChangesLane, Text: sentence("It %s", timeline.DescribeRelation(end.Relation))})
		f.Related = append(f.Related, r.subjectAt(end.Relation))
	}
	f.Summary = prose(
		sentence("%s %s to %s, which %s not exist", r.title(), either(latest.Open, "leads", "led"), list(targets),
			either(latest.Open, either(len(targets) == 1, "does", "do"), "did")),
		when(len(vias) > 0, sentence("Requests for %s %s had nowhere to go%s", list(vias), either(latest.Open, "have", "then"), r.lasting(latest.Span))))
	f.Fix = prose(prose(fixes[:min(len(fixes), 3)]...), "Correct the route with "+r.edit()+".")
	return f
}

func appendNew(texts []string, text string) []string {
	if text == "" || slices.Contains(texts, text) {
		return texts
	}
	return append(texts, text)
}

func describePorts(service *observation.Service) string {
	if service == nil {
		return ""
	}
	var ports []string
	for _, port := range service.Ports {
		ports = append(ports, strconv.Itoa(int(port.Number))+when(port.Name != "", " ("+port.Name+")"))
	}
	return either(len(ports) == 1, "only port ", "the ports ") + list(ports)
}

// deadEnds returns those that lasted, the latest last.
func (r resource) deadEnds() []deadEnd {
	if !r.isRoute() {
		return nil
	}
	var relations []observation.Relation
	held := map[observation.Relation][]timeline.Span{}
	for i, version := range r.Versions() {
		for _, relation := range version.State.Relations {
			if relation.Verb != observation.RoutesTo {
				continue
			}
			if held[relation] == nil {
				relations = append(relations, relation)
			}
			held[relation] = append(held[relation], r.Versions().Span(i, r.Lifetime()))
		}
	}
	var found []deadEnd
	for _, relation := range relations {
		found = append(found, r.deadEndsOf(relation, timeline.Unite(held[relation], 0))...)
	}
	found = pick.Where(found, func(end deadEnd) bool { return r.lasted(end.Span, certainFault) })
	slices.SortStableFunc(found, func(a, b deadEnd) int { return a.End(r.now).Compare(b.End(r.now)) })
	return found
}

func (r resource) deadEndsOf(relation observation.Relation, held timeline.Spans) []deadEnd {
	// This port tells a controller to look at an annotation, and not for a Service.
	if relation.Port == "use-annotation" {
		return nil
	}
	target := r.subjectAt(relation)
	s, _ := r.world.Find(target.Cluster, target.Ref).(*timeline.Service)
	var found []deadEnd
	add := func(spans timeline.Spans, spec *observation.Service) {
		for _, span := range spans {
			found = append(found, deadEnd{r.sinceKnown(span), relation, spec})
		}
	}
	if s == nil || s.Spec == nil {
		isShownMissing := slices.Contains(strings.Split(r.Field(observation.MissingField), ","), relation.Name)
		if isShownMissing || r.world.ShowsAll(observation.ServiceKind, &timeline.Object{Cluster: r.Cluster, Ref: target.Ref}) && s == nil {
			add(held, nil)
		}
		return found
	}
	if !r.reader.hidesBeginnings() {
		add(held.Within(r.world.Watched(r.Cluster, target.Namespace)).Without(s.Existence()), nil)
	}
	var lacking []timeline.Span
	var spec *observation.Service
	for i, version := range s.Versions() {
		if lacksPort(version.State, relation.Port) {
			lacking, spec = append(lacking, s.Versions().Span(i, s.Lifetime())), version.State
		}
	}
	add(held.Within(timeline.Unite(lacking, 0)), spec)
	return found
}

// sinceKnown begins a span no earlier than anything is known of it.
func (r resource) sinceKnown(span timeline.Span) timeline.Span {
	watched := r.world.Watched(r.Cluster, r.Namespace)
	switch {
	case r.reader.hidesBeginnings() || len(watched) == 0:
		span.From = span.End(r.now)
	case span.From.Before(watched[0].From) && span.End(r.now).After(watched[0].From):
		span.From = watched[0].From
	}
	return span
}

// lacksPort is false where the Service's ports, or their names, are not shown.
func lacksPort(service *observation.Service, wanted string) bool {
	_, err := strconv.Atoi(wanted)
	hidesNames := err != nil && len(service.TargetPorts) == 0
	if wanted == "" || len(service.Ports) == 0 || service.Type == "ExternalName" || hidesNames {
		return false
	}
	return !slices.ContainsFunc(service.Ports, func(port observation.ServicePort) bool {
		return port.Name == wanted || strconv.Itoa(int(port.Number)) == wanted
	})
}

func (r resource) refusal() *Finding {
	refusals := pick.Where(r.failedStretches(), func(h timeline.Health) bool { return h.Level != health.Working })
	if len(refusals) == 0 {
		return nil
	}
	f, message := r.failureInStatus()
	f.Reason, f.Severity, f.Fix = "refused", Warning, r.generalFix(message)
	f.Related, f.suspects = r.named(observation.RoutesTo), r.named(observation.RoutesTo)
	if r.Kind == observation.APIServiceKind && len(f.Related) > 0 {
		f.Fix = sentence("Look at the pods behind Service %s in namespace %s, and at whether the API server can reach them", f.Related[0].Name, f.Related[0].Namespace)
	}
	return f
}

// routesDown returns a sentence that names the hosts and paths which lead to the Service, or nothing.
func (s service) routesDown() string {
	var vias []string
	for _, r := range s.judge.beside(&s.Object).resources {
		for _, relation := range r.Relations(observation.RoutesTo) {
			if r.GoneAt.IsZero() && r.Namespace != "" && relation.Target(r.Namespace) == s.ByName() {
				vias = appendNew(vias, relation.Via)
			}
		}
	}
	return when(len(vias) > 0, sentence("That took down %s", list(vias)))
}
