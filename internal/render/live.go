package render

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"tally/internal/query"
	"tally/internal/rank"
)

// The ANSI sequences that give a live ranking the whole screen, and give it back.
const (
	EnterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	LeaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
)

// lookBack is how far back rates and changes of rank look.
const lookBack = 10 * time.Second

// narrow is the width below which rates and shares do not both fit.
const narrow = 60

// A Live draws a ranking that moves.
type Live struct {
	past   []moment
	widths map[string]int // by heading; they only grow, so that columns stay put
}

type moment struct {
	at     time.Time
	totals *query.Totals
}

// Frame returns what overwrites the screen with the ranking at some time.
func (l *Live) Frame(s Style, height int, t *query.Totals, now time.Time) string {
	if len(l.past) == 0 || now.Sub(l.past[len(l.past)-1].at) >= time.Second/2 {
		l.past = append(l.past, moment{now, t})
	}
	l.past = slices.DeleteFunc(l.past, func(m moment) bool { return now.Sub(m.at) > lookBack })
	then := l.past[0]
	seconds := max(now.Sub(then.at).Seconds(), 1)
	remarks := Remarks(t)

	visible := *t
	room := max(1, height-4-len(remarks))
	if t.Times == nil {
		visible.Rows = t.Rows[:min(len(t.Rows), room)]
	}
	if s.Width < narrow {
		visible.Shares = nil
	}
	drawn := &grid{}
	table := tableLines(s, &visible, func(g *grid) {
		g.columns = slices.Concat([]column{{heading: "#", isNumber: true}, {isDrawing: true, width: 3}}, g.columns, []column{{heading: "per s", isNumber: true, width: 7}})
		for i, row := range visible.Rows {
			move, rate := movement(s, then.totals, i, row, seconds)
			g.rows[i] = slices.Concat([]string{fmt.Sprint(i + 1), move}, g.rows[i], []string{rate})
		}
		for i := range g.columns {
			g.columns[i].width = max(g.columns[i].width, l.widths[g.columns[i].heading])
		}
		drawn = g
	})
	if len(table) > room+1 { // a series, whose latest steps and sparklines come last
		table = slices.Delete(table, 1, len(table)-room)
	}
	l.widths = map[string]int{}
	for _, c := range drawn.columns {
		if !c.isDrawing {
			l.widths[c.heading] = c.width
		}
	}

	summary := fmt.Sprintf("  %s · %s · %s per s", Count(t.Keys, "key"), Count(t.Records.Counted, "record"),
		grouped(rate(max(0, float64(t.Records.Counted-then.totals.Records.Counted))/seconds)))
	if t.Records.Rejected > 0 {
		summary += " · " + grouped(number(t.Records.Rejected)) + " rejected"
	}
	if len(t.Rows) == 0 && t.Records.Counted > 0 {
		table = []string{s.paint(dim, "No row so far. Ctrl-C ends the watch.")}
	} else if len(t.Rows) == 0 {
		table = []string{s.paint(dim, "Waiting for lines. Ctrl-C ends the watch.")}
	}
	lines := slices.Concat([]string{s.paint(bold, t.Plan.Name) + s.paint(dim, summary), ""}, table)
	for _, remark := range remarks {
		lines = append(lines, s.paint(dim, runewidth.Truncate(remark, s.Width, "…")))
	}
	return "\x1b[H" + strings.Join(lines, "\x1b[K\n") + "\x1b[J"
}

// movement says how a row's place and count have changed since an earlier answer.
func movement(s Style, earlier *query.Totals, place int, row *rank.Row, seconds float64) (move, perSecond string) {
	before := slices.IndexFunc(earlier.Rows, func(old *rank.Row) bool { return string(old.Key) == string(row.Key) })
	switch {
	case earlier.Keys == 0: // it would be no news that all are new
		return "", rate(float64(row.Count) / seconds)
	case before < 0 && int64(len(earlier.Rows)) < earlier.Keys: // its count then is not known
		return s.paint(green, "new"), ""
	case before < 0:
		return s.paint(green, "new"), rate(float64(row.Count) / seconds)
	case before > place:
		move = s.paint(green, fmt.Sprint("▲", before-place))
	case before < place:
		move = s.paint(red, fmt.Sprint("▼", place-before))
	}
	return move, rate(float64(row.Count-earlier.Rows[before].Count) / seconds)
}

func rate(perSecond float64) string {
	if perSecond == 0 || math.Abs(perSecond) >= 100 {
		return fmt.Sprintf("%.0f", perSecond)
	}
	return fmt.Sprintf("%.1f", perSecond)
}
