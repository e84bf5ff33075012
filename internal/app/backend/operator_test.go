package backend

import (
	"encoding/json"
	"testing"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/observation"
)

// operated tells of a Deployment that an operator's resource owns, and of its ReplicaSet.
func (c *cluster) operated(name string, conditions ...observation.Condition) document.Subject {
	state := func(kind, owner string) *observation.Workload {
		return &observation.Workload{
			Created: observation.At(c.now()), Owner: &observation.Ref{Kind: kind, Name: owner}, Replicas: new(int32(1)), Conditions: conditions,
			Template: &observation.PodSpec{Labels: map[string]string{"app": name}}, Counts: &observation.Counts{Wanted: 1},
			Hosts: []string{name + "-db"},
		}
	}
	c.tell(observation.Observation{Subject: ref(observation.DeploymentKind, "shop", name), Workload: state("Cache", "main")},
		observation.Observation{Subject: ref(observation.ReplicaSetKind, "shop", name+"-5d9f"), Workload: state(observation.DeploymentKind, name)})
	return document.Subject{Kind: observation.DeploymentKind, Namespace: "shop", Name: name}
}

func TestAnOperatorsDeploymentIsFoundByItsOwnName(t *testing.T) {
	c := open(t).cluster(t)
	proxy, store := c.operated("proxy"), c.operated("store")
	crashing := c.startUnder("shop", "proxy", 0, observation.Ref{Kind: observation.ReplicaSetKind, Name: "proxy-5d9f"})
	c.startUnder("shop", "store", 0, observation.Ref{Kind: observation.ReplicaSetKind, Name: "store-5d9f"})
	c.wait(time.Minute)
	crashing.runOutOfMemory()
	c.summarise()

	page := c.load(t, asking(proxy))
	if len(page.Pods) != 1 || page.Pods[0].Name != crashing.ref.Name || page.Verdict.State != document.Failing {
		t.Errorf("the failing Deployment has %d pods, and is %+v", len(page.Pods), page.Verdict)
	}
	if page = c.load(t, asking(store)); len(page.Pods) != 1 || page.Verdict.State != document.Healthy {
		t.Errorf("its sibling has %d pods, and is %+v", len(page.Pods), page.Verdict)
	}
	if report, err := c.admin.History.Tune(t.Context(), proxy, nil); err != nil || report.Pods != 1 {
		t.Errorf("tuning gives %+v, %v", report, err)
	}
}

func TestAnOperatorsDeploymentFailsWithoutPods(t *testing.T) {
	c := open(t).cluster(t)
	refused := c.operated("proxy", observation.Condition{
		Type: "ReplicaFailure", Status: "True", Reason: "FailedCreate", Since: c.now(), Message: `pods "proxy-5d9f-x" is forbidden: exceeded quota: q`,
	})
	c.wait(10 * time.Minute)
	c.summarise()
	page := c.load(t, asking(refused))
	if page.Verdict.State != document.Failing || page.Findings[0].Code != "pods-not-created" {
		t.Errorf("it is %+v, with %v", page.Verdict, codesOf(page.Findings))
	}
}

func TestAnOperatorsDeploymentHasItsOwnNeeds(t *testing.T) {
	c := open(t).cluster(t)
	proxy, _ := c.operated("proxy"), c.operated("store")
	for _, name := range []string{"proxy-db", "store-db"} {
		c.tell(observation.Observation{Subject: ref(observation.ServiceKind, "shop", name), Service: &observation.Service{Host: name}})
	}
	c.startUnder("shop", "proxy", 0, observation.Ref{Kind: observation.ReplicaSetKind, Name: "proxy-5d9f"})
	c.summarise()
	database := document.Subject{Cluster: "lab", Kind: observation.ServiceKind, Namespace: "shop", Name: "proxy-db"}
	needs, err := c.admin.History.Needs(t.Context(), proxy)
	must(t, err)
	same(t, "its needs", needs.Services, []document.Subject{database})
	needs, err = c.admin.History.Needs(t.Context(), database)
	must(t, err)
	same(t, "the clients", needs.Clients, []document.Subject{{Cluster: "lab", Kind: "Cache", Namespace: "shop", Name: "main"}})
}

func TestAnOperatorsDeploymentKeepsItsPodsInJSON(t *testing.T) {
	c := open(t).cluster(t)
	proxy := c.operated("proxy")
	c.startUnder("shop", "proxy", 0, observation.Ref{Kind: observation.ReplicaSetKind, Name: "proxy-5d9f"})
	c.summarise()
	var saved document.Document
	must(t, json.Unmarshal([]byte(pretty(t, c.load(t, asking(proxy)).Document)), &saved))
	if len(saved.Pods) != 1 || !proxy.Includes(saved.Pods[0]) {
		t.Errorf("its pods are %s", pretty(t, saved.Pods))
	}
}
