package kube

import (
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"podline/internal/observation"
)

// A Converter is one row of the table of the API's kinds that Podline reads. The
// collector watches each, a recording holds it, and the importer decodes it.
type Converter struct {
	list runtime.Object // an empty list of the kind, from which its types follow

	// kept is the paths that a kind's own converter reads. A kind of StateClass has
	// fields in their place: the paths whose values become State.Fields. A path that
	// ends in a dot stands for every entry of a map.
	kept, fields []string

	// private is the paths that are read only to be fingerprinted.
	private []string

	// OnlyIfNamed is set for a kind that is kept only where a workload's template names it.
	OnlyIfNamed bool

	// MetadataOnly is set for a kind whose contents are never asked for. Each of its
	// versions counts as an edit.
	MetadataOnly bool

	// Needed says what Podline cannot tell without the kind, where that is not plain
	// from its name. It follows "Podline cannot".
	Needed string

	// The rest is filled in from the row, and from observation.Kinds.
	observation.KindInfo
	Type           reflect.Type // of an object, not of a pointer to one
	Read, Recorded Shape
}

// Converters is the table of the API's kinds.
var Converters = complete([]*Converter{
	{list: &corev1.PodList{}, kept: podPaths},
	{
		list: &corev1.EventList{}, kept: eventPaths,
		KindInfo: observation.KindInfo{Name: "Event", Resource: observation.EventsResource, Namespaced: true},
	},
	{
		list: &discoveryv1.EndpointSliceList{}, kept: slicePaths,
		KindInfo: observation.KindInfo{
			Name: "EndpointSlice", Resource: observation.SlicesResource, Group: discoveryv1.GroupName, Namespaced: true,
		},
	},
	{list: &corev1.ServiceList{}, kept: servicePaths},
	{list: &corev1.NodeList{}, kept: nodePaths, Needed: "see a node fail, or check a pod against the nodes' labels and room"},
	workloadRow(&appsv1.DeploymentList{}, "spec.template", deploymentPaths),
	workloadRow(&appsv1.ReplicaSetList{}, "spec.template", replicaSetPaths),
	workloadRow(&appsv1.StatefulSetList{}, "spec.template", statefulSetPaths),
	workloadRow(&appsv1.DaemonSetList{}, "spec.template", daemonSetPaths),
	workloadRow(&batchv1.JobList{}, "spec.template", jobPaths),
	workloadRow(&batchv1.CronJobList{}, "spec.jobTemplate.spec.template", cronJobPaths),
	{
		list: &corev1.PersistentVolumeClaimList{}, Needed: "say why a claim is not bound",
		fields: []string{
			observation.PhaseField, observation.StorageClassField, observation.AccessModesField,
			observation.VolumeNameField, observation.RequestedSizeField, observation.VolumeSelectorField,
		},
	},
	{
		list: &corev1.PersistentVolumeList{}, Needed: "say why no volume fits a claim",
		fields: []string{
			observation.PhaseField, observation.StorageClassField, observation.AccessModesField,
			observation.CapacityField, observation.ClaimNameField, observation.ClaimNamespaceField,
		},
	},
	{
		list: &storagev1.StorageClassList{}, Needed: "check that a claim's storage class exists",
		fields: []string{observation.ProvisionerField, observation.BindingModeField, observation.DefaultClassField},
	},
	{
		list: &corev1.ResourceQuotaList{}, Needed: "show how much of a quota is used",
		fields: []string{observation.HardPrefix, observation.UsedPrefix},
	},
	{
		list: &corev1.ConfigMapList{}, Needed: "tell that a failure began with an edit of a ConfigMap",
		private: []string{"data", "binaryData"}, OnlyIfNamed: true,
	},
	{
		list: &corev1.SecretList{}, Needed: "tell that a failure began with an edit of a Secret",
		MetadataOnly: true, OnlyIfNamed: true,
	},
})

func workloadRow(list runtime.Object, template string, own []string) *Converter {
	return &Converter{
		list:    list,
		kept:    slices.Concat(workloadPaths, originPaths, own, under(template, templatePaths...)),
		private: under(template, privateTemplatePaths...),
	}
}

func complete(rows []*Converter) []*Converter {
	for _, row := range rows {
		items, _ := reflect.TypeOf(row.list).Elem().FieldByName("Items")
		row.Type = items.Type.Elem()
		if row.Name == "" {
			row.KindInfo = observation.InfoOf(row.Type.Name())
		}
		kept := slices.Concat(identityPaths, row.kept)
		if row.Class == observation.StateClass {
			kept = append(kept, row.statePaths()...)
		}
		row.Recorded = shapeOf(row.Type, kept)
		row.Read = row.Recorded
		if row.private != nil {
			row.Read = shapeOf(row.Type, slices.Concat(kept, row.private))
		}
	}
	return rows
}

// ConverterNamed returns the row of a kind, or nil.
func ConverterNamed(kind string) *Converter {
	return findConverter(func(row *Converter) bool { return row.Name == kind })
}

// ConverterOf returns the row of an object's kind, or nil.
func ConverterOf(object runtime.Object) *Converter {
	pointer := reflect.TypeOf(object)
	return findConverter(func(row *Converter) bool { return pointer != nil && row.Type == pointer.Elem() })
}

func findConverter(matches func(*Converter) bool) *Converter {
	if i := slices.IndexFunc(Converters, matches); i >= 0 {
		return Converters[i]
	}
	return nil
}

// New returns an object of the kind that has only its kind set.
func (c *Converter) New() runtime.Object {
	object := reflect.New(c.Type).Interface().(runtime.Object)
	object.GetObjectKind().SetGroupVersionKind(c.GroupVersion().WithKind(c.Name))
	return object
}

// FromMetadata returns an object of the kind that has nothing but its metadata.
func (c *Converter) FromMetadata(meta metav1.ObjectMeta) runtime.Object {
	object := c.New()
	reflect.ValueOf(object).Elem().FieldByName("ObjectMeta").Set(reflect.ValueOf(meta))
	return object
}

// GroupVersion returns where the API serves the kind.
func (c *Converter) GroupVersion() schema.GroupVersion {
	return schema.GroupVersion{Group: c.Group, Version: "v1"}
}

// AddToScheme registers every kind in the table, with its list, and what a watch of metadata sends.
func AddToScheme(scheme *runtime.Scheme) error {
	for _, row := range Converters {
		scheme.AddKnownTypes(row.GroupVersion(), row.New(), row.list)
		metav1.AddToGroupVersion(scheme, row.GroupVersion())
	}
	metav1.AddToGroupVersion(scheme, metav1.SchemeGroupVersion)
	return metav1.AddMetaToScheme(scheme)
}

// ReadShape returns the fields that Podline reads of an object. It is nil, which stands
// for all of them, for an object that is not in the table, such as a watch's error.
func ReadShape(object runtime.Object) Shape {
	if _, ok := object.(*metav1.PartialObjectMetadata); ok {
		return shapeOf(reflect.TypeFor[metav1.PartialObjectMetadata](), slices.Concat(identityPaths, originPaths))
	}
	if row := ConverterOf(object); row != nil {
		return row.Read
	}
	return nil
}

// IsRecordedRaw reports whether a recording holds objects of a kind, and their Events, as the
// API sends them. Of the others it holds the observations that the Tracker chose to make.
func IsRecordedRaw(kind string) bool {
	row := ConverterNamed(kind)
	return row != nil && row.Class != observation.UnknownClass && !row.OnlyIfNamed
}
