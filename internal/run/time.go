package run

import (
	"encoding/binary"
	"math/bits"

	"tally/internal/measure"
	"tally/internal/segment"
)

// A stored key starts with its level. Level 1 holds the job's buckets, each level
// above it holds 32 of the one below, and the last is all time. Below that one,
// the level is followed by the bucket.
const (
	FinestLevel  = 1
	AllTimeLevel = 5
	DatedLevels  = AllTimeLevel - FinestLevel

	// DatedPrefix is the length of a level and a bucket.
	DatedPrefix = 6

	levelShift = 5
	bucketBias = 1 << 39 // years 1 to 9999 fit 40 bits even in buckets of a second

	// FirstBucket and EndBucket bound all buckets.
	FirstBucket = -bucketBias
	EndBucket   = bucketBias - 1<<(levelShift*AllTimeLevel)
)

// AllTime is the prefix of the all-time totals.
var AllTime = []byte{AllTimeLevel}

// Width returns how many of the job's buckets one bucket of a level holds.
func Width(level byte) int64 { return 1 << (levelShift * (level - FinestLevel)) }

// LevelsApart returns at how many levels two of the job's buckets fall into different ones.
func LevelsApart(a, b uint32) int { return min((bits.Len32(a^b)+levelShift-1)/levelShift, DatedLevels) }

// AppendPrefix appends the prefix under which a level holds one of the job's buckets.
func AppendPrefix(dst []byte, level byte, bucket int64) []byte {
	first := uint64(bucket&-Width(level) + bucketBias)
	return binary.BigEndian.AppendUint32(append(dst, level, byte(first>>32)), uint32(first))
}

// Bucket returns the first of the job's buckets that a stored key covers, if it is dated.
func Bucket(key []byte) (bucket int64, dated bool) {
	if len(key) < DatedPrefix || key[0] < FinestLevel || key[0] >= AllTimeLevel {
		return 0, false
	}
	return int64(key[1])<<32 + int64(binary.BigEndian.Uint32(key[2:])) - bucketBias, true
}

// Outlives reports whether a stored key covers any time from the horizon on.
func Outlives(key []byte, horizon int64) bool {
	bucket, dated := Bucket(key)
	return !dated || bucket+Width(key[0]) > horizon
}

// A Window is the buckets [From, To).
type Window = segment.Window

// Extent returns the least window that holds every dated record of the runs; it is zero if there is none.
func Extent(runs []*Run) (Window, error) {
	extent, end := Window{From: EndBucket, To: FirstBucket}, []byte{FinestLevel + 1}
	for _, r := range runs {
		if len(r.Index) == 0 {
			continue
		}
		first, dated := Bucket(r.Index[0])
		if !dated || r.Index[0][0] != FinestLevel {
			continue
		}
		c := r.Cursor(end)
		for ok := c.Seek(r.Index[r.pageOf(end)]); ok; ok = c.Next() {
			last, _ := Bucket(c.Key)
			extent.To = max(extent.To, last+1)
		}
		if c.err != nil {
			return Window{}, c.err
		}
		extent.From = min(extent.From, first)
	}
	if extent.From >= extent.To {
		return Window{}, nil
	}
	return extent, nil
}

// WindowView returns the totals within the window, from the fewest buckets that make it up.
func WindowView(w Window, runs []*Run, measures []measure.Measure) (View, error) {
	v := View{Measures: measures}
	from, to := max(w.From, FirstBucket), min(w.To, EndBucket)
	for level := byte(FinestLevel); from < to; level++ {
		coarse := Width(level + 1)
		innerFrom, innerTo := (from+coarse-1)&-coarse, to&-coarse
		if innerFrom >= innerTo || level+1 == AllTimeLevel {
			innerFrom, innerTo = to, to
		}
		for _, edge := range []Window{{From: from, To: innerFrom}, {From: innerTo, To: to}} {
			if err := v.addBuckets(runs, level, edge); err != nil {
				return v, err
			}
		}
		from, to = innerFrom, innerTo
	}
	return v, nil
}

// addBuckets adds a part for each bucket of a level in w that a run has.
func (v *View) addBuckets(runs []*Run, level byte, w Window) error {
	if w.From >= w.To {
		return nil
	}
	for _, r := range runs {
		c := r.Cursor(AppendPrefix(nil, level, w.To))
		for next := w.From; next < w.To && c.Seek(AppendPrefix(nil, level, next)); {
			bucket, dated := Bucket(c.Key)
			if !dated {
				return ErrCorrupt
			}
			v.Parts = append(v.Parts, Part{r, AppendPrefix(nil, level, bucket)})
			next = bucket + Width(level)
		}
		if c.err != nil {
			return c.err
		}
	}
	return nil
}
