package parse

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"tally/internal/lex"
	"tally/internal/stamp"
)

// settleYears dates the stamps that have no year. The source's last one is at most a
// year older than the file, and a log's earlier ones are counted back from there.
func settleYears(s *Sniffer) {
	if s.Sample.Before.LastMonth != 0 {
		s.FirstMonth, s.LastMonth = s.Sample.Before.FirstMonth, s.Sample.Before.LastMonth
		return
	}
	w := newMonthWalk(&s.Layout)
	s.Survey(s.Layout, func(b *Batch) bool {
		w.add(b)
		// Syslog may mix stamps with and without a year. A log that is this busy would be gigabytes if it spanned one.
		return w.first == 0 && w.dated > 0 && !s.UsesOwnStamps() || w.stayed > mostSurveyedRows
	}, func() bool { return w.first != 0 })
	if w.first == 0 {
		return
	}

	modified := s.Sample.Modified.In(s.Plan.Calendar.Zone).AddDate(0, 0, 1) // the writer's zone may be ahead
	s.LastMonth = stamp.MonthOf(modified)
	last := s.LastMonth.Latest(w.stamps.Reached())
	if last == s.LastMonth && time.Unix(w.lastTime, 0).In(s.Plan.Calendar.Zone).Day() > modified.Day() {
		last -= 12
	}
	// A gap of eleven months looks like a step back of one, which would put the stamps before it in the future.
	reachesFuture := last+w.latest-w.stamps.Reached() > s.LastMonth
	if isUnsorted := w.stepsBack > 0 && w.leaps > 0; isUnsorted || reachesFuture || s.ownTracker() != nil {
		s.Note("the stamps have no year, and are put in the twelve months up to the file's time")
		return
	}
	s.FirstMonth = last - (w.stamps.Reached() - w.first)
	s.Note("the stamps have no year, and start in %d by the file's time", s.FirstMonth.Year())
}

// A monthWalk follows the months of stamps without a year, from a month of its own choice.
type monthWalk struct {
	layout   *Layout
	stamps   *stamp.Reader
	first    stamp.Month // of the first such stamp, or 0
	latest   stamp.Month
	lastTime int64

	dated, stayed    int // stamps in all, and since the month changed
	stepsBack, leaps int // changes to an earlier month, and by several months
}

func newMonthWalk(l *Layout) monthWalk {
	return monthWalk{layout: l, stamps: stamp.NewReader(l.Plan.Calendar.Zone, l.Order, l.Plan.TimeFormat)}
}

func (w *monthWalk) add(b *Batch) {
	const someMonth = 12 * 4000
	for _, value := range w.layout.stampColumn(b) {
		before := w.stamps.Reached()
		unix, err := w.stamps.Read(b.Bytes(value))
		if errors.Is(err, stamp.ErrNoYear) {
			w.stamps.Follow(someMonth)
			unix, err = w.stamps.Read(b.Bytes(value))
			w.first = w.stamps.Reached()
			before = w.first
		}
		if err == nil {
			w.lastTime = unix
			w.dated++
		}
		w.latest = max(w.latest, w.stamps.Reached())
		w.stayed++
		if step := w.stamps.Reached() - before; step != 0 {
			w.stayed = 0
			// A machine without a clock starts at New Year's midnight, and is then set right.
			isUnset := step > 1 && lex.HasAnyPrefix(b.Bytes(value), "Jan  1 00:0", "Jan 01 00:0")
			w.stepsBack += lex.One(step < 0 || isUnset)
			w.leaps += lex.One(step < -1 || step > 1)
		}
	}
}

// A yearTracker carries a log's month, and so its year, from chunk to chunk. A context is a stamp.Month.
// A stride has the months of its first and last stamps, which are right but for a number of whole years.
type yearTracker struct {
	layout  *Layout
	parsers sync.Pool
}

func newYearTracker(l *Layout) *yearTracker {
	undated := l.withoutDates()
	undated.Outer = nil // a stride is of the text inside
	undated.IsSkimmed = l.UsesOwnStamps()
	return &yearTracker{layout: l, parsers: sync.Pool{New: func() any { return NewParser(undated) }}}
}

func (t *yearTracker) Stride(lines []byte) Stride {
	parser := t.parsers.Get().(*Parser) // the pool's own
	defer t.parsers.Put(parser)
	w := newMonthWalk(t.layout)
	parser.Parse(Chunk{Data: lines, Offset: t.layout.Body}, w.add)
	return Stride{Context(w.first), Context(w.stamps.Reached())}
}

func (t *yearTracker) After(before Context, s Stride) Context {
	if s.First == 0 {
		return before
	}
	return Context(t.layout.monthAt(before).Next(stamp.Month(s.First))) + s.Last - s.First
}

func (l *Layout) monthAt(context Context) stamp.Month {
	return cmp.Or(stamp.Month(context), l.FirstMonth)
}
