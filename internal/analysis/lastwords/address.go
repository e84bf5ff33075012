package lastwords

import "podline/internal/analysis/messages"

// AddressIn is messages.AddressIn.
func AddressIn(message string) string { return messages.AddressIn(message) }
