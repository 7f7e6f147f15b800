package logformat

import (
	"slices"
	"strings"
)

// A Kind is what a variable's values look like, which tells where one ends and whether a log fits its format.
type Kind uint8

// The kinds of variables. Any of them may be "-".
const (
	Unknown Kind = iota
	Prose        // often has spaces
	Word
	Address
	Number
	Status
	Stamp
	List // "a, b" or "a : b", as for several upstreams or proxies
)

// Kind returns the variable's kind.
func (v Variable) Kind() Kind {
	is := func(names string) bool { return slices.Contains(strings.Fields(names), v.Name) }
	switch {
	case v.Name == "status" || v.Name == "original_status":
		return Status
	case is("time_local time_iso8601"):
		return Stamp
	case is("remote_addr remote_host realip_remote_addr server_addr peer_addr"):
		return Address
	case is("body_bytes_sent bytes_sent bytes_received bytes_transferred request_length content_length request_time request_time_ms request_time_us " +
		"session_time connection connection_requests server_port remote_port pid sec msec usec gzip_ratio"):
		return Number
	case is("host server_name scheme request_method server_protocol request_id ssl_protocol ssl_cipher upstream_cache_status pipe"):
		return Word
	case is("request http_user_agent http_cookie remote_user"):
		return Prose
	case strings.HasSuffix(v.Name, "forwarded_for") || strings.HasPrefix(v.Name, "upstream_") && !strings.HasPrefix(v.Name, "upstream_http_"):
		return List
	}
	return Unknown
}

// Opening returns the byte that the variable's value starts with unless it is empty, or 0.
func (v Variable) Opening() byte {
	switch v.Name {
	case "request_uri", "uri", "document_uri":
		return '/'
	case "query", "is_args":
		return '?'
	}
	return 0
}

// Example returns a stamp with the spaces and marks that the variable's have, and nothing for any other variable.
func (v Variable) Example() string {
	switch {
	case v.Strftime != "":
		return strings.NewReplacer("%T", "0:0:0", "%X", "0:0:0", "%R", "0:0", "%F", "0-0-0", "%D", "0/0/0", "%c", "Mon Jan 0 0:0:0 0").Replace(v.Strftime)
	case v.Name == "time_local":
		return "02/Jan/2006:15:04:05 +0000"
	case v.Name == "time_iso8601":
		return "2006-01-02T15:04:05+00:00"
	}
	return ""
}
