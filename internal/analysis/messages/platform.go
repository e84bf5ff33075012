package messages

import (
	"slices"
	"strings"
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

// IsDNSNamespace reports whether some distribution runs the cluster's DNS in a namespace.
func IsDNSNamespace(name string) bool { return name == "kube-system" || name == "openshift-dns" }

// DNSService is what most distributions call its Service, whichever server is behind that.
const DNSService = "kube-dns"

// IsPlatformName reports whether Podline knows a part of the platform by a name.
func IsPlatformName(name string) bool {
	return name == DNSService || IsDNSNamespace(name) || IsNetworkAgent(name)
}
