package web

import (
	"net/http"
	"strings"
	"testing"
)

func TestOtherPagesCanNeitherReadNorPush(t *testing.T) {
	s := newSite(t, testConfig())
	for _, header := range []string{
		"Host: rebound.example", "Host: localhost.example:8080", "Host: 127.0.0.1.example",
		"Origin: https://other.example", "Origin: null", "Origin: http://127.0.0.1:1",
		"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site",
	} {
		s.get("/v1/jobs", header).expect(http.StatusForbidden)
		s.get("/metrics", header).expect(http.StatusForbidden)
		s.push("wordcount", "intruder", header).expect(http.StatusForbidden)
	}
	s.get("/v1/jobs/wordcount/top").expect(http.StatusNotFound, "has counted nothing")
	for _, header := range []string{"Host: localhost:8080", "Host: [::1]:8080", "Origin: " + s.queries, "Sec-Fetch-Site: same-origin", "Sec-Fetch-Site: none"} {
		s.get("/v1/jobs", header).expect(http.StatusOK)
	}
	page := s.get("/", "Sec-Fetch-Site: cross-site").expect(http.StatusOK, "<title>Tally") // as by a link
	if policy := page.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
		t.Errorf("the page's policy is %q", policy)
	}
}

func TestTokenGuardsAllData(t *testing.T) {
	config := testConfig()
	config.Token = "open-sesame"
	s := newSite(t, config)
	for _, header := range []string{"Accept: */*", "Authorization: Bearer open", "Authorization: Bearer ", "Authorization: Basic open-sesame"} {
		s.push("wordcount", "intruder", header).expect(http.StatusUnauthorized, "TALLY_TOKEN")
		for _, path := range []string{"/v1/jobs", "/v1/status?watch", "/v1/jobs/wordcount/dump", "/metrics", "/v1/nothing"} {
			s.get(path, header).expect(http.StatusUnauthorized)
		}
	}
	for _, path := range []string{"/", "/app.js", "/openapi.yaml", "/healthz"} {
		s.get(path).expect(http.StatusOK)
	}
	const token = "Authorization: Bearer open-sesame" // a test's
	s.push("wordcount", "friend", token, "Host: tally.example").expect(http.StatusOK)
	s.get("/v1/jobs/wordcount/top", token).expect(http.StatusOK, `"rows":[{"key":["friend"],"count":1}]`)
	s.get("/metrics", token).expect(http.StatusOK, "tally_read_bytes_total")
	s.get("/v1/jobs", token, "Origin: https://other.example").expect(http.StatusForbidden)
}
