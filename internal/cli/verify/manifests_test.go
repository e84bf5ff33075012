package verify

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const release = `---
# Source: shop/templates/empty.yaml
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
---
apiVersion: v1
kind: List
items:
- {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: data}}
- {apiVersion: v1, kind: Service, metadata: {name: db}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade}}
spec: {template: {spec: {containers: []}}}
---
apiVersion: apps.kruise.io/v1beta1
kind: StatefulSet
metadata: {name: cache}
spec: {template: {spec: {containers: []}}}
`

func TestAReleaseHasItsWorkloadsAndNamesTheRest(t *testing.T) {
	fromPowerShell, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(release, "\n", "\r\n"))
	for _, manifests := range []string{release, fromPowerShell} {
		var r Release
		err := r.Read(strings.NewReader(manifests))
		var got []string
		for _, w := range r.Workloads {
			got = append(got, w.Namespace+"/"+w.Kind+"/"+w.Name)
		}
		if all := fmt.Sprint(got, r.Skipped); err != nil || all != "[/Deployment/web data/StatefulSet/db] [Job migrate StatefulSet cache]" {
			t.Errorf("got %s: %v", all, err)
		}
	}
	if err := new(Release).Read(strings.NewReader("Error: release: not found\nUsage: helm")); err == nil {
		t.Error("helm's complaint passes for manifests")
	}
}
