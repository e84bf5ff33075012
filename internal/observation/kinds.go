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

	// ClusterKind is the subject of a watch's Coverage. Its Namespace is the
	// one watched, or empty for all.
	ClusterKind = "Cluster"
)

// A Class says how objects of a kind are derived, judged and drawn.
type Class uint8

// The classes.
const (
	// UnknownClass is that of a kind that is not in the table. Such an object
	// is a workload only if it turns out to own pods.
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
	Group      string   // empty for the core API; the version is always v1
	ShortName  string   // as kubectl takes it
	Namespaced bool

	// ByUID is set where a reused name is another subject, with another history.
	ByUID bool

	// Page is the first part of its page's path. It is empty for a kind that is
	// shown on the pages of what uses it.
	Page string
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
}

var unknownKind = KindInfo{Namespaced: true}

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

// KindNamed returns the kind that a word means to kubectl, or the word itself if
// Podline knows no such kind.
func KindNamed(word string) string {
	for _, info := range Kinds {
		isName := strings.EqualFold(word, info.Name) || strings.EqualFold(word, string(info.Resource))
		if word != "" && (isName || word == info.ShortName) {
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
