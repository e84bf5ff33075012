package notify

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"podline/internal/observation"
	"podline/internal/store/stored"
)

// A Label is one of Kubernetes' that messages carry, so that a receiver can route by it.
type Label struct {
	Key  string
	Name string // in messages
}

// LabelledKind is what must be watched besides, as KIND.GROUP, for a namespace's labels to be known.
const LabelledKind = namespaceKind + "."

const namespaceKind = "Namespace"

var (
	notInName = regexp.MustCompile(`^\d|\W`)
	ownLabels = []string{"alertname", "severity", "code", "cluster", "namespace", "kind", "workload", "story"}
)

// ParseLabel reads KEY or NAME=KEY. A name has underscores for what Alertmanager does not allow in one.
func ParseLabel(text string) (Label, error) {
	name, key, isRenamed := strings.Cut(text, "=")
	if !isRenamed {
		key = name
	}
	label := Label{Key: key, Name: notInName.ReplaceAllString(name, "_")}
	switch {
	case name == "" || len(validation.IsQualifiedName(key)) > 0:
		return label, fmt.Errorf("%q is not the key of a label, such as team or example.com/owner", text)
	case slices.Contains(ownLabels, label.Name):
		return label, fmt.Errorf("alerts already have a label %s; give it another name, as in my_%s=%s", label.Name, label.Name, key)
	}
	return label, nil
}

// label gives a story the labels of where it began: each from that object, or else from its pod template, or else from its namespace.
func (n *Notifier) label(ctx context.Context, story *Story) error {
	if len(n.Labels) == 0 {
		return nil
	}
	subject := story.Subject
	own, template, err := n.labelsOf(ctx, subject.Cluster, subject.Ref())
	if err != nil {
		return err
	}
	inherited, _, err := n.labelsOf(ctx, subject.Cluster, observation.Ref{Kind: namespaceKind, Name: subject.Namespace})
	for _, label := range n.Labels {
		if value := cmp.Or(own[label.Key], template[label.Key], inherited[label.Key]); value != "" && story.Labels[label.Name] == "" {
			story.Labels[label.Name] = value
		}
	}
	return err
}

// labelsOf returns the last that an object and its pod template were seen with.
func (n *Notifier) labelsOf(ctx context.Context, cluster string, ref observation.Ref) (own, template map[string]string, err error) {
	subjects, err := n.store.Named(ctx, cluster, ref)
	if err != nil || len(subjects) == 0 {
		return nil, nil, err
	}
	err = n.store.Recent(ctx, subjects[0], time.Time{}, 1, false, func(_ stored.ID, o observation.Observation) {
		switch {
		case o.Workload != nil:
			own = o.Workload.Labels
			if o.Workload.Template != nil {
				template = o.Workload.Template.Labels
			}
		case o.PodSpec != nil:
			own = o.PodSpec.Labels
		case o.Node != nil:
			own = o.Node.Labels
		case o.State != nil:
			own = o.State.Labels
		}
	})
	return own, template, err
}
