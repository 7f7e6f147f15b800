package identity

import (
	"cmp"
	"slices"

	"tally/internal/ledger"
	"tally/internal/lex"
)

// matchChats is the rule for exports of a chat, which land in a new place each time. Their first
// lines tell the chat, so the longest is its source wherever that was counted, and the others are copies.
func (v *view) matchChats() {
	exports := map[ledger.Head][]*file{}
	for _, f := range v.files {
		if f.IsChat && f.isNamed && f.Head.LineCount() >= 2 {
			exports[f.Head.Opening()] = append(exports[f.Head.Opening()], f)
		}
	}
	if v.Add || v.Continues != nil || len(exports) == 0 {
		return
	}
	counted := map[ledger.Head]*source{}
	for _, s := range v.sources {
		// Of several that --add has made, the chat's is the one that was exported last.
		if opening := s.Head.Opening(); counted[opening] == nil || s.Stamp.Modified > counted[opening].Stamp.Modified {
			counted[opening] = s
		}
	}
	for opening, files := range exports {
		// Exports that are sources of their own already stay so.
		files = slices.DeleteFunc(files, func(f *file) bool { return f.source != nil && f.source != counted[opening] })
		if len(files) > 0 {
			v.matchChat(files, counted[opening])
		}
	}
}

func (v *view) matchChat(exports []*file, s *source) {
	longest := slices.MaxFunc(exports, func(a, b *file) int {
		return cmp.Or(cmp.Compare(a.Length(), b.Length()), lex.One(a.source != nil)-lex.One(b.source != nil))
	})
	switch {
	case s == nil || longest.source == s:
	case v.holds(longest, s):
		s.release()
		longest.claim(s)
	case v.Replace:
		s.release()
		longest.Displaced, longest.Replaces = s.Source, true
	case longest.repeats(s) && (s.holder != nil && longest.isStartOf(s.holder) || longest.compareTimes(s) < 0):
		longest.Outcome, longest.Reason = IsCopy, "an earlier export of a chat that is counted as "+s.Name()
	default:
		longest.refuse(s, "it is an export of the chat that was counted as %s, but some of those messages have been changed or deleted: give --replace to count this one in its place", s.Name())
	}
	for _, f := range exports {
		switch {
		case f == longest || f.source != nil:
		case f.isStartOf(longest):
			f.passOver(longest)
		default:
			f.Outcome, f.Repeats = IsRefused, longest.Path
			f.Reason = "it is an export of the same chat as " + longest.Name + ", and some of their messages differ: give one of them"
		}
	}
}

// release takes a source from the file that holds it.
func (s *source) release() {
	if s.holder != nil {
		s.holder.source, s.holder.Source = nil, nil
		s.holder = nil
	}
}
