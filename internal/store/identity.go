package store

import (
	"crypto/sha256"
	"encoding/binary"

	"podline/internal/observation"
	"podline/internal/store/stored"
)

// subjectKey hashes a subject's identity and namespace. The hash is stored. With a
// million subjects, two share a key once in 36 million databases.
func subjectKey(cluster string, ref observation.Ref) int64 {
	id := ref.Identity()
	return hash(cluster, id.Kind, ref.ByName().Namespace, id.Name, id.UID)
}

func subjectKeys(objects []stored.Object) []int64 {
	keys := make([]int64, len(objects))
	for i, object := range objects {
		keys[i] = subjectKey(object.Cluster, object.Ref)
	}
	return keys
}

func hash(parts ...string) int64 {
	joined := make([]byte, 0, 256)
	for _, part := range parts {
		joined = append(binary.AppendUvarint(joined, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(joined)
	return int64(binary.BigEndian.Uint64(sum[:]))
}

// ownerRef completes the reference to an owner of something in namespace.
func ownerRef(namespace string, owner observation.Ref) observation.Ref {
	owner.Namespace = namespace
	return owner.ByName()
}

// A known is a subject that the writer has looked up.
type known struct {
	stored.Change
	kind, name string
	listedBy   stored.ID // the last Service
	progress
}

// progress is what the transaction under way has done to a subject.
type progress struct {
	touched  bool // looked it up
	changed  bool // gave its page something new
	stale    bool // outdated its summary
	restated bool // outdated the summaries that read its state

	alarm observation.Alarm // the last that it gave
}

// A memory is what the writer has looked up lately. The same few subjects get most
// of the writes, and finding one costs as much as writing to it.
type memory struct {
	scopes   map[[2]string]int64
	subjects map[int64]*known
}

const mostRemembered = 10_000 // subjects

func (m *memory) forget() { m.scopes, m.subjects = map[[2]string]int64{}, map[int64]*known{} }

// subject finds a subject, adding it if it is new.
func (w *writer) subject(cluster string, ref observation.Ref) (*known, error) {
	subject, err := w.seek(subjectKey(cluster, ref), cluster, ref)
	if err == nil && subject.ID == 0 {
		err = w.tx.settle()
	}
	return subject, err
}

// seek is like subject, but the result has its ID only once the transaction has settled.
func (w *writer) seek(key int64, cluster string, ref observation.Ref) (*known, error) {
	subject, isRemembered := w.subjects[key]
	if !isRemembered {
		subject = &known{}
		w.subjects[key] = subject
	}
	if !subject.touched {
		subject.touched = true
		w.touched = append(w.touched, subject)
	}
	if isRemembered {
		return subject, nil
	}
	return subject, w.lookUp(subject, key, cluster, ref)
}

func (w *writer) lookUp(subject *known, key int64, cluster string, ref observation.Ref) error {
	if !observation.InfoOf(ref.Kind).ByUID {
		ref = ref.ByName()
	}
	subject.Cluster, subject.Namespace = cluster, indexable(ref.Namespace)
	subject.kind, subject.name = indexable(ref.Kind), indexable(ref.Name)
	return w.tx.run(step{
		statement: `SELECT id, name, coalesce(owner, 0), coalesce(node, 0) FROM subjects WHERE key = ?`,
		args:      []any{key},
		into:      []any{(*int64)(&subject.ID), &subject.name, (*int64)(&subject.Owner), (*int64)(&subject.Node)},
		then: func(found bool) error {
			if found {
				return nil
			}
			return w.addSubject(subject, key, ref.UID)
		},
	})
}

func (w *writer) addSubject(subject *known, key int64, uid string) error {
	scope, err := w.scope(subject.Cluster, subject.Namespace)
	if err != nil {
		return err
	}
	return w.tx.run(step{
		statement: `INSERT INTO subjects (key, scope, kind, name, uid, review) VALUES (?, ?, ?, ?, ?, ?)`,
		args:      []any{key, scope, subject.kind, subject.name, uid, w.now},
		newID:     (*int64)(&subject.ID),
	})
}

// rename corrects a pod that was first met in the counters of a kubelet that
// shortens pods' names.
func (w *writer) rename(pod *known, name string) error {
	name = indexable(name)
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
	if err := w.exec(`INSERT INTO scopes (cluster, namespace) VALUES (?, ?) ON CONFLICT DO NOTHING`, cluster, namespace); err != nil {
		return 0, err
	}
	id, err := one(w.ctx, w.tx, scalar[int64], `SELECT id FROM scopes WHERE cluster = ? AND namespace = ?`, cluster, namespace)
	w.scopes[key] = id
	return id, err
}
