package observation

import "strings"

// The values of Ref.Kind that Podline knows. An event or a pod's owner can be of any other.
const (
	PodKind          = "Pod"
	ServiceKind      = "Service"
	NodeKind         = "Node"
	DeploymentKind   = "Deployment"
	ReplicaSetKind   = "ReplicaSet"
	StatefulSetKind  = "StatefulSet"
	DaemonSetKind    = "DaemonSet"
	JobKind          = "Job"
	CronJobKind      = "CronJob"
	ClaimKind        = "PersistentVolumeClaim"
	VolumeKind       = "PersistentVolume"
	StorageClassKind = "StorageClass"
	QuotaKind        = "ResourceQuota"
	ConfigMapKind    = "ConfigMap"
	SecretKind       = "Secret"

	AutoscalerKind    = "HorizontalPodAutoscaler"
	BudgetKind        = "PodDisruptionBudget"
	IngressKind       = "Ingress"
	HTTPRouteKind     = "HTTPRoute"
	GRPCRouteKind     = "GRPCRoute"
	NetworkPolicyKind = "NetworkPolicy"
	ValidatingKind    = "ValidatingWebhookConfiguration"
	MutatingKind      = "MutatingWebhookConfiguration"
	APIServiceKind    = "APIService"

	// UnnamedKind is that of a pasted object whose kind the paste does not show.
	UnnamedKind = "Object"
	// CommandKind is the subject of an error that kubectl or Helm printed in place of an answer.
	CommandKind = "Command"

	// ClusterKind is the subject of a watch's Coverage. Its Namespace is the
	// one watched, or empty for all.
	ClusterKind = "Cluster"
)

// A Class says how objects of a kind are derived, judged and drawn.
type Class uint8

// The classes.
const (
	// UnknownClass is that of a kind that is not in the table. Such an object
	// is known by its State and its events, and is also a workload if it owns pods.
	UnknownClass Class = iota
	PodClass
	WorkloadClass
	ServiceClass
	NodeClass
	StateClass // known by its State and its events
	ClusterClass
)

// A KindInfo is one row of the table of kinds.
type KindInfo struct {
	Name       string
	Class      Class
	Resource   Resource // its plural in the API
	Group      string   // empty for the core API
	ShortName  string   // as kubectl takes it
	Namespaced bool

	// ByUID is set where a reused name is another subject, with another history.
	ByUID bool

	// Page is the first part of its page's path. It is empty for a kind that is
	// shown on the pages of what uses it.
	Page string
	// General is set for a kind that is read with no compiled type, as every unknown one is.
	General bool
}

// Kinds is the table of kinds.
var Kinds = []KindInfo{
	{Name: PodKind, Class: PodClass, Resource: PodsResource, ShortName: "po", Namespaced: true, ByUID: true, Page: "pods"},
	{Name: ServiceKind, Class: ServiceClass, Resource: ServicesResource, ShortName: "svc", Namespaced: true, Page: "services"},
	{Name: NodeKind, Class: NodeClass, Resource: NodesResource, ShortName: "no", Page: "nodes"},
	{Name: DeploymentKind, Class: WorkloadClass, Resource: DeploymentsResource, Group: "apps", ShortName: "deploy", Namespaced: true, Page: "workloads"},
	{Name: ReplicaSetKind, Class: WorkloadClass, Resource: ReplicaSetsResource, Group: "apps", ShortName: "rs", Namespaced: true, Page: "workloads"},
	{Name: StatefulSetKind, Class: WorkloadClass, Resource: StatefulSetsResource, Group: "apps", ShortName: "sts", Namespaced: true, Page: "workloads"},
	{Name: DaemonSetKind, Class: WorkloadClass, Resource: DaemonSetsResource, Group: "apps", ShortName: "ds", Namespaced: true, Page: "workloads"},
	{Name: JobKind, Class: WorkloadClass, Resource: JobsResource, Group: "batch", ShortName: "job", Namespaced: true, Page: "workloads"},
	{Name: CronJobKind, Class: WorkloadClass, Resource: CronJobsResource, Group: "batch", ShortName: "cj", Namespaced: true, Page: "workloads"},
	{Name: ClaimKind, Class: StateClass, Resource: ClaimsResource, ShortName: "pvc", Namespaced: true},
	{Name: VolumeKind, Class: StateClass, Resource: VolumesResource, ShortName: "pv"},
	{Name: StorageClassKind, Class: StateClass, Resource: StorageClassesResource, Group: "storage.k8s.io", ShortName: "sc"},
	{Name: QuotaKind, Class: StateClass, Resource: QuotasResource, ShortName: "quota", Namespaced: true},
	{Name: ConfigMapKind, Class: StateClass, Resource: ConfigMapsResource, ShortName: "cm", Namespaced: true},
	{Name: SecretKind, Class: StateClass, Resource: SecretsResource, Namespaced: true},
	{Name: ClusterKind, Class: ClusterClass, Namespaced: true},
	general(KindInfo{Name: AutoscalerKind, Resource: "horizontalpodautoscalers", Group: "autoscaling", ShortName: "hpa", Namespaced: true}),
	general(KindInfo{Name: BudgetKind, Resource: "poddisruptionbudgets", Group: "policy", ShortName: "pdb", Namespaced: true}),
	general(KindInfo{Name: IngressKind, Resource: "ingresses", Group: "networking.k8s.io", ShortName: "ing", Namespaced: true}),
	general(KindInfo{Name: HTTPRouteKind, Resource: "httproutes", Group: "gateway.networking.k8s.io", Namespaced: true}),
	general(KindInfo{Name: GRPCRouteKind, Resource: "grpcroutes", Group: "gateway.networking.k8s.io", Namespaced: true}),
	general(KindInfo{Name: NetworkPolicyKind, Resource: "networkpolicies", Group: "networking.k8s.io", ShortName: "netpol", Namespaced: true}),
	general(KindInfo{Name: ValidatingKind, Resource: "validatingwebhookconfigurations", Group: "admissionregistration.k8s.io"}),
	general(KindInfo{Name: MutatingKind, Resource: "mutatingwebhookconfigurations", Group: "admissionregistration.k8s.io"}),
	general(KindInfo{Name: APIServiceKind, Resource: "apiservices", Group: "apiregistration.k8s.io"}),
}

// ObjectsPage is the Page of every general kind.
const ObjectsPage = "objects"

func general(info KindInfo) KindInfo {
	info.Class, info.Page, info.General = StateClass, ObjectsPage, true
	return info
}

// RouteKinds are the kinds that lead requests to Services.
var RouteKinds = []string{IngressKind, HTTPRouteKind, GRPCRouteKind, APIServiceKind}

var unknownKind = KindInfo{Namespaced: true, General: true}

// rowOf searches, which is quicker than a map here: the table is short, and its first row is nearly always the one.
func rowOf(kind string) *KindInfo {
	for i := range Kinds {
		if Kinds[i].Name == kind {
			return &Kinds[i]
		}
	}
	return &unknownKind
}

// InfoOf returns a kind's row. A kind that has none is namespaced and of UnknownClass.
func InfoOf(kind string) KindInfo {
	info := *rowOf(kind)
	info.Name = kind
	return info
}

// ClassOf returns a kind's class.
func ClassOf(kind string) Class { return rowOf(kind).Class }

// ResourceOf returns the resource that holds objects of a kind, or "" for a
// kind that Podline does not follow.
func ResourceOf(kind string) Resource { return rowOf(kind).Resource }

// IsGeneral reports whether objects of a kind are read with no compiled type.
func IsGeneral(kind string) bool { return kind != "" && rowOf(kind).General }

// KindIn returns the Ref.Kind for an object's apiVersion and kind. A namesake of a kind in the
// table, such as Knative's Service, is told from it as kubectl does: Service.serving.knative.dev.
func KindIn(apiVersion, kind string) string {
	group, _, _ := strings.Cut(apiVersion, "/")
	if row := rowOf(kind); row != &unknownKind && strings.Contains(group, ".") && group != row.Group {
		return kind + "." + group
	}
	return kind
}

// KindNamed returns the kind that a word means to kubectl, or the word itself if
// Podline knows no such kind.
func KindNamed(word string) string {
	name, group, _ := strings.Cut(word, ".")
	for _, info := range Kinds {
		isName := strings.EqualFold(name, info.Name) || strings.EqualFold(name, string(info.Resource))
		inGroup := !strings.Contains(group, ".") || strings.HasSuffix("."+group, "."+info.Group) // a version may come first
		if name != "" && (isName || name == info.ShortName) && inGroup && info.Class != ClusterClass {
			return info.Name
		}
	}
	return word
}

// Identity returns the part of a Ref that tells its subject from every other:
// a pod's UID, and the name of anything else.
func (r Ref) Identity() Ref {
	if r.UID != "" && rowOf(r.Kind).ByUID {
		return Ref{Kind: r.Kind, UID: r.UID}
	}
	return r.ByName()
}

// ByName returns the Ref without its UID. It also drops the namespace in which
// the events of a node or a volume are filed.
func (r Ref) ByName() Ref {
	r.UID = ""
	if !rowOf(r.Kind).Namespaced {
		r.Namespace = ""
	}
	return r
}
