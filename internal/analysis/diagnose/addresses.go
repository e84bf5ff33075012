package diagnose

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"podline/internal/analysis/lastwords"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// commonPorts are used by too many programs to tell one from another.
var commonPorts = []string{"80", "443", "3000", "5000", "8000", "8080", "8081", "8443", "9000", "9090"}

// unresolved marks a name that did not resolve. Only a headless Service's name does that for want of endpoints.
const unresolved = "dns:"

// dependencyIn returns what a program's last words say that it could not reach, or "".
func dependencyIn(words lastwords.Words) string {
	switch {
	case words.Address == "" || words.Reason == lastwords.Credentials:
		return ""
	case words.Reason == lastwords.DNS:
		return unresolved + words.Address
	}
	return words.Address
}

// addressesOf returns how other programs name a Service: by NAME.NAMESPACE, its own
// and its pods' IP addresses, and its ports, each written ":PORT".
func addressesOf(s *timeline.Service) []string {
	addresses := []string{s.Name + "." + s.Namespace}
	if s.Spec != nil {
		addresses = append(addresses, s.Spec.ClusterIP, when(s.Spec.Headless, unresolved+addresses[0]))
		for _, port := range s.Spec.Ports {
			addresses = append(addresses, ":"+strconv.Itoa(int(port.Number)))
		}
		for _, target := range s.Spec.TargetPorts {
			addresses = append(addresses, ":"+target)
		}
	}
	pods := s.Pods()
	for _, p := range pods[max(0, len(pods)-maxRelated):] {
		addresses = append(addresses, p.IP)
	}
	slices.Sort(addresses)
	return filter(slices.Compact(addresses), func(address string) bool { return address != "" })
}

// answersTo reports whether an address, as a program in the namespace wrote it, is one of the finding's.
func (f *Finding) answersTo(address, namespace string) bool {
	address, didNotResolve := strings.CutPrefix(address, unresolved)
	host, port := splitAddress(address)
	ip, err := netip.ParseAddr(host)
	if host == "" || err == nil {
		// Programs are also reached through their node or a load balancer, whose address is not known.
		byPort := slices.Contains(f.Addresses, ":"+port) && !slices.Contains(commonPorts, port) && !ip.IsLoopback()
		return byPort || slices.Contains(f.Addresses, host)
	}
	// A name is SERVICE or POD.SERVICE, with perhaps NAMESPACE.svc and the cluster's domain after it.
	host, _, _ = strings.Cut(host, ".svc")
	_, withoutPod, _ := strings.Cut(host, ".")
	for _, name := range []string{host, host + "." + namespace, withoutPod, withoutPod + "." + namespace} {
		if slices.Contains(f.Addresses, when(didNotResolve, unresolved)+name) {
			return true
		}
	}
	return false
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
	address := lastwords.AddressIn(lastOutput(h.failures))
	host, _ := splitAddress(address)
	if host == c.pod.IP || host == "localhost" || net.ParseIP(host).IsLoopback() || (h.spec == nil && c.pod.IP == "") {
		return ""
	}
	return address
}
