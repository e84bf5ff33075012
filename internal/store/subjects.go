package store

import (
	"context"
	"time"

	"podline/internal/observation"
	"podline/internal/store/stored"
)

// Scopes returns every scope, by cluster and namespace.
func (s *Store) Scopes(ctx context.Context) ([]stored.Scope, error) {
	return all(ctx, s.readers, func(s *stored.Scope) []any { return []any{(*int64)(&s.ID), &s.Cluster, &s.Namespace} },
		`SELECT id, cluster, namespace FROM scopes ORDER BY cluster, namespace`)
}

const (
	subjectColumns = `s.id, scopes.cluster, scopes.namespace, s.kind, s.name, s.uid,
		coalesce(s.owner, 0), coalesce(s.node, 0), s.created, s.gone, s.scope`
	withScope      = ` {{thenJoin}} scopes ON scopes.id = s.scope `
	selectSubjects = `SELECT ` + subjectColumns + ` FROM subjects s` + withScope
	selectByScope  = `SELECT ` + subjectColumns + ` FROM scopes {{thenJoin}} subjects s ON s.scope = scopes.id `
)

func subjectFields(s *stored.Subject) []any {
	return []any{
		(*int64)(&s.ID), &s.Cluster, &s.Namespace, &s.Kind, &s.Name, &s.UID,
		(*int64)(&s.Owner), (*int64)(&s.Node), timeColumn{&s.Created}, timeColumn{&s.Gone}, (*int64)(&s.Scope),
	}
}

// Subjects returns those of the subjects that exist.
func (s *Store) Subjects(ctx context.Context, ids []stored.ID) ([]stored.Subject, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return all(ctx, s.readers, subjectFields, selectSubjects+`WHERE s.id`+inList, numbers(ids))
}

// Named returns the subjects of ref's kind, namespace and name, newest first.
// An empty cluster matches any.
func (s *Store) Named(ctx context.Context, cluster string, ref observation.Ref) ([]stored.Subject, error) {
	return all(ctx, s.readers, subjectFields,
		selectByScope+`WHERE scopes.namespace = ?1 AND ?2 IN ('', scopes.cluster) AND s.kind = ?3 AND s.name = ?4
		ORDER BY s.created DESC, s.gone = 0 DESC, s.gone DESC, s.uid`, ref.Namespace, cluster, ref.Kind, ref.Name)
}

// Strays returns the subjects without a spec that share a name with one of the pods.
func (s *Store) Strays(ctx context.Context, pods []stored.ID) ([]stored.Subject, error) {
	// Each name is looked up once, however many of the pods have had it.
	return all(ctx, s.readers, subjectFields, `SELECT `+subjectColumns+` FROM (
			SELECT scope, name, min(id) AS id, count(*) AS pods FROM subjects WHERE id`+inList+` GROUP BY scope, name
		) pod CROSS JOIN subjects s`+withScope+`
		WHERE (s.scope, s.kind, s.name) = (pod.scope, 'Pod', pod.name) AND s.created = 0 AND (s.id != pod.id OR pods > 1)`, numbers(pods))
}

// Makers returns the workloads of Kubernetes' own kinds that have one of the names.
func (s *Store) Makers(ctx context.Context, cluster string, namespaces, names []string) ([]stored.Subject, error) {
	return all(ctx, s.readers, subjectFields, selectByScope+`WHERE scopes.namespace`+inList+` AND scopes.cluster = ? AND s.name`+inList+`
			AND s.kind IN ('Deployment', 'ReplicaSet', 'StatefulSet', 'DaemonSet', 'Job', 'CronJob')`,
		texts(namespaces), cluster, texts(names))
}

// AllWatches returns the subjects that hold some clusters' coverage, of whichever namespace.
func (s *Store) AllWatches(ctx context.Context, clusters ...string) ([]stored.Subject, error) {
	return all(ctx, s.readers, subjectFields, selectSubjects+`WHERE s.kind = 'Cluster' AND scopes.cluster`+inList, texts(clusters))
}

// Objects returns what the scopes hold other than pods and coverage, by name.
func (s *Store) Objects(ctx context.Context, scopes []stored.ID) ([]stored.Subject, error) {
	// Two ranges of the index step over the pods, which are most of it.
	const side = selectSubjects + `WHERE s.scope {{in "?1"}} AND s.kind != 'Cluster' AND s.kind `
	return all(ctx, s.readers, subjectFields, side+`< 'Pod' UNION ALL `+side+`> 'Pod' ORDER BY 2, 3, 5, 4`, numbers(scopes))
}

// Revisions returns up to limit of the ReplicaSets, Jobs or other workloads that each of the owners controls, newest first.
func (s *Store) Revisions(ctx context.Context, owners []stored.ID, limit int) ([]stored.Subject, error) {
	if len(owners) == 0 {
		return nil, nil
	}
	// A CronJob may have had tens of thousands of Jobs, so the index finds where their latest begin.
	const (
		others = `SELECT id, owner, created FROM subjects WHERE owner {{in "?1"}} AND `
		jobs   = `SELECT s.id, s.owner, s.created FROM {{each "?1"}} asked CROSS JOIN subjects s WHERE s.owner = asked.value AND s.kind = 'Job'
			AND s.created >= coalesce((SELECT created FROM subjects WHERE owner = asked.value AND kind = 'Job' ORDER BY created DESC LIMIT 1 OFFSET ?2), 0)`
		owned = others + `kind < 'Job' UNION ALL ` + jobs + ` UNION ALL ` + others + `kind > 'Job' AND kind < 'Pod' UNION ALL ` + others + `kind > 'Pod'`
	)
	return all(ctx, s.readers, subjectFields, `SELECT `+subjectColumns+` FROM (
			SELECT id, row_number() OVER (PARTITION BY owner ORDER BY created DESC, id DESC) AS place FROM (`+owned+`) owned
		) placed {{thenJoin}} subjects s ON s.id = placed.id`+withScope+`WHERE place <= ?2 ORDER BY s.created DESC, s.name`, numbers(owners), limit)
}

// CreatedAround returns, of the pods that the owners control, up to limit that
// were created last before a time and as many that were created first after it.
func (s *Store) CreatedAround(
	ctx context.Context, owners []stored.ID, at time.Time, within time.Duration, limit int,
) ([]stored.Subject, error) {
	ofOwners, list := `{{in "?1"}}`, any(numbers(owners))
	if len(owners) == 1 {
		ofOwners, list = `= ?1`, int64(owners[0]) // with a list, PostgreSQL sorts all of an owner's pods
	}
	side := `SELECT * FROM (` + selectSubjects + `WHERE s.owner ` + ofOwners + ` AND s.kind = 'Pod' AND s.created BETWEEN `
	return all(ctx, s.readers, subjectFields,
		side+`?2 - ?3 AND ?2 - 1 ORDER BY s.created DESC, s.name LIMIT ?4) earlier UNION ALL `+
			side+`?2 AND ?2 + ?3 ORDER BY s.created, s.name LIMIT ?4) later`,
		list, millis(at), within.Milliseconds(), limit)
}

// Memberships returns the Services that have listed the pods.
func (s *Store) Memberships(ctx context.Context, pods []stored.ID) ([]stored.Membership, error) {
	return all(ctx, s.readers, func(m *stored.Membership) []any { return []any{(*int64)(&m.Service), (*int64)(&m.Pod)} },
		`SELECT service, pod FROM members WHERE pod`+inList, numbers(pods))
}

// Members returns a group's pods: the troubled first, then those that have not gone, then the newest.
// A pod comes once for each part of the group that has it.
func (s *Store) Members(ctx context.Context, group stored.Group) ([]stored.Member, error) {
	// A pod that has neither a spec nor a summary is another name for one that has.
	return all(ctx, s.readers, func(m *stored.Member) []any {
		return []any{(*int64)(&m.ID), (*int64)(&m.Of), (*int64)(&m.Scope), timeColumn{&m.Created}, timeColumn{&m.Gone}, (*int64)(&m.Workload)}
	}, `WITH RECURSIVE owners (top, id) AS (
			SELECT value, value FROM {{each "?1"}} asked
			UNION SELECT top, s.id FROM owners {{thenJoin}} subjects s ON s.owner = owners.id WHERE s.kind != 'Pod'
		)
		SELECT s.id, top, s.scope, s.created, s.gone, coalesce(p.workload, 0) FROM (
			SELECT s.id AS pod, top FROM owners {{thenJoin}} subjects s ON s.owner = owners.id WHERE s.kind = 'Pod'
			UNION SELECT subject, workload FROM pods WHERE workload {{in "?1"}}
			UNION ALL SELECT pod, service FROM members WHERE service {{in "?2"}}
			UNION ALL SELECT id, node FROM subjects WHERE node {{in "?3"}}
			UNION ALL SELECT id, scope FROM subjects WHERE scope {{in "?4"}} AND kind = 'Pod'
		) found {{thenJoin}} subjects s ON s.id = found.pod LEFT JOIN pods p ON p.subject = s.id
		WHERE s.created > 0 OR p.subject IS NOT NULL
		ORDER BY greatest(coalesce(p.severity, 0), 1) DESC, s.gone = 0 DESC, s.created DESC, s.name, s.uid`,
		numbers(group.Workloads), numbers(group.Services), numbers(group.Nodes), numbers(group.Scopes))
}

// OfKinds returns the subjects of some kinds in some namespaces of a cluster.
func (s *Store) OfKinds(ctx context.Context, cluster string, namespaces, kinds []string) ([]stored.Subject, error) {
	return all(ctx, s.readers, subjectFields, selectByScope+`WHERE scopes.namespace`+inList+` AND scopes.cluster = ? AND s.kind`+inList,
		texts(namespaces), cluster, texts(kinds))
}

// Find returns those of the objects that exist.
func (s *Store) Find(ctx context.Context, objects []stored.Object) ([]stored.Subject, error) {
	if len(objects) == 0 {
		return nil, nil
	}
	return all(ctx, s.readers, subjectFields, selectSubjects+`WHERE s.key`+inList, numbers(subjectKeys(objects)))
}

// PresentPods returns up to limit of a cluster's pods that have not gone.
func (s *Store) PresentPods(ctx context.Context, cluster string, limit int) ([]stored.Subject, error) {
	return all(ctx, s.readers, subjectFields,
		selectByScope+`WHERE scopes.cluster = ? AND s.kind = 'Pod' AND s.gone = 0 LIMIT ?`, cluster, limit)
}

// PresentOfKinds returns up to limit of a cluster's objects of some kinds that have not gone.
func (s *Store) PresentOfKinds(ctx context.Context, cluster string, kinds []string, limit int) ([]stored.Subject, error) {
	return all(ctx, s.readers, subjectFields,
		selectByScope+`WHERE scopes.cluster = ? AND s.kind`+inList+` AND s.gone = 0 ORDER BY s.id LIMIT ?`, cluster, texts(kinds), limit)
}

// NamedIn returns the subjects in the scopes that have a name and one of the kinds.
func (s *Store) NamedIn(ctx context.Context, scopes []stored.ID, kinds []string, name string) ([]stored.ID, error) {
	return all(ctx, s.readers, idField, `SELECT id FROM subjects WHERE scope`+inList+` AND kind`+inList+` AND name = ?`,
		numbers(scopes), texts(kinds), name)
}
