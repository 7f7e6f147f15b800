package expr

import (
	"strings"
	"time"
	"unicode"

	"tally/internal/decimal"
	"tally/internal/regex"
	"tally/internal/stamp"
)

// The shapes of the constants that need no quotes.
var (
	plainNumber   = regex.Lazy(`^[-+]?(?:\p{Sc}-?)?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?[%\p{Sc}]?`)
	groupedNumber = regex.Lazy(`^[-+]?(?:\p{Sc}-?)?[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+\b(?:\.\d+)?[%\p{Sc}]?`)
	isoDate       = regex.Lazy(`^\d{4}-(?:0[1-9]|1[0-2])(?:-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d)?)?)?`)
	otherDate     = regex.Lazy(`^(?:\d\d?/\d\d?/(?:19|20)\d\d|\d\d?\.\d\d?\.\d{4}|\d\d?-\d\d?-\d{4}|(?:19|20)\d\d[-/]\d\d?[-/]\d\d?)\b`)
	clockTime     = regex.Lazy(`^\d+:\d\d(?::\d\d)?`)
)

// literal reads the number, date or duration that comes next, or returns nil.
func (p *parser) literal(mayGroup bool) *node {
	rest := p.rest()
	if rest == "" || rest[0] < unicode.MaxASCII && strings.IndexByte("0123456789.+-$", rest[0]) < 0 {
		return nil
	}
	// isWholeToken reports whether text of that length is whole, and not the start of a name such as 5xx or "2020 sales".
	isWholeToken := func(length int) bool {
		after := cursor{text: rest, at: length}
		return length > 0 && wordLength(rest[length:]) == 0 && (!after.seesWord() || after.sees("ago"))
	}
	constant := func(kind Kind, length int) *node {
		p.at += length
		return &node{op: opConstant, kind: kind, text: []byte(rest[:length]), isBare: true, start: p.at - length, end: p.at}
	}
	number := plainNumber().FindString(rest)
	if grouped := groupedNumber().FindString(rest); mayGroup && grouped != "" {
		number = grouped
	}
	seconds, length := scanDuration([]byte(rest))
	switch date := isoDate().FindString(rest); {
	case isWholeToken(len(date)):
		return p.date(constant(Time, len(date)))
	case isWholeToken(length):
		n := constant(Duration, length)
		n.number = seconds
		return p.ago(n)
	case isWholeToken(len(number)):
		return p.number(constant(Number, len(number)))
	}
	return nil
}

func (p *parser) number(n *node) *node {
	plain := strings.Map(func(r rune) rune {
		if r == ',' || r == '%' || unicode.Is(unicode.Sc, r) {
			return -1
		}
		return r
	}, string(n.text))
	var err error
	if n.number, err = decimal.Parse([]byte(plain)); err != nil {
		return p.fail(n.start, "%v", err)
	}
	return n
}

// date fills in the month, day or second that a constant stands for.
func (p *parser) date(n *node) *node {
	const month, day = len("2006-01"), len("2006-01-02")
	text := string(n.text)
	if len(text) == month {
		text += "-01"
	}
	from, err := stamp.ParseInstant(text, p.zone)
	until := from.Add(time.Second)
	if err == nil && len(n.text) <= day {
		next := time.Date(from.Year(), from.Month(), from.Day()+1, 0, 0, 0, 0, time.UTC)
		if len(n.text) == month {
			next = time.Date(from.Year(), from.Month()+1, 1, 0, 0, 0, 0, time.UTC)
		}
		if until, err = stamp.ParseInstant(next.Format(time.DateOnly), p.zone); err != nil { // past the year 9999
			until, err = next, nil
		}
	}
	if err != nil {
		return p.fail(n.start, "there is no such date as %s", n.text)
	}
	n.number, n.until = decimal.Int(from.Unix()), until.Unix()
	return n
}

// ago turns a duration into a time, if "ago" follows it.
func (p *parser) ago(n *node) *node {
	if !p.sees("ago") {
		return n
	}
	if p.scope.Now.IsZero() {
		return p.fail(n.start, "a job counts alike on any day, so it cannot use \"ago\": give a date, or ask with --since")
	}
	p.take("ago")
	unix, fits := decimal.Int(p.scope.Now.Unix()).Sub(n.number).Floor().Int64()
	if !fits {
		return p.fail(n.start, "that is too long ago")
	}
	n.kind, n.end = Time, p.at
	n.number, n.until = decimal.Int(unix), unix+1
	return n
}

// refuseMisspelledTime refuses what would else pass for a division, or for the name of a field.
func (p *parser) refuseMisspelledTime() {
	switch rest := p.rest(); {
	case otherDate().MatchString(rest):
		p.fail(p.at, "write a date as 2026-03-14")
	case clockTime().MatchString(rest):
		p.fail(p.at, "write a time with its date, as 2026-03-14T09:30, or a duration as 9m30s, or compare hour(FIELD)")
	}
}
