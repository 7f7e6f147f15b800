package chat

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/parallel"
	"tally/internal/stamp"
)

// A styleVote is the style that a chat's first lines speak for.
type styleVote struct {
	style             *chatStyle
	messages, notices int
	dated, hasSeconds bool // some stamp has a date, or seconds
	wordy             int  // messages whose stamp has an unknown word
}

var chatLines parallel.Pool[[len(chatStyles)]chatLine]

// pollStyles gives each line to the first style that knows it, until enough are messages.
func pollStyles(s *parse.Sniffer, data []byte) styleVote {
	const enough = 16
	pooled := chatLines.Get()
	defer chatLines.Put(pooled)
	votes, lines := make([]styleVote, len(chatStyles)), pooled[:]
	for i, style := range chatStyles {
		votes[i].style = style
		lines[i] = chatLine{style: style, isWordy: true}
	}
	if s.Plan.Pattern != "" {
		votes = []styleVote{{style: &customStyle}}
		lines = []chatLine{{style: &customStyle, custom: newCustomLine(s.Plan.Pattern)}}
	}
	messages := 0
	for line := range s.LinesIn(data) {
		for i := range lines {
			c, vote := &lines[i], &votes[i]
			kind := c.read(data[:line.End], int(line.Start))
			vote.dated = vote.dated || c.stamped && c.stamp.HasDate
			vote.hasSeconds = vote.hasSeconds || c.stamped && c.stamp.HasSeconds
			// Several styles write an action alike, so it shows no more than a notice does.
			isAction := kind == message && c.custom == nil && bytes.IndexByte(data[c.fields[chatTime].End:c.fields[chatAuthor].Start], '*') >= 0
			if kind == message && !isAction || kind == notice && c.stamped && c.style.ownsNotices {
				vote.messages++
				vote.wordy += lex.One(c.stamp.HasUnknownWord())
				messages++
				break
			}
			vote.notices += lex.One(isAction || kind == notice && (c.stamped || isDayLine(data[line.Start:line.End])))
		}
		if messages >= enough {
			break
		}
	}
	return slices.MaxFunc(votes, func(a, b styleVote) int { return cmp.Or(a.messages-b.messages, a.notices-b.notices) })
}

func sniffChat(s *parse.Sniffer) error {
	vote := pollStyles(s, s.Data)
	start := s.Data
	if vote.messages == 0 && !s.Sample.Whole && s.Sample.Reopen != nil {
		const patience = 4 << 20
		s.Reopen(func(source io.Reader) error {
			data, err := io.ReadAll(io.LimitReader(source, patience))
			start = data
			vote = pollStyles(s, data)
			return err
		})
	}
	s.Style = vote.style.name
	isUnknown := vote.messages+vote.notices == 0
	switch {
	case vote.style == &customStyle:
	case isUnknown:
		s.Style = plainStyle.name
	case isTwitch(s, vote):
		s.Style = twitchStyle.name
	case vote.style == &plainStyle && vote.dated && isWhatsApp(s):
		s.Style = iosStyle.name
	}
	// Where most stamps are understood, one with other words is the start of a sentence. On iOS its brackets show it.
	s.IsWordy = 4*vote.wordy > vote.messages || s.Style == iosStyle.name
	findPreamble(s, start)
	if isUnknown {
		return refuseStyle(s)
	}
	if s.Style != plainStyle.name && s.Style != customStyle.name {
		s.Note("the chat style is %s", s.Style)
	}
	if vote.wordy > 0 && s.IsWordy {
		s.Note("some stamps have a word that is not known, so their messages are undated unless the hour is past 12")
	}
	sniffChatDates(s, vote.dated || vote.style == &customStyle && s.Plan.TimeFormat != "")
	return nil
}

func refuseStyle(s *parse.Sniffer) error {
	switch {
	case len(s.Head) == 0:
		return nil
	case s.Plan.Pattern != "":
		return parse.TooFewLines(fmt.Errorf("no line matches --pattern %s; the first is %s", lex.Quote(s.Plan.Pattern), lex.Quote(s.Text(s.Head[0]))))
	}
	return parse.TooFewLines(parse.OtherKind(errors.New("no line is a message in a chat style that is known: describe one with --pattern, such as '[%{time}] %{author}: %{text}'")))
}

// findPreamble finds the lines before the first record, which continue none and so are skipped.
func findPreamble(s *parse.Sniffer, data []byte) {
	c := newChatLine(&s.Layout)
	for line := range s.LinesIn(data) {
		if c.read(data[:line.End], int(line.Start)) != continuation {
			return
		}
		s.Preamble = int64(line.End)
	}
}

// sniffChatDates settles where messages get their date.
func sniffChatDates(s *parse.Sniffer, stampsHaveDates bool) {
	if !stampsHaveDates {
		sniffDays(s)
		return
	}
	if s.Order = stamp.OrderOf(s.Plan.TimeFormat); s.Order == "" {
		times := s.Layout
		times.Plan, times.Picks = &job.Plan{Definition: job.Definition{Pattern: s.Plan.Pattern}, Fields: chatNames[:1]}, []int{chatTime}
		if doubtful := s.SettleOrder(times, 0); doubtful != "" {
			s.Note("messages are undated, since %s %v: set --time-format, such as '%%d/%%m/%%y' or '%%m/%%d/%%y'", lex.Quote(doubtful), stamp.ErrAmbiguous)
			return
		}
	}
	s.Dates = parse.DatedByStamp
}

// isTwitch tells Chatterino's logs from plain ones, whose messages look the same.
// Taking a plain log for one would lose authors of two words, so it takes a sign.
func isTwitch(s *parse.Sniffer, vote styleVote) bool {
	if vote.style != &plainStyle && vote.messages > 0 || vote.dated {
		return false
	}
	plain, twitch := chatLine{style: &plainStyle}, chatLine{style: &twitchStyle}
	logins, signs, others := 0, 0, 0
	for _, line := range s.Head {
		data := s.Data[:line.End]
		if lex.HasPrefix(s.Text(line), "# Start logging") {
			return true
		}
		if vote.messages > 0 && !vote.hasSeconds { // which Chatterino always writes
			continue
		}
		switch kind := twitch.read(data, int(line.Start)); {
		case kind == message:
			logins++
			signs += lex.One(lex.HasPrefix(data[twitch.fields[chatTime].End:], "]  ") || bytes.ContainsRune(s.Text(twitch.fields[chatAuthor]), ' '))
		case kind == notice && twitch.stamped:
			signs++
		case plain.read(data, int(line.Start)) == message:
			others++
		}
	}
	return signs > 0 && logins > others
}

// isWhatsApp tells an export from iOS from other plain logs, by its invisible
// marks or by the comma in its first stamp. All its stamps have dates.
func isWhatsApp(s *parse.Sniffer) bool {
	c := chatLine{style: &iosStyle, isWordy: true}
	for _, line := range s.Head {
		if text := s.Text(line); c.scanOpening(text) {
			return c.stamp.HasSeconds && c.stamp.IsUnordered() && lex.ContainsAny(text[:c.size], ", ") ||
				lex.ContainsAny(s.Data, ": "+leftToRight, leftToRight+"[")
		}
	}
	return false
}
