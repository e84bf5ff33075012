package observation

import (
	"os/exec"
	"strings"
	"testing"
)

// The packages that derive and draw know only this one's vocabulary.
func TestPurePackagesDoNotImportTheKubernetesAPI(t *testing.T) {
	for _, name := range []string{"observation", "analysis/timeline", "analysis/diagnose", "analysis/document", "render/chart"} {
		imports, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "podline/internal/"+name).Output()
		if err != nil {
			t.Fatalf("listing the imports of %s: %v", name, err)
		}
		for path := range strings.FieldsSeq(string(imports)) {
			if strings.HasPrefix(path, "k8s.io/api/") {
				t.Errorf("package %s depends on %s; convert Kubernetes objects in observation/kube", name, path)
			}
		}
	}
}
