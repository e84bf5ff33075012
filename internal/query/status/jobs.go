package status

import (
	"slices"

	"podline/internal/store/stored"
)

// A Job is something that one replica does for all.
type Job struct {
	Name    stored.Job `json:"name"`              // recording, summarising, pruning or notifying
	Cluster string     `json:"cluster,omitempty"` // that is recorded

	// Replica is empty while none does it. IsThis is set if it is the one that answers.
	Replica string `json:"replica,omitempty"`
	IsThis  bool   `json:"isThis,omitempty"`
}

func listJobs(holders stored.Holders, visible []string) []Job {
	var jobs []Job
	for _, holder := range holders {
		if holder.Job == stored.Recording && !slices.Contains(visible, holder.Cluster) {
			continue
		}
		job := Job{Name: holder.Job, Cluster: holder.Cluster}
		if holder.IsAlive() {
			job.Replica, job.IsThis = holder.Replica, holder.IsThis
		}
		jobs = append(jobs, job)
	}
	return jobs
}
