package stored

import "time"

// A Notice says that a workload's trouble may be news. It is written in the transaction that stores the finding.
type Notice struct {
	ID       int64
	Workload ID

	// Held is a time at which the finding held, and Noted when it was stored.
	Held, Noted time.Time

	// Began and Severity decide whether it is kept, and are not read back.
	Began    time.Time
	Severity int
}

// An Announcement is a story that people have been told of, and not yet of its end.
type Announcement struct {
	ID   string
	Body []byte // nil to remove it
}

// A Message waits in the outbox for one receiver.
type Message struct {
	ID       int64
	Receiver string
	Body     []byte
}

// A Dispatch turns notices into messages, all at once.
type Dispatch struct {
	// Notices holds the IDs of those that have been dealt with.
	Notices []int64

	Announcements []Announcement
	Messages      []Message
}

// An OpenCount is how many findings of one kind hold for one workload.
type OpenCount struct {
	Cluster, Namespace, Workload, Code string
	Severity, Count                    int
}
