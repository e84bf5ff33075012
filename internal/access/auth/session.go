package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"podline/internal/store/stored"
)

// A session's cookie holds only a random key, and the rest stays with Podline. So
// signing out really ends it, no secret needs keeping, and any number of groups fits.
const (
	sessionCookie = "podline_session"
	sessionsKept  = 10_000 // in memory

	// recheck is how long a session that was ended through another replica goes on working in this one.
	recheck = 2 * time.Second
)

// A SessionStore keeps sign-ins. Session fails with stored.ErrNotFound for one that it lacks.
type SessionStore interface {
	SaveSession(ctx context.Context, session stored.Session) error
	Session(ctx context.Context, digest []byte) (stored.Session, error)
	DeleteSession(ctx context.Context, digest []byte) error
}

type digest [sha256.Size]byte

// digestOf binds a key to the settings under which its user was named, so that it means nothing under others.
func (f *oidcFlow) digestOf(key string) digest {
	config := f.gate.config
	settings := []string{f.Issuer, f.ClientID, f.UserClaim, f.GroupsClaim, config.UserPrefix, config.GroupPrefix}
	return sha256.Sum256(fmt.Appendf(nil, "%q %q", settings, key))
}

type session struct {
	viewer *viewer

	// checked is when the store last had it. It is zero for one that is only in memory.
	checked time.Time
}

func (f *oidcFlow) now() time.Time { return f.gate.config.Clock.Now() }

func (f *oidcFlow) startSession(ctx context.Context, w http.ResponseWriter, who user) {
	key := rand.Text()
	id, expires := f.digestOf(key), f.now().Add(f.SessionLifetime)
	var checked time.Time
	if store := f.gate.config.Sessions; store != nil {
		encoded, _ := json.Marshal(who) // names always encode
		if err := store.SaveSession(ctx, stored.Session{Digest: id[:], Who: encoded, Expires: expires}); err != nil {
			// A full disk must not keep people from the page that tells of it.
			slog.Warn("cannot store a sign-in, so it lasts only in this process", "error", err)
		} else {
			checked = f.now()
		}
	}
	f.remember(id, who, expires, checked)
	f.setCookie(w, sessionCookie, key, "/", f.SessionLifetime)
}

func (f *oidcFlow) remember(id digest, who user, expires, checked time.Time) *viewer {
	v := f.gate.viewer(who)
	v.hasSession = true
	v.lasts = func(ctx context.Context) bool {
		// A database that does not answer has ended no session, and a page must not come out short for it.
		found, err := f.find(ctx, id)
		return found != nil || err != nil
	}
	f.sessions.Add(id, &session{viewer: v, checked: checked}, expires.Sub(f.now()))
	return v
}

// find returns a session's user, or nil if there is no such session.
func (f *oidcFlow) find(ctx context.Context, id digest) (*viewer, error) {
	if kept, ok := f.sessions.Get(id); ok {
		s := kept.(*session)
		if s.checked.IsZero() || f.now().Sub(s.checked) < recheck {
			return s.viewer, nil
		}
	}
	store := f.gate.config.Sessions
	if store == nil {
		return nil, nil
	}
	found, err := store.Session(ctx, id[:])
	if err != nil && !errors.Is(err, stored.ErrNotFound) {
		return nil, err
	}
	if !found.Expires.After(f.now()) {
		return nil, nil
	}
	var who user
	if err := json.Unmarshal(found.Who, &who); err != nil {
		return nil, err
	}
	return f.remember(id, who, found.Expires, f.now()), nil
}

// viewerOf returns nil for a request without a session.
func (f *oidcFlow) viewerOf(r *http.Request) (*viewer, error) {
	for _, cookie := range sessionCookies(r) {
		if found, err := f.find(r.Context(), f.digestOf(cookie.Value)); found != nil || err != nil {
			return found, err
		}
	}
	return nil, nil
}

// sessionCookies are bounded, since each costs a query. A browser has one for each base path.
func sessionCookies(r *http.Request) []*http.Cookie {
	const most = 4
	cookies := r.CookiesNamed(sessionCookie)
	return cookies[:min(len(cookies), most)]
}

func (f *oidcFlow) signOut(w http.ResponseWriter, r *http.Request) {
	var failure error
	for _, cookie := range sessionCookies(r) {
		id := f.digestOf(cookie.Value)
		if store := f.gate.config.Sessions; store != nil {
			failure = errors.Join(failure, store.DeleteSession(r.Context(), id[:]))
		}
		f.sessions.Remove(id)
	}
	if failure != nil {
		slog.Warn("cannot remove a sign-in from the database, so only the browser forgets it", "error", failure)
	}
	f.setCookie(w, sessionCookie, "", "/", 0)
	http.Redirect(w, r, f.base+signedOutPath, http.StatusSeeOther)
}
