package job

import (
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"sync"
	"time"

	"tally/internal/zone"
)

const (
	hour = 3600
	day  = 24 * hour
)

// A Calendar numbers a job's time buckets. Buckets of up to an hour all have one
// length. Longer ones follow the wall clock, so that days start at midnight
// on both sides of a clock change.
type Calendar struct {
	Zone    *time.Location
	Seconds int64 // a bucket's length
	phase   int64 // aligns short buckets in zones such as +05:30, and weeks with Monday
}

// NewCalendar checks a --bucket and a --timezone; an empty zone is UTC.
func NewCalendar(bucket, zoneName string) (Calendar, error) {
	length, err := ParseDuration(bucket)
	if err != nil {
		return Calendar{}, fmt.Errorf("--bucket: %w", err)
	}
	c := Calendar{Seconds: int64(length / time.Second)}
	if length%time.Second != 0 || hour%c.Seconds != 0 && (c.Seconds%hour != 0 || day%c.Seconds != 0) && c.Seconds%day != 0 {
		return Calendar{}, fmt.Errorf("--bucket %s must be seconds or minutes that divide an hour, hours that divide a day, or whole days", bucket)
	}
	if c.Zone, err = zone.Load(zoneName); err != nil {
		return Calendar{}, fmt.Errorf("--timezone %q is not a zone such as UTC, Europe/Paris or +05:30", zoneName)
	}
	if c.Seconds <= hour {
		_, offset := time.Date(2025, time.January, 1, 0, 0, 0, 0, c.Zone).Zone()
		c.phase = int64(offset) % hour
	} else if c.Seconds > day {
		c.phase = 3 * day // 1970 began on a Thursday
	}
	return c, nil
}

// MachineZone names this machine's time zone, for a job that is given none.
func MachineZone() string { return zone.Machine() }

// Bucket returns the number of the bucket that holds a Unix time.
func (c Calendar) Bucket(unix int64) int64 {
	if c.Seconds > hour {
		unix = c.steadyClock(unix)
	}
	if unix += c.phase; unix < 0 {
		unix -= c.Seconds - 1
	}
	return unix / c.Seconds
}

// Buckets returns the bucket of each of some times, in the memory of dst.
func (c Calendar) Buckets(dst, times []int64) []int64 {
	dst = slices.Grow(dst[:0], len(times))[:len(times)]
	if c.Seconds > hour {
		c.fillByWallClock(dst, times)
		return dst
	}
	// A product with the reciprocal is quicker than a division. It is exact far beyond the year 9999.
	const exactBelow = 1 << 48
	reciprocal := 1<<63/uint64(c.Seconds) + 1
	for i, unix := range times {
		if seconds := uint64(unix + c.phase); seconds < exactBelow {
			bucket, _ := bits.Mul64(2*seconds, reciprocal)
			dst[i] = int64(bucket)
		} else {
			dst[i] = c.Bucket(unix)
		}
	}
	return dst
}

// fillByWallClock looks up the zone once for neighbours in time, and not for each.
func (c Calendar) fillByWallClock(buckets, times []int64) {
	var from, to, bucket int64 // the times [from, to) are known to be in the bucket
	for i, unix := range times {
		if unix < from || unix >= to {
			last := bucket
			from, to, bucket = unix, unix+1, c.Bucket(unix)
			// A bucket is one stretch of time, so it has a whole quarter of an hour if it has both its ends. Times in no order are not worth asking.
			const quarter = hour / 4
			if start := unix - unix%quarter; bucket == last && start > 0 && c.Bucket(start) == bucket && c.Bucket(start+quarter-1) == bucket {
				from, to = start, start+quarter
			}
		}
		buckets[i] = bucket
	}
}

func (c Calendar) wallClock(unix int64) int64 {
	_, offset := time.Unix(unix, 0).In(c.Zone).Zone()
	return unix + int64(offset)
}

// steadyClock is a wall clock that stands still where it would be set back, so that a bucket is one stretch of time.
func (c Calendar) steadyClock(unix int64) int64 {
	wall := c.wallClock(unix)
	if c.wallClock(unix-day)+day <= wall {
		return wall
	}
	change, _ := time.Unix(unix, 0).In(c.Zone).ZoneBounds()
	return max(wall, c.wallClock(change.Unix()-1))
}

// Start returns the first instant of a bucket.
func (c Calendar) Start(bucket int64) time.Time {
	start := bucket*c.Seconds - c.phase
	if c.Seconds > hour { // that is by the wall clock, which is within a day of UTC
		earliest := start - day
		start = earliest + int64(sort.Search(2*day, func(i int) bool { return c.Bucket(earliest+int64(i)) >= bucket }))
	}
	return time.Unix(start, 0).In(c.Zone)
}

var longUnits = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d{1,4})([dw])(.*)$`) })

// ParseDuration reads a length of time above zero: 90s, 10m, 1h30m, 30d or 2w.
func ParseDuration(text string) (time.Duration, error) {
	var days int
	rest := text
	if parts := longUnits().FindStringSubmatch(text); parts != nil {
		days, _ = strconv.Atoi(parts[1])
		if parts[2] == "w" {
			days *= 7
		}
		rest = "0s" + parts[3]
	}
	length, err := time.ParseDuration(rest)
	if length += time.Duration(days) * 24 * time.Hour; err != nil || length <= 0 {
		return 0, fmt.Errorf("%q is not a length of time such as 90s, 10m, 1h or 30d", text)
	}
	return length, nil
}
