package auth

import (
	"fmt"
	"html"
	"net/http"
	"time"
)

// setCookie deletes the cookie if its lifetime is zero. The path is below the base URL's.
func (f *oidcFlow) setCookie(w http.ResponseWriter, name, value, path string, lifetime time.Duration) {
	cookie := &http.Cookie{
		Name: name, Value: value, Path: f.gate.prefix + path, MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, Secure: f.gate.config.BaseURL.Scheme == "https", SameSite: http.SameSiteLaxMode,
	}
	if lifetime == 0 {
		cookie.MaxAge = -1
	}
	http.SetCookie(w, cookie)
}

const noticePage = `<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<title>Podline</title>
<main><h1>Podline</h1><p>%s</p><p><a href="%s/">Sign in again</a></p></main>
</html>
`

// notice answers with a page that needs no sign-in, and so none of the dashboard's.
func (f *oidcFlow) notice(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	fmt.Fprintf(w, noticePage, html.EscapeString(message), html.EscapeString(f.base))
}
