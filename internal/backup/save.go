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

// window is the most memory that unpacking a backup takes.
const window = 4 << 20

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
	contents, err := read(file, func(*record) error { return context.Cause(ctx) })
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
		if system := (*fs.PathError)(nil); err == nil || errors.As(err, &system) || attempt == mostAttempts {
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
	moment, err := copyFrames(ctx, b, 0, &read, packer)
	read.Kind = codec.ReadHeldShares
	for partition := 0; partition < b.Partitions() && err == nil; partition++ {
		var held codec.Answer
		held, err = copyFrames(ctx, b, partition, &read, packer)
		if err == nil && (held.At != moment.At || held.Chain != moment.Chain) {
			err = fmt.Errorf("partitions 0 and %d hold different moments of the log", partition)
		}
	}
	return err
}

// copyFrames writes the frames that follow a partition's answer, and returns that.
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

// release does its best, even after an interrupt. A hold that it misses ends within the hour.
func release(ctx context.Context, b *bus.Bus, hold ledger.ID) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_ = b.Log.Commit(ctx, &codec.Commit{Release: hold}, nil)
}
