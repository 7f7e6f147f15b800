package push_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/ingest"
	"tally/internal/input/push"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/query"
	"tally/internal/rank"
	"tally/internal/state"
	"tally/internal/testbed"
)

// A pushing is a pusher at work on a pipeline of its own.
type pushing struct {
	*push.Pusher
	t    *testing.T
	bus  *bus.Bus
	stop func()
}

func startPushing(t *testing.T, data string, options ingest.Options) *pushing {
	t.Helper()
	b := testbed.Pipeline(t, data, state.Options{})
	options.Memory = 48 << 20
	pusher, err := push.NewPusher(t.Context(), b, options)
	testbed.Check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { pusher.Run(ctx) })
	t.Cleanup(running.Wait)
	return &pushing{pusher, t, b, func() { cancel(); running.Wait(); b.Close() }}
}

func (p *pushing) send(name, key, body string) (ingest.BodyReceipt, error) {
	return p.Push(p.t.Context(), push.Push{Job: name, Key: key, Body: strings.NewReader(body)})
}

func (p *pushing) must(name, key, body string) ingest.BodyReceipt {
	p.t.Helper()
	receipt, err := p.send(name, key, body)
	testbed.Check(p.t, err)
	return receipt
}

func (p *pushing) expect(name string, want testbed.Counts) {
	p.t.Helper()
	totals, err := query.New(p.bus).Top(p.t.Context(), query.Request{Job: name, Question: rank.Question{N: 10_000}})
	testbed.Check(p.t, err)
	got := testbed.Counts{}
	for _, row := range totals.Rows {
		got[string(row.Key)] = row.Count
	}
	if diff := got.Diff(want); diff != "" {
		p.t.Errorf("job %s: %s", name, diff)
	}
}

func (p *pushing) commit(commit codec.Commit) {
	p.t.Helper()
	_, err := gather.Commit(p.t.Context(), p.bus, &commit, codec.Read{Kind: codec.ReadJobs})
	testbed.Check(p.t, err)
}

func TestPushedBodyIsAccountedFor(t *testing.T) {
	const visit = `192.0.2.1 - - [01/Mar/2026:10:00:00 +0000] "GET /a?b HTTP/1.1" 200 5 "-" "curl"`
	jsonl := job.Definition{Format: "jsonl", Key: job.List{"user"}, Measure: job.List{"sum:n"}}
	logfmt := job.Definition{Format: "logfmt", Key: job.List{"user"}}
	access := job.Definition{Format: "access", Key: job.List{"path"}}
	named := job.Definition{Format: "csv", Columns: job.List{"item", "n"}, Key: job.List{"item"}, Measure: job.List{"sum:n"}}
	numbered := job.Definition{Format: "csv", Key: job.List{"2"}}
	headed := job.Definition{Format: "csv", Key: job.List{"item"}}
	dated := job.Definition{Format: "csv", Key: job.List{"2"}, Time: "1"}
	cases := []struct {
		job.Definition
		body string
		// want is the key that is counted if there is one, then counted/skipped/rejected; or "refused".
		want string
		// says is part of a note or of the refusal.
		says string
	}{
		{jsonl, `{"user":"a","n":1}`, "a 1/0/0", ""},
		{jsonl, `{"other":1}`, "0/1/0", `no record has the field "user"`},
		{jsonl, `{"user":"a","n":"many"}`, "a 1/0/0", ""},
		{jsonl, `{"user":"a`, "0/0/1", ""},
		{jsonl, "panic: oh no\n", "0/0/1", ""},
		{jsonl, "[warn] oh no\n", "0/0/1", ""},
		{jsonl, "oh no\n" + `{"user":"a"}`, "a 1/0/1", ""},
		{jsonl, `[{"user":"a"}]`, "refused", "one JSON document"},
		{jsonl, strings.Repeat("oh no\n", 20), "refused", "20 of its first 20 records"},
		{job.Definition{Key: job.List{"user"}}, `{"user":"a"}`, "a 1/0/0", "read as jsonl"},
		{logfmt, "level=info user=a", "a 1/0/0", ""},
		{logfmt, "level=info\n", "0/1/0", "no record has"},
		{access, visit, "/a 1/0/0", ""},
		{access, "oh no", "0/0/1", ""},
		{job.Definition{Format: "chat"}, "[2026-03-01 10:00:00] <a> hello", "a 1/0/0", ""},
		{job.Definition{Format: "chat"}, "oh no", "0/1/0", "no line is a message"},
		{job.Definition{Format: "lines"}, `{"a"}`, `{"a"} 1/0/0`, ""},
		{job.Definition{Format: "lines"}, "\ufeffa\r\na", "a 2/0/0", ""},
		{job.Definition{Format: "lines"}, "", "0/0/0", ""},
		{job.Definition{Format: "lines"}, "\n\n", "0/0/0", "no record"},
		{named, "tea,1", "tea 1/0/0", ""},
		{named, "tea,many", "tea 1/0/0", ""},
		{named, `tea,"1,234"`, "tea 1/0/0", "--decimal"},
		{named, "n;item\n1;tea\n", "tea 1/0/0", "separated by ';'"},
		{named, "item,n", "0/0/0", "no record"},
		{named, "jam,many\ntea,1", "tea 1/0/0", `"jam,many" is taken as the header`},
		{numbered, "1,tea", "tea 1/0/0", ""},
		{numbered, "oh no", "0/1/0", "no column 2"},
		{headed, "n,item\n1,tea", "tea 1/0/0", ""},
		{headed, "1,tea", "refused", "--columns"},
		{headed, "tea", "0/1/0", "--columns"},
		{dated, "01/02/2026,tea", "0/0/1", "--time-format"},
	}
	var options ingest.Options
	for i := range cases {
		cases[i].Name = fmt.Sprint("job", i)
		options.Jobs = append(options.Jobs, cases[i].Definition)
	}
	p := startPushing(t, t.TempDir(), options)
	for _, c := range cases {
		receipt, err := p.send(c.Name, "", c.body)
		got, said := fmt.Sprintf("%d/%d/%d", receipt.Counted, receipt.Skipped, receipt.Rejected), strings.Join(receipt.Notes, "; ")
		if errors.As(err, &job.Mistake{}) {
			got, said = "refused", err.Error()
		} else {
			testbed.Check(t, err)
		}
		counts := testbed.Counts{}
		key, want, isCounted := strings.Cut(c.want, " ")
		if !isCounted {
			want = key
		} else {
			counts[key] = receipt.Counted
		}
		if p.expect(c.Name, counts); got != want || !strings.Contains(said, c.says) {
			t.Errorf("%s, %q: %s, saying %q; want %s, saying %q", c.Format, c.body, got, said, want, c.says)
		}
	}
}

func TestPushesFromManyClientsCountOnce(t *testing.T) {
	for _, route := range []ingest.Route{ingest.Local, ingest.Queue} {
		t.Run(string(route), func(t *testing.T) {
			testbed.Seeds(t, 1, func(t *testing.T, random *rand.Rand) {
				p := startPushing(t, t.TempDir(), ingest.Options{Route: route})
				bodies := []string{testbed.Words(random, 2<<20, 500)} // too large for the queue
				for range 200 {
					bodies = append(bodies, testbed.Words(random, 1+random.IntN(2000), 500))
				}
				var clients sync.WaitGroup
				for i := range 2 * len(bodies) {
					clients.Go(func() {
						body := bodies[i/2]
						if receipt, err := p.send("wordcount", fmt.Sprint(i/2), body); err != nil || receipt.Read() != int64(strings.Count(body, "\n")) {
							t.Errorf("body %d: %+v, %v", i/2, receipt, err)
						}
					})
				}
				clients.Wait()
				p.expect("wordcount", testbed.CountWords(bodies...))
			})
		})
	}
}

func TestPushKeyLastsAnHourAndARestart(t *testing.T) {
	data := t.TempDir()
	p := startPushing(t, data, ingest.Options{})
	first := p.must("wordcount", "key", "a b\na")
	p.stop()

	p = startPushing(t, data, ingest.Options{})
	counted := func() []codec.Push {
		answer, err := gather.Job(t.Context(), p.bus, codec.Read{Kind: codec.ReadSources, Job: "wordcount", Keys: [][]byte{[]byte("kkey")}})
		testbed.Check(t, err)
		return answer.Pushes
	}
	hourEnd := counted()[0].Time + 3600
	p.commit(codec.Commit{Clock: hourEnd})
	if again := p.must("wordcount", "key", "a b\na"); again.Receipt != first.Receipt {
		t.Errorf("the retry's receipt is %+v, and the first was %+v", again, first)
	}
	if _, err := p.send("wordcount", "key", "c"); !errors.Is(err, ingest.ErrKeyReused) {
		t.Errorf("another body under the key: %v", err)
	}
	p.expect("wordcount", testbed.Counts{"a": 2, "b": 1})

	if p.commit(codec.Commit{Clock: hourEnd + 1}); len(counted()) > 0 {
		t.Error("the key is kept past its hour")
	}
	p.must("wordcount", "key", "c")
	p.expect("wordcount", testbed.Counts{"a": 2, "b": 1, "c": 1})
}

func TestPushesGoOnAfterForgetAndDrop(t *testing.T) {
	p := startPushing(t, t.TempDir(), ingest.Options{Jobs: []job.Definition{{Name: "users", Format: "jsonl", Key: job.List{"user"}}}})
	stored := func() *codec.Answer {
		answer, err := gather.Job(t.Context(), p.bus, codec.Read{Kind: codec.ReadSources, Job: "users"})
		testbed.Check(t, err)
		return answer
	}
	p.must("users", "", `{"user":"a"}`)
	p.must("users", "", `{"user":"a"}`)
	p.must("users", "", "oh no")
	before := stored()
	if rejects := before.Sources[0].Rejects(); len(rejects) != 1 || rejects[0].Line != 3 {
		t.Errorf("the third line that was pushed is listed as %+v", rejects)
	}
	p.commit(codec.Commit{Updates: []codec.Update{{Job: before.Jobs[0].ID, Version: before.Jobs[0].Version, Forget: []ledger.ID{before.Sources[0].ID}}}})
	p.must("users", "", `{"user":"b"}`)
	p.expect("users", testbed.Counts{"b": 1})
	p.commit(codec.Commit{Drop: []ledger.ID{before.Jobs[0].ID}})
	p.must("users", "", `{"user":"c"}`)
	p.expect("users", testbed.Counts{"c": 1})
}

func TestPushGivesBackItsRoomHoweverItEnds(t *testing.T) {
	p, largest := startPushing(t, t.TempDir(), ingest.Options{}), strings.Repeat("1234567\n", push.MaxBody/8)
	if _, err := p.send("wordcount", "", largest+"x"); !errors.Is(err, push.ErrTooLarge) {
		t.Errorf("a body past the limit: %v", err)
	}
	broken, sender := io.Pipe()
	sender.CloseWithError(io.ErrUnexpectedEOF)
	for _, refused := range []push.Push{
		{Job: "wordcount", Body: io.MultiReader(strings.NewReader("half\n"), broken), Size: 100},
		{Job: "wordcount", Body: strings.NewReader("%PDF-")},
		{Job: "unknown", Body: strings.NewReader("a")},
	} {
		if _, err := p.Push(t.Context(), refused); err == nil {
			t.Errorf("%+v is not refused", refused)
		}
	}
	p.must("wordcount", "", largest) // which needs all the room
	p.must("wordcount", "", largest)
	p.expect("wordcount", testbed.Counts{"1234567": 2 * push.MaxBody / 8})
}

func TestPushesKeepTheirCurrencyOverARestart(t *testing.T) {
	data := t.TempDir()
	options := ingest.Options{Jobs: []job.Definition{{Name: "paid", Format: "jsonl", Key: job.List{"k"}, Measure: job.List{"sum:v"}}}}
	p := startPushing(t, data, options)
	p.must("paid", "1", `{"k":"a","v":"$5"}`)
	p.stop()
	p = startPushing(t, data, options)
	defer p.stop()
	if _, err := p.send("paid", "2", `{"k":"a","v":"€5"}`); err == nil || !strings.Contains(err.Error(), "cannot be added") {
		t.Errorf("euros after dollars: got %v", err)
	}
	p.must("paid", "3", `{"k":"a","v":"$6"}`)
}

func TestTwoServersAgreeOnOneCurrency(t *testing.T) {
	options := ingest.Options{Memory: 48 << 20}
	for i := range 5 {
		options.Jobs = append(options.Jobs, job.Definition{Name: fmt.Sprint("paid", i), Format: "jsonl", Key: job.List{"k"}, Measure: job.List{"sum:v"}})
	}
	first := startPushing(t, t.TempDir(), options)
	defer first.stop()
	other, err := push.NewPusher(t.Context(), first.bus, options)
	testbed.Check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { other.Run(ctx) })
	defer running.Wait()
	defer cancel()
	servers := []*pushing{first, {Pusher: other, t: t}}

	for _, definition := range options.Jobs {
		var refusals [2]error
		var clients sync.WaitGroup
		for _, p := range servers {
			p.must(definition.Name, "", `{"k":"a"}`) // so that each has read the job before it has a currency
		}
		for i, amount := range []string{"$5", "€5"} {
			clients.Go(func() { _, refusals[i] = servers[i].send(definition.Name, "", `{"k":"a","v":"`+amount+`"}`) })
		}
		clients.Wait()
		if (refusals[0] == nil) == (refusals[1] == nil) || !strings.Contains(fmt.Sprint(refusals), "cannot be added") {
			t.Errorf("job %s: want one refusal, got %v", definition.Name, refusals)
		}
		first.expect(definition.Name, testbed.Counts{"a": 3})
	}
}
