package notify

import "context"

// SeesKind is true of every kind, since the operator chose both what is watched and who is told.
func (audience) SeesKind(context.Context, string, string, string) bool { return true }
