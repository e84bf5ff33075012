package script

import (
	"cmp"
	"slices"
	"strings"

	"podline/internal/observation"
)

type pod struct {
	ref       observation.Ref
	spec      observation.PodSpec
	status    observation.PodStatus
	container int // the one that steps apply to
	created   bool
}

func inNamespace(kind, name string) observation.Ref {
	return observation.Ref{Kind: kind, Namespace: Namespace, Name: name}
}

// declare takes one of:
//
//	pod NAME [uid=] [app=] [deployment= revision=] [job=] [daemonset=] [policy=] [grace=] [gate=] [partial]
//	    [statefulset=] [unscheduled] [scheduler=] [select=KEY:VALUE] [claim=] [configmap=] [secret=] [priority=] [device=CLAIM]
//	    [node=] [namespace=]
//	container NAME [kind=] [port=] [liveness=PORT] [readiness=PORT] [startup=PORT] [path=] [exec=A,B]
//	          [delay=] [period=] [threshold=] [memory=] [image=] [prestop=] [poststart] [partial]
//	          [cpu=REQUEST] [grpc=KIND] [udp] [env=NAME:FINGERPRINT]
//	service NAME [app=] [publish] [headless] [target=] [udp] [empty] [namespace=]
//	deployment NAME [minReady=]    with the current pod as its template
//	snapshot                       nothing is watched, as in a paste
//	counters                       the kubelet's counters are read throughout
//
// Naming a pod or container again makes it the current one.
func (s *Script) declare(what string, words []string) {
	switch what {
	case "snapshot":
		s.snapshot = true
	case "counters":
		s.counters = true
	case "pod":
		s.declarePod(words[0], options(words[1:]))
	case "container":
		s.declareContainer(words[0], options(words[1:]))
	case "service":
		s.service(words[0], options(words[1:]))
	case "deployment":
		s.observe(inNamespace(observation.DeploymentKind, words[0]), observation.Observation{Workload: &observation.Workload{
			Template: new(s.current().spec), MinReadySeconds: s.number(options(words[1:])["minReady"], 0),
		}})
	default:
		s.t.Fatalf("a script cannot declare %q", what)
	}
}

func (s *Script) current() *pod {
	if s.pod == nil {
		s.declarePod("web", nil)
	}
	return s.pod
}

func (s *Script) declarePod(name string, o map[string]string) {
	uid := cmp.Or(o["uid"], "uid-"+name)
	if s.pod = s.pods[uid]; s.pod != nil {
		return
	}
	s.pod = &pod{ref: inNamespace(observation.PodKind, name), spec: observation.PodSpec{
		Node: cmp.Or(o["node"], Node), Labels: map[string]string{"app": cmp.Or(o["app"], "web")}, Partial: o["partial"] != "",
		RestartPolicy: cmp.Or(o["policy"], "Always"), GraceSeconds: new(int64(s.number(o["grace"], 30))),
	}}
	s.pod.ref.UID, s.pods[uid] = uid, s.pod
	s.pod.ref.Namespace = cmp.Or(o["namespace"], Namespace)
	spec := &s.pod.spec
	if o["gate"] != "" {
		spec.ReadinessGates = []string{o["gate"]}
	}
	if o["job"] != "" {
		spec.Owner, spec.RestartPolicy = new(inNamespace(observation.JobKind, o["job"])), cmp.Or(o["policy"], "OnFailure")
	}
	spec.Scheduler, spec.Priority = o["scheduler"], s.number(o["priority"], 0)
	if o["device"] != "" {
		spec.DeviceClaims = []string{o["device"]}
	}
	if o["unscheduled"] != "" {
		spec.Node = ""
	}
	if key, value, ok := strings.Cut(o["select"], ":"); ok {
		spec.Placement.NodeSelector = map[string]string{key: value}
	}
	if o["claim"] != "" {
		spec.Volumes = append(spec.Volumes, observation.Volume{Name: "data", Type: "persistentVolumeClaim", Source: o["claim"]})
	}
	if o["configmap"] != "" {
		spec.Volumes = append(spec.Volumes, observation.Volume{Name: "config", Type: "configMap", Source: o["configmap"]})
		spec.Configs = append(spec.Configs, observation.ConfigUse{Kind: observation.ConfigMapKind, Name: o["configmap"]})
	}
	if o["secret"] != "" {
		spec.Configs = append(spec.Configs, observation.ConfigUse{Kind: observation.SecretKind, Name: o["secret"]})
	}
	if o["statefulset"] != "" {
		spec.Owner = new(inNamespace(observation.StatefulSetKind, o["statefulset"]))
		if o["revision"] != "" {
			spec.Labels["controller-revision-hash"] = o["revision"]
		}
	}
	if o["daemonset"] != "" {
		spec.Owner = new(inNamespace(observation.DaemonSetKind, o["daemonset"]))
	}
	if hash := cmp.Or(o["revision"], "a"); o["deployment"] != "" {
		spec.Owner, spec.Labels["pod-template-hash"] = new(inNamespace(observation.ReplicaSetKind, o["deployment"]+"-"+hash)), hash
	}
}

func (s *Script) declareContainer(name string, o map[string]string) {
	p := s.current()
	if p.container = slices.IndexFunc(p.spec.Containers, func(c observation.Container) bool { return c.Name == name }); p.container >= 0 {
		return
	}
	c := observation.Container{
		Name: name, Kind: observation.ContainerKind(cmp.Or(o["kind"], "app")), Image: cmp.Or(o["image"], "web:1"), Partial: o["partial"] != "",
		Limits:   observation.Resources{Memory: o["memory"], CPU: o["cpulimit"]},
		Liveness: s.probe(o["liveness"], o), Readiness: s.probe(o["readiness"], o), Startup: s.probe(o["startup"], o),
	}
	if o["port"] != "" {
		c.Ports = []observation.Port{{Number: s.number(o["port"], 0), Protocol: protocolOf(o)}}
	}
	c.Requests.CPU = o["cpu"]
	if probe := c.Probe(observation.ProbeKind(o["grpc"])); probe != nil {
		probe.Handler, probe.Path = observation.GRPCHandler, ""
	}
	if name, fingerprint, ok := strings.Cut(o["env"], ":"); ok {
		c.Settings = map[string]string{"env " + name: fingerprint}
	}
	if o["poststart"] != "" {
		c.PostStart = &observation.Hook{Handler: observation.ExecHandler}
	}
	if o["prestop"] != "" {
		c.PreStop = &observation.Hook{Handler: observation.SleepHandler, SleepSeconds: int64(s.number(o["prestop"], 0))}
	}
	p.container, p.spec.Containers = len(p.spec.Containers), append(p.spec.Containers, c)
	p.status.Containers = append(p.status.Containers, observation.ContainerStatus{
		Name: name, Kind: c.Kind, Ready: new(false), RestartCount: new(int32(0)),
	})
}

func (s *Script) probe(port string, o map[string]string) *observation.Probe {
	if port == "" {
		return nil
	}
	probe := &observation.Probe{
		Handler: observation.HTTPHandler, Port: port, Path: cmp.Or(o["path"], "/healthz"), TimeoutSeconds: 1, SuccessThreshold: 1,
		InitialDelaySeconds: s.number(o["delay"], 0), PeriodSeconds: s.number(o["period"], 10), FailureThreshold: s.number(o["threshold"], 3),
	}
	if o["exec"] != "" {
		probe.Handler, probe.Port, probe.Path, probe.Command = observation.ExecHandler, "", "", strings.Split(o["exec"], ",")
	}
	return probe
}
