// Package kubetest makes objects for the tests that no field is lost on its way to an observation.
package kubetest

import (
	"iter"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/randfill"

	"podline/internal/observation"
	"podline/internal/observation/kube"
)

// RandomObjects yields so many objects of each kind in kube.Converters, the same at each call.
func RandomObjects(each int) iter.Seq[runtime.Object] {
	return func(yield func(runtime.Object) bool) {
		filler := randfill.NewWithSeed(1).NilChance(0.3).NumElements(1, 2).Funcs(meaningful...)
		for range each {
			for _, row := range kube.Converters {
				object := row.New()
				filler.Fill(object)
				if !yield(object) {
					return
				}
			}
		}
	}
}

// meaningful fills in the values that converters look for, which chance would never hit.
var meaningful = []any{
	func(list *corev1.ResourceList, c randfill.Continue) {
		*list = corev1.ResourceList{}
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceStorage} {
			(*list)[name] = *resource.NewQuantity(c.Int63n(1000)+1, resource.DecimalSI)
		}
	},
	func(meta *metav1.ObjectMeta, c randfill.Continue) {
		c.FillNoCustom(meta)
		meta.DeletionTimestamp = new(metav1.Unix(c.Int63n(1e9), 0))
		for _, key := range []string{
			corev1.MirrorPodAnnotationKey, kube.RevisionAnnotation, "kubectl.kubernetes.io/restartedAt", "fingerprints of hosts",
			"storageclass.kubernetes.io/is-default-class", "meta.helm.sh/release-name", "meta.helm.sh/release-namespace",
		} {
			metav1.SetMetaDataAnnotation(meta, key, c.String(0))
		}
		metav1.SetMetaDataLabel(meta, corev1.LabelTopologyZone, "a")
		metav1.SetMetaDataLabel(meta, discoveryv1.LabelServiceName, "web")
	},
	func(entry *metav1.ManagedFieldsEntry, c randfill.Continue) {
		entry.Manager, entry.Time = c.String(0), new(metav1.Unix(c.Int63n(1e9), 0))
		if c.Bool() {
			entry.Subresource = "scale"
		}
	},
	func(pod *corev1.Pod, c randfill.Continue) {
		c.FillNoCustom(pod)
		if len(pod.Spec.Containers) > 0 && len(pod.Status.ContainerStatuses) > 0 {
			pod.Status.ContainerStatuses[0].Name = pod.Spec.Containers[0].Name
		}
	},
	func(ref *corev1.ObjectReference, c randfill.Continue) {
		c.FillNoCustom(ref)
		if c.Intn(4) > 0 {
			ref.Kind, ref.FieldPath = observation.PodKind, "spec.containers{app}"
		}
	},
	func(amount *intstr.IntOrString, c randfill.Continue) { *amount = intstr.FromInt32(c.Int31()) },
	func(service *corev1.ServiceSpec, c randfill.Continue) {
		c.FillNoCustom(service)
		if c.Bool() {
			service.ClusterIP = corev1.ClusterIPNone
		}
	},
	func(policy *appsv1.PodManagementPolicyType, _ randfill.Continue) {
		*policy = appsv1.OrderedReadyPodManagement
	},
	func(waiting *corev1.ContainerStateWaiting, c randfill.Continue) {
		c.FillNoCustom(waiting)
		if c.Bool() {
			waiting.Reason, waiting.Message = "CrashLoopBackOff", "back-off 10s restarting"
		}
	},
}

// Observe returns what a new Tracker makes of an object, always with the same Key.
func Observe(object runtime.Object) []observation.Observation {
	tracker := kube.NewTracker("c")
	tracker.UseKey(kube.Key("fixed"))
	observations := tracker.Changed(object, observation.At(time.Unix(1e9, 0)))
	if subject, state := kube.StateOf(object); state != nil && observations == nil { // no template names it
		return []observation.Observation{{Subject: subject, State: state}}
	}
	return observations
}
