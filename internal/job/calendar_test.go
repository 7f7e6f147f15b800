package job

import (
	"math/rand/v2"
	"testing"
	"time"
)

// These zones change their clocks by half an hour or two hours, at midnight, or across a bucket's edge. Apia skipped a day of 2011.
var oddZones = []string{
	"UTC", "-03:30", "Europe/Paris", "Asia/Kathmandu", "America/Sao_Paulo", "America/Havana", "America/St_Johns",
	"Australia/Lord_Howe", "Pacific/Chatham", "Pacific/Apia", "Antarctica/Troll",
}

func calendarOf(t *testing.T, bucket, zone string) Calendar {
	t.Helper()
	c, err := NewCalendar(bucket, zone)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestEachBucketIsOneStretchOfTime(t *testing.T) {
	from, to := time.Date(2011, 1, 1, 0, 0, 0, 0, time.UTC).Unix(), time.Date(2012, 1, 9, 0, 0, 0, 0, time.UTC).Unix()
	for _, zone := range oddZones {
		for _, bucket := range []string{"1h", "2h", "3h", "1d", "1w"} {
			c := calendarOf(t, bucket, zone)
			number := c.Bucket(from)
			for unix := from; unix < to; unix += 15 * 60 {
				next := c.Bucket(unix)
				if next < number {
					t.Fatalf("%s of %s: the bucket goes back at %s", bucket, zone, time.Unix(unix, 0).In(c.Zone))
				}
				if next > number && c.Start(next).Unix() != unix {
					t.Fatalf("%s of %s: a bucket starts at %s, want %s", bucket, zone, c.Start(next), time.Unix(unix, 0).In(c.Zone))
				}
				number = next
			}
		}
	}
}

func TestBucketsAreThoseOfEachTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, bucket := range []string{"1s", "3s", "1m", "1h", "6h", "1d", "1w"} {
		c, err := NewCalendar(bucket, "Australia/Lord_Howe")
		if err != nil {
			t.Fatal(err)
		}
		var times []int64
		for _, unix := range []int64{-62135596800, -100_000, 1775260800, 253400000000} {
			for range 1000 {
				unix += random.Int64N(1<<random.IntN(12)) - 30
				times = append(times, unix)
			}
		}
		for i, got := range c.Buckets(nil, times) {
			if want := c.Bucket(times[i]); got != want {
				t.Fatalf("%d is in bucket %d of %s, not %d", times[i], want, bucket, got)
			}
		}
	}
}

func TestBucketStarts(t *testing.T) {
	for _, test := range []struct{ bucket, zone, within, want string }{
		{"1m", "UTC", "1969-12-31T23:59:59Z", "1969-12-31T23:59:00Z"},
		{"1h", "Asia/Kathmandu", "2026-03-01T10:44:00+05:45", "2026-03-01T10:00:00+05:45"},
		{"1d", "Europe/Paris", "2026-10-25T23:59:59+01:00", "2026-10-25T00:00:00+02:00"},
		{"1d", "America/Sao_Paulo", "2017-10-15T12:00:00-02:00", "2017-10-15T01:00:00-02:00"},
		{"1w", "America/New_York", "2026-03-01T23:00:00-05:00", "2026-02-23T00:00:00-05:00"}, // a Monday
	} {
		c := calendarOf(t, test.bucket, test.zone)
		within, _ := time.Parse(time.RFC3339, test.within)
		if got := c.Start(c.Bucket(within.Unix())).Format(time.RFC3339); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "1h30m": 90 * time.Minute, "2w": 14 * 24 * time.Hour, "1d12h": 36 * time.Hour,
		"": 0, "10": 0, "0s": 0, "-1h": 0, "1d-1h": 0, "1y": 0,
	} {
		if got, err := ParseDuration(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %s and %v, want %s", text, got, err, want)
		}
	}
}
