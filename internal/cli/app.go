// Package cli is the four commands: their flags, their output and their wiring.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"tally/internal/budget"
	"tally/internal/bus"
	"tally/internal/health"
	"tally/internal/heap"
	"tally/internal/ingest"
	"tally/internal/job"
	"tally/internal/render"
)

// Exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitHasRows     = 3
	exitInterrupted = 130
)

var (
	errInterrupted = errors.New("interrupted")
	// errReported is a failure that the user has been told of already.
	errReported = errors.New("failed")
)

// version is set when a release is built.
var version string

// An app is one run of a command.
type app struct {
	name string
	// isService says that logs are for a collector, unless they go to a terminal.
	isService bool
	log       zerolog.Logger

	data     string
	broker   bus.Config
	memory   size
	logLevel string
	quiet    bool
	metrics  string
	profile  string

	started bool // whether the arguments were accepted
	bus     *bus.Bus
	cleanUp []func()
	hangUps hangUps
	inputs  *health.Inputs // of a follower
}

// execute runs a command, and returns its exit code.
func execute(name string, build func(*app) *cobra.Command) int {
	a := &app{name: name, memory: 1 << 30}
	root := build(a)
	root.Version = cmp.Or(version, "dev")
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error { return a.start(command) }
	root.SetUsageFunc(printUsage)
	a.addFlags(root)
	a.completeFromJobs(root)
	if os.Getenv(standInVariable) != "" {
		a.standIn(root)
	}

	ctx, interrupt := context.WithCancelCause(context.Background())
	defer interrupt(nil)
	a.handleSignals(interrupt)
	command, err := root.ExecuteContextC(ctx)
	for _, cleanUp := range slices.Backward(a.cleanUp) {
		cleanUp()
	}
	return a.report(command, err)
}

func (a *app) report(command *cobra.Command, err error) int {
	var unknown *job.UnknownError
	switch {
	case err == nil || errors.Is(err, syscall.EPIPE):
		return 0
	case errors.Is(err, errInterrupted):
		return exitInterrupted
	case errors.Is(err, errHasRows):
		return exitHasRows
	case errors.Is(err, errReported):
		return exitFailed
	case !a.started:
		fmt.Fprintf(os.Stderr, "%s: %s\nSee `%s --help`.\n", a.name, safeLines(err.Error()), command.CommandPath())
		return exitUsage
	}
	a.log.Error().Msg(withRemedy(err))
	if errors.As(err, &job.Mistake{}) || errors.As(err, &unknown) {
		return exitUsage
	}
	return exitFailed
}

func safeLines(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i := range lines {
		lines[i] = render.Safe(strings.TrimSpace(lines[i]))
	}
	return strings.Join(lines, "\n")
}

func (a *app) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&a.data, "data", "", "`directory` where totals live (TALLY_DATA; default: tally in the user's data directory)")
	flags.Var(&a.memory, "memory", "this process's memory budget")
	flags.StringVar(&a.logLevel, "log-level", "info", "least `level` to log: debug, info, warn or error")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "print only results and errors")

	flags.StringVar(&a.profile, "cpu-profile", "", "write a profile for go tool pprof to this new `file`")
	b := &a.broker
	flags.StringVar(&b.URL, "nats", "", "`URL`s of a NATS cluster to use instead of the embedded broker (TALLY_NATS)")
	flags.StringVar(&b.Context, "context", "", "connect as the nats tool's context of this `name` says, instead of by --nats (TALLY_CONTEXT)")
	flags.StringVar(&b.Domain, "js-domain", "", "the JetStream `domain` that holds the streams (TALLY_JS_DOMAIN)")
	flags.StringVar(&b.Creds, "creds", "", "NATS credentials `file`")
	flags.StringVar(&b.TLSCA, "tlsca", "", "`file` of the authority that signed the NATS servers' certificates")
	flags.StringVar(&b.TLSCert, "tlscert", "", "client certificate `file` for NATS")
	flags.StringVar(&b.TLSKey, "tlskey", "", "key `file` of --tlscert")
	flags.IntVar(&b.Partitions, "partitions", 0, fmt.Sprintf("partitions of a new cluster (default %d)", bus.DefaultPartitions))
	flags.IntVar(&b.Replicas, "replicas", 0, "replicas of a new cluster's streams (default 3 where the servers allow it)")
	flags.Var((*size)(&b.QueueSize), "queue-size", "limit of a cluster's work queue, which can only grow (default "+size(bus.DefaultQueueSize).String()+")")
	flags.Var((*size)(&b.LogSize), "log-size", "limit of a cluster's log, which can only grow (default "+size(bus.DefaultLogSize).String()+")")
	flags.Var((*size)(&b.SnapshotSize), "snapshot-size", "limit of a cluster's snapshots, which can only grow (default "+size(bus.DefaultSnapshotSize).String()+")")
	_ = root.MarkPersistentFlagDirname("data")
	completeWith(root, "log-level", "debug", "info", "warn", "error")
}

const leastMemory = 64 << 20

// start checks the flags that every command has, and acts on them.
func (a *app) start(command *cobra.Command) error {
	if err := refuseSecondValues(command, os.Args[1:]); err != nil && !command.DisableFlagParsing {
		return err
	}
	a.readEnvironment()
	level, err := zerolog.ParseLevel(a.logLevel)
	switch b := &a.broker; {
	case err != nil:
		return fmt.Errorf("--log-level %q is not debug, info, warn or error", a.logLevel)
	case a.memory < leastMemory:
		return fmt.Errorf("--memory %s is too little: give %s or more", a.memory, size(leastMemory))
	case b.URL != "" && b.Context != "":
		return errors.New("--nats and --context both name the servers: give one")
	case b.Partitions < 0 || b.Partitions > bus.MaxPartitions:
		return fmt.Errorf("--partitions must be from 1 to %d", bus.MaxPartitions)
	case b.Replicas < 0 || b.Replicas > 5:
		return errors.New("--replicas must be from 1 to 5")
	case b.QueueSize != 0 && b.QueueSize < 2<<20 || b.LogSize != 0 && b.LogSize < 4<<20:
		return errors.New("--queue-size must be 2MiB or more, and --log-size 4MiB or more")
	}
	if err := command.ValidateRequiredFlags(); err != nil {
		return err
	}
	if a.quiet {
		level = zerolog.ErrorLevel
	}
	a.isService = a.isService || command.Name() == "serve"
	a.log = zerolog.New(a.logWriter()).Level(level).With().Timestamp().Logger()
	a.started = true
	budget.Decoding = budget.ForDecoding(int(a.memory))
	route := command.Flags().Lookup("map")
	heap.Pace(int64(a.memory), route != nil && route.Value.String() == string(ingest.Queue))
	return a.startProfile()
}

// readEnvironment fills in what no flag has given.
func (a *app) readEnvironment() {
	a.data = cmp.Or(a.data, os.Getenv("TALLY_DATA"))
	a.broker.Domain = cmp.Or(a.broker.Domain, os.Getenv("TALLY_JS_DOMAIN"))
	if !a.broker.IsCluster() {
		a.broker.URL = os.Getenv("TALLY_NATS")
		a.broker.Context = os.Getenv("TALLY_CONTEXT")
	}
}

func (a *app) startProfile() error {
	if a.profile == "" {
		return nil
	}
	file, err := os.OpenFile(a.profile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600) // a mistyped command must not write over an input
	if err != nil {
		return fmt.Errorf("--cpu-profile: %w", err)
	}
	a.cleanUp = append(a.cleanUp, func() { pprof.StopCPUProfile(); _ = file.Close() })
	return pprof.StartCPUProfile(file)
}
