package web

import (
	_ "embed"
	"net/http"
	"strconv"
	"strings"
	"time"

	"tally/internal/query"
)

//go:embed openapi.yaml
var openAPI []byte

// A service is what both services share: routes behind the guard, and one way to fail.
type service struct {
	Config
	client *query.Client
	mux    *http.ServeMux
	// routes are the patterns of the API, and open those that need no token.
	routes []string
	open   map[string]bool
}

func newService(config Config, client *query.Client) *service {
	s := &service{Config: config, client: client, mux: http.NewServeMux(), open: map[string]bool{"GET /healthz": true}}
	s.addFile("/openapi.yaml", "application/yaml", openAPI)
	return s
}

// route adds a handler of the API. If it fails, it has written nothing.
func (s *service) route(pattern string, handle func(http.ResponseWriter, *http.Request) error) {
	s.routes = append(s.routes, pattern)
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) // each send has its own
		// Even a client that seems gone gets the error, since a handler that writes nothing sends a 200.
		if err := handle(w, r); err != nil {
			s.fail(w, r, err)
		}
	})
}

// addFile serves a file that is part of the program, and so is no secret.
func (s *service) addFile(path, contentType string, content []byte) {
	s.open["GET "+path] = true
	s.mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, contentType, content) })
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range safetyHeaders {
		w.Header()[name] = value
	}
	_, pattern := s.mux.Handler(r)
	err := s.guard(w, r, s.open[pattern])
	if err == nil && pattern == "" {
		err = s.noRoute(w, r)
	}
	if err != nil {
		s.fail(w, r, err)
		return
	}
	s.mux.ServeHTTP(w, r)
}

func (s *service) noRoute(w http.ResponseWriter, r *http.Request) error {
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		if _, pattern := s.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "" {
			w.Header().Set("Allow", method)
			return refusal{http.StatusMethodNotAllowed, "this path takes " + method + ", not " + r.Method}
		}
	}
	return refusal{http.StatusNotFound, "there is no such path; this service answers " + strings.Join(s.routes, ", ")}
}

const jsonType = "application/json"

// reply sends a whole response.
func reply(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_ = send(w, body) // a client that is gone cannot be told
}

// send gets data on its way, unless the client takes too long over it.
func send(w http.ResponseWriter, data []byte) error {
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(writeTime)) // it fails only if the write will
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	if _, err := w.Write(data); err != nil {
		return err
	}
	return control.Flush()
}
