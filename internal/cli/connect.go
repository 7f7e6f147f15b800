package cli

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"tally/internal/budget"
	"tally/internal/bus"
	"tally/internal/datadir"
	"tally/internal/health"
	"tally/internal/host"
	"tally/internal/migrate"
	"tally/internal/state"
)

// How long a call waits for a broker or a partition that is missing.
const (
	// forever is for services, which must outlast any outage.
	forever = 0
	// briefly outlasts a failover.
	briefly = 15 * time.Second
	// hostPatience is for a host that is there and does not answer, since one that died is replaced at once.
	hostPatience = 5 * time.Second
)

// countingPatience is for a command that counts. It outlasts an outage of a cluster, rather than lose its work.
func (a *app) countingPatience() time.Duration {
	if a.broker.IsCluster() {
		return forever
	}
	return briefly
}

// The shares of the memory budget. The rest is for garbage, and for messages on their way.
func (a *app) mapperMemory() int { return int(a.memory)/2 - leastMemory/5 } // a small budget goes mostly to the broker and Pebble
func (a *app) storeMemory() int  { return int(a.memory) / 4 }

// rankingMemory comes on top of the mappers' share, since a ranking and a replay seldom run at once.
func (a *app) rankingMemory() int { return int(a.memory) / 4 }

func (a *app) dataPath() string { return cmp.Or(a.data, datadir.Default()) }

// dataDir claims the data directory, and migrates it if an earlier release made it.
func (a *app) dataDir(ctx context.Context) (datadir.Dir, error) {
	dir, err := datadir.Claim(a.dataPath())
	if err != nil {
		return "", err
	}
	return dir, migrate.Directory(ctx, dir, a.storeMemory(), func() {
		a.log.Info().Msgf("migrating %s to the format of this release", dir)
	})
}

// connect joins the pipeline, or starts it. The context that it returns also ends if that fails.
func (a *app) connect(ctx context.Context, patience time.Duration) (_ context.Context, err error) {
	config := a.broker
	config.Budget = budget.New(a.mapperMemory(), a.rankingMemory())
	config.Log = a.log
	config.Patience = patience
	stops := make(chan os.Signal, 1)
	if !config.IsCluster() {
		if ctx, err = a.embed(ctx, &config); err != nil {
			return ctx, err
		}
		holdCtrlZ(stops) // connecting may make this process the host
	}
	if a.bus, err = bus.Connect(ctx, config); err != nil {
		return ctx, err
	}
	a.broker = config
	a.suspendOnSignal(stops)
	ctx, cancel := a.bus.Bind(ctx)
	a.cleanUp = append(a.cleanUp, a.bus.Close, cancel)
	return ctx, a.serveMetrics()
}

// embed prepares a connection to the broker of the data directory.
func (a *app) embed(ctx context.Context, config *bus.Config) (_ context.Context, err error) {
	config.Partitions = 0
	config.Patience = min(config.Patience, hostPatience)
	config.QueueSize = min(int64(a.memory)/16, 64<<20)
	config.LogSize = min(int64(a.memory)/16, 16<<20)
	if datadir.IsAnothers(a.dataPath()) {
		if ctx, err = a.startStandIn(ctx); err == nil {
			config.Dir, err = datadir.Claim(a.dataPath()) // the stand-in has claimed it already, so this only reads
		}
		return ctx, err
	}
	config.Dir, err = a.dataDir(ctx)
	config.Host = host.Workers(config.Dir, state.Options{Memory: a.storeMemory()}, a.mapperMemory())
	return ctx, err
}

// useScratch makes the run keep nothing: its data directory is a temporary one.
func (a *app) useScratch() error {
	path, remove, err := datadir.Scratch()
	if err != nil {
		return err
	}
	a.data = path
	a.broker.URL = ""
	a.broker.Context = ""
	a.cleanUp = append(a.cleanUp, remove)
	return nil
}

func (a *app) addMetrics(command *cobra.Command) {
	command.Flags().StringVar(&a.metrics, "metrics", "", "serve /metrics and /healthz at this `address`, such as 127.0.0.1:9090")
}

func (a *app) serveMetrics() error {
	if a.metrics == "" {
		return nil
	}
	listener, err := net.Listen("tcp", a.metrics)
	if err != nil {
		return fmt.Errorf("--metrics: %w", err)
	}
	mux := http.NewServeMux()
	health.Probe{Bus: a.bus, Own: a.inputs}.Register(mux)
	server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // until it is closed
	a.cleanUp = append(a.cleanUp, func() { _ = server.Close() })
	a.log.Info().Str("address", listener.Addr().String()).Msg("serving metrics")
	return nil
}
