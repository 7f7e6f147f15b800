package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"tally/internal/job"
	"tally/internal/stamp"
)

// survey shows visit the source's rows under a layout, until they settle its
// question. It reads past the sample only if the question still matters then.
func (s *sniffer) survey(l layout, visit func(*Batch) (settled bool), matters func() bool) {
	plan := *l.plan
	plan.TimeField = -1
	l.plan = &plan
	parser, cutter := newParser(&l), Cutter{&l}
	offset, settled := int64(0), false
	feed := func(data []byte, whole bool) int {
		if !whole {
			data = data[:cutter.Cut(data, offset)]
		}
		parser.Parse(Chunk{Data: data, Offset: offset}, func(b *Batch) { settled = settled || visit(b) })
		offset += int64(len(data))
		return len(data)
	}

	sample := s.sample.Data
	for end, size := 0, 2<<10; end < len(sample) && !settled; size *= 4 {
		end = min(size, len(sample))
		feed(sample[offset:end], s.sample.Whole && end == len(sample))
	}
	if settled || s.sample.Whole || s.sample.Reopen == nil || !matters() {
		return
	}
	s.reopen(func(source io.Reader) error {
		if _, err := io.CopyN(io.Discard, source, offset); err != nil {
			return err
		}
		var pending bytes.Buffer
		for !settled {
			_, err := io.CopyN(&pending, source, int64(max(256<<10, pending.Len())))
			ended := errors.Is(err, io.EOF)
			if err != nil && !ended {
				return err
			}
			if pending.Next(feed(pending.Bytes(), ended || pending.Len() > job.MaxRecord)); ended {
				break
			}
		}
		return nil
	})
}

// finds reports whether any of the source's rows has a value in one of the plan's fields.
func (s *sniffer) finds(field int) (found bool) {
	s.survey(s.layout, func(b *Batch) bool {
		found = slices.ContainsFunc(b.Columns[field], func(value Span) bool { return value.End > value.Start })
		return found
	}, func() bool { return true })
	return found
}

// settleOrder learns from a field's dates whether the day or the month comes
// first. If none shows it, it returns one that needs it, if any.
func (s *sniffer) settleOrder(l layout, field int) (doubtful string) {
	var example string
	ordered := 0
	s.survey(l, func(b *Batch) bool {
		var previous []byte
		for _, value := range b.Columns[field] {
			text := bytes.TrimSpace(b.Bytes(value))
			if len(text) == 0 || bytes.Equal(text, previous) {
				continue
			}
			previous = text
			var date stamp.Stamp
			date.Scan(bytes.TrimPrefix(text, []byte("[")))
			order, ambiguous := date.Order()
			if order != "" {
				s.Order, example = order, string(text)
				return true
			}
			if ambiguous && doubtful == "" {
				doubtful = string(text)
			}
			// A source whose first dates need no order is taken to have none that do.
			if ordered += one(!date.IsUnordered()); ordered >= 8 && doubtful == "" {
				return true
			}
		}
		return false
	}, func() bool { return doubtful != "" || ordered == 0 })
	if s.Order == "" {
		return doubtful
	}
	s.note("dates are %s, as %s shows (--time-format)", describeOrder(s.Order), quote(example))
	return ""
}

func describeOrder(order stamp.Order) string {
	if order == stamp.MonthFirst {
		return "month first"
	}
	return "day first"
}

func settleTimeField(s *sniffer) error {
	if s.plan.TimeField < 0 || s.plan.TimeFormat != "" || s.usesOwnStamps() {
		return nil
	}
	if err := s.refuseSmallEpochs(); err != nil {
		return err
	}
	if doubtful := s.settleOrder(s.layout, s.plan.TimeField); doubtful != "" {
		return tooFewLines{fmt.Errorf("%s %w, and no row shows which: set --time-format, such as '%%d/%%m/%%Y' or '%%m/%%d/%%Y'",
			quote(doubtful), stamp.ErrAmbiguous)}
	}
	return nil
}

// refuseSmallEpochs refuses years and a spreadsheet's day numbers, which would pass for seconds of 1970.
func (s *sniffer) refuseSmallEpochs() (err error) {
	s.survey(s.layout, func(b *Batch) bool {
		for _, value := range b.Columns[s.plan.TimeField] {
			switch text := bytes.TrimSpace(b.Bytes(value)); {
			case len(text) == 0:
			case isYear(text):
				err = fmt.Errorf("the time %s could be a year or seconds since 1970: set --time-format %%Y or %%s", quote(text))
			case digits(text, 0) == 5 && '3' <= text[0] && text[0] <= '5':
				err = fmt.Errorf("the time %s looks like a spreadsheet's day number: save the column as dates, or for seconds since 1970 set --time-format %%s", quote(text))
			default:
				err = nil
				return true
			}
		}
		return false
	}, func() bool { return false })
	return err
}
