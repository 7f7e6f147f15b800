package query

import (
	"strings"
	"time"

	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/segment"
	"tally/internal/stamp"
)

// A Window is the period that an answer covers: the whole buckets that the question touches.
type Window struct {
	segment.Window
	// Since is inclusive and Until exclusive. Each is zero where the window is open.
	Since, Until time.Time
	// IsCut says that the question reached back to buckets that have expired.
	IsCut bool
}

func (j *knownJob) newWindow(from, to int64) *Window {
	kept := max(from, j.Horizon)
	w := &Window{Window: segment.Window{From: kept, To: max(kept, to)}, IsCut: from < kept}
	if w.From > segment.FirstBucket {
		w.Since = j.plan.Calendar.Start(w.From)
	}
	if w.To < segment.EndBucket {
		w.Until = j.plan.Calendar.Start(w.To)
	}
	return w
}

func (w *Window) edges() []int64 {
	if w == nil {
		return nil
	}
	return []int64{w.From, w.To}
}

// parseTime reads a date, or a length of time before now.
func (j *knownJob) parseTime(flag, text string, now time.Time) (at time.Time, isRelative bool, err error) {
	zone, length := j.plan.Calendar.Zone, strings.TrimSuffix(text, " ago")
	if ago, err := job.ParseDuration(length); err == nil {
		return now.Add(-ago), true, nil
	}
	if months := parseMonths(length); months > 0 {
		return monthsBefore(now.In(zone), months), true, nil
	}
	instant := text
	switch year, month, day := now.In(zone).Date(); {
	case text == "now":
		return now, true, nil
	case text == "today" || text == "yesterday":
		isRelative = true
		instant = time.Date(year, month, day-lex.One(text == "yesterday"), 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	case len(text) == len("2006-01") && text[4] == '-':
		instant += "-01"
	}
	if at, err = stamp.ParseInstant(instant, zone); err != nil {
		return at, false, job.Mistakef("%s %q is not a time such as 10m, 7d, 3mo, yesterday, 2026-03-01 or 2026-03-01T10:00:00Z", flag, text)
	}
	return at, isRelative, nil
}

// monthsBefore keeps the day of the month, or takes the last of a month that is too short for it.
func monthsBefore(now time.Time, months int) time.Time {
	at := now.AddDate(0, -months, 0)
	if at.Day() != now.Day() {
		return at.AddDate(0, 0, -at.Day())
	}
	return at
}

// window returns the request's window, or nil for all time. "The last ten
// minutes" ends now, so that a stamp from the future does not stay in it.
func (j *knownJob) window(r Request, now time.Time) (*Window, error) {
	if r.Since == "" && r.Until == "" {
		return nil, nil
	}
	calendar, from, to := j.plan.Calendar, int64(segment.FirstBucket), int64(segment.EndBucket)
	var since time.Time
	if r.Since != "" {
		at, isRelative, err := j.parseTime("--since", r.Since, now)
		if err != nil {
			return nil, err
		}
		since = at
		from = calendar.Bucket(at.Unix())
		if isRelative {
			to = calendar.Bucket(now.Unix()) + 1
		}
	}
	if r.Until != "" {
		until, _, err := j.parseTime("--until", r.Until, now)
		if err != nil {
			return nil, err
		}
		if r.Since != "" && until.Before(since) {
			return nil, job.Mistakef("--until %s is before --since %s", r.Until, r.Since)
		}
		to = calendar.Bucket(until.Add(-time.Nanosecond).Unix()) + 1
		if until.Equal(since) {
			to = from
		}
	}
	return j.newWindow(from, to), nil
}
