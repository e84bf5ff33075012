package stored

// An Announcement is a story that people have been told of.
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

// A Dispatch changes announcements and adds their messages, all at once.
type Dispatch struct {
	Announcements []Announcement
	Messages      []Message
}

// An OpenCount is how many findings of one kind hold for one workload.
type OpenCount struct {
	Cluster, Namespace, Workload, Code string
	Severity, Count                    int
}
