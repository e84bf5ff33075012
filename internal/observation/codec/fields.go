package codec

import "podline/internal/observation"

func (c *Coder) observation(h Header, o *observation.Observation) {
	if h.Subject.Kind != observation.PodKind {
		text(c, &o.Subject.UID)
	}
	moment(c, &o.Seen)
	pastSequence := int64(o.Version) - h.Sequence
	number(c, &pastSequence)
	if c.reading {
		o.Version = uint64(h.Sequence + pastSequence)
	}
	c.body(h, o)
}

func (c *Coder) body(h Header, o *observation.Observation) {
	switch h.Kind {
	case observation.KindPodSpec:
		required(c, &o.PodSpec, podSpec)
	case observation.KindPodStatus:
		required(c, &o.PodStatus, podStatus)
	case observation.KindGone:
		required(c, &o.Gone, gone)
	case observation.KindEvent:
		required(c, &o.Event, event)
		textAfter(c, h.Subject.Name, &o.Event.Name)
	case observation.KindEndpoint:
		required(c, &o.Endpoint, endpoint)
	case observation.KindProbeCount:
		required(c, &o.ProbeCount, probeCount)
	case observation.KindNode:
		required(c, &o.Node, node)
	case observation.KindService:
		required(c, &o.Service, service)
	case observation.KindWorkload:
		required(c, &o.Workload, workload)
	case observation.KindCoverage:
		required(c, &o.Coverage, coverage)
	case observation.KindLog:
		required(c, &o.Log, log)
	case observation.KindState:
		required(c, &o.State, allLater)
	case observation.KindUsage:
		required(c, &o.Usage, allLater)
	case observation.KindSeries:
		required(c, &o.Series, allLater)
	default:
		c.fail()
	}
}

func moment(c *Coder, m *observation.Moment) {
	instant(c, &m.Earliest)
	instant(c, &m.Latest)
}

func ref(c *Coder, r *observation.Ref) {
	text(c, &r.Kind)
	text(c, &r.Namespace)
	text(c, &r.Name)
	text(c, &r.UID)
}

func condition(c *Coder, d *observation.Condition) {
	c.mayGrow(d)
	text(c, &d.Type)
	text(c, &d.Status)
	instant(c, &d.Since)
	text(c, &d.Reason)
	text(c, &d.Message)
}

func gone(c *Coder, g *observation.Gone) {
	c.mayGrow(g)
	boolean(c, &g.Vanished)
}

// event leaves the name to its caller, who knows the subject's that it begins with.
func event(c *Coder, e *observation.Event) {
	c.mayGrow(e)
	text(c, &e.Type)
	text(c, &e.Reason)
	text(c, &e.Message)
	text(c, &e.Container)
	text(c, &e.Source)
	moment(c, &e.First)
	moment(c, &e.Last)
	number(c, &e.Count)
}

func endpoint(c *Coder, e *observation.Endpoint) {
	c.mayGrow(e)
	text(c, &e.Service)
	textAfter(c, e.Service, &e.Slice)
	text(c, &e.Address)
	text(c, &e.State)
}

func probeCount(c *Coder, p *observation.ProbeCount) {
	c.mayGrow(p)
	text(c, &p.Container)
	text(c, &p.Probe)
	instant(c, &p.From)
	instant(c, &p.To)
	number(c, &p.Successes)
	number(c, &p.Failures)
	number(c, &p.TotalSuccesses)
	number(c, &p.TotalFailures)
}

func node(c *Coder, n *observation.Node) {
	c.mayGrow(n)
	list(c, &n.Conditions, condition)
	list(c, &n.Taints, text)
	boolean(c, &n.Unschedulable)
	text(c, &n.Zone)
	text(c, &n.BootID)
	text(c, &n.KubeletVersion)
}

func service(c *Coder, s *observation.Service) {
	c.mayGrow(s)
	moment(c, &s.Created)
	text(c, &s.Type)
	boolean(c, &s.Headless)
	labels(c, &s.Selector)
	optional(c, &s.PublishNotReady, boolean)
	list(c, &s.TargetPorts, text)
}

func workload(c *Coder, w *observation.Workload) {
	c.mayGrow(w)
	moment(c, &w.Created)
	optional(c, &w.Owner, ref)
	text(c, &w.Revision)
	optional(c, &w.Replicas, number)
	optional(c, &w.Template, podSpec)
	text(c, &w.Strategy)
	text(c, &w.MaxSurge)
	text(c, &w.MaxUnavailable)
	number(c, &w.MinReadySeconds)
	optional(c, &w.BackoffLimit, number)
	text(c, &w.Schedule)
	list(c, &w.Conditions, condition)
}

func coverage(c *Coder, v *observation.Coverage) {
	c.mayGrow(v)
	text(c, &v.Resource)
	instant(c, &v.From)
	instant(c, &v.To)
	text(c, &v.Problem)
	text(c, &v.Source)
}

func log(c *Coder, l *observation.Log) {
	c.mayGrow(l)
	text(c, &l.Container)
	instant(c, &l.StartedAt)
	text(c, &l.Text)
}

// allLater codes a body that has only later fields.
func allLater[T any](c *Coder, body *T) { c.mayGrow(body) }
