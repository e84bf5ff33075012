package script

import (
	"cmp"
	"maps"
	"strconv"
	"strings"

	"podline/internal/observation"
)

// objectStep takes one of:
//
//	node STATUS [name=] [boot=] [cordoned] [message=A_B] [pressure=CONDITION] [label=KEY:VALUE] [taint=] [cpu=] [zone=]
//	cron NAME JOB                         the CronJob makes a Job
//	job NAME CONDITION [REASON]
//	service NAME [as it is declared]
//	workload KIND/NAME replicas=N [existing=] [available=] [ordered] [paused] [condition=TYPE/STATUS/REASON [message=A_B]]
//	rollout NAME [replicas=] [restart]    the Deployment comes to want the current pod's revision
//	object KIND/NAME [FIELD=VALUE]...
//	    A workload, a rollout and an object also take [by=MANAGER] [helm=RELEASE] [argo=APPLICATION] [needs=SERVICE,…].
//	    A workload also takes [strategy=] [partition=] [revision=] [owner=KIND/NAME].
//	general KIND/NAME YAML
//	on KIND/NAME REASON [xCOUNT] [since=TIME] MESSAGE
//	remove KIND/NAME
//
// A workload's template is the current pod's spec.
func (s *Script) objectStep(what, name string, words []string) {
	switch what {
	case "node":
		s.node(name, options(words))
	case "cron":
		job := observation.Workload{Created: observation.At(s.at), Owner: new(inNamespace(observation.CronJobKind, name))}
		s.jobs[words[0]] = job
		s.observe(inNamespace(observation.JobKind, words[0]), observation.Observation{Workload: &job})
	case "job":
		job := s.jobs[name]
		job.Conditions = []observation.Condition{{Type: words[0], Status: "True", Since: s.at, Reason: strings.Join(words[1:], "")}}
		s.observe(inNamespace(observation.JobKind, name), observation.Observation{Workload: &job})
	case "service":
		s.service(name, options(words))
	case "workload":
		s.observe(refOf(name), observation.Observation{Workload: s.workload(options(words))})
	case "rollout":
		s.rollout(name, options(words))
	case "object":
		state := &observation.State{Fields: options(words)}
		state.Release, state.Write = s.origin(state.Fields)
		state.Hosts = hostsIn(state.Fields["needs"])
		maps.DeleteFunc(state.Fields, func(key, _ string) bool { return key == "by" || key == "helm" || key == "argo" || key == "needs" })
		s.observe(refOf(name), observation.Observation{State: state})
	case "general":
		s.general(refOf(name), words)
	case "on":
		s.event(refOf(name), "", words[0], words[1:])
	case "remove":
		s.observe(refOf(name), observation.Observation{Gone: &observation.Gone{}})
	}
}

func (s *Script) origin(o map[string]string) (release observation.Release, write observation.Write) {
	if o["helm"] != "" {
		release = observation.Release{Tool: observation.Helm, Name: o["helm"], Namespace: Namespace}
	}
	if o["argo"] != "" {
		release = observation.Release{Tool: observation.ArgoCD, Name: o["argo"]}
	}
	if o["by"] != "" {
		write = observation.Write{By: o["by"], At: s.at}
	}
	return release, write
}

func refOf(word string) observation.Ref {
	kind, name, _ := strings.Cut(word, "/")
	return inNamespace(observation.KindNamed(kind), name).ByName()
}

func (s *Script) node(status string, o map[string]string) {
	ready := observation.Condition{Type: "Ready", Status: status, Since: s.at, Message: strings.ReplaceAll(o["message"], "_", " ")}
	node := &observation.Node{
		Conditions: []observation.Condition{ready}, BootID: o["boot"], Unschedulable: o["cordoned"] != "",
		Labels: map[string]string{"kubernetes.io/os": "linux"}, Allocatable: observation.Resources{CPU: o["cpu"]}, Zone: o["zone"],
	}
	if o["pressure"] != "" {
		node.Conditions = append(node.Conditions, observation.Condition{Type: o["pressure"], Status: "True", Since: s.at})
	}
	if key, value, ok := strings.Cut(o["label"], ":"); ok {
		node.Labels[key] = value
	}
	if o["taint"] != "" {
		node.Taints = []string{o["taint"] + ":NoSchedule"}
	}
	s.observe(observation.Ref{Kind: observation.NodeKind, Name: cmp.Or(o["name"], Node)}, observation.Observation{Node: node})
}

func (s *Script) service(name string, o map[string]string) {
	service := &observation.Service{
		Created: observation.At(Start), Selector: map[string]string{"app": cmp.Or(o["app"], "web")},
		Headless: o["headless"] != "", PublishNotReady: new(o["publish"] != ""), NoEndpoints: o["empty"] != "",
	}
	if o["target"] != "" {
		service.TargetPorts = []string{o["target"]}
		service.Ports = []observation.ServicePort{{Number: 80, Target: o["target"], Protocol: protocolOf(o)}}
	}
	service.Host = hostsIn(name)[0]
	ref := observation.Ref{Kind: observation.ServiceKind, Namespace: cmp.Or(o["namespace"], Namespace), Name: name}
	s.observe(ref, observation.Observation{Service: service})
}

// hostsIn returns stand-ins for the fingerprints of some Services' names.
func hostsIn(names string) (hosts []string) {
	for name := range strings.FieldsFuncSeq(names, func(r rune) bool { return r == ',' }) {
		hosts = append(hosts, observation.Fingerprint(name, "script"))
	}
	return hosts
}

func protocolOf(o map[string]string) string {
	if o["udp"] != "" {
		return "UDP"
	}
	return ""
}

func (s *Script) workload(o map[string]string) *observation.Workload {
	wanted := s.number(o["replicas"], 1)
	existing := s.number(o["existing"], wanted)
	available := s.number(o["available"], existing)
	template := s.current().spec
	template.Node, template.Owner, template.Created = "", nil, observation.Moment{}
	template.Labels = map[string]string{"app": template.Labels["app"]}
	workload := &observation.Workload{
		Created: observation.At(Start), Replicas: &wanted, Template: &template, Ordered: o["ordered"] != "", Paused: o["paused"] != "",
		Counts: &observation.Counts{Wanted: wanted, Existing: existing, Updated: existing, Ready: available, Available: available},
	}
	workload.Release, workload.Write = s.origin(o)
	workload.Hosts = hostsIn(o["needs"])
	workload.Strategy, workload.Partition, workload.Revision = o["strategy"], s.number(o["partition"], 0), o["revision"]
	if o["owner"] != "" {
		workload.Owner = new(refOf(o["owner"]))
	}
	if parts := strings.Split(o["condition"], "/"); len(parts) == 3 {
		message := strings.ReplaceAll(o["message"], "_", " ")
		workload.Conditions = []observation.Condition{{Type: parts[0], Status: parts[1], Reason: parts[2], Message: message, Since: s.at}}
	}
	return workload
}

func (s *Script) rollout(name string, o map[string]string) {
	s.revisions[name]++
	deployment := s.workload(o)
	deployment.Revision = strconv.Itoa(s.revisions[name])
	if o["restart"] != "" {
		deployment.Template.RestartedAt = s.at.String()
	}
	set := *deployment
	setName := s.current().spec.Owner.Name
	s.firstWanted[setName] = cmp.Or(s.firstWanted[setName], s.at)
	set.Created, set.Owner = observation.At(s.firstWanted[setName]), new(inNamespace(observation.DeploymentKind, name))
	s.observe(*set.Owner, observation.Observation{Workload: deployment})
	s.observe(*s.current().spec.Owner, observation.Observation{Workload: &set})
}
