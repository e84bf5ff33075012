package kube

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podline/internal/observation"
)

// readers add what Kubernetes' own general kinds say of other objects, in any version of their APIs.
var readers = map[string]func(*observation.State, tree){
	observation.AutoscalerKind:    readAutoscaler,
	observation.BudgetKind:        readBudget,
	observation.IngressKind:       readIngress,
	observation.HTTPRouteKind:     readRoute,
	observation.GRPCRouteKind:     readRoute,
	observation.NetworkPolicyKind: readNetworkPolicy,
	observation.ValidatingKind:    readWebhooks,
	observation.MutatingKind:      readWebhooks,
	observation.APIServiceKind:    readAPIService,
}

func keep(state *observation.State, object tree, paths ...string) {
	for _, path := range paths {
		state.Fields[path] = object.text(path)
	}
}

func readAutoscaler(state *observation.State, object tree) {
	keep(state, object, observation.MinReplicasField, observation.MaxReplicasField, observation.CurrentReplicasField, observation.DesiredReplicasField)
	if target := object.at("spec.scaleTargetRef"); target.text("name") != "" {
		kind := observation.KindIn(target.text("apiVersion"), target.text("kind"))
		relate(state, observation.Relation{Verb: observation.Scales, Kind: kind, Name: target.text("name")})
	}
	// autoscaling/v1 has no field for them.
	var conditions []tree
	annotation := scalarText(object.at("metadata.annotations")["autoscaling.alpha.kubernetes.io/conditions"])
	if json.Unmarshal([]byte(annotation), &conditions) == nil {
		for _, condition := range conditions {
			keepCondition(state, condition, "")
		}
	}
}

func readBudget(state *observation.State, object tree) {
	keep(state, object, observation.MinAvailableField, observation.MaxUnavailableField)
	if !isBlank(object["status"]) {
		keep(state, object, observation.AllowedField, observation.HealthyPodsField, observation.ExpectedPodsField)
	}
	if selector := object.at("spec.selector"); selector != nil {
		relatePods(state, observation.Guards, selector)
	}
}

func readNetworkPolicy(state *observation.State, object tree) {
	relatePods(state, observation.Selects, object.at("spec.podSelector"))
	types := object.list("spec.policyTypes")
	var denied []string
	for _, direction := range []string{"Ingress", "Egress"} {
		applies := slices.Contains(types, any(direction)) || len(types) == 0 && direction == "Ingress"
		if applies && len(object.list("spec."+strings.ToLower(direction))) == 0 {
			denied = append(denied, direction)
		}
	}
	state.Fields[observation.DeniesField] = strings.Join(denied, ",")
}

func relatePods(state *observation.State, verb observation.Verb, from tree) {
	var selector metav1.LabelSelector
	if decodeInto(from, &selector) {
		relate(state, observation.Relation{Verb: verb, Kind: observation.PodKind, Selector: selectorText(&selector)})
	}
}

func routeTo(state *observation.State, service tree, port, via string) {
	if name := service.text("name"); name != "" {
		relate(state, observation.Relation{
			Verb: observation.RoutesTo, Kind: observation.ServiceKind, Namespace: service.text("namespace"), Name: name, Port: port, Via: via,
		})
	}
}

func readIngress(state *observation.State, object tree) {
	add := func(backend tree, via string) {
		port := cmp.Or(backend.text("service.port.number"), backend.text("service.port.name"), backend.text("servicePort"))
		routeTo(state, tree{"name": cmp.Or(backend.text("service.name"), backend.text("serviceName"))}, port, via)
	}
	add(object.at("spec.defaultBackend"), "")
	add(object.at("spec.backend"), "")
	for _, rule := range object.each("spec.rules") {
		for _, path := range rule.each("http.paths") {
			add(path.at("backend"), rule.text("host")+cmp.Or(path.text("path"), "/"))
		}
	}
}

func readRoute(state *observation.State, object tree) {
	var host string
	if hosts := object.list("spec.hostnames"); len(hosts) > 0 {
		host = scalarText(hosts[0])
	}
	for _, rule := range object.each("spec.rules") {
		path := "/"
		if matches := rule.each("matches"); len(matches) > 0 {
			path = cmp.Or(matches[0].text("path.value"), path)
		}
		for _, backend := range rule.each("backendRefs") {
			isService := cmp.Or(backend.text("kind"), observation.ServiceKind) == observation.ServiceKind && backend.text("group") == ""
			if isService && backend.text("weight") != "0" {
				routeTo(state, backend, backend.text("port"), host+path)
			}
		}
	}
	for _, parent := range object.each("spec.parentRefs") {
		kind := cmp.Or(parent.text("kind"), "Gateway")
		relate(state, observation.Relation{Verb: observation.Names, Kind: kind, Namespace: parent.text("namespace"), Name: parent.text("name")})
	}
}

func readWebhooks(state *observation.State, object tree) {
	for _, webhook := range object.each("webhooks") {
		service := webhook.at("clientConfig.service")
		routeTo(state, service, cmp.Or(service.text("port"), "443"), webhook.text("name"))
	}
}

func readAPIService(state *observation.State, object tree) {
	routeTo(state, object.at("spec.service"), cmp.Or(object.text("spec.service.port"), "443"), "")
}
