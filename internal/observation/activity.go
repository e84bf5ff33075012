package observation

import "time"

// Event is one count of a Kubernetes Event. Its subject is the involved object.
// Name and First identify the Event, which keeps both when it expires and returns.
type Event struct {
	Name    string `json:"name"` // made up, but stable, where the input shows none
	Type    string `json:"type,omitempty"`
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`

	Container string `json:"container,omitempty"` // from the field path
	Source    string `json:"source,omitempty"`    // the reporting component

	First Moment `json:"first,omitzero"`
	Last  Moment `json:"last,omitzero"`

	// Count is the total so far, as given. It is zero where a table hides it.
	Count int32 `json:"count,omitempty"`
}

// EvictionRefused is the reason of the Event that stands for the refusal which kubectl drain prints.
const EvictionRefused = "EvictionRefused"

// EndpointState is how a Service lists a pod.
type EndpointState string

// The states of an endpoint.
const (
	EndpointReady       EndpointState = "ready"
	EndpointNotReady    EndpointState = "not-ready"
	EndpointTerminating EndpointState = "terminating"
	EndpointAbsent      EndpointState = "absent"
)

// Endpoint is one pod's entry in one EndpointSlice. Its subject is the pod, or
// the Service where the entry names no pod. Its Version is the slice's.
type Endpoint struct {
	Service string `json:"service"`
	Slice   string `json:"slice"`
	Address string `json:"address,omitempty"` // only where the subject is the Service

	// State is ready whenever the slice says so, even for a terminating pod.
	State EndpointState `json:"state"`
}

// ProbeCount is a stretch of time over which one probe's counters rose at a
// steady rate. Its subject is the pod. A stretch is told again as it grows:
// of two with the same Container, Probe and From, the later To stands.
//
// Counters that do not move make no stretch, so a stall is a hole between
// stretches at a time when the node's ProbesResource has Coverage.
type ProbeCount struct {
	Container string    `json:"container"`
	Probe     ProbeKind `json:"probe"`

	// The probes ran after the scrape at From, and by the scrape at To. From is
	// zero for the totals of a first scrape, which predate the recording.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to"`

	Successes int64 `json:"successes,omitempty"`
	Failures  int64 `json:"failures,omitempty"`

	// The counters as they stood at To, from which a restarted collector goes on.
	TotalSuccesses int64 `json:"totalSuccesses,omitempty"`
	TotalFailures  int64 `json:"totalFailures,omitempty"`
}

// Log is the last lines of a run that ended badly, or stopped being ready. Its subject is the pod.
type Log struct {
	Container string    `json:"container"`
	StartedAt time.Time `json:"startedAt"` // of the run; zero for a pasted log
	Text      string    `json:"text"`

	// Previous is set for a pasted log that was taken with --previous.
	Previous bool `json:"previous,omitempty" stored:"1"`

	// Where the Text is left out, these keep what was learnt from it: why the run ended, and what it could not reach.
	Reason  string `json:"reason,omitempty" stored:"2"`
	Address string `json:"address,omitempty" stored:"3"`

	// So do these: whether it ended on a fatal error, and the ports that it listens on, for all or only on localhost, joined with spaces.
	Fatal      bool   `json:"fatal,omitempty" stored:"4"`
	Ports      string `json:"ports,omitempty" stored:"5"`
	LocalPorts string `json:"localPorts,omitempty" stored:"6"`

	// UnreadyAt is set for the log of a run that goes on, and is when that run stopped being ready.
	UnreadyAt time.Time `json:"unreadyAt,omitzero" stored:"7"`
}
