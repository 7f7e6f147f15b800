package parse

import (
	"bytes"
	"fmt"
	"slices"

	"tally/internal/expr"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/number"
)

// Notation returns how the source writes the numbers of one of the plan's fields.
func (l *Layout) Notation(field int) number.Notation {
	n := number.Notation{Mark: l.Decimal, PointMayGroup: l.Delimiter == ';' || l.PointMayGroup && l.Plan.IsNumeric(field), OneUnit: true}
	n.FollowsWholes = l.Delimiter != 0 && l.Plan.IsNumeric(field)
	n.HasTruths = slices.Contains(l.Truths, field)
	if field < len(l.Units) {
		n.Unit = l.Units[field]
	}
	return n
}

func (s *Sniffer) numericFields() (numeric []int) {
	for field := range s.Plan.Fields {
		if s.Plan.IsNumeric(field) {
			numeric = append(numeric, field)
		}
	}
	return numeric
}

// A numberSurvey is what the first values of the job's numeric fields show of how they are written.
type numberSurvey struct {
	*Sniffer
	numeric []int
	unseen  []int         // those without a number so far
	units   []string      // for each of the plan's fields
	poll    number.Poll   // of all those fields
	polls   []number.Poll // for each of the plan's fields
	words   []wordCount   // for each of the plan's fields
	rows    int
	err     error
	// isDoubtLate says that the sample has no doubtful number. A later one is then a bad value, and refuses nothing.
	isDoubtLate bool
}

// A wordCount counts a field's values before its first number.
type wordCount struct{ truths, others int }

// add reports whether a value is a word, and not a number. After true or false, 1 and 0 are words too.
func (c *wordCount) add(text []byte) (isWord bool) {
	_, isTruth := number.Truth(text)
	switch {
	case number.Is(text) && (!isTruth || c.truths == 0):
		return false
	case isTruth:
		c.truths++
	case !number.IsMissing(text):
		c.others++
	}
	return true
}

// settleTruths finds the fields of true and false that are measured as they stand, as in mean:paid.
// Among numbers such a word stays a bad value, since it may be there for no value at all.
func (n *numberSurvey) settleTruths() {
	n.Truths = nil
	for _, field := range n.unseen {
		isMeasured := slices.ContainsFunc(n.Plan.Inputs, func(e *expr.Expr) bool {
			return e.IsField() && e.Kind() == expr.Number && slices.Contains(job.FieldsOf(e), field)
		})
		if words := n.words[field]; isMeasured && words.truths > 0 && words.others == 0 {
			n.Truths = append(n.Truths, field)
		}
	}
}

// settleNumbers learns the decimal mark, and the currency of each field that the job reads as a number. It refuses a field that has two.
func settleNumbers(s *Sniffer) error {
	numeric := s.numericFields()
	if len(numeric) == 0 {
		return nil
	}
	n := numberSurvey{Sniffer: s, numeric: numeric, unseen: slices.Clone(numeric), units: make([]string, len(s.Plan.Fields))}
	n.polls = make([]number.Poll, len(s.Plan.Fields))
	n.words = make([]wordCount, len(s.Plan.Fields))
	// A doubt that comes late in a file has it sniffed again. A pipe cannot be, so all that there is of it is read now.
	readsAll := s.Sample.HasDoubts || s.Sample.IsPiped && s.Delimiter != 0
	isMarkOpen := func() bool {
		return s.Decimal == 0 && n.poll.Mark() == 0 && (n.poll.Open != "" && s.Format != "jsonl" || n.isDoubtful() || readsAll)
	}
	isPastSample := false
	s.Survey(s.Layout, func(b *Batch) bool {
		n.add(b)
		return n.err != nil || isPastSample && !isMarkOpen() && (len(n.unseen) == 0 || n.rows > mostSurveyedRows)
	}, func() bool {
		isPastSample = true
		n.isDoubtLate = readsAll && !n.isDoubtful()
		return len(n.unseen) > 0 || isMarkOpen()
	})
	n.settleTruths()
	for len(n.units) > 0 && n.units[len(n.units)-1] == "" {
		n.units = n.units[:len(n.units)-1]
	}
	if len(n.units) > 0 {
		s.Units = n.units
	}
	if n.err != nil || s.Decimal != 0 {
		return n.err
	}
	return n.settleMark()
}

func (n *numberSurvey) add(b *Batch) {
	n.rows += len(b.Starts)
	for _, field := range n.numeric {
		for _, value := range b.Columns[field] {
			text := bytes.TrimSpace(b.Bytes(value))
			if i := slices.Index(n.unseen, field); i >= 0 && !n.words[field].add(text) {
				n.unseen = slices.Delete(n.unseen, i, i+1)
			}
			if n.poll.Mark() == 0 || n.poll.Points+n.poll.Commas < HeadLines {
				n.poll.Add(text)
				n.polls[field].Add(text)
			}
			// A number of JSON's own has a decimal point, whatever its strings have.
			isBare := n.Format == "jsonl" && int(value.End) < len(b.Data) && b.Data[value.End] != '"'
			if isBare && bytes.IndexByte(text, '.') >= 0 {
				n.poll.Points = max(n.poll.Points, n.poll.Commas+1)
			}
			switch unit := number.Unit(text); {
			case unit == nil || string(unit) == n.units[field]:
			case n.units[field] == "":
				n.units[field] = string(unit)
			case n.err == nil:
				n.err = fmt.Errorf("%s has amounts in both %s and %s, which cannot be added or compared: give each currency a column of its own",
					lex.Quote(n.Plan.Fields[field]), n.units[field], unit)
			}
		}
	}
}

// isDoubtful reports whether a number that fits both marks has two likely values.
func (n *numberSurvey) isDoubtful() bool {
	return number.Notation{PointMayGroup: n.Delimiter == ';' || n.anyField((*number.Poll).PointMayGroup)}.IsDoubtful([]byte(n.poll.Open))
}

// anyField reports whether the numbers of one of a table's fields pass a test. Programs write the other formats, and group no digits.
func (n *numberSurvey) anyField(test func(*number.Poll) bool) bool {
	return n.Delimiter != 0 && !n.Options.IsDecoded && slices.ContainsFunc(n.polls, func(p number.Poll) bool { return test(&p) })
}

// settleMark goes by the job's own fields, and failing that by a table's other columns.
func (n *numberSurvey) settleMark() error {
	isDoubtful := n.isDoubtful()
	n.Decimal = n.poll.Mark()
	if n.Decimal == 0 && n.poll.Open != "" {
		all := n.pollTable()
		n.Decimal = n.markOf(all)
		isDoubtful = isDoubtful || all.Commas > 0 && all.Points == 0
	}
	switch {
	case n.Decimal == ',':
		n.Note("numbers have a decimal comma (--decimal)")
	case n.Decimal == '.' && isDoubtful:
		n.Note("numbers have a decimal point (--decimal)")
	case n.Decimal == 0 && isDoubtful && n.isDoubtLate:
		n.PointMayGroup = n.Sample.Before.PointMayGroup || n.anyField((*number.Poll).NearsThousand)
	case n.Decimal == 0 && isDoubtful:
		return TooFewLines(fmt.Errorf("%s %w", lex.Quote(n.poll.Open), number.ErrAmbiguous))
	case n.poll.Open != "" || n.poll.Points > 0:
		n.Decimal = '.'
	case !n.Sample.Whole:
		n.PointMayGroup = n.anyField((*number.Poll).NearsThousand)
	}
	return nil
}

// MarkOfTable returns the decimal mark that a table's first rows make likely.
func (s *Sniffer) MarkOfTable() byte {
	if all := s.pollTable(); all.Commas > 0 && all.Points == 0 {
		return ','
	}
	return '.'
}

func (s *Sniffer) pollTable() (all number.Poll) {
	if s.FirstCells != nil {
		for cell := range s.FirstCells {
			all.Add(cell)
		}
	}
	return all
}

func (s *Sniffer) markOf(all number.Poll) byte {
	// Except between semicolons, "1,2" may as well be a list as a number.
	if all.Commas > 0 && (all.Points > 0 || s.Delimiter != ';') {
		return 0
	}
	return all.Mark()
}
