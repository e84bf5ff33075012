package server

import (
	"embed"
	"net/url"

	"podline/web/templates"
)

//go:embed examples
var exampleTexts embed.FS

var examples = []templates.Example{
	{Name: "case1", Question: "Liveness always fails, so why is the pod 1/1 Running now and then?"},
	{Name: "case2", Question: "My Job's liveness probe fails as it finishes. Did that restart it?"},
	{Name: "case3", Question: "Why did Unhealthy stop updating, and why 135 BackOffs for 15 restarts?"},
	{Name: "case4", Question: "Readiness has errored for half an hour. Why is the pod still an endpoint?"},
	{Name: "case5", Question: "Why did my rolling update take the Service down?"},
}

// demoOpening is the cluster that the demo opens on. The others stage dozens of failures at once, as no real cluster does.
const demoOpening = "day"

func asksOnlyForARange(query url.Values) bool {
	for name := range query {
		if name != "from" && name != "to" {
			return false
		}
	}
	return true
}

// demoTour leads to the demo's answer to each of the examples' questions, and to its night.
var demoTour = []templates.TourStop{
	{Question: examples[0].Question, Path: "/workloads/cases/Deployment/running-unhealthy"},
	{Question: examples[1].Question, Path: "/workloads/cases/Job/job-finishes"},
	{Question: "Why did Unhealthy stop updating, and why more BackOffs than restarts?", Path: "/pods/cases/wrong-port-59b4d945c-wjmhs"},
	{Question: examples[3].Question, Path: "/workloads/cases/Deployment/errored-ready"},
	{Question: examples[4].Question, Path: "/workloads/cases/Deployment/rollout-blind"},
	{Question: "Is it a leak, or a limit that is too low?", Path: "/pods/vitals/leaks-788554fb69-2m5kd"},
	{Question: "Why does its probe time out?", Path: "/pods/vitals/throttled-585db49ffd-m9srv"},
	{
		Question: "What would a stricter liveness probe have done?", Path: "/workloads/vitals/Deployment/stalls",
		Query: []string{"app:liveness.failureThreshold", "2"},
	},
	{Question: "Why are four workloads failing at once?", Path: "/workloads/shop/Deployment/cart"},
	{Question: "Is it the program, or the node?", Path: "/nodes/day-node-3"},
	{Question: "A bad night, with 19 incidents at once. What changed, and what broke first?", Path: "/", Query: []string{"cluster", "night"}},
	{Question: "Below is one working day. What else is in the demo?", Path: "/", Query: []string{"severity", "warning"}},
}
