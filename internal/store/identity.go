package store

import (
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"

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
	return hash(cluster, ref.Kind, ref.Namespace, ref.Name, ref.UID)
}

func hash(parts ...string) int64 {
	joined := make([]byte, 0, 256)
	for _, part := range parts {
		joined = append(binary.AppendUvarint(joined, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(joined)
	return int64(binary.BigEndian.Uint64(sum[:]))
}

// OwnerRef completes the reference to an owner of something in namespace.
func OwnerRef(namespace string, owner observation.Ref) observation.Ref {
	if owner.Namespace = namespace; owner.Kind == observation.NodeKind {
		owner.Namespace = ""
	}
	return owner
}

// A touched is a subject that a transaction has looked up.
type touched struct {
	Change
	name           string
	listedBy       ID // the last Service
	changed, stale bool
}

var lookUpSubject = opaque(`SELECT id, name, coalesce(owner, 0), coalesce(node, 0) FROM subjects WHERE key = ?`)

// subject finds a subject, adding it if it is new.
func (w *writer) subject(cluster string, ref observation.Ref) (*touched, error) {
	key := subjectKey(cluster, ref)
	if subject, ok := w.subjects[key]; ok {
		return subject, nil
	}
	subject := &touched{Change: Change{Cluster: cluster, Namespace: ref.Namespace}, name: ref.Name}
	err := w.tx.QueryRowContext(w.ctx, lookUpSubject, key).
		Scan((*int64)(&subject.ID), &subject.name, (*int64)(&subject.Owner), (*int64)(&subject.Node))
	if errors.Is(err, sql.ErrNoRows) {
		subject.ID, err = w.addSubject(key, cluster, ref)
	}
	if err == nil && w.importing {
		err = w.exec(`UPDATE subjects SET imported = ? WHERE id = ?`, w.now, subject.ID)
	}
	if err != nil {
		return nil, err
	}
	w.subjects[key] = subject
	return subject, nil
}

func (w *writer) addSubject(key int64, cluster string, ref observation.Ref) (ID, error) {
	scope, err := w.scope(cluster, ref.Namespace)
	if err != nil {
		return 0, err
	}
	if ref.Kind != observation.PodKind {
		ref.UID = ""
	}
	result, err := w.tx.ExecContext(w.ctx, `INSERT INTO subjects (key, scope, kind, name, uid, review) VALUES (?, ?, ?, ?, ?, ?)`,
		key, scope, ref.Kind, ref.Name, ref.UID, w.now)
	if err != nil {
		return 0, err
	}
	id, err := result.LastInsertId()
	return ID(id), err
}

// rename corrects a pod that was first met in the counters of a kubelet that
// shortens pods' names.
func (w *writer) rename(pod *touched, name string) error {
	if name == pod.name || name == "" {
		return nil
	}
	pod.name = name
	return w.exec(`UPDATE subjects SET name = ? WHERE id = ?`, name, pod.ID)
}

func (w *writer) scope(cluster, namespace string) (int64, error) {
	key := [2]string{cluster, namespace}
	if id, ok := w.scopes[key]; ok {
		return id, nil
	}
	if err := w.exec(`INSERT OR IGNORE INTO scopes (cluster, namespace) VALUES (?, ?)`, cluster, namespace); err != nil {
		return 0, err
	}
	id, err := one(w.ctx, w.tx, scalar[int64], `SELECT id FROM scopes WHERE cluster = ? AND namespace = ?`, cluster, namespace)
	w.scopes[key] = id
	return id, err
}
