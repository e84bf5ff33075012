package stored

import "time"

// A Cluster is one that has been recorded or imported.
type Cluster struct {
	Name string

	// Contact is when a watch last heard from it. It is zero if none ever has.
	Contact time.Time

	// ImportedFrom and ImportedTo bound what has been imported, if anything has.
	ImportedFrom, ImportedTo time.Time

	// Up to PrunedTo any of its history may have been pruned, and up to ThinnedTo that of pods which had no trouble.
	PrunedTo, ThinnedTo time.Time
}

// Why the time before a Cluster's PrunedTo and ThinnedTo is not known.
const (
	PrunedReason  = "pruned, to keep within --retention and --max-size"
	ThinnedReason = "pods that had no trouble were pruned, to keep within --max-size"
)

// A Clock tells what "now" is for each cluster. For one that was only ever
// imported, time stopped at the end of its input.
type Clock struct {
	Wall     time.Time
	Clusters map[string]Cluster
}

// Stopped reports whether the cluster was imported and never recorded.
func (c Clock) Stopped(cluster string) bool {
	known := c.Clusters[cluster]
	return known.Contact.IsZero() && !known.ImportedTo.IsZero()
}

// Now returns the latest of the clusters' times.
func (c Clock) Now(clusters ...string) time.Time {
	var latest time.Time
	for _, name := range clusters {
		if !c.Stopped(name) {
			return c.Wall
		}
		if end := c.Clusters[name].ImportedTo; end.After(latest) {
			latest = end
		}
	}
	if latest.IsZero() {
		return c.Wall
	}
	return latest
}

// ContactLag is how far the last contact with a cluster may trail the present while
// all is well. A quiet watch proves contact about once a minute.
const ContactLag = 90 * time.Second

// KnownUntil returns a cluster's time, or its last contact if that has been lost.
func (c Clock) KnownUntil(cluster string) time.Time {
	contact := c.Clusters[cluster].Contact
	if !contact.IsZero() && c.Wall.Sub(contact) > ContactLag {
		return contact
	}
	return c.Now(cluster)
}
