package query

import (
	"fmt"
	"io"
	"os"
	"slices"

	"tally/internal/measure"
	"tally/internal/rollup"
	"tally/internal/segment"
)

// A spill is sorted runs of groups, in a temporary file that is made for the first.
type spill struct {
	measures []measure.Measure
	file     *os.File
	size     int64
	runs     []run
	largest  int // of all pages
}

// A run is groups in key order. One of level n+1 was merged from runs of level n.
type run struct {
	pages []page
	level int
}

// A page is where some records are in the file.
type page struct {
	offset int64
	length int
}

// write adds a table's groups as a run. Runs of one level are merged once they are many, since the last merge holds a page of each.
func (s *spill) write(table *rollup.Table) error {
	const mostOfALevel = 12
	err := s.writeRun(0, table.Each)
	for err == nil && len(s.runs) >= mostOfALevel {
		first := len(s.runs) - mostOfALevel
		last := slices.Clone(s.runs[first:])
		if last[0].level != last[mostOfALevel-1].level {
			break
		}
		s.runs = s.runs[:first]
		err = s.writeRun(last[0].level+1, func(each func(*record) error) error { return s.merge(last, each) })
	}
	if err != nil {
		return fmt.Errorf("the question's rows outgrow --memory, and cannot be kept in TMPDIR: %w", err)
	}
	return nil
}

func (s *spill) writeRun(level int, groups func(each func(*record) error) error) error {
	written := run{level: level}
	var w segment.PageWriter
	flush := func() error {
		data := w.Page()
		if data == nil {
			return nil
		}
		written.pages = append(written.pages, page{s.size, len(data)})
		s.largest = max(s.largest, len(data))
		return s.append(data)
	}
	err := groups(func(group *record) error {
		w.Add(group.Key, group.Count, group.State)
		if w.IsFull() {
			return flush()
		}
		return nil
	})
	if err == nil {
		err = flush()
	}
	if written.pages != nil {
		s.runs = append(s.runs, written)
	}
	return err
}

func (s *spill) append(data []byte) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "tally-groups-"); err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // so that a killed process leaves nothing. Where that fails, close does it
	}
	s.size += int64(len(data))
	_, err = s.file.Write(data)
	return err
}

// mergeMemory estimates the bytes that merge holds: a page of each run, as it is written and unpacked.
func (s *spill) mergeMemory() int { return len(s.runs) * max(3*s.largest, 128<<10) }

// merge passes on each key once, in order, with its totals of some runs.
func (s *spill) merge(runs []run, each func(*record) error) error {
	var streams []func() ([]byte, error)
	for _, r := range runs {
		pages := r.pages
		streams = append(streams, func() ([]byte, error) {
			if len(pages) == 0 {
				return nil, io.EOF
			}
			data := make([]byte, pages[0].length)
			_, err := io.ReadFull(io.NewSectionReader(s.file, pages[0].offset, int64(len(data))), data)
			pages = pages[1:]
			if err != nil {
				return nil, fmt.Errorf("reading spilled groups: %w", err)
			}
			return data, nil
		})
	}
	merger := segment.MergePages(streams, s.measures)
	for merger.Next() {
		if err := each(&merger.Record); err != nil {
			return err
		}
	}
	return merger.Err()
}

func (s *spill) close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is needed
		_ = os.Remove(s.file.Name())
	}
}
