package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// safetyHeaders let the page load only its own files, run no markup, and be framed by no one.
var safetyHeaders = http.Header{
	"Content-Security-Policy": {"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"},
	"Cross-Origin-Resource-Policy": {"same-origin"},
	"X-Content-Type-Options":       {"nosniff"},
	"Referrer-Policy":              {"no-referrer"},
	"Cache-Control":                {"no-store"},
}

var origins http.CrossOriginProtection

// guard refuses a request that another web page made, or that lacks the token.
func (s *service) guard(w http.ResponseWriter, r *http.Request, isOpen bool) error {
	switch {
	// This stops DNS rebinding, in which a foreign page's name comes to resolve to loopback. With a token, such a page cannot get in anyway.
	case s.Token == "" && !isLoopbackName(r.Host):
		return refusal{http.StatusForbidden, "the Host header must be localhost or a loopback address: to serve another name, set TALLY_TOKEN"}
	case isOpen:
		return nil
	// The library checks only writes, so every request is shown to it as a POST.
	case origins.Check(&http.Request{Method: http.MethodPost, Host: r.Host, URL: r.URL, Header: r.Header}) != nil:
		return refusal{http.StatusForbidden, "requests from other web pages are refused: call the API from a program, or open this address yourself"}
	case s.Token != "" && !hasToken(r, s.Token):
		w.Header().Set("WWW-Authenticate", `Bearer realm="tally"`)
		return refusal{http.StatusUnauthorized, "send the server's TALLY_TOKEN in the header `Authorization: Bearer TOKEN`"}
	}
	return nil
}

func isLoopbackName(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return strings.EqualFold(name, "localhost") || net.ParseIP(name).IsLoopback()
}

// hasToken compares digests, so that its time tells nothing of the token, not even its length.
func hasToken(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	has, wanted := sha256.Sum256([]byte(strings.TrimSpace(given))), sha256.Sum256([]byte(token))
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(has[:], wanted[:]) == 1
}
