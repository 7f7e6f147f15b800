package state

import (
	"cmp"
	"slices"

	"tally/internal/codec"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/rank"
	"tally/internal/run"
)

// A jobRead is what a read needs of a job once the store is unlocked.
type jobRead struct {
	*codec.Read
	plan    *job.Plan
	runs    []*run.Run
	summary *summary
	memory  int // for a ranking
}

// Read answers from what is durable, after making everything so. It passes to
// send the encoded answer and, for a dump, each page.
func (s *Store) Read(read *codec.Read, send func([]byte) error) error {
	s.mu.Lock()
	if err := s.flush(true); err != nil {
		s.mu.Unlock()
		return err
	}
	answer := &codec.Answer{At: s.head.Cursor, Chain: s.head.Chain}
	j := s.jobNamed(read.Job)
	err := s.describe(read, j, answer)
	if j == nil || err != nil || read.Kind == codec.ReadJobs || read.Kind == codec.ReadSources {
		s.mu.Unlock()
		if err != nil {
			return err
		}
		return send(codec.Encode(answer))
	}
	held := j.totals.all()
	r := jobRead{read, j.plan, runsOf(held), j.summary, cmp.Or(s.options.RankingMemory, rank.Unbounded)}
	defer s.pin(held)()
	s.mu.Unlock()
	return r.answer(answer, send)
}

// pin keeps runs, and the store, from going away until unpin is called. The store is locked, but not for unpin.
func (s *Store) pin(runs []*storedRun) (unpin func()) {
	s.shelf.hold(runs)
	s.readers.Add(1)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.shelf.release(runs)
		s.readers.Done()
	}
}

// describe fills in what the ledger knows.
func (s *Store) describe(read *codec.Read, named *jobState, answer *codec.Answer) error {
	for _, j := range s.jobs {
		if j == named || read.Job == "" {
			answer.Jobs = append(answer.Jobs, codec.Status{Job: j.Job, Sources: len(j.sources), Unfinished: j.unfinished, Receipt: j.receipt})
		}
	}
	slices.SortFunc(answer.Jobs, func(a, b codec.Status) int { return cmp.Compare(a.Name, b.Name) })
	if named == nil || read.Kind != codec.ReadSources {
		return nil
	}
	wanted := map[string]bool{}
	for _, key := range read.Lookup {
		wanted[key] = true
	}
	for _, id := range read.Sources {
		if source := named.sources[id]; source != nil {
			answer.Sources = append(answer.Sources, source.Source)
		}
	}
	for _, source := range named.sources {
		if len(read.Lookup) > 0 && !slices.Contains(read.Sources, source.ID) && slices.ContainsFunc(source.IndexKeys(), func(key string) bool { return wanted[key] }) {
			answer.Sources = append(answer.Sources, source.Source)
		}
	}
	if len(read.Sources)+len(read.Lookup) == 0 {
		answer.Sources = make([]ledger.Source, 0, len(named.sources))
		for _, source := range named.sources {
			answer.Sources = append(answer.Sources, source.Source)
		}
	}
	for _, name := range read.Keys {
		if push, found, err := s.findPush(pushReceiptKey(named.ID, string(name))); err != nil {
			return err
		} else if found {
			answer.Pushes = append(answer.Pushes, push)
		}
	}
	return nil
}

func (r jobRead) answer(answer *codec.Answer, send func([]byte) error) (err error) {
	var view run.View
	if view, err = r.view(0); err != nil {
		return err
	}
	switch r.Kind {
	case codec.ReadTop:
		err = r.top(view, answer)
	case codec.ReadKeys:
		if len(r.Edges) == 0 {
			answer.Census = r.summary.Census
		} else if _, answer.Census, err = rank.Default(r.plan, 1).Scan(view, rank.Unbounded); err != nil {
			return err
		}
		answer.Records, err = r.find(nil, view)
	case codec.ReadSeries:
		answer.Records, err = r.series()
	case codec.ReadExtent:
		answer.Extent, err = run.Extent(r.runs)
	}
	if err != nil {
		return err
	}
	if err := send(codec.Encode(answer)); err != nil || r.Kind != codec.ReadDump {
		return err
	}
	if len(r.Keys) > 0 {
		view.From = r.Keys[0]
	}
	return view.Pages(nil, func(pages [][]byte) error {
		for _, page := range pages {
			if err := send(page); err != nil {
				return err
			}
		}
		return nil
	})
}

// view returns the totals of one of the read's windows, or of all time.
func (r jobRead) view(window int) (run.View, error) {
	if len(r.Edges) == 0 {
		return run.NewView(r.runs, run.AllTime, r.plan.Measures), nil
	}
	return run.WindowView(run.Window{From: r.Edges[window], To: r.Edges[window+1]}, r.runs, r.plan.Measures)
}

func (r jobRead) top(view run.View, answer *codec.Answer) error {
	ranking, err := rank.Compile(r.plan, r.Question)
	if err != nil {
		return err
	}
	rows, proven := ranking.FromBest(r.summary.best, int64(len(r.summary.best)) == r.summary.Keys)
	if answer.Census = r.summary.Census; !proven || len(r.Edges) > 0 {
		rows, answer.Census, err = ranking.Scan(view, r.memory)
	}
	answer.Records = records(rows)
	return err
}

// find appends a record for each of the read's keys, which are in order.
func (r jobRead) find(found []run.Record, view run.View) ([]run.Record, error) {
	records, err := view.Find(r.Keys)
	for _, record := range records {
		found = append(found, run.Record{Count: record.Count, State: record.State}) // the asker has the keys
	}
	return found, err
}

func (r jobRead) series() (points []run.Record, err error) {
	for step := range len(r.Edges) - 1 {
		view, err := r.view(step)
		if err == nil && len(r.Keys) > 0 {
			points, err = r.find(points, view)
		} else if err == nil {
			var total run.Record
			total, err = view.Total()
			points = append(points, total)
		}
		if err != nil {
			return nil, err
		}
	}
	return points, nil
}
