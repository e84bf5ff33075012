package observation

import "strings"

// Fingerprint joins the sum of a value to the name of the key that made it.
func Fingerprint(sum, keyName string) string { return sum + "." + keyName }

// ShowEdit reports whether two fingerprints prove that a value changed. Those of
// different keys prove nothing: each database, recording and paste has its own.
func ShowEdit(before, after string) bool {
	sumBefore, keyBefore, _ := strings.Cut(before, ".")
	sumAfter, keyAfter, _ := strings.Cut(after, ".")
	return keyBefore == keyAfter && sumBefore != sumAfter
}

// Hosts returns the fingerprints of the hosts that the observation's workload or ConfigMap names.
func (o *Observation) Hosts() []string {
	switch {
	case o.Workload != nil:
		return o.Workload.Hosts
	case o.State != nil:
		return o.State.Hosts
	}
	return nil
}
