package script

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"podline/internal/observation"
	"podline/internal/observation/kube"
)

// general observes an object of any kind, given as one line of YAML.
func (s *Script) general(ref observation.Ref, words []string) {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("---\n"+strings.Join(words, " ")), &object.Object); err != nil {
		s.t.Fatal(err)
	}
	object.SetKind(ref.Kind)
	_, state := kube.ObjectOf(object)
	if s.made == nil {
		s.made = map[observation.Ref]observation.Moment{}
	}
	if s.made[ref].IsZero() {
		s.made[ref] = observation.At(s.at)
	}
	state.Created = s.made[ref]
	s.observe(ref, observation.Observation{State: state})
}
