package paste

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"podline/internal/observation"
)

// refOf returns the object of a row, and false if its name has the prefix of another kind.
func (s *scanner) refOf(kind string, r row) (observation.Ref, bool) {
	prefix, name, prefixed := strings.Cut(r["NAME"], "/")
	if !prefixed {
		name = prefix
	}
	ref := observation.Ref{Kind: kind, Name: name}
	if kind != observation.NodeKind {
		ref.Namespace = cmp.Or(r["NAMESPACE"], s.command.namespace)
	}
	return ref, r != nil && (!prefixed || kindNamed(prefix) == kind || strings.HasPrefix(prefix, "endpointslice"))
}

func (s *scanner) podRows(*table) rowParser {
	return func(r row) {
		ref, ok := s.refOf(observation.PodKind, r)
		if !ok {
			return
		}
		podAge := parseAge(r["AGE"])
		at, life := s.paste.clock.list(ref, podAge)
		if life > 0 {
			ref.UID = fmt.Sprint(laterLife, life)
		}

		listing := &observation.Listing{Status: r["STATUS"]}
		listing.ReadyContainers, listing.Containers = fraction(r["READY"])
		listing.OpenGates, listing.Gates = fraction(r["READINESSGATES"])
		restarts, since, _ := strings.Cut(r["RESTARTS"], " ")
		listing.Restarts, listing.LastRestart = number(restarts), parseAge(since).before(at)
		s.add(&sighting{
			ref: ref, at: at, gone: r["EVENT"] == "DELETED",
			spec:   &observation.PodSpec{Partial: true, Created: podAge.before(at), Node: known(r["NODE"]), Labels: labelsIn(r["LABELS"])},
			status: &observation.PodStatus{IP: addressIn(r["IP"]), Listing: listing},
		})
	}
}

func (s *scanner) nodeRows(*table) rowParser {
	// NotReady stands for both False and Unknown.
	readiness := map[string]string{"Ready": "True", "NotReady": "False", "Unknown": "Unknown"}
	return func(r row) {
		ref, ok := s.refOf(observation.NodeKind, r)
		state, rest, _ := strings.Cut(r["STATUS"], ",")
		if !ok || readiness[state] == "" {
			return
		}
		at, _ := s.paste.clock.list(ref, parseAge(r["AGE"]))
		s.add(&sighting{ref: ref, at: at, node: &observation.Node{
			Conditions:     []observation.Condition{{Type: "Ready", Status: readiness[state]}},
			Unschedulable:  rest == "SchedulingDisabled",
			KubeletVersion: r["VERSION"],
		}})
	}
}

func (s *scanner) serviceRows(*table) rowParser {
	return func(r row) {
		if ref, ok := s.refOf(observation.ServiceKind, r); ok {
			s.add(&sighting{ref: ref, service: &observation.Service{
				Created:  parseAge(r["AGE"]).before(s.paste.clock.now()),
				Type:     r["TYPE"],
				Headless: r["CLUSTER-IP"] == "None",
				Selector: labelsIn(r["SELECTOR"]),
			}})
		}
	}
}

func (s *scanner) endpointRows(t *table) rowParser {
	return func(r row) {
		ref, ok := s.refOf(observation.ServiceKind, r)
		if !ok {
			return
		}
		if t.has("ADDRESSTYPE") {
			// A table of EndpointSlices lists addresses whether or not they are ready.
			s.add(&sighting{ref: observation.Ref{Kind: ref.Kind, Namespace: ref.Namespace, Name: withoutSuffix(ref.Name)}})
			return
		}
		at, _ := s.paste.clock.list(ref, parseAge(r["AGE"]))
		s.add(&sighting{ref: ref, at: at, slice: &slice{members: membersIn(r["ENDPOINTS"], observation.EndpointReady)}})
	}
}

// number returns the number with which text begins, or nil.
func number(text string) *int32 {
	end := strings.IndexFunc(text+" ", func(r rune) bool { return (r < '0' || r > '9') && r != '-' })
	n, err := strconv.ParseInt(text[:end], 10, 32)
	if err != nil {
		return nil
	}
	return new(int32(n))
}

func orZero(n *int32) int32 {
	if n == nil {
		return 0
	}
	return *n
}

func fraction(text string) (part, whole int32) {
	above, below, _ := strings.Cut(text, "/")
	return orZero(number(above)), orZero(number(below))
}

// labelsIn reads "a=b" pairs that commas or spaces separate.
func labelsIn(text string) map[string]string {
	var labels map[string]string
	for pair := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		if key, value, ok := strings.Cut(pair, "="); ok {
			if labels == nil {
				labels = map[string]string{}
			}
			labels[key] = value
		}
	}
	return labels
}

// addressIn returns the IP address in text, which may have a port, or "".
func addressIn(text string) string {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.String()
	}
	if address, err := netip.ParseAddrPort(text); err == nil {
		return address.Addr().String()
	}
	return ""
}

func membersIn(text string, state observation.EndpointState) []member {
	var members []member
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		if address := addressIn(word); address != "" {
			members = append(members, member{address: address, state: state})
		}
	}
	return members
}
