package format

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

	"tally/internal/job"
	"tally/internal/stamp"
)

// A styleVote is the style that a chat's first lines speak for.
type styleVote struct {
	style             *chatStyle
	messages, notices int
	dated             bool // some stamp has a date
}

// pollStyles gives each line to the first style that knows it, until enough are messages.
func (s *sniffer) pollStyles(data []byte) styleVote {
	const enough = 16
	votes, lines := make([]styleVote, len(chatStyles)), make([]chatLine, len(chatStyles))
	for i, style := range chatStyles {
		votes[i].style, lines[i].style = style, style
	}
	messages := 0
	for line := range s.lines(data, 0) {
		for i := range lines {
			c, vote := &lines[i], &votes[i]
			kind := c.read(data[:line.End], int(line.Start))
			vote.dated = vote.dated || c.stamped && c.stamp.HasDate
			// Several styles write an action alike, so it shows no more than a notice does.
			isAction := kind == message && bytes.IndexByte(data[c.fields[chatTime].End:c.fields[chatAuthor].Start], '*') >= 0
			if kind == message && !isAction || kind == notice && c.stamped && c.style.ownsNotices {
				vote.messages++
				messages++
				break
			}
			vote.notices += one(isAction || kind == notice && (c.stamped || dayLine(data[line.Start:line.End]) != nil))
		}
		if messages >= enough {
			break
		}
	}
	return slices.MaxFunc(votes, func(a, b styleVote) int { return cmp.Or(a.messages-b.messages, a.notices-b.notices) })
}

func sniffChat(s *sniffer) error {
	vote := s.pollStyles(s.data)
	if vote.messages == 0 && !s.sample.Whole && s.sample.Reopen != nil {
		const patience = 4 << 20
		s.reopen(func(source io.Reader) error {
			data, err := io.ReadAll(io.LimitReader(source, patience))
			vote = s.pollStyles(data)
			return err
		})
	}
	if vote.messages+vote.notices == 0 {
		s.Style = plainStyle.name
		if len(s.head) == 0 {
			return nil
		}
		return tooFewLines{errors.New("no line is a message in a chat style that is known: describe one with --pattern, such as '[%{time}] %{author}: %{text}'")}
	}
	switch s.Style = vote.style.name; {
	case s.isTwitch(vote):
		s.Style = twitchStyle.name
	case vote.style == &plainStyle && s.isWhatsApp():
		s.Style = iosStyle.name
	}
	if s.Style != plainStyle.name {
		s.note("the chat style is %s", s.Style)
	}
	s.sniffChatDates(vote.dated)
	return nil
}

// sniffChatDates settles where messages get their date.
func (s *sniffer) sniffChatDates(stampsHaveDates bool) {
	if !stampsHaveDates {
		s.sniffDiary()
		return
	}
	if s.Order = stamp.OrderOf(s.plan.TimeFormat); s.Order == "" {
		times := s.layout
		times.plan, times.picks = &job.Plan{Fields: chatNames[:1]}, []int{chatTime}
		if doubtful := s.settleOrder(times, 0); doubtful != "" {
			s.note("messages are undated, since %s %v: set --time-format, such as '%%d/%%m/%%y' or '%%m/%%d/%%y'", quote(doubtful), stamp.ErrAmbiguous)
			return
		}
	}
	s.Dates = DatedByStamp
}

// isTwitch tells Chatterino's logs from plain ones, whose messages look the same.
// Taking a plain log for one would lose authors of two words, so it takes a sign.
func (s *sniffer) isTwitch(vote styleVote) bool {
	if vote.style != &plainStyle && vote.messages > 0 || vote.dated {
		return false
	}
	plain, twitch := chatLine{style: &plainStyle}, chatLine{style: &twitchStyle}
	logins, signs, others := 0, 0, 0
	for _, line := range s.head {
		data := s.data[:line.End]
		if hasPrefix(s.text(line), "# Start logging") {
			return true
		}
		switch kind := twitch.read(data, int(line.Start)); {
		case kind == message:
			logins++
			signs += one(hasPrefix(data[twitch.fields[chatTime].End:], "]  ") || bytes.ContainsRune(s.text(twitch.fields[chatAuthor]), ' '))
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
func (s *sniffer) isWhatsApp() bool {
	c := chatLine{style: &iosStyle}
	if len(s.head) == 0 {
		return false
	}
	first := s.text(s.head[0])
	return c.readOpening(first) && c.stamp.HasSeconds && c.stamp.IsUnordered() &&
		(containsAny(first[:c.size], ", ") || containsAny(s.data[:s.head[len(s.head)-1].End], leftToRight))
}
