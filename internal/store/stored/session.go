package stored

import "time"

// A Session is a sign-in. Its key is only in the browser, so a copy of the database signs nobody in.
type Session struct {
	Digest  []byte // of its key
	Who     []byte // encoded
	Expires time.Time
}
