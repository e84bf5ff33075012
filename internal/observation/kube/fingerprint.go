package kube

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"podline/internal/observation"
)

// A Key makes fingerprints, which show that a value changed and nothing else. Only
// those of one Key can be compared. Whoever has the Key can test a guess at a value,
// so it is never exported.
type Key []byte

// NewKey returns a random Key.
func NewKey() Key { return Key(rand.Text()) }

// fingerprintPrefix begins the annotations that carry fingerprints to the converters,
// and through a recording. No object in a cluster has one: the API refuses the spaces.
const fingerprintPrefix = "fingerprint of "

// Fingerprint annotates a workload's template or a ConfigMap with the fingerprints of
// its values and of the hosts in them, and a Service with that of its name. No converter reads the
// values themselves. An object that already has fingerprints, as one from a recording does, keeps them.
func (k Key) Fingerprint(object runtime.Object) {
	k.fingerprintHosts(object)
	if template := templateIn(object); template != nil && !hasFingerprints(&template.ObjectMeta) {
		of := k.fingerprinter()
		for _, container := range slices.Concat(template.Spec.InitContainers, template.Spec.Containers) {
			for name, values := range settingsOf(&container, template.Spec.Volumes) {
				encoded, _ := json.Marshal(values) // API types always encode
				annotate(&template.ObjectMeta, container.Name+"/"+name, of(name, encoded))
			}
		}
	}
	if config, ok := object.(*corev1.ConfigMap); ok && !hasFingerprints(&config.ObjectMeta) {
		of := k.fingerprinter()
		for name, value := range config.Data {
			annotate(&config.ObjectMeta, observation.DataPrefix+name, of(name, []byte(value)))
		}
		for name, value := range config.BinaryData {
			annotate(&config.ObjectMeta, observation.DataPrefix+name, of(name, value))
		}
	}
}

// A fingerprint includes the setting's name, so that it does not show that two settings have the same value.
func (k Key) fingerprinter() func(name string, value []byte) string {
	const (
		sumLength  = 8 // characters: one change in a million million goes unseen
		nameLength = 4
	)
	mac := hmac.New(sha256.New, k)
	sign := func(prefix string, value []byte) string {
		mac.Reset()
		mac.Write([]byte(prefix))
		mac.Write(value)
		return base32.HexEncoding.EncodeToString(mac.Sum(nil))
	}
	keyName := sign("", nil)[:nameLength]
	return func(name string, value []byte) string {
		return observation.Fingerprint(sign(name+"\x00", value)[:sumLength], keyName)
	}
}

func annotate(meta *metav1.ObjectMeta, name, fingerprint string) {
	metav1.SetMetaDataAnnotation(meta, fingerprintPrefix+name, fingerprint)
}

func hasFingerprints(meta *metav1.ObjectMeta) bool {
	return fingerprintsIn(meta.Annotations, "") != nil
}

// fingerprintsIn returns the fingerprints whose names have a prefix, by the rest of their names.
func fingerprintsIn(annotations map[string]string, prefix string) map[string]string {
	found := map[string]string{}
	prefix = fingerprintPrefix + prefix
	for key, fingerprint := range annotations {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			found[name] = fingerprint
		}
	}
	return nilIfEmpty(found)
}

// settings holds a container's values by the names of observation.Container's Settings.
type settings map[string][]any

func (s settings) add(name string, values ...any) { s[name] = append(s[name], values...) }

func settingsOf(container *corev1.Container, volumes []corev1.Volume) settings {
	s := settings{}
	for _, env := range container.Env {
		s.add("env "+env.Name, env.Value, env.ValueFrom)
	}
	for _, source := range container.EnvFrom {
		switch {
		case source.ConfigMapRef != nil:
			s.add("env from "+source.ConfigMapRef.Name, source)
		case source.SecretRef != nil:
			s.add("env from "+source.SecretRef.Name, source)
		}
	}
	s.addWords(container.Command, func(int) string { return "command" })
	s.addWords(container.Args, func(i int) string { return "arg " + strconv.Itoa(i+1) })
	for _, mount := range container.VolumeMounts {
		s.add("mount "+mount.MountPath, mount)
		if i := slices.IndexFunc(volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }); i >= 0 {
			s.add("mount "+mount.MountPath, volumes[i])
		}
	}
	return s
}

// flagName matches only what is surely a name, since the name is kept: "--name", "-n"
// and "-name=value", but not "-pSecret".
var flagName = regexp.MustCompile(`^(?:(--[a-zA-Z][\w.-]{0,62})(?:=|$)|(-[a-zA-Z])$|(-[a-z][a-z.-]{0,62})=[^=])`)

// addWords files a flag and its value under the flag's name, and any other word under nameAt its position.
func (s settings) addWords(words []string, nameAt func(int) string) {
	awaitsValue := "" // the flag before, if it had no value
	for i, word := range words {
		match := flagName.FindStringSubmatch(word)
		switch {
		case match != nil:
			name := "arg " + strings.Join(match[1:], "")
			s.add(name, word)
			awaitsValue = name
			if strings.Contains(word, "=") {
				awaitsValue = ""
			}
		case awaitsValue != "":
			s.add(awaitsValue, word)
			awaitsValue = ""
		default:
			s.add(nameAt(i), word)
		}
	}
}
