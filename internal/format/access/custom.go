package access

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"tally/internal/format/logformat"
	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/stamp"
)

// Custom is chosen by --log-format. Its fields are those of access that it can give, and then its variables.
var Custom = &parse.Format{
	Name:       "server log",
	ChosenBy:   func(plan *job.Plan) bool { return plan.LogFormat != "" },
	AnyText:    true,
	OwnStamps:  true,
	StampField: "time",
	Fields: func(plan *job.Plan) ([]string, error) {
		c, err := compile(plan.LogFormat)
		if err != nil {
			return nil, err
		}
		return c.names, c.checkReadable(plan)
	},
	Sniff:     sniffCustom,
	NewReader: func(l *parse.Layout) parse.Reader { return newCustomReader(l) },
}

// sources lists, for each field of access, the variables that give it, the best first.
var sources = [fieldCount]string{
	clientField:   "remote_addr remote_host http_x_forwarded_for proxy_add_x_forwarded_for http_x_real_ip",
	userField:     "remote_user",
	timeField:     "time_local time_iso8601 msec sec usec",
	methodField:   "request request_method",
	urlField:      "request request_uri uri document_uri",
	pathField:     "request request_uri uri document_uri",
	protocolField: "request server_protocol",
	statusField:   "status",
	bytesField:    "body_bytes_sent bytes_sent",
	refererField:  "http_referer",
	agentField:    "http_user_agent",
	vhostField:    "host server_name http_host",
}

// A custom is a compiled --log-format.
type custom struct {
	prefix string
	steps  []step
	names  []string
	fields []field // for each name
	stamp  int     // the step that dates a line, or -1
}

// A field is a variable's value, or a part of it.
type field struct {
	step int
	part int // a field of access, or -1 for the value as it is
}

// customs holds each job's format compiled, since every source needs it several times.
var customs sync.Map

func compile(text string) (*custom, error) {
	if c, found := customs.Load(text); found {
		return c.(*custom), nil // the map's own
	}
	line, err := logformat.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("--log-format: %w", err)
	}
	c := &custom{prefix: line.Prefix, steps: stepsOf(line), stamp: -1}
	for part, variables := range sources {
		for name := range strings.FieldsSeq(variables) {
			if i := slices.IndexFunc(c.steps, func(s step) bool { return s.Name == name }); i >= 0 {
				c.addField(fieldNames[part], field{i, part})
			}
		}
	}
	if i := slices.Index(c.names, "time"); i >= 0 {
		c.stamp = c.fields[i].step
	}
	for i, s := range c.steps {
		c.addField(s.Name, field{i, -1})
	}
	customs.Store(text, c)
	return c, nil
}

func (c *custom) addField(name string, f field) {
	if !slices.Contains(c.names, name) {
		c.names = append(c.names, name)
		c.fields = append(c.fields, f)
	}
}

// checkReadable refuses a job that reads a variable whose end nothing marks.
func (c *custom) checkReadable(plan *job.Plan) error {
	for _, name := range plan.Fields {
		if i := lex.IndexOfName(c.names, name); i >= 0 && c.steps[c.fields[i].step].isFused {
			return fmt.Errorf("--log-format has no text between %s and the variable beside it, so nothing tells where one ends", lex.Quote(name))
		}
	}
	return nil
}

type customReader struct {
	matcher
	stamps *stamp.Reader // nil where --time dates the rows
	picked []field
	row    []parse.Span // for each of the plan's fields
	all    []int        // picks all of row
}

func newCustomReader(l *parse.Layout) *customReader {
	c, _ := compile(l.Plan.LogFormat) // Fields has accepted it
	r := &customReader{matcher: matcher{custom: c, values: make([]value, len(c.steps))}, row: make([]parse.Span, len(l.Picks))}
	for i, pick := range l.Picks {
		r.picked = append(r.picked, c.fields[pick])
		r.all = append(r.all, i)
	}
	if c.stamp >= 0 && l.UsesOwnStamps() {
		r.stamps = stamp.NewReader(l.Plan.Calendar.Zone, "", cmp.Or(l.Plan.TimeFormat, c.steps[c.stamp].Strftime))
	}
	return r
}

func (r *customReader) Begin(chunk parse.Chunk, _ *parse.LineFinder) { r.begin(chunk.Data) }

func (r *customReader) Read(b *parse.Batch, lines []parse.Span) {
	for _, line := range lines {
		if failed := r.match(b.Data[:line.End], int(line.Start)); failed >= 0 {
			b.Reject(line, r.steps[failed].mismatch)
			continue
		}
		for i, f := range r.picked {
			r.row[i] = r.content(&b.Text, f)
		}
		b.Add(line.Start, r.row, r.all)
		if r.stamps != nil {
			v := &r.values[r.stamp]
			b.Stamps = append(b.Stamps, parse.SpanOf(v.start, v.end))
		}
	}
	if r.stamps != nil {
		b.Times = r.stamps.ReadAll(b.Times, &b.Text, b.Stamps, parse.Undated)
	}
}

// content returns a field of the line that has just matched.
func (r *customReader) content(t *parse.Text, f field) parse.Span {
	s, v := &r.steps[f.step], &r.values[f.step]
	span := parse.SpanOf(v.start, v.end)
	switch {
	case v.start == v.end:
		return span
	case f.part >= 0 && s.isRequest:
		var parts [protocolField + 1]parse.Span
		parts[methodField], parts[urlField], parts[pathField], parts[protocolField] = r.splitRequest(t, span)
		return parts[f.part]
	case f.part == clientField && s.kind == logformat.List:
		return firstOfList(t.Data, span)
	case f.part == bytesField && t.Data[v.start] == '-':
		return t.Append("0")
	case f.part == pathField:
		span.End = uint32(r.next(t.Data[:v.end], v.start, '?'))
	case f.part == urlField && s.hasQuery:
		span.End = uint32(r.values[s.lastOfURL].end)
	}
	if v.isPlain || s.kind > logformat.Prose { // only free text has escapes
		return span
	}
	return unescapeQuotes(t, span)
}

// sniffCustom refuses a log whose first lines have the format's shape, but other things in its places.
func sniffCustom(s *parse.Sniffer) error {
	r := newCustomReader(&s.Layout)
	failures, examples := make([]int, len(r.steps)), make([][]byte, len(r.steps))
	records := 0
	for _, line := range s.Head {
		text := s.Text(line)
		r.begin(text)
		if r.match(text, 0) >= 0 {
			continue
		}
		records++
		for i, v := range r.values {
			if !r.isPlausible(i, text[v.start:v.end]) {
				failures[i]++
				examples[i] = text[v.start:v.end]
			}
		}
	}
	for i, n := range failures {
		if 2*n > records {
			return parse.Unproven(fmt.Errorf("this log does not have the --log-format: its %s would be %s", r.steps[i].Name, lex.Quote(examples[i])))
		}
	}
	return nil
}

func (r *customReader) isPlausible(step int, value []byte) bool {
	s := &r.steps[step]
	switch {
	case s.isFused || len(value) == 0 || string(value) == "-":
		return true
	case step == r.stamp && r.stamps != nil:
		_, err := r.stamps.Read(value)
		return err == nil
	case s.kind == logformat.Address:
		return isAddress(value) || s.Name == "remote_host" && isName(value) || lex.HasPrefix(value, "unix:")
	case s.Name == "http_referer":
		return isLink(value)
	}
	return s.fits(value)
}
