//go:build linux

package faults

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"testing"

	"tally/internal/job"
	"tally/internal/testbed"
)

// capped counts into job j with a small budget, and with no way to take much more.
func capped(bed *testbed.Bed, route string, args ...string) *testbed.Process {
	return limited(bed, "-d 600000", "ingest", append([]string{"--memory", "256MiB", "--job", "j", "--map", route}, args...)...)
}

// repeated reads as some text, so many times over.
func repeated(text string, times int) io.Reader {
	readers := make([]io.Reader, times)
	for i := range readers {
		readers[i] = strings.NewReader(text)
	}
	return io.MultiReader(readers...)
}

func xs(n int) string { return strings.Repeat("x", n) }

// expectRejects checks the lines that job j has rejected, and that each is for a reason.
func expectRejects(t *testing.T, bed *testbed.Bed, reason string, lines ...string) {
	t.Helper()
	var got []string
	for line := range strings.Lines(bed.Must("query", "rejects", "--job", "j").Stdout) {
		fields := strings.Split(line, "\t")
		if got = append(got, fields[1]); !strings.Contains(fields[2], reason) {
			t.Errorf("line %s is rejected for %q, want %q", fields[1], fields[2], reason)
		}
	}
	if strings.Join(got, ",") != strings.Join(lines, ",") {
		t.Errorf("lines %q are rejected, want %q", got, lines)
	}
}

func TestRecordLimit(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ name, start, end string }{
		{"plain.csv", ",", ""},
		{"quoted.csv", `,"x,""`, `"`},
		{"in.jsonl", `","v":"`, `"}`},
	} {
		t.Run(test.name, func(t *testing.T) {
			onBothRoutes(t, func(t *testing.T, route string) {
				bed, opening, text := testbed.New(t), "", "k,v\n"
				if test.name == "in.jsonl" {
					opening, text = `{"k":"`, "\n"
				}
				for i, size := range []int{30, job.MaxRecord, job.MaxRecord + 1, 30} {
					start := opening + "abcd"[i:i+1] + test.start
					text += start + xs(size-len(start)-len(test.end)) + test.end + "\n"
				}
				capped(bed, route, "--key", "k", bed.Write(test.name, text)).Start().Succeed()
				bed.Expect("j", testbed.Counts{"a": 1, "b": 1, "d": 1})
				expectRejects(t, bed, "16 MiB", "4")
			})
		})
	}
}

func TestLongRecordOfManyLines(t *testing.T) {
	t.Parallel()
	onBothRoutes(t, func(t *testing.T, route string) {
		bed := testbed.New(t)
		text := "k,v\na,\"" + strings.Repeat("no,row\n", (job.MaxRecord-4)/7) + "\"\nb,1\n"
		capped(bed, route, "--key", "k", bed.Write("in.csv", text)).Start().Succeed()
		bed.Expect("j", testbed.Counts{"a": 1, "b": 1})
	})
}

func TestLineOfTwoGigabytes(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	p := capped(bed, "queue", "--format", "lines")
	p.Cmd.Stdin = io.MultiReader(strings.NewReader("a\n"), repeated(xs(1<<20), 2048), strings.NewReader("\nb\n"))
	p.Start().Succeed()
	bed.Expect("j", testbed.Counts{"a": 1, "b": 1})
	expectRejects(t, bed, "16 MiB", "2")
}

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(writer, text) // Close tells
	testbed.Check(t, writer.Close())
	return packed.String()
}

func TestGzipBomb(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bomb := gzipped(t, "a\nb\n") + strings.Repeat(gzipped(t, xs(1<<20)), 1024) + gzipped(t, "\na\n")
	capped(bed, "local", "--format", "lines", bed.Write("in.gz", bomb)).Start().Succeed()
	bed.Expect("j", testbed.Counts{"a": 2, "b": 1})
	expectRejects(t, bed, "16 MiB", "3")
}

func TestKeyLimit(t *testing.T) {
	t.Parallel()
	onBothRoutes(t, func(t *testing.T, route string) {
		bed := testbed.New(t)
		text := strings.Join([]string{"a", xs(job.MaxKey), xs(job.MaxKey + 1), xs(100 * job.MaxKey), "a"}, "\n")
		capped(bed, route, "--format", "lines", bed.Write("in", text)).Start().Succeed()
		bed.Expect("j", testbed.Counts{"a": 2, xs(job.MaxKey): 1})
		expectRejects(t, bed, "64 KiB", "3", "4")
	})
}

func TestNestingLimit(t *testing.T) {
	t.Parallel()
	onBothRoutes(t, func(t *testing.T, route string) {
		bed, text := testbed.New(t), ""
		for i, depth := range []int{2, 1000, 1001, 5_000_000, 2} {
			text += `{"k":"` + "abcde"[i:i+1] + `","v":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}\n"
		}
		capped(bed, route, "--key", "k", bed.Write("in.jsonl", text)).Start().Succeed()
		bed.Expect("j", testbed.Counts{"a": 1, "b": 1, "e": 1})
		expectRejects(t, bed, "deep", "3", "4")
	})
}

// A word that is too long is rejected alone, and the rest of its line counts.
func TestWordCountHasNoLineLimit(t *testing.T) {
	t.Parallel()
	onBothRoutes(t, func(t *testing.T, route string) {
		times := map[string]int{"local": 700, "queue": 40}[route] // MiB: past the process's memory, and past the longest record
		bed, words := testbed.New(t), strings.Repeat(xs(1020)+" ab ", 1024)
		p := capped(bed, route, "--split", "space")
		p.Cmd.Stdin = io.MultiReader(repeated(words, times), strings.NewReader(xs(job.MaxKey+1)+" c "+xs(2*job.MaxRecord)+" c\nc\n"))
		p.Start().Succeed()
		bed.Expect("j", testbed.Counts{xs(1020): int64(times) * 1024, "ab": int64(times) * 1024, "c": 3})
		expectRejects(t, bed, "iB", "1", "1")
	})
}

func TestLargestRanking(t *testing.T) {
	t.Parallel()
	bed, text := testbed.New(t), manyKeys()
	result := capped(bed, "local", "--format", "lines", "--top", "1000000", bed.Write("in", text)).Start().Succeed()
	if diff := testbed.ParseDump(t, result.Stdout).Diff(testbed.CountLines(text)); diff != "" {
		t.Error(diff)
	}
}

func TestARankingPastTheBudget(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	var text []byte
	for i := range 2000 {
		text = fmt.Appendf(text, "%04d%s\n", i, xs(60_000))
	}
	capped(bed, "local", "--format", "lines", bed.Write("in", string(text))).Start().Succeed()
	top := func(n string) *testbed.Process {
		return limited(bed, "-d 600000", "query", "top", "--memory", "256MiB", "--job", "j", "-n", n).Start()
	}
	expectFailure(t, top("2000").Wait(), "quarter of --memory.*query dump")
	if rows := strings.Count(top("400").Succeed().Stdout, "\n"); rows != 400 {
		t.Errorf("got %d rows, want 400", rows)
	}
}

// Its totals are several times what one entry of the log holds.
func TestARecordOfManyKeys(t *testing.T) {
	t.Parallel()
	bed, words := testbed.New(t), strings.ReplaceAll(manyKeys(), "\n", " ")
	in := bed.Write("in.csv", "t,u,x\n1700000000,a,before\n1700000000,b,"+words+"\n1700000000,a,after\n")
	capped(bed, "local", "--key", "x", "--split", "space", "--time", "t", in).Start().Succeed()
	bed.Expect("j", testbed.CountWords("before after", words))
}

// With the least budget these files take several commits to register, and the other run can come between any two.
func TestTwoRunsShareMoreFilesThanACommitHolds(t *testing.T) {
	t.Parallel()
	bed, want := testbed.New(t), testbed.Counts{}
	for i := range 2600 {
		word := fmt.Sprint("w", i%7)
		bed.Write(fmt.Sprintf("in/%dx.txt", i), word+"\n")
		want[word]++
	}
	args := []string{"--memory", "64MiB", "--job", "wordcount", bed.Path("in")}
	first, second := bed.Start("ingest", args...), bed.Start("ingest", args...)
	first.Succeed()
	second.Succeed()
	bed.Expect("wordcount", want)
}
