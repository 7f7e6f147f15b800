package query

import (
	"context"

	"tally/internal/join"
	"tally/internal/rank"
)

// A Request is a question in the user's words. Each kind of answer reads the fields that apply to it.
type Request struct {
	Job string
	rank.Question
	Since, Until, Step string
	// Keys holds whole keys, with a tab or a comma between fields.
	Keys []string

	// These have the names of their flags. An item of Group, Show or By may be a list, with commas.
	Join                       []join.Join
	All, Total, Counts         bool
	Where, Group, Show, Having []string

	// Shares asks for Totals.Shares, which may take a second read.
	Shares bool

	// groupsInAsker has the partitions send whole keys, since the groups have outgrown their memory. The asker can spill them.
	groupsInAsker bool
}

// An Asker is one of the client's methods that answer with totals.
type Asker func(*Client, context.Context, Request) (*Totals, error)

// A Kind is one of the questions about keys. The command line and the HTTP API offer each under its name.
type Kind struct {
	Name string
	// Ask is nil for a dump, whose rows are streamed.
	Ask Asker
	// IsRanking says that it reads N, and TakesKeys that it reads Keys.
	IsRanking, TakesKeys bool
	// usualOrder describes the order without --by. It is empty if there is no choice.
	usualOrder string
	hasSteps   bool
}

// The kinds of question.
var (
	Top      = Kind{Name: "top", Ask: (*Client).Top, IsRanking: true, usualOrder: "the first measure, else count"}
	Get      = Kind{Name: "get", Ask: (*Client).Get, TakesKeys: true}
	Dump     = Kind{Name: "dump", usualOrder: "the keys' bytes"}
	Series   = Kind{Name: "series", Ask: (*Client).Series, TakesKeys: true, hasSteps: true}
	Trending = Kind{Name: "trending", Ask: (*Client).Trending, IsRanking: true, usualOrder: "count; a measure or count ranks by its change"}
)

// Parameters is told where the value of each of a request's parameters goes. A pflag.FlagSet is one.
type Parameters interface {
	StringVar(to *string, name, value, usage string)
	StringArrayVar(to *[]string, name string, value []string, usage string)
	BoolVar(to *bool, name string, value bool, usage string)
}

// Bind declares the parameters of a request that flags and URLs spell alike: all but Job, Join, Keys and N.
func (k Kind) Bind(r *Request, p Parameters) {
	p.BoolVar(&r.All, "all", false, "add the joined table's other rows, with count 0")
	p.StringArrayVar(&r.Where, "where", nil, "keep the keys that meet a `condition` such as 'status>=500' (repeats)")
	p.StringArrayVar(&r.Group, "group", nil, "roll up to these `fields` or expressions, merging every measure")
	p.BoolVar(&r.Total, "total", false, "roll up to one row with no key")
	p.BoolVar(&r.Counts, "counts", false, "leave the measures out, which makes a roll-up quicker")
	p.StringArrayVar(&r.Show, "show", nil, "add these `columns` or expressions, such as 'count/total(count) as share'")
	p.StringArrayVar(&r.Having, "having", nil, "keep the rows that meet a `condition` such as 'count>=50' (repeats)")
	p.StringVar(&r.Since, "since", "", "count only from this `time` on: 10m, 7d, yesterday, 2026-03-01, 2026-03-01T10:00:00Z")
	p.StringVar(&r.Until, "until", "", "count only before this `time`")
	if k.hasSteps {
		p.StringVar(&r.Step, "step", "", "the `period` of each point, such as 5m, 1h, 1d, 1mo or 1y (default: one that gives up to 100)")
	}
	if k.usualOrder != "" {
		p.StringArrayVar(&r.By, "by", nil, "rank by these `columns` or expressions, largest first, or by key (default: "+k.usualOrder+")")
		p.BoolVar(&r.Asc, "asc", false, "smallest first")
	}
	if k.IsRanking {
		p.StringVar(&r.Per, "per", "", "rank within each value of this key `field`")
		p.StringVar(&r.Match, "match", "", "only keys whose last field matches this `regex`")
		p.StringVar(&r.Exclude, "exclude", "", "only keys whose last field does not match this `regex`")
	}
}
