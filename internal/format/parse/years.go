package parse

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"time"

	"tally/internal/scan"
	"tally/internal/stamp"
)

// A stamp without a year lies in the twelve months that end with its dialect's LastMonth, which is that of the
// file's time. A longer log has eras before that, which the sniffer finds by counting back from its last stamp.

// An Era is the part of a source that ends at an offset, and starts where the era before it ends.
type Era struct {
	End int64 `json:"end"`
	// LastMonth is 0 if the years of its stamps cannot be told.
	LastMonth stamp.Month `json:"last-month,omitempty"`
}

// lastDayAt returns the latest date that a stamp can have in a file of that time. Its writer's zone may be ahead.
func lastDayAt(modified time.Time, zone *time.Location) time.Time {
	return modified.In(zone).AddDate(0, 0, 1)
}

// MoveOn returns the dialect for lines that were written up to some time, and whether that is another than d.
func (d Dialect) MoveOn(written time.Time, zone *time.Location) (moved Dialect, isOther bool) {
	if d.Wrapper != nil {
		if wrapper, isOtherWrapper := d.Wrapper.MoveOn(written, zone); isOtherWrapper {
			d.Wrapper = &wrapper
			isOther = true
		}
	}
	if d.LastMonth == 0 {
		return d, isOther
	}
	before := d.LastMonth
	d.LastMonth = stamp.MonthOf(lastDayAt(written, zone))
	return d, isOther || d.LastMonth != before
}

// dateByEras fills in the times of a batch, whose rows may lie in several eras.
func (p *Parser) dateByEras(b *Batch, unreadable int64) {
	stamps, done := p.stampColumn(b), 0
	b.Times = scan.Resize(b.Times, len(stamps))
	read := func(end int, last stamp.Month) {
		p.stamps.DateUpTo(last)
		p.stamps.ReadAll(b.Times[done:end], &b.Text, stamps[done:end], unreadable)
		done = end
	}
	for _, era := range p.Eras {
		end := done
		for end < len(stamps) && b.Offset+int64(b.Starts[end]) < era.End {
			end++
		}
		read(end, era.LastMonth)
	}
	read(len(stamps), p.LastMonth)
}

// settleYears dates the stamps that have no year.
func settleYears(s *Sniffer) {
	runs := s.monthRuns()
	if len(runs) == 0 {
		return
	}
	lastDay := lastDayAt(s.Sample.Modified, s.Plan.Calendar.Zone)
	s.LastMonth = stamp.MonthOf(lastDay)
	runs = withoutStrays(runs)
	if len(runs) > mostRuns || isUnsorted(runs, s.Delimiter != 0) {
		s.Note("the stamps have no year, and are put in the twelve months up to the file's time")
		return
	}
	months := monthsOf(runs, lastDay)
	last := &s.LastMonth
	for i, month := range slices.Backward(months) {
		if month == *last || month != 0 && *last-12 < month && month < *last {
			continue
		}
		if i < len(runs)-1 {
			s.Eras = slices.Insert(s.Eras, 0, Era{End: runs[i+1].start})
			last = &s.Eras[0].LastMonth
		}
		if month != 0 {
			*last = month + 1 // a few lines of the next month may come early
		}
	}
	if months[0] == 0 {
		s.Note("the first stamps are left undated, since they %s", yearInDoubt)
		return
	}
	s.Note("the stamps have no year, and start in %d by the file's time", months[0].Year())
}

const yearInDoubt = "have no year, and come before a step back in time that may as well be a gap of nearly a year: " +
	"give each part as a file of its own, with the time of its last line (touch -d)"

// The stamps of a run are read as if they were in standInYear, which is a leap year that no log has.
const standInYear, mostRuns = 4000, 1000

// A monthRun is consecutive rows whose stamps have no year, and name one month.
type monthRun struct {
	start       int64 // the offset of the first
	first, last time.Time
}

func (r monthRun) month() stamp.Month { return stamp.MonthOf(r.first) }

// monthsTo returns how many months a log goes forward from one run to another, from 0 to 11.
func (r monthRun) monthsTo(next monthRun) stamp.Month {
	return next.month() - next.month().Latest(r.month())
}

// A log that goes forward by this many months could as well have stepped back.
const longGap = 9

// monthRuns returns the source's runs. It stops early in a long log that cannot span a year.
func (s *Sniffer) monthRuns() (runs []monthRun) {
	zone := s.Plan.Calendar.Zone
	stamps := stamp.NewReader(zone, s.Order, s.Plan.TimeFormat)
	stamps.DateUpTo(12*standInYear + 11)
	newYear := time.Date(standInYear, 1, 0, 0, 0, 0, 0, zone).Unix()
	var times []int64
	var previous int64
	rows, hasYears := 0, false
	end := sync.OnceValue(func() time.Time { return s.lastTime(stamps) })
	s.Survey(s.Layout, func(b *Batch) bool {
		times = stamps.ReadAll(times, &b.Text, s.stampColumn(b), BadTime)
		for row, unix := range times {
			hasYears = hasYears || unix != BadTime && unix < newYear
			if unix < newYear || unix/60 == previous/60 {
				continue
			}
			previous = unix
			at := time.Unix(unix, 0).In(zone)
			if n := len(runs); n > 0 && runs[n-1].month() == stamp.MonthOf(at) {
				runs[n-1].last = at
			} else {
				runs = append(runs, monthRun{b.Offset + int64(b.Starts[row]), at, at})
			}
		}
		rows += len(times)
		if len(runs) == 0 {
			return hasYears && !s.UsesOwnStamps() // syslog may mix stamps with and without a year
		}
		return len(runs) > 4*mostRuns || rows > mostSurveyedRows && s.isWithinMonths(runs, b.Offset, end())
	}, func() bool { return len(runs) > 0 })
	return runs
}

// isWithinMonths reports whether the rest of a long log can go unread. That is so if, at the pace of its first bytes,
// it would end within half a year and near its last stamp. A log that starts with a burst of lines fails the second test.
// One that passes both by chance has its whole years go unnoticed.
func (s *Sniffer) isWithinMonths(runs []monthRun, read int64, end time.Time) bool {
	const halfYear, mostMonths, slack = 183, 7, 2
	start := runs[0].first
	days := daysUntil(start, runs[len(runs)-1].last)
	daysToEnd := daysUntil(start, end)
	if days > halfYear { // the newest is first
		days = daysInYear - days
		daysToEnd = daysInYear - daysToEnd
	}
	expected := days * float64(cmp.Or(s.Sample.Size, 6*read)) / float64(read)
	return len(runs) <= mostMonths && expected <= halfYear && daysToEnd <= 1.5*expected+slack
}

const daysInYear = 366 // of standInYear

// daysUntil returns the days from one time to the next that has another's date and time of day.
func daysUntil(from, to time.Time) float64 {
	to = to.AddDate(from.Year()-to.Year(), 0, 0)
	return math.Mod(to.Sub(from).Hours()/24+daysInYear, daysInYear)
}

// lastTime returns the last stamp of the source's foot, or else the file's time.
func (s *Sniffer) lastTime(stamps *stamp.Reader) time.Time {
	last := s.Sample.Modified
	NewParser(s.withoutDates()).Parse(Chunk{Data: s.Foot(), Offset: s.Sample.Size}, func(b *Batch) {
		for _, unix := range stamps.ReadAll(nil, &b.Text, s.stampColumn(b), BadTime) {
			if unix != BadTime {
				last = time.Unix(unix, 0)
			}
		}
	})
	return last.In(s.Plan.Calendar.Zone)
}

// withoutStrays leaves out the runs that come from a wrong clock. Either the log then goes on from where it was, or
// the run is at the very start of January, where a machine without a clock boots before it is set right.
func withoutStrays(runs []monthRun) (kept []monthRun) {
	for i, run := range runs {
		if len(kept) == 0 {
			kept = append(kept, run)
			continue
		}
		before := &kept[len(kept)-1]
		isResumed := i+1 < len(runs) && runs[i+1].month() == before.month() && runs[i+1].first.Sub(before.last).Abs() < 48*time.Hour
		isUnset := run.last.YearDay() == 1 && run.first.Hour() == 0 && run.first.Minute() < 10 && before.monthsTo(run) > 1
		switch {
		case run.month() == before.month():
			before.last = run.last
		case !isResumed && !isUnset:
			kept = append(kept, run)
		}
	}
	return kept
}

// isUnsorted reports whether stamps leap over months and also step back. A log may do that once or twice, after gaps.
func isUnsorted(runs []monthRun, isTable bool) bool {
	stepsBack, leaps := 0, 0
	for i := 1; i < len(runs); i++ {
		step := runs[i-1].monthsTo(runs[i])
		if step >= longGap {
			stepsBack++
		}
		if 1 < step && step < 11 {
			leaps++
		}
	}
	return leaps > 0 && (stepsBack > 2 || stepsBack > 0 && isTable)
}

// monthsOf returns the month of each run, or 0 where its year cannot be told. It counts back from the last run.
//
// A run that is up to three months before the previous one is either a step back, or follows a gap of nearly a year.
// It is a gap if the earlier lines would otherwise be later than the file's time. It is a step back if a few lines came
// late over a month's end, or if logs were joined. Otherwise the earlier runs stay undated.
func monthsOf(runs []monthRun, lastDay time.Time) []stamp.Month {
	// latest is the last time that a run can have been.
	latest := func(run monthRun) stamp.Month {
		month := stamp.MonthOf(lastDay).Latest(run.month())
		if month == stamp.MonthOf(lastDay) && run.last.Day() > lastDay.Day() {
			return month - 12
		}
		return month
	}
	months := make([]stamp.Month, len(runs))
	if isNewestFirst(runs) {
		for i := range months {
			months[i] = latest(runs[0]) - stamp.Month(i)
		}
		return months
	}
	end := len(runs) - 1 // of the runs in order that are being counted back
	months[end] = latest(runs[end])
	for i := end - 1; i >= 0; i-- {
		step := runs[i].monthsTo(runs[i+1])
		months[i] = months[i+1] - step
		switch stepped := months[i] + 12; {
		case step < longGap || stepped > latest(runs[i]):
		case step == 11 && runs[i].last.Day() < 4 && runs[i+1].first.Day() > 25: // a few lines came late
			months[i] = stepped
		case stepped >= months[end]-1: // logs were joined, and this one reaches as far as the next
			months[i], end = stepped, i
		default:
			months[i] = 0
			return months
		}
	}
	return months
}

// isNewestFirst reports whether several months go back one by one, as in a bank's export.
func isNewestFirst(runs []monthRun) bool {
	for i := 1; i < len(runs); i++ {
		if runs[i].monthsTo(runs[i-1]) != 1 {
			return false
		}
	}
	return len(runs) > 2
}
