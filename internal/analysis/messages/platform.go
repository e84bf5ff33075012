package messages

import (
	"slices"
	"strings"

	"podline/internal/observation"
)

// Nothing in the API marks the parts of the platform, so they are known by the names that their makers give them.

var networkAgents = []string{
	"cni", "calico", "canal", "cilium", "flannel", "weave", "antrea", "kindnet", "multus", "ovnkube", "sdn", "anetd", "netd",
	"azure-cns", "kube-ovn", "kube-router", "net-agent", "network-agent",
}

// IsNetworkAgent reports whether a DaemonSet of that name gives pods their network.
func IsNetworkAgent(name string) bool {
	return name == "aws-node" || slices.ContainsFunc(networkAgents, func(words string) bool { return strings.Contains("-"+name+"-", "-"+words+"-") })
}

// dnsService is what most distributions call the Service of the cluster's DNS, whichever server is behind that.
const dnsService = "kube-dns"

var dnsNamespaces = []string{"kube-system", "openshift-dns"}

// IsClusterDNS reports whether a Service is the one through which pods resolve names.
func IsClusterDNS(ref observation.Ref, service *observation.Service) bool {
	answersNames := slices.ContainsFunc(service.Ports, func(port observation.ServicePort) bool { return port.Number == 53 })
	return slices.Contains(dnsNamespaces, ref.Namespace) && (answersNames || ref.Name == dnsService)
}

// IsPlatformName reports whether Podline knows a part of the platform by a name.
func IsPlatformName(name string) bool {
	return name == dnsService || slices.Contains(dnsNamespaces, name) || IsNetworkAgent(name)
}
