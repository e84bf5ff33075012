package document

import (
	"strings"

	"podline/internal/observation"
)

// kindAliases holds what kubectl accepts for each kind, besides its name and plural.
var kindAliases = map[string]string{
	observation.PodKind: "po", observation.ServiceKind: "svc", observation.NodeKind: "no",
	observation.DeploymentKind: "deploy", observation.ReplicaSetKind: "rs", observation.StatefulSetKind: "sts",
	observation.DaemonSetKind: "ds", observation.JobKind: "job", observation.CronJobKind: "cj",
}

// Kind returns the kind that a word means to kubectl, or the word itself if Podline knows no such kind.
func Kind(word string) string {
	for kind, alias := range kindAliases {
		if strings.EqualFold(word, kind) || strings.EqualFold(word, kind+"s") || word == alias {
			return kind
		}
	}
	return word
}

// ParseName reads KIND/NAME, as in deploy/checkout. The kind is empty for a bare name.
func ParseName(text string) (kind, name string) {
	word, name, qualified := strings.Cut(strings.TrimSpace(text), "/")
	if !qualified {
		return "", word
	}
	return Kind(word), name
}
