package cli

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"tally/internal/job"
	"tally/internal/web"
)

const aboutToken = `

With TALLY_TOKEN set, requests need the header "Authorization: Bearer TOKEN".
Any address but loopback needs a token.`

func queryServeCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve the answers over HTTP, and a live web page",
		Long:  "Serve answers every query under /v1, and has a live page at /." + aboutToken,
		Example: `  query serve                           # then open http://127.0.0.1:8080
  curl 'http://127.0.0.1:8080/v1/jobs/hobbies/top?n=10'
  curl -N 'http://127.0.0.1:8080/v1/jobs/chat/top?since=10m&watch'`,
	}
	var offered joins
	command.Flags().Var(tables{&offered}, "table", "let questions join a table by name: `NAME=FILE:COLUMN[=FIELD]` (repeats)")
	return a.webService(command, "127.0.0.1:8080", func(ctx context.Context, server *web.Server) error {
		for _, table := range offered { // a mistake is told at once, and not to the first who asks
			if _, err := table.Load(a.rankingMemory()); err != nil {
				return job.Mistakef("--table %s: %w", table.Name, err)
			}
		}
		return server.ServeQueries(ctx, a.bus, offered...)
	})
}

func ingestServeCommand(a *app) *cobra.Command {
	f := &feedFlags{}
	command := &cobra.Command{
		Use:   "serve",
		Short: "Count lines that are pushed over HTTP",
		Long: `Serve counts the body of each POST /v1/jobs/JOB/lines, and answers once it is on
disk. Every stored or built-in job takes pushes; --job and --jobs define more.` + aboutToken,
		Example: `  ingest serve --job paths --format access --key path
  curl --data-binary @access.log http://127.0.0.1:8081/v1/jobs/paths/lines`,
		PreRunE: func(*cobra.Command, []string) error {
			if len(f.names) == 0 && f.file == "" && !f.definition.IsBare() {
				return job.Mistakef("name the job that these flags define with --job")
			}
			return f.settle(a)
		},
	}
	f.add(command)
	return a.webService(command, "127.0.0.1:8081", func(ctx context.Context, server *web.Server) error {
		options := f.Options
		go func() {
			for a.awaitNewJobs(ctx, f) { // every stored job takes pushes
			}
		}()
		return server.ServePushes(ctx, a.bus, options)
	})
}

// webService makes a command a service that listens before it connects, so that a wrong address is told at once.
func (a *app) webService(command *cobra.Command, address string, serve func(context.Context, *web.Server) error) *cobra.Command {
	var config web.Config
	var server *web.Server
	flags := command.Flags()
	flags.StringVar(&config.Address, "listen", address, "the `address` to listen on")
	flags.StringVar(&config.CertFile, "listen-cert", "", "serve HTTPS with this certificate `file`")
	flags.StringVar(&config.KeyFile, "listen-key", "", "key `file` of --listen-cert")
	flags.DurationVar(&config.Timeout, "timeout", briefly, "how long a request waits for the pipeline")
	run := a.service(command, func(ctx context.Context) error { return serve(ctx, server) }).RunE
	command.RunE = func(command *cobra.Command, arguments []string) (err error) {
		config.Token = strings.TrimSpace(os.Getenv("TALLY_TOKEN"))
		config.Log = a.log
		if config.Flags, err = a.locationFlags(); err != nil {
			return err
		}
		if server, err = web.Listen(config); err != nil {
			return err
		}
		defer server.Close()
		return run(command, arguments)
	}
	return command
}

// locationFlags returns the flags that lead another command, in any directory, to this one's totals. They hold no secret.
func (a *app) locationFlags() (flags []string, err error) {
	type flag struct {
		name, value string
		isPath      bool
	}
	all := []flag{{"--data", a.data, true}}
	if b := a.broker; b.IsCluster() {
		all = []flag{
			{"--nats", regexp.MustCompile(`[^,/]*@`).ReplaceAllString(b.URL, "USER:PASSWORD@"), false}, {"--context", b.Context, false}, {"--js-domain", b.Domain, false},
			{"--creds", b.Creds, true}, {"--tlsca", b.TLSCA, true}, {"--tlscert", b.TLSCert, true}, {"--tlskey", b.TLSKey, true},
		}
	}
	for _, f := range all {
		if f.value == "" {
			continue
		}
		if f.isPath {
			if f.value, err = filepath.Abs(f.value); err != nil {
				return nil, err
			}
		}
		flags = append(flags, f.name, f.value)
	}
	return flags, nil
}
