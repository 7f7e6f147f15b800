package regex

import (
	"bytes"
	"regexp/syntax"
	"unicode/utf8"
)

// Match reports whether text holds a match.
func (re *Regexp) Match(text []byte) bool { return re.Find(text, nil) }

// Find is Match, and puts the start and end of the leftmost match's groups into
// groups, as far as that has room. Those of a group that took no part are -1.
func (re *Regexp) Find(text []byte, groups []int) bool {
	const stepsPerByte, mostSteps = 16, 1 << 20
	for at, budget := 0, min(stepsPerByte*(len(text)+8), mostSteps); budget >= 0 && len(re.steps) > 0; {
		if at = re.nextStart(text, at); at < 0 {
			return false
		}
		var isMatch bool
		if isMatch, budget = re.try(text, at, groups, budget); isMatch || budget >= 0 && (re.isAnchored || at == len(text)) {
			return isMatch
		}
		_, width := utf8.DecodeRune(text[at:])
		at += width
	}
	if len(groups) == 0 {
		return re.standard.Match(text)
	}
	found := re.standard.FindSubmatchIndex(text)
	copy(groups, found[min(2, len(found)):])
	return found != nil
}

// nextStart returns the first offset from at on where a match could start, or -1.
func (re *Regexp) nextStart(text []byte, at int) int {
	switch {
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

// try matches from one offset, and returns what is left of a budget of steps. Below zero, it has given up.
func (re *Regexp) try(text []byte, at int, groups []int, budget int) (isMatch bool, left int) {
	for i := range groups {
		groups[i] = -1
	}
	choices, steps := make([]choice, 0, 8), re.steps
	for next := re.start; budget >= 0; budget-- {
		s := &steps[next]
		switch next = s.Out; s.Op {
		case syntax.InstMatch:
			return true, budget
		case syntax.InstRune:
			if at < len(text) && s.first[text[at]] {
				if width := s.width(text, at); width > 0 {
					at += width
					continue
				}
			}
		case opLoop:
			start := at
			at, next = steps[s.Out].run(text, at), s.Arg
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
			return false, budget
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
	return false, budget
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
