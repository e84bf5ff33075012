package store

import (
	"time"

	"podline/internal/store/stored"
)

func topicKey(t stored.Topic) int64 {
	return hash(t.Aspect, t.Cluster, t.Kind, t.Namespace, t.Name, t.UID)
}

func topicKeys(topics []stored.Topic) []int64 {
	keys := make([]int64, len(topics))
	for i, topic := range topics {
		keys[i] = topicKey(topic)
	}
	return keys
}

func (w *writer) saveDependencies(s *stored.Summary, old lastSummary, _ facets) error {
	if old.hasDependencies {
		if err := w.exec(`DELETE FROM dependents WHERE subject = ?`, int64(s.ID)); err != nil {
			return err
		}
	}
	if len(s.DependsOn) == 0 {
		return nil
	}
	return w.exec(`INSERT INTO dependents (topic, subject, until) SELECT DISTINCT value, ?, ? FROM {{each "?"}} topics`,
		int64(s.ID), end(s.DependsUntil), numbers(topicKeys(s.DependsOn)))
}

// dependents returns the subjects on which news of the topics, from a time on, may bear.
func (w *writer) dependents(topics []stored.Topic, from time.Time) ([]stored.ID, error) {
	if len(topics) == 0 {
		return nil, nil
	}
	return all(w.ctx, w.tx, idField, `SELECT subject FROM dependents WHERE topic`+inList+` AND until >= ?`,
		numbers(topicKeys(topics)), millis(from))
}
