package wire

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// used names the fields that Podline reads of the types that hold much else. Of
// any other type, all are kept.
var used = map[reflect.Type][]string{
	reflect.TypeFor[metav1.ObjectMeta](): {
		"Name", "Namespace", "UID", "ResourceVersion", "Labels", "Annotations", "OwnerReferences",
		"CreationTimestamp", "DeletionTimestamp", "DeletionGracePeriodSeconds",
	},
	reflect.TypeFor[corev1.PodSpec](): {
		"NodeName", "RestartPolicy", "TerminationGracePeriodSeconds", "ReadinessGates", "InitContainers", "Containers", "EphemeralContainers",
	},
	reflect.TypeFor[corev1.Container](): {
		"Name", "Image", "Ports", "RestartPolicy", "Resources", "LivenessProbe", "ReadinessProbe", "StartupProbe", "Lifecycle",
	},
	reflect.TypeFor[corev1.PodStatus](): {
		"Phase", "Reason", "Message", "PodIP", "Conditions", "InitContainerStatuses", "ContainerStatuses", "EphemeralContainerStatuses",
	},
	reflect.TypeFor[corev1.ContainerStatus](): {"Name", "ContainerID", "Ready", "Started", "RestartCount", "State", "LastTerminationState"},
	reflect.TypeFor[corev1.NodeStatus]():      {"Conditions", "NodeInfo"},
	reflect.TypeFor[discoveryv1.Endpoint]():   {"Addresses", "Conditions", "TargetRef"},
}

// A shape says, by their numbers, which of a message's fields are kept. A nil
// shape keeps the whole message.
type shape []part

type part struct {
	kept  bool
	inner shape
}

func shapeOf(t reflect.Type) shape {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	var s shape
	names, trims := used[t]
	for f := range t.Fields() {
		number := numberOf(f)
		if number == 0 || names != nil && !slices.Contains(names, f.Name) {
			continue
		}
		for len(s) <= number {
			s = append(s, part{})
		}
		s[number] = part{kept: true, inner: shapeOf(f.Type)}
		trims = trims || s[number].inner != nil
	}
	if !trims {
		return nil
	}
	return s
}

// numberOf reads a tag such as `protobuf:"bytes,2,opt,name=spec"`. It is zero without one.
func numberOf(f reflect.StructField) int {
	_, rest, _ := strings.Cut(f.Tag.Get("protobuf"), ",")
	digits, _, _ := strings.Cut(rest, ",")
	number, _ := strconv.Atoi(digits)
	return number
}

// trim removes the other fields from a message, in place.
func (s shape) trim(message []byte) ([]byte, error) {
	if s == nil {
		return message, nil
	}
	kept := message[:0]
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		switch {
		case int(number) >= len(s) || !s[number].kept:
		case s[number].inner == nil || kind != protowire.BytesType:
			kept = append(kept, message[:size]...)
		default:
			inner, err := s[number].inner.trim(contents(message))
			if err != nil {
				return nil, err
			}
			kept = protowire.AppendBytes(protowire.AppendTag(kept, number, kind), inner)
		}
		message = message[size:]
	}
	return kept, nil
}
