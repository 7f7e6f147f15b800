package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/zstd"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/datadir"
	"tally/internal/gather"
	"tally/internal/ledger"
)

// CheckTarget refuses a path at which a backup would take the place of something else.
func CheckTarget(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(filepath.Dir(path))
		return err
	} else if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info.Size() > 0 && !hasSignature(file) {
		return fmt.Errorf("%s exists and is not a backup: remove it, or name another file", path)
	}
	return nil
}

// Save writes all jobs, as they are at one commit, to a file. That appears, or replaces an earlier one, only once it is whole and synced.
func Save(ctx context.Context, b *bus.Bus, path string) (Contents, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".")
	if err != nil {
		return Contents{}, err
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	if err := saveWithRetries(ctx, b, file); err != nil {
		return Contents{}, err
	}
	if err := file.Sync(); err != nil {
		return Contents{}, err
	}
	contents, err := check(ctx, file)
	if err := errors.Join(err, file.Close()); err != nil {
		return contents, err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return contents, err
	}
	datadir.SyncName(path)
	return contents, nil
}

// saveWithRetries starts again if a partition changes hands, since its new holder may not have the same moment.
func saveWithRetries(ctx context.Context, b *bus.Bus, file *os.File) error {
	const mostAttempts = 5
	for attempt := 1; ; attempt++ {
		if _, err := gather.All(ctx, b, codec.Read{Kind: codec.ReadJobs}); err != nil { // it waits out a failover
			return err
		}
		err := save(ctx, b, file)
		isFileError := errors.As(err, new(*fs.PathError))
		if err == nil || isFileError || attempt == mostAttempts {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		b.Logger().Debug().Err(err).Msg("starting the backup again")
		if _, err := file.Seek(0, io.SeekStart); err != nil {
			return err
		}
		if err := file.Truncate(0); err != nil {
			return err
		}
	}
}

// save commits a hold, at which every partition keeps a view of its store while it goes on applying the log.
// It copies the ledger from the first partition's view, and the segments from each.
func save(ctx context.Context, b *bus.Bus, file io.Writer) (err error) {
	read := codec.Read{Kind: codec.ReadHeldLedger, Hold: ledger.NewID()}
	defer release(ctx, b, read.Hold)
	if err := b.Log.Commit(ctx, &codec.Commit{Hold: read.Hold}, nil); err != nil {
		return err
	}
	if read.At, err = b.Log.End(ctx); err != nil {
		return err
	}
	if _, err := io.WriteString(file, signature); err != nil {
		return err
	}
	packer, err := zstd.NewWriter(file, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(window))
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, packer.Close()) }()
	if err := codec.WriteFrame(packer, codec.Encode(&codec.Saved{Partitions: b.Partitions()})); err != nil {
		return err
	}
	first, err := copyFrames(ctx, b, 0, &read, packer)
	if err != nil {
		return err
	}
	read.Kind = codec.ReadHeldShares
	for partition := range b.Partitions() {
		held, err := copyFrames(ctx, b, partition, &read, packer)
		if err != nil {
			return err
		}
		if held.At != first.At || held.Chain != first.Chain {
			return fmt.Errorf("partitions 0 and %d hold different moments of the log", partition)
		}
	}
	return nil
}

// copyFrames asks a partition, writes the frames that follow its answer, and returns the answer.
func copyFrames(ctx context.Context, b *bus.Bus, partition int, read *codec.Read, to io.Writer) (codec.Answer, error) {
	reply, err := gather.Ask(ctx, b, partition, read)
	if err != nil {
		return codec.Answer{}, fmt.Errorf("partition %d: %w", partition, err)
	}
	defer reply.Frames.Close()
	for {
		frame, err := reply.Frames.Next()
		if errors.Is(err, io.EOF) {
			return reply.Answer, nil
		}
		if err == nil {
			err = codec.WriteFrame(to, frame)
		}
		if err != nil {
			return codec.Answer{}, err
		}
	}
}

// release lets the partitions drop their views, also after an interrupt. If it fails, they do so within the hour.
func release(ctx context.Context, b *bus.Bus, hold ledger.ID) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_ = b.Log.Commit(ctx, &codec.Commit{Release: hold}, nil)
}
