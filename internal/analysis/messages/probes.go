package messages

// Regular expressions for a failed probe's output. A gRPC probe words a closed port as a timeout too.
const (
	ProbeRefusal = `(?i)connection refused|actively refused|failed to connect service` // the last is gRPC's
	ProbeTimeout = `(?i)deadline ?exceeded|Client\.Timeout|i/o timeout|timed out|timeout awaiting|handshake timeout|did not complete within`
)
