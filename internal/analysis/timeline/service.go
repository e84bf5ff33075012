package timeline

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"podline/internal/observation"
)

// Service is one Service's history.
type Service struct {
	Object

	// Spec is its latest state, or nil if only its endpoints were seen.
	Spec *observation.Service `json:"spec,omitempty"`

	Levels    []Level   `json:"levels,omitempty"`
	Outages   []Outage  `json:"outages,omitempty"`
	Addresses []Address `json:"addresses,omitempty"`

	pods      []*Pod
	versions  Versions[observation.Service]
	edits     []Change
	existence Spans
}

// Level is a stretch in which a Service had one number of endpoints.
type Level struct {
	Span
	Ready    int `json:"ready"`
	NotReady int `json:"notReady"`
}

// Pods returns the pods that it ever listed. Only a timeline fresh from Build has them.
func (s *Service) Pods() []*Pod { return s.pods }

// Versions returns its states. Only a timeline fresh from Build has them.
func (s *Service) Versions() Versions[observation.Service] { return s.versions }

// Edits returns the changes to its selector and ports. Only a timeline fresh from Build has them.
func (s *Service) Edits() []Change { return s.edits }

// Outline returns the Service without what takes all its pods to know.
func (s *Service) Outline() *Service {
	outline := &Service{Object: s.Object, Spec: s.Spec}
	outline.Events = nil
	return outline
}

// A membership is one endpoint span of a Service. An address has no pod.
type membership struct {
	*Endpoint
	pod *Pod
}

func buildServices(records []*record, t *Timeline, options Options) []*Service {
	byRef := map[identity]*Service{}
	members := map[*Service][]membership{}
	var services []*Service
	for _, r := range records {
		s := &Service{Object: t.coverage.newObject(r)}
		if states := r.states(observation.KindService); len(states) > 0 {
			last := states[len(states)-1]
			s.Spec, s.GoneAt = last.Service, r.goneAt(last.Subject.UID)
			s.CreatedAt = known(s.Spec.Created.Earliest, s.Spec.Created.Latest)
			s.versions = versionsOf(states, func(e entry) *observation.Service { return e.Service })
			s.findEdits(states)
			s.existence = existenceOf(r, states)
		}
		s.Addresses = buildAddresses(r, s.Lifetime())
		for i := range s.Addresses {
			members[s] = append(members[s], membership{Endpoint: &s.Addresses[i].Endpoint})
		}
		byRef[byName(r.cluster, r.ref)], services = s, append(services, s)
	}
	for _, p := range t.Pods {
		for _, name := range p.Services() {
			id := byName(p.Cluster, observation.Ref{Kind: observation.ServiceKind, Namespace: p.Namespace, Name: name})
			s := byRef[id]
			if s == nil {
				s = &Service{Object: Object{Cluster: p.Cluster, Ref: id.ref, Snapshot: p.Snapshot, AsOf: p.AsOf}}
				byRef[id], services = s, append(services, s)
			}
			own := members[s]
			for i := range p.Endpoints {
				if p.Endpoints[i].Service == name && !options.Uncounted {
					own = append(own, membership{&p.Endpoints[i], p})
				}
			}
			s.pods, members[s] = append(s.pods, p), own
		}
	}
	for _, s := range services {
		s.count(members[s], t)
	}
	sortObjects(services)
	return services
}

// count sums the memberships over time, and notes each time that the last ready one ends.
func (s *Service) count(members []membership, t *Timeline) {
	type step struct {
		at        time.Time
		by, order int
		member    *membership
	}
	steps := make([]step, 0, 2*len(members))
	for i := range members {
		m := &members[i]
		if steps = append(steps, step{m.From, +1, len(steps), m}); !m.Open {
			steps = append(steps, step{m.To, -1, len(steps), m})
		}
	}
	slices.SortFunc(steps, func(a, b step) int { return cmp.Or(a.at.Compare(b.at), a.order-b.order) })

	s.Levels = slices.Grow(s.Levels, len(members))
	var level Level
	var lastToServe *Pod
	for i, step := range steps {
		if step.member.Serving() {
			level.Ready += step.by
			lastToServe = step.member.pod
		} else {
			level.NotReady += step.by
		}
		if i+1 == len(steps) || steps[i+1].at.After(step.at) {
			level.Span = Since(step.at)
			s.addLevel(level, lastToServe, t)
		}
	}
	if !s.GoneAt.IsZero() && len(s.Levels) > 0 {
		s.Levels[len(s.Levels)-1].closeAt(s.GoneAt)
		if n := len(s.Outages) - 1; n >= 0 && s.Outages[n].Open {
			s.Outages[n].closeAt(s.GoneAt)
			s.Outages[n].Planned = s.Outages[n].Planned || s.Outages[n].Length(t.Now) <= controllerLag
		}
	}
	s.splitPlannedOutages(t)
}

func (s *Service) addLevel(level Level, lastToServe *Pod, t *Timeline) {
	if n := len(s.Levels) - 1; n >= 0 {
		previous := &s.Levels[n]
		if previous.Ready == level.Ready && previous.NotReady == level.NotReady {
			return
		}
		previous.closeAt(level.From)
		switch {
		case previous.Ready > 0 && level.Ready == 0:
			s.Outages = append(s.Outages, s.outageAfter(lastToServe, level.From, t))
		case previous.Ready == 0 && level.Ready > 0 && len(s.Outages) > 0:
			s.Outages[len(s.Outages)-1].closeAt(level.From)
		}
	}
	s.Levels = append(s.Levels, level)
}

func (s *Service) findEdits(states []entry) {
	for i := 1; i < len(states) && !s.Snapshot; i++ {
		changes := differences("", describeService(states[i-1].Service), describeService(states[i].Service))
		if len(changes) > 0 {
			s.edits = append(s.edits, s.edit(ServiceChange, states[i-1], states[i], states[i].Service.Release, strings.Join(changes, "; ")))
		}
	}
}

func describeService(spec *observation.Service) []setting {
	var otherProtocols []string
	for _, port := range spec.Ports {
		if port.Protocol != "" {
			otherProtocols = append(otherProtocols, port.Protocol)
		}
	}
	return []setting{
		{"selector", LabelText(spec.Selector)},
		{"targetPort", strings.Join(spec.TargetPorts, ", ")},
		{"protocol", cmp.Or(strings.Join(otherProtocols, ", "), "TCP")},
		{"type", spec.Type},
	}
}
