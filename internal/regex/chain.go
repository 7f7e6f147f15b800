package regex

import "regexp/syntax"

// A chain is a program that has no alternatives but greedy loops over one character, as most that are written
// for logs do. The first way to match it is a straight line, which can be followed with nothing to remember.
type chain struct {
	links []link // none for any other program
	// isOnlyWay says that no loop could give a character back to what follows it.
	isOnlyWay bool
}

// A link is up to four steps in a row. Any may be missing.
type link struct {
	edge      int // of a group, or -1
	assertion *step
	character *step
	loop      *step // its character
}

// chainOf leaves out the assertion that starts an anchored program, since search takes care of that.
func chainOf(steps []step, start uint32, isAnchored bool, groups int) chain {
	edges := map[uint32]bool{}
	c := chain{isOnlyWay: true}
	last := 0 // which of the four the last step was
	open := func(place int) *link {
		if len(c.links) == 0 || place <= last {
			c.links = append(c.links, link{edge: -1})
		}
		last = place
		return &c.links[len(c.links)-1]
	}
	for at := start; ; {
		s := &steps[at]
		switch at = s.Out; s.Op {
		case syntax.InstMatch:
			if len(edges) < 2*groups { // one takes no part, as in (a){0}
				return chain{}
			}
			return c
		case syntax.InstNop:
		case syntax.InstCapture:
			open(1).edge = int(s.Arg) - 2
			edges[s.Arg] = true
		case syntax.InstEmptyWidth:
			if !isAnchored || len(c.links) > 0 || syntax.EmptyOp(s.Arg) != syntax.EmptyBeginText {
				open(2).assertion = s
			}
		case syntax.InstRune:
			open(3).character = s
		case opLoop:
			open(4).loop = &steps[s.Out]
			c.isOnlyWay = c.isOnlyWay && s.isFinal
			at = s.Arg
		default:
			return chain{}
		}
	}
}

// follow takes the straight line from an offset on. It returns how far that went, and whether to the end of a match.
func (c *chain) follow(text []byte, at int, groups []int) (end int, isMatch bool) {
	for i := range c.links {
		l := &c.links[i]
		if uint(l.edge) < uint(len(groups)) {
			groups[l.edge] = at
		}
		if l.assertion != nil && !l.assertion.MatchEmptyWidth(byteAt(text, at-1), byteAt(text, at)) {
			return at, false
		}
		if s := l.character; s != nil {
			if uint(at) >= uint(len(text)) || !s.first[text[at]] {
				return at, false
			}
			width := s.width(text, at)
			if width == 0 {
				return at, false
			}
			at += width
		}
		if s := l.loop; s != nil {
			if at += s.ascii.Skim(text[at:]); at < len(text) && s.first[text[at]] {
				at = s.run(text, at)
			}
		}
	}
	return at, true
}
