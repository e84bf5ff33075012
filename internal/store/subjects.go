package store

import (
	"crypto/sha256"
	"encoding/binary"

	"podline/internal/observation"
)

// subjectKey hashes what identifies a subject: a pod's UID, and anything else's
// name. With a million subjects, two share a key once in 36 million databases.
func subjectKey(cluster string, ref observation.Ref) int64 {
	if ref.Kind != observation.PodKind {
		ref.UID = ""
	} else if ref.UID != "" {
		ref.Name = ""
	}
	identity := make([]byte, 0, 256)
	for _, part := range []string{cluster, ref.Kind, ref.Namespace, ref.Name, ref.UID} {
		identity = append(binary.AppendUvarint(identity, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(identity)
	return int64(binary.BigEndian.Uint64(sum[:]))
}

// OwnerRef completes the reference to an owner of something in namespace.
func OwnerRef(namespace string, owner observation.Ref) observation.Ref {
	if owner.Namespace = namespace; owner.Kind == observation.NodeKind {
		owner.Namespace = ""
	}
	return owner
}

// A Subject is something that has observations, or that one names.
type Subject struct {
	ID      ID
	Cluster string

	// Ref has a UID only for a pod. A pod without one stands for the events that
	// name no UID.
	observation.Ref

	Owner, Node ID
}

const (
	subjectColumns = `s.id, scopes.cluster, scopes.namespace, s.kind, s.name, s.uid, coalesce(s.owner, 0), coalesce(s.node, 0)`
	selectSubjects = `SELECT ` + subjectColumns + ` FROM subjects s CROSS JOIN scopes ON scopes.id = s.scope `
)

func subjectFields(s *Subject) []any {
	return []any{(*int64)(&s.ID), &s.Cluster, &s.Namespace, &s.Kind, &s.Name, &s.UID, (*int64)(&s.Owner), (*int64)(&s.Node)}
}

func ids(subjects []Subject) []ID {
	list := make([]ID, len(subjects))
	for i, subject := range subjects {
		list[i] = subject.ID
	}
	return list
}
