// Package file feeds files to a run: once in a replay, and under --follow as they grow and rotate.
package file

import (
	"context"
	"errors"

	"tally/internal/heap"
	"tally/internal/ingest"
	"tally/internal/source"
)

// mostSurveys is how often a replay looks at files that keep moving under it.
const mostSurveys = 20

// A replay allocates heapPerFile for each file, and holds heldPerFile of that to its end. From manyFiles on, it pays to get the memory ready.
const manyFiles, heapPerFile, heldPerFile = 1000, 40 << 10, 3 << 10

// Replay counts the files that the session's arguments were found to name.
func Replay(ctx context.Context, s *ingest.Session, found *source.Found) error {
	if len(found.Files) >= manyFiles {
		heap.Expect(min(len(found.Files)*heapPerFile, s.Memory/2))
	}
	s.Budget().Charge(len(found.Files) * heldPerFile)
	defer s.Budget().Charge(-len(found.Files) * heldPerFile)
	for {
		err := replay(ctx, s, found)
		if err == nil {
			return nil
		}
		if err := s.AdoptJobChanges(ctx, err); err != nil {
			return err
		}
	}
}

func replay(ctx context.Context, s *ingest.Session, found *source.Found) error {
	findings, err := s.Survey(ctx, ingest.Files{Named: found.Files})
	for tries := 1; tries < mostSurveys && (errors.Is(err, source.ErrChanged) || err == nil && findings.HasVanished); tries++ {
		found = source.Find(s.Inputs, s.DataDir)
		findings, err = s.Survey(ctx, ingest.Files{Named: found.Files})
	}
	if err != nil {
		return err
	}
	for _, failure := range found.Failures {
		s.Refuse(failure.Name, failure.Err)
	}
	return s.CountFindings(ctx, findings)
}
