package recorder

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"podline/internal/base/loop"
	"podline/internal/observation"
)

// Two clusters must not share a name in one database. One would stand by for the other, and show the other's history
// under its own RBAC. So the first to record a name claims it with its UID, in a cursor that belongs to no watch.

// identify returns the cluster's UID once it answers, or nothing if its name is not to be guarded.
func (r *Recorder) identify(ctx context.Context) (uid string, err error) {
	if !r.store.IsShared() {
		return "", nil
	}
	for told := false; ; told = true {
		uid, err = r.asker.UID(ctx)
		if err == nil {
			break
		}
		if !told && ctx.Err() == nil {
			slog.Warn("cannot reach the cluster; will try again", "cluster", r.cluster, "error", err)
		}
		if !loop.Pause(ctx, time.Second) {
			return "", ctx.Err()
		}
	}
	if uid == "" {
		slog.Warn("cannot check that no other cluster has this name, without the right to get the namespace kube-system", "cluster", r.cluster)
	}
	return uid, nil
}

// isClaimed reports whether the name has been claimed, and fails if that was by another cluster.
func (r *Recorder) isClaimed(ctx context.Context, uid string) (bool, error) {
	cursors, err := r.store.Cursors(ctx, r.cluster)
	for _, cursor := range cursors {
		if cursor.Resource != observation.RecorderResource {
			continue
		}
		if cursor.Fingerprint != uid {
			return true, fmt.Errorf("the database has another cluster named %q, or this one was made anew; "+
				"give it a name of its own with --cluster-name", r.cluster)
		}
		return true, nil
	}
	return false, err
}

// claim is for the replica that holds the lock.
func (r *Recorder) claim(ctx context.Context, uid string) error {
	if uid == "" {
		return nil
	}
	claimed, err := r.isClaimed(ctx, uid)
	if claimed || err != nil {
		return err
	}
	claim := observation.Cursor{Cluster: r.cluster, Resource: observation.RecorderResource, Fingerprint: uid}
	return r.store.Append(ctx, observation.Batch{Cursor: &claim})
}

// awaitClaim is for a replica that stands by. It returns once the name is known to be its cluster's, or another's.
func (r *Recorder) awaitClaim(ctx context.Context, uid string) error {
	for uid != "" {
		claimed, err := r.isClaimed(ctx, uid)
		if claimed {
			return err
		}
		if !loop.Pause(ctx, time.Second) {
			break
		}
	}
	return nil
}
