package stored

import "time"

// An Episode is what the index holds of one.
type Episode struct {
	Key, Finding, Code string
	Subject, Workload  ID

	// Period ends with an import even if the episode was still Open then.
	Period
	Open bool

	// Linking gives it these. Story is empty until then, and Pattern is the same for the stories that are one trouble recurring.
	Cause, Story, Pattern string
	Severity              int
}

// A WholeEpisode is an Episode with its encoded parts. Those may quote a log, and so are not for everyone.
type WholeEpisode struct {
	Episode
	Object // that it is stored under; the store fills it in
	Reason string
	Rated  int // the severity that its rule gave it

	Clues, Words, Details []byte

	// Parts is empty unless it is an outage that was interrupted. Only Outages reads it.
	Parts []byte
}

// A Depth says how many of a WholeEpisode's parts are read.
type Depth int

// The depths. Each has the parts of those before it.
const (
	WithClues Depth = iota
	WithWords
	WithDetails
)

// An EpisodeSet holds the episodes that any of its fields selects.
type EpisodeSet struct {
	Keys []string

	// Objects selects those about them that overlap Within. Its zero value holds all time.
	Objects []Object
	Within  Period

	// Stories selects all their episodes, or the earliest MostOfEach.
	Stories    []string
	MostOfEach int

	// During selects those of the Cluster that overlap a period.
	Cluster string
	During  []Period
}

// A Relink says that the links of a cluster's episodes may be out of date within a period. It is not acted on until Due.
type Relink struct {
	Cluster string
	Period
	Due time.Time
}

// Links are the outcome of linking some of a cluster's episodes.
type Links struct {
	Cluster string

	// Done is the time by which the Relinks that it deals with were due.
	Done time.Time

	// Changed have new links.
	Changed []Episode

	// Joint are the episodes that linking itself makes, and Gone the keys of those that it no longer does.
	Joint []JointEpisode
	Gone  []string
}

// A JointEpisode is made of others, and is listed and pruned with the one whose key is Host.
type JointEpisode struct {
	WholeEpisode
	Host string
}

// Trouble sums up the episodes that one workload has in one story.
type Trouble struct {
	Story, Pattern string
	Workload       ID
	Severity       int
	Period
	Open bool
}

// A Harm sums up one workload's episodes.
type Harm struct {
	Workload ID
	Period
	Counted int64 // those that have a certain code
}

// An Outage is an episode of a Service, with its encoded Parts.
type Outage struct {
	Service, Workload, Scope ID
	Period
	Parts []byte
}

// A Shape sums up a story.
type Shape struct {
	// Stretches each stand for the episodes of one code and severity that began within a few seconds. They are in order.
	Stretches []Episode
	Workloads int
}
