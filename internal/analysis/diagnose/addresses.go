package diagnose

import (
	"net"
	"net/netip"
	"slices"
	"strings"

	"podline/internal/analysis/lastwords"
	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// unresolved marks a name that did not resolve. Only a headless Service's name does that for want of endpoints.
const unresolved = "dns:"

// dependencyIn returns what a program's last words say that it could not reach, or "".
func dependencyIn(words lastwords.Words) string {
	switch {
	case words.Address == "" || words.Reason == messages.Credentials:
		return ""
	case words.Reason == messages.DNS:
		return unresolved + words.Address
	}
	return words.Address
}

// addressesOf returns how other programs name a Service: by NAME.NAMESPACE, and its own and its pods' IP addresses.
func addressesOf(s *timeline.Service) []string {
	addresses := []string{s.Name + "." + s.Namespace}
	if s.Spec != nil {
		addresses = append(addresses, s.Spec.ClusterIP, when(s.Spec.Headless, unresolved+addresses[0]))
		for _, target := range s.Spec.TargetPorts {
			addresses = append(addresses, net.JoinHostPort(ownNode, target))
		}
	}
	pods := s.Pods()
	for _, p := range pods[max(0, len(pods)-maxRelated):] {
		addresses = append(addresses, p.IP)
	}
	slices.Sort(addresses)
	return pick.Where(slices.Compact(addresses), func(address string) bool { return address != "" })
}

// AddressesFor returns the Addresses that a finding may have, if it is about what a program in the namespace could not reach.
// A port alone is not among them, since every database of one make has the same.
func AddressesFor(dependency, namespace string) []string {
	dependency, didNotResolve := strings.CutPrefix(dependency, unresolved)
	host, _ := splitAddress(dependency)
	if _, err := netip.ParseAddr(host); err == nil {
		return []string{host}
	}
	if host == ownNode {
		return []string{dependency}
	}

	// A name is SERVICE or POD.SERVICE, with perhaps NAMESPACE.svc and the cluster's domain after it.
	host, _, _ = strings.Cut(host, ".svc")
	_, withoutPod, _ := strings.Cut(host, ".")
	names := []string{host, host + "." + namespace, withoutPod, withoutPod + "." + namespace}
	for i := range names {
		names[i] = when(didNotResolve, unresolved) + names[i]
	}
	return names
}

// ownNode stands for the node of the pod that names it, through which a program reaches a host port.
const ownNode = "(node)"

// fromPod returns an address with the pod's gateway, which is its own node, replaced by ownNode.
func fromPod(address string, p *timeline.Pod) string {
	host, port := splitAddress(address)
	subnet, err := netip.ParsePrefix(p.IP + "/24")
	if err == nil && host == subnet.Masked().Addr().Next().String() {
		return net.JoinHostPort(ownNode, port)
	}
	return address
}

func splitAddress(address string) (host, port string) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return address, ""
	}
	return host, port
}

// unreached returns the address of another program that the probe's output names, or "".
func (h *probeHistory) unreached(c container) string {
	// Other probes are made by the kubelet, and name only the pod itself.
	if len(h.failures) == 0 || (h.spec != nil && h.spec.Handler != observation.ExecHandler) {
		return ""
	}
	address := messages.AddressIn(lastOutput(h.failures))
	host, _ := splitAddress(address)
	if host == c.pod.IP || host == "localhost" || net.ParseIP(host).IsLoopback() || (h.spec == nil && c.pod.IP == "") {
		return ""
	}
	return address
}
