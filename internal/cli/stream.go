package cli

import (
	"cmp"
	"os"

	"tally/internal/bus"
	"tally/internal/job"
)

// settleStream checks the flags of a stream, and says which server has it. Broker is where the totals go.
func (f *ingestFlags) settleStream(broker bus.Config) error {
	stream := &f.Stream
	if stream.Name == "" {
		if stream.Subject != "" || stream.Server.URL != "" {
			return job.Mistakef("--subject and --stream-nats go with --stream")
		}
		return nil
	}
	switch url := cmp.Or(stream.Server.URL, os.Getenv("TALLY_STREAM_NATS")); {
	case url == "":
		stream.Server = broker
	case broker.IsCluster(): // its credentials are not for another server
		stream.Server = bus.Config{URL: url}
	default:
		stream.Server = broker
		stream.Server.URL = url
	}
	if stream.Subject == ">" {
		stream.Subject = ""
	}
	switch {
	case !stream.Server.IsCluster():
		return job.Mistakef("say which NATS has --stream: --stream-nats URL, or --nats URL if the totals are to be kept there too")
	case len(f.Inputs) > 0:
		return job.Mistakef("--stream is the only input of its run: run another ingest for the files")
	case f.Source != "":
		return job.Mistakef("--source does not go with --stream, which is known by its name")
	case f.dryRun:
		return job.Mistakef("--dry-run does not read streams: leave out --job instead, and nothing is stored")
	}
	return job.AsMistake(stream.Check())
}
