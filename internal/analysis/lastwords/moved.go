package lastwords

import "podline/internal/analysis/messages"

// These are the constants of package messages.
const (
	DNS                = messages.DNS
	CannotConnect      = messages.CannotConnect
	Credentials        = messages.Credentials
	TooManyConnections = messages.TooManyConnections
	Panic              = messages.Panic
)

// AddressIn is messages.AddressIn.
func AddressIn(message string) string { return messages.AddressIn(message) }
