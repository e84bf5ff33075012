package kube

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// A reference is the fingerprint of a host that a value names. A Service has that of its own name, so
// the two can be matched whichever is made first, and a host that is no Service is never known.

// hostsAnnotation carries references to the converters, and through a recording.
const hostsAnnotation = "fingerprints of hosts"

const (
	mostReferences = 64       // of one object
	mostSearched   = 64 << 10 // bytes of one value
)

// fingerprintHosts annotates a Service with its own name, and a template or a ConfigMap with the hosts that it names.
func (k Key) fingerprintHosts(object runtime.Object) {
	var meta *metav1.ObjectMeta
	var found hosts
	switch from := object.(type) {
	case *corev1.Service:
		meta, found = &from.ObjectMeta, hosts{from.Name}
	case *corev1.ConfigMap:
		meta = &from.ObjectMeta
		for _, name := range slices.Sorted(maps.Keys(from.Data)) {
			found.search(name, from.Data[name])
		}
	default:
		template := templateIn(object)
		if template == nil {
			return
		}
		meta = &template.ObjectMeta
		for _, container := range slices.Concat(template.Spec.InitContainers, template.Spec.Containers) {
			found.searchContainer(&container)
		}
	}
	if len(found) == 0 || meta.Annotations[hostsAnnotation] != "" {
		return
	}
	of, namespace := k.fingerprinter(), object.(metav1.Object).GetNamespace()
	for i, host := range found {
		found[i] = of("host", []byte(qualified(host, namespace)))
	}
	slices.Sort(found)
	metav1.SetMetaDataAnnotation(meta, hostsAnnotation, strings.Join(slices.Compact(found), " "))
}

func referencesIn(annotations map[string]string) []string {
	if annotations[hostsAnnotation] == "" {
		return nil
	}
	return strings.Fields(annotations[hostsAnnotation])
}

// qualified returns SERVICE.NAMESPACE for any name by which a pod in the namespace can reach a Service or one of its pods.
func qualified(host, namespace string) string {
	host, _, isInCluster := strings.Cut(host+".", ".svc.")
	labels := strings.Split(strings.TrimRight(host, "."), ".")
	_, err := strconv.Atoi(labels[0][strings.LastIndexByte(labels[0], '-')+1:])
	if isPodOfSet := err == nil && !isInCluster; len(labels) > 1 && isPodOfSet || len(labels) == 3 && isInCluster {
		labels = labels[1:]
	}
	if len(labels) == 1 {
		labels = append(labels, namespace)
	}
	return strings.Join(labels, ".")
}

// hosts collects host names.
type hosts []string

func (h *hosts) searchContainer(container *corev1.Container) {
	for _, env := range container.Env {
		h.search(env.Name, env.Value)
	}
	h.search("", strings.Join(slices.Concat(container.Command, container.Args), " "))
	for _, probe := range []*corev1.Probe{container.StartupProbe, container.LivenessProbe, container.ReadinessProbe} {
		if probe != nil && probe.Exec != nil {
			h.search("", strings.Join(probe.Exec.Command, " "))
		}
	}
}

// search adds the hosts in a setting's value.
func (h *hosts) search(name, value string) {
	if strings.EqualFold(name, "no_proxy") {
		return // a list of what it might call
	}
	isSeparator := func(r rune) bool { return r <= ' ' || strings.ContainsRune(`"',;=()[]<>`, r) }
	for word := range strings.FieldsFuncSeq(value[:min(len(value), mostSearched)], isSeparator) {
		if host := strings.ToLower(hostIn(word, name)); isHostName(host) && len(*h) < mostReferences && !slices.Contains(*h, host) {
			*h = append(*h, host)
		}
		name = word
	}
}

// hostIn returns the part of a word that stands where a host does. A bare word counts only after
// one that announces a host, since a user or a database often has the name of some Service.
func hostIn(word, before string) string {
	const lowestPort = 80 // a smaller number is more likely an image's tag
	_, address, isURL := strings.Cut(word, "://")
	if !isURL {
		address = word
	}
	address, _, _ = strings.Cut(strings.TrimLeft(address, "/"), "/")
	host, port, _ := strings.Cut(address[strings.LastIndexByte(address, '@')+1:], ":")
	if isURL || strings.Contains(host, ".svc") || (word[0] != '/' && announcesHost(before)) {
		return host
	}
	if port == "" {
		return ""
	}
	if number, err := strconv.ParseUint(port, 10, 16); err == nil && number >= lowestPort {
		return host
	}
	return ""
}

var hostWords = []string{"host", "hosts", "hostname", "addr", "address", "server", "servers", "endpoint", "broker", "brokers", "nslookup"}

func announcesHost(word string) bool {
	word = strings.TrimSuffix(word, ":")
	return word == "-h" || word == "-z" || slices.ContainsFunc(hostWords, func(ending string) bool {
		return len(word) >= len(ending) && strings.EqualFold(word[len(word)-len(ending):], ending)
	})
}

func isHostName(host string) bool {
	if host == "" || host == "localhost" || host[0] == '-' || host[0] == '.' || strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789-.") != "" {
		return false
	}
	_, err := netip.ParseAddr(host)
	return err != nil && strings.Trim(host, "0123456789") != ""
}
