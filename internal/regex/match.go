package regex

import (
	"bytes"
	"iter"
	"math/bits"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// Match reports whether text holds a match.
func (re *Regexp) Match(text []byte) bool { return re.Find(text, nil) }

// MayStartWith reports whether a text that starts with some byte can hold a match.
func (re *Regexp) MayStartWith(b byte) bool {
	return !re.isAnchored || len(re.steps) == 0 || re.steps[re.start].first[b]
}

// Matches yields each match in text, as regexp's FindAllSubmatchIndex has them: its start and end,
// and then those of its groups. They are in the memory of buffer, and valid until the next.
func (re *Regexp) Matches(text []byte, buffer *[]int) iter.Seq[[]int] {
	return func(yield func([]int) bool) { re.eachMatch(text, buffer, yield) }
}

func (re *Regexp) eachMatch(text []byte, buffer *[]int, yield func([]int) bool) {
	size := 2 * (1 + re.standard.NumSubexp())
	*buffer = slices.Grow((*buffer)[:0], size)
	match := (*buffer)[:size]
	if re.isRun {
		re.eachRun(text, match, yield)
		return
	}
	yielded, lastEnd := 0, -1
	for at, budget := 0, budgetFor(text); at <= len(text); {
		match[0], match[1], budget = re.search(text, at, match[2:], budget)
		if budget < 0 {
			for _, match := range re.standard.FindAllSubmatchIndex(text, -1)[yielded:] {
				if !yield(match) {
					break
				}
			}
			return
		}
		if match[0] < 0 {
			return
		}
		// An empty match just after another does not count.
		if match[1] != lastEnd {
			if yielded++; !yield(match) {
				return
			}
		}
		lastEnd = match[1]
		if at = match[1]; match[0] == match[1] {
			_, width := utf8.DecodeRune(text[at:])
			at += max(width, 1)
		}
	}
}

// eachRun is eachMatch without backtracking, for an expression that needs none.
func (re *Regexp) eachRun(text []byte, match []int, yield func([]int) bool) {
	s := &re.steps[re.start]
	if !s.first[utf8.RuneSelf] && 0 < len(text) && len(text) < 64 {
		var room [2]uint64
		for members := s.ascii.Masks(room[:0], text)[0]; members != 0; members &= members - 1 {
			match[0] = bits.TrailingZeros64(members)
			members += members & -members // which carries to the end of the run
			if match[1] = bits.TrailingZeros64(members); !yield(match) {
				return
			}
		}
		return
	}
	for at := 0; at < len(text); {
		if !s.first[text[at]] {
			at++
			continue
		}
		match[0], match[1] = at, s.run(text, at)
		if match[1] == at {
			_, width := utf8.DecodeRune(text[at:])
			at += width
			continue
		}
		if at = match[1]; !yield(match) {
			return
		}
	}
}

// Find is Match, and puts the start and end of the leftmost match's groups into
// groups, as far as that has room. Those of a group that took no part are -1.
func (re *Regexp) Find(text []byte, groups []int) bool {
	if re.isAnchored && re.chain.isOnlyWay {
		_, isMatch := re.chain.follow(text, 0, groups)
		return isMatch
	}
	if start, _, left := re.search(text, 0, groups, budgetFor(text)); left >= 0 {
		return start >= 0
	}
	if len(groups) == 0 {
		return re.standard.Match(text)
	}
	found := re.standard.FindSubmatchIndex(text)
	copy(groups, found[min(2, len(found)):])
	return found != nil
}

// budgetFor returns how many steps of backtracking a text is worth.
func budgetFor(text []byte) int {
	const stepsPerByte, mostSteps = 16, 1 << 20
	return min(stepsPerByte*(len(text)+8), mostSteps)
}

// search returns the first match from an offset on, which starts at -1 if there is
// none, and what is left of a budget of steps. Below zero, it has given up.
func (re *Regexp) search(text []byte, at int, groups []int, budget int) (start, end, left int) {
	for budget >= 0 && len(re.steps) > 0 {
		if at = re.nextStart(text, at); at < 0 {
			return -1, -1, budget
		}
		if end, budget = re.try(text, at, groups, budget); end >= 0 {
			return at, end, budget
		}
		if re.isAnchored || at == len(text) {
			return -1, -1, budget
		}
		_, width := utf8.DecodeRune(text[at:])
		at += width
	}
	return -1, -1, -1
}

// nextStart returns the first offset from at on where a match could start, or -1.
func (re *Regexp) nextStart(text []byte, at int) int {
	switch {
	case re.isAnchored && at > 0:
		return -1
	case re.isAnchored:
	case len(re.prefix) > 0:
		n := bytes.Index(text[at:], re.prefix)
		if n < 0 {
			return -1
		}
		at += n
	default:
		for first := &re.steps[re.start].first; at < len(text) && !first[text[at]]; {
			at++
		}
	}
	return at
}

// A choice is a way that is still to be tried: a step at each offset from most
// down to least. If step is negative, it instead sets group edge ^step back to most.
type choice struct{ step, least, most int32 }

// try is search for a match at one offset.
func (re *Regexp) try(text []byte, at int, groups []int, budget int) (end, left int) {
	if len(re.chain.links) > 0 {
		end, isMatch := re.chain.follow(text, at, groups)
		if budget -= end - at + 1; isMatch {
			return end, max(budget, 0)
		}
		if re.chain.isOnlyWay {
			return -1, budget
		}
	}
	for i := range groups {
		groups[i] = -1
	}
	choices, steps := make([]choice, 0, 8), re.steps
	for next := re.start; budget >= 0; budget-- {
		s := &steps[next]
		switch next = s.Out; s.Op {
		case syntax.InstMatch:
			return at, budget
		case syntax.InstRune:
			if at < len(text) && s.first[text[at]] {
				if width := s.width(text, at); width > 0 {
					at += width
					continue
				}
			}
		case opLoop:
			start := at
			body := &steps[s.Out]
			at, next = body.run(text, at+body.ascii.Skim(text[at:])), s.Arg
			if budget -= at - start; !s.isFinal && at > start {
				choices = append(choices, choice{int32(next), int32(start), int32(before(text, start, at))})
			}
			continue
		case syntax.InstAlt:
			if at < len(text) && !steps[s.Out].first[text[at]] {
				next = s.Arg
			} else if at == len(text) || steps[s.Arg].first[text[at]] {
				choices = append(choices, choice{int32(s.Arg), int32(at), int32(at)})
			}
			continue
		case syntax.InstCapture:
			if edge := int(s.Arg) - 2; edge < len(groups) {
				if len(choices) > 0 {
					choices = append(choices, choice{step: ^int32(edge), most: int32(groups[edge])})
				}
				groups[edge] = at
			}
			continue
		case syntax.InstEmptyWidth:
			if s.MatchEmptyWidth(byteAt(text, at-1), byteAt(text, at)) {
				continue
			}
		case syntax.InstNop:
			continue
		}
		for ; len(choices) > 0 && choices[len(choices)-1].step < 0; choices = choices[:len(choices)-1] {
			undo := choices[len(choices)-1]
			groups[^undo.step] = int(undo.most)
		}
		if len(choices) == 0 {
			return -1, budget
		}
		c := &choices[len(choices)-1]
		next, at = uint32(c.step), int(c.most)
		for first := &steps[next].first; at > int(c.least) && !first[text[at]]; {
			at = before(text, int(c.least), at)
		}
		if at == int(c.least) {
			choices = choices[:len(choices)-1]
		} else {
			c.most = int32(before(text, int(c.least), at))
		}
	}
	return -1, budget
}

// width returns the length of the character at an offset, or 0 if the step does not take it. Its first byte is in s.first.
func (s *step) width(text []byte, at int) int {
	if text[at] < utf8.RuneSelf {
		return 1
	}
	return s.decodedWidth(text[at:])
}

func (s *step) decodedWidth(text []byte) int {
	if r, width := utf8.DecodeRune(text); s.MatchRune(r) {
		return width
	}
	return 0
}

// run returns the end of the characters from an offset on that the step takes.
func (s *step) run(text []byte, at int) int {
	for uint(at) < uint(len(text)) && s.first[text[at]] {
		if text[at] < utf8.RuneSelf {
			at++
		} else if width := s.decodedWidth(text[at:]); width > 0 {
			at += width
		} else {
			break
		}
	}
	return at
}

// before returns the start of the last character in text[least:at].
func before(text []byte, least, at int) int {
	if text[at-1] < utf8.RuneSelf {
		return at - 1
	}
	_, width := utf8.DecodeLastRune(text[least:at])
	return at - width
}

// byteAt stands for a character where only ASCII matters, and is -1 outside the text.
func byteAt(text []byte, at int) rune {
	if uint(at) >= uint(len(text)) {
		return -1
	}
	return rune(text[at])
}
