package store

import (
	"context"

	"podline/internal/store/stored"
)

// SaveSession keeps a sign-in, and removes those that have expired.
func (s *Store) SaveSession(ctx context.Context, session stored.Session) error {
	if err := s.execAside(ctx, `DELETE FROM sessions WHERE expires < ?`, millis(s.Now())); err != nil {
		return err
	}
	return s.execAside(ctx, insertInto("sessions", "digest, who, expires"), session.Digest, session.Who, millis(session.Expires))
}

// Session returns a sign-in, which may have expired, or ErrNotFound.
func (s *Store) Session(ctx context.Context, digest []byte) (stored.Session, error) {
	return one(ctx, s.readers, func(s *stored.Session) []any { return []any{&s.Digest, &s.Who, timeColumn{&s.Expires}} },
		`SELECT digest, who, expires FROM sessions WHERE digest = ?`, digest)
}

// DeleteSession ends a sign-in.
func (s *Store) DeleteSession(ctx context.Context, digest []byte) error {
	return s.execAside(ctx, `DELETE FROM sessions WHERE digest = ?`, digest)
}
