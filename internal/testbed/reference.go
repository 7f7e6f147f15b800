package testbed

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Counts are totals by key. The fields of a key have tabs between them.
type Counts map[string]int64

// CountWords is the slow, obvious wordcount job.
func CountWords(texts ...string) Counts {
	counts := Counts{}
	for _, text := range texts {
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ' ' || '\t' <= r && r <= '\r' }) {
			counts[word]++
		}
	}
	return counts
}

// CountLines is the slow, obvious job of --format lines.
func CountLines(texts ...string) Counts {
	counts := Counts{}
	for _, text := range texts {
		for line := range strings.Lines(text) {
			if key := strings.TrimSpace(line); key != "" {
				counts[key]++
			}
		}
	}
	return counts
}

// ParseDump reads the TSV of a job without measures: key fields, then the count.
func ParseDump(t testing.TB, tsv string) Counts {
	t.Helper()
	counts := Counts{}
	for line := range strings.Lines(tsv) {
		tab := strings.LastIndexByte(line, '\t')
		count, err := strconv.ParseInt(strings.TrimSpace(line[tab+1:]), 10, 64)
		if tab < 0 || err != nil {
			t.Fatalf("%q is not a key and a count", line)
		}
		if _, seen := counts[line[:tab]]; seen {
			t.Fatalf("the key %q is listed twice", line[:tab])
		}
		counts[line[:tab]] = count
	}
	return counts
}

// Diff describes the first differences from what is wanted, or is empty if there are none.
func (c Counts) Diff(want Counts) string {
	if maps.Equal(c, want) {
		return ""
	}
	const listed = 8
	both := Counts{}
	maps.Copy(both, c)
	maps.Copy(both, want)
	var wrong []string
	for _, key := range slices.Sorted(maps.Keys(both)) {
		got, isThere := c[key]
		if wanted, isWanted := want[key]; got != wanted || isThere != isWanted {
			wrong = append(wrong, fmt.Sprintf("%.60q is %d, want %d", key, got, wanted))
		}
	}
	return fmt.Sprintf("%d of %d keys differ: %s", len(wrong), len(both), strings.Join(wrong[:min(len(wrong), listed)], "; "))
}
