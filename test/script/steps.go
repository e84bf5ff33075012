package script

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"podline/internal/observation"
)

// step takes one of these, about the current pod and container:
//
//	start [restarts=N] [since=TIME]   ready      unready      exit CODE [REASON [MESSAGE]]      backoff SECONDS      log TEXT
//	wait REASON [MESSAGE]   condition TYPE STATUS [REASON]   phase PHASE [REASON [MESSAGE]]
//	bind NODE   delete [FINALIZER]   gone      listed READY/ALL STATUS RESTARTS     endpoint SERVICE STATE [slice=]
//	event REASON [xCOUNT] [since=TIME] MESSAGE        probes KIND since=TIME [ok=] [fail=]      usage (see vitals.go)
//
// or one of those in objects.go, or one about the watch:
//
//	cut     heal     now
func (s *Script) step(what string, words []string) {
	switch what {
	case "now":
	case "cut", "heal":
		s.gaps = append(s.gaps, s.at)
	case "node", "cron", "job", "service", "workload", "rollout", "object", "general", "on", "remove":
		s.objectStep(what, words[0], words[1:])
	default:
		s.podStep(s.created(), what, words)
	}
}

// created returns the current pod, whose spec is observed at its first step.
func (s *Script) created() *pod {
	p := s.current()
	if len(p.spec.Containers) == 0 {
		s.declareContainer("app", nil)
	}
	if !p.created {
		p.created, p.spec.Created = true, observation.At(s.at)
		s.observe(p.ref, observation.Observation{PodSpec: new(p.spec)})
	}
	return p
}

func (s *Script) podStep(p *pod, what string, words []string) {
	name := p.spec.Containers[p.container].Name
	switch what {
	case "gone":
		s.observe(p.ref, observation.Observation{Gone: &observation.Gone{}})
	case "bind":
		p.spec.Node = words[0]
		s.observe(p.ref, observation.Observation{PodSpec: new(p.spec)})
		s.podStep(p, "condition", []string{"PodScheduled", "True"})
	case "event":
		s.event(p.ref, name, words[0], words[1:])
	case "log":
		status := p.status.Containers[p.container]
		log := &observation.Log{Container: name, Text: strings.Join(words, " ")}
		switch ended := cmp.Or(status.Terminated, status.Last); {
		case ended != nil:
			log.StartedAt = ended.StartedAt
		case status.Running != nil && !s.snapshot:
			log.StartedAt, log.UnreadyAt = status.Running.StartedAt, s.at
		}
		s.observe(p.ref, observation.Observation{Log: log})
	case "endpoint":
		s.observe(p.ref, observation.Observation{Endpoint: &observation.Endpoint{
			Service: words[0], State: observation.EndpointState(words[1]), Slice: cmp.Or(options(words[2:])["slice"], "a"),
		}})
	case "usage":
		s.usage(p, options(words))
	case "probes":
		o := options(words[1:])
		s.observe(p.ref, observation.Observation{ProbeCount: &observation.ProbeCount{
			Container: name, Probe: observation.ProbeKind(words[0]), From: s.offset(o["since"]), To: s.at,
			Successes: int64(s.number(o["ok"], 0)), Failures: int64(s.number(o["fail"], 0)),
		}})
	case "listed":
		ready, all, _ := strings.Cut(words[0], "/")
		s.observe(p.ref, observation.Observation{PodStatus: &observation.PodStatus{Listing: &observation.Listing{
			ReadyContainers: s.number(ready, 0), Containers: s.number(all, 0), Status: words[1], Restarts: new(s.number(words[2], 0)),
		}}})
	default:
		s.changeStatus(p, what, words)
		status := p.status
		status.Conditions, status.Containers = slices.Clone(status.Conditions), slices.Clone(status.Containers)
		s.observe(p.ref, observation.Observation{PodStatus: &status})
	}
}

func (s *Script) changeStatus(p *pod, what string, words []string) {
	switch what {
	case "condition":
		s.setCondition(p, words[0], words[1], strings.Join(words[2:], ""))
	case "phase":
		words = append(words, "", "")
		p.status.Phase, p.status.Reason, p.status.Message = words[0], words[1], strings.TrimSpace(strings.Join(words[2:], " "))
	case "delete":
		p.status.Deletion = &observation.Deletion{Requested: observation.At(s.at), GraceSeconds: p.spec.GraceSeconds}
		p.status.Deletion.Finalizers = append(p.status.Deletion.Finalizers, words...)
	default:
		s.changeContainer(&p.status.Containers[p.container], &p.spec.Containers[p.container], what, words)
		ready := !slices.ContainsFunc(p.status.Containers, func(c observation.ContainerStatus) bool {
			return !*c.Ready && c.Kind != observation.InitContainer
		})
		status := map[bool]string{true: "True", false: "False"}[ready]
		s.setCondition(p, "ContainersReady", status, "")
		if ready && len(p.spec.ReadinessGates) > 0 {
			s.setCondition(p, "Ready", "False", "ReadinessGatesNotReady")
		} else {
			s.setCondition(p, "Ready", status, "")
		}
	}
}

func (s *Script) changeContainer(c *observation.ContainerStatus, spec *observation.Container, what string, words []string) {
	if what != "ready" && what != "unready" && what != "exit" {
		c.Last = cmp.Or(c.Terminated, c.Last)
		c.Waiting, c.Running, c.Terminated = nil, nil, nil
	}
	c.Ready = new(false)
	switch what {
	case "start":
		count := *c.RestartCount
		if c.Last != nil {
			count++
		}
		if skipped := s.number(options(words)["restarts"], count); skipped != count {
			count, c.Last = skipped, nil
		}
		c.RestartCount, c.Running = &count, &observation.Running{ID: strconv.Itoa(int(count)), StartedAt: s.at}
		if since, given := options(words)["since"]; given {
			c.Running.StartedAt = s.offset(since)
		}
		c.Ready, c.Started = new(spec.Readiness == nil && spec.Startup == nil), new(spec.Startup == nil)
	case "ready":
		c.Ready, c.Started = new(true), new(true)
	case "unready":
	case "exit":
		c.Terminated = &observation.Termination{
			ID: c.Running.ID, StartedAt: c.Running.StartedAt, FinishedAt: s.at, ExitCode: new(s.number(words[0], 0)),
			Reason:  strings.Join(words[1:min(2, len(words))], ""),
			Message: strings.Join(words[min(2, len(words)):], " "),
		}
		c.Running = nil
	case "backoff":
		c.Waiting = &observation.Waiting{Reason: "CrashLoopBackOff", BackoffSeconds: s.number(words[0], 0)}
	case "wait":
		c.Waiting = &observation.Waiting{Reason: words[0], Message: strings.Join(words[1:], " ")}
	default:
		s.t.Fatalf("a script has no step %q", what)
	}
}

func (s *Script) setCondition(p *pod, kind, status, reason string) {
	i := slices.IndexFunc(p.status.Conditions, func(c observation.Condition) bool { return c.Type == kind })
	if i < 0 {
		i, p.status.Conditions = len(p.status.Conditions), append(p.status.Conditions, observation.Condition{Type: kind})
	}
	if condition := &p.status.Conditions[i]; condition.Status != status {
		condition.Status, condition.Since = status, s.at
	}
	p.status.Conditions[i].Reason = reason
}

// podEvents are the reasons of events that name no container.
var podEvents = []string{
	"Scheduled", "FailedScheduling", "FailedMount", "SandboxChanged", "Evicted", "NodeNotReady",
	"FailedAttachVolume", "FailedCreatePodSandBox", "FailedKillPod",
}

// event counts a repeat as the kubelet does, unless the step gives the count.
func (s *Script) event(about observation.Ref, container, reason string, words []string) {
	count, first := int32(0), s.at
	if n, given := strings.CutPrefix(words[0], "x"); given {
		count, words = s.number(n, 0), words[1:]
	}
	if since, given := strings.CutPrefix(words[0], "since="); given {
		first, words = s.offset(since), words[1:]
	}
	if slices.Contains(podEvents, reason) {
		container = ""
	}
	message := strings.Join(words, " ")
	name := fmt.Sprint(about, container, reason, message)
	event := *cmp.Or(s.events[name], &observation.Event{
		Name: name, Type: "Warning", Reason: reason, Message: message, Container: container, First: observation.At(first),
	})
	event.Count, event.Last = cmp.Or(count, event.Count+1), observation.At(s.at)
	s.events[name] = &event
	s.observe(about, observation.Observation{Event: &event})
}
