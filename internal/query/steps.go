package query

import (
	"strconv"
	"strings"
	"time"

	"tally/internal/job"
	"tally/internal/regex"
)

// periods numbers stretches of time that follow each other, as a job.Calendar does.
type periods interface {
	Bucket(unix int64) int64
	Start(period int64) time.Time
}

// months are periods of whole months, counted from the year 0.
type months struct {
	days   job.Calendar
	length int64
}

func (m months) Bucket(unix int64) int64 {
	year, month, _ := m.days.Start(m.days.Bucket(unix)).Date()
	return (int64(year)*12 + int64(month) - 1) / m.length
}

func (m months) Start(period int64) time.Time {
	noon := time.Date(0, time.Month(period*m.length+1), 1, 12, 0, 0, 0, m.days.Zone) // a clock may skip midnight
	return m.days.Start(m.days.Bucket(noon.Unix()))
}

var monthsOrYears = regex.Lazy(`^([1-9]\d{0,2})(mo|y)$`)

// parseMonths returns the months in a length such as 3mo or 1y, or 0 for other text.
func parseMonths(text string) int {
	parts := monthsOrYears().FindStringSubmatch(text)
	if parts == nil {
		return 0
	}
	n, _ := strconv.Atoi(parts[1]) // the pattern has checked it
	if parts[2] == "y" {
		return 12 * n
	}
	return n
}

func (j *knownJob) parseStep(step string) (periods, error) {
	unit, inMonths := step, parseMonths(step)
	if inMonths > 0 {
		unit = "1d"
	}
	calendar, err := job.NewCalendar(unit, j.plan.Timezone)
	if err != nil {
		return nil, job.Mistakef("%s, or else months or years such as 1mo or 1y", strings.Replace(err.Error(), "--bucket", "--step", 1))
	}
	if calendar.Seconds%j.plan.Calendar.Seconds != 0 {
		return nil, job.Mistakef("--step %s must be a whole number of the job's buckets, which are %s long", step, j.plan.Bucket)
	}
	if inMonths == 0 {
		return calendar, nil
	}
	return months{calendar, int64(inMonths)}, nil
}

// steps cuts a window where a calendar of longer buckets would, so that days start at midnight.
func (j *knownJob) steps(w *Window, step string) (times []time.Time, edges []int64, err error) {
	buckets := j.plan.Calendar
	if step == "" {
		step = j.stepFor(w)
	}
	steps, err := j.parseStep(step)
	if err != nil {
		return nil, nil, err
	}
	if w.From == w.To {
		return []time.Time{}, []int64{w.From, w.From}, nil
	}
	first := steps.Bucket(w.Since.Unix())
	last := steps.Bucket(w.Until.Unix() - 1)
	if last-first >= MaxSteps {
		return nil, nil, job.Mistakef("from %s to %s there are %d steps of %s, and a series has at most %d: give a longer --step, or --since and --until",
			w.Since.Format(time.DateOnly), w.Until.Format(time.DateOnly), last-first+1, step, MaxSteps)
	}
	for i := first; i <= last; i++ {
		start := steps.Start(i)
		times = append(times, start)
		edges = append(edges, max(w.From, buckets.Bucket(start.Unix())))
	}
	return times, append(edges, w.To), nil
}

// stepFor picks a step that gives a window at most a hundred points, or else the longest.
func (j *knownJob) stepFor(w *Window) (best string) {
	const points = 100
	for _, step := range []string{j.plan.Bucket, "5s", "15s", "1m", "5m", "15m", "1h", "6h", "1d", "7d", "1mo", "28d", "1y", "364d"} {
		steps, err := j.parseStep(step)
		if err != nil {
			continue
		}
		best = step
		if steps.Bucket(w.Until.Unix()-1)-steps.Bucket(w.Since.Unix()) < points || step == "1y" {
			break
		}
	}
	return best
}
