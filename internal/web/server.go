// Package web is Tally over HTTP: the query API with its live page, and the
// endpoint for pushed lines. Answers come from package query and are written by
// package render, as on the command line.
package web

import (
	"context"
	"crypto/tls"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/rs/zerolog"

	"tally/internal/job"
)

// How long a client may take.
const (
	headerTime  = 10 * time.Second
	requestTime = time.Minute
	writeTime   = 30 * time.Second // to take one answer, event or piece of a dump
	idleTime    = 2 * time.Minute
	// finishTime is what requests get to finish in, once the server stops.
	finishTime = 8 * time.Second
)

// Config says where a service listens, and for whom.
type Config struct {
	Address           string
	CertFile, KeyFile string
	// Token, if not empty, must come with every request for data. Any address but loopback needs one.
	Token string
	// Timeout is how long a request waits for the pipeline.
	Timeout time.Duration
	// Flags lead a command to the totals that are served. The page puts them in the commands that it shows.
	Flags []string
	Log   zerolog.Logger
}

// A Server has its address, and serves one service.
type Server struct {
	config   Config
	listener net.Listener
	tls      *tls.Config // nil for plain HTTP
}

// Listen takes the address, unless that would open the totals to anyone.
func Listen(config Config) (*Server, error) {
	address, err := net.ResolveTCPAddr("tcp", config.Address)
	switch {
	case err != nil:
		return nil, job.Mistakef("--listen %q is not an address such as 127.0.0.1:8080: %w", config.Address, err)
	case !address.IP.IsLoopback() && config.Token == "":
		return nil, job.Mistakef("--listen %s can be reached from other machines: set TALLY_TOKEN, or listen on 127.0.0.1", config.Address)
	case (config.CertFile == "") != (config.KeyFile == ""):
		return nil, job.Mistakef("--listen-cert and --listen-key go together: give both")
	case config.Timeout <= 0:
		return nil, job.Mistakef("--timeout must be more than 0, such as 15s")
	}
	s := &Server{config: config}
	if config.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(config.CertFile, config.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("--listen-cert and --listen-key: %w", err)
		}
		s.tls = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	} else if !address.IP.IsLoopback() {
		config.Log.Warn().Msg("the token crosses the network in the clear: give --listen-cert and --listen-key, or put a TLS proxy in front")
	}
	if s.listener, err = net.ListenTCP("tcp", address); err != nil {
		return nil, fmt.Errorf("%w: choose another address with --listen", err)
	}
	return s, nil
}

// URL returns the server's real address.
func (s *Server) URL() string {
	if s.tls != nil {
		return "https://" + s.listener.Addr().String()
	}
	return "http://" + s.listener.Addr().String()
}

// Close gives the address back.
func (s *Server) Close() { _ = s.listener.Close() } // serving may have closed it

// serve answers until ctx ends, and then lets the requests under way finish.
func (s *Server) serve(ctx context.Context, what string, handler http.Handler) error {
	server := &http.Server{
		Handler: handler, TLSConfig: s.tls, ErrorLog: log.New(s.config.Log.With().Str(zerolog.LevelFieldName, "warn").Logger(), "", 0),
		ReadHeaderTimeout: headerTime, ReadTimeout: requestTime, WriteTimeout: writeTime, IdleTimeout: idleTime,
	}
	failed := make(chan error, 1)
	go func() {
		if s.tls != nil {
			failed <- server.ServeTLS(s.listener, "", "")
		} else {
			failed <- server.Serve(s.listener)
		}
	}()
	s.config.Log.Info().Str("address", s.listener.Addr().String()).Str("url", s.URL()).Msg("serving " + what)
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	finishing, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishTime)
	defer cancel()
	if server.Shutdown(finishing) != nil {
		s.config.Log.Warn().Msg("cutting off the requests that have not finished")
		_ = server.Close() // its listener is closed already
	}
	return nil
}
