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
	url := f.streamURL()
	stream.Server = streamServer(url, broker)
	stream.IsApart = url != ""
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
	}
	return job.AsMistake(stream.Check())
}

func (f *feedFlags) streamURL() string {
	return cmp.Or(f.Stream.Server.URL, os.Getenv("TALLY_STREAM_NATS"))
}

// streamServer returns how to reach the user's streams at some URLs, or at the broker's if there are none.
// The flags for credentials are the broker's, if it is a cluster.
func streamServer(url string, broker bus.Config) bus.Config {
	switch {
	case url == "":
	case broker.IsCluster():
		return bus.Config{URL: url}
	default:
		broker.URL = url
	}
	return broker
}
