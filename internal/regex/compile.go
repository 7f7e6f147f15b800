// Package regex matches Go's regular expressions against lines, several times
// faster than package regexp and with the same results.
//
// It runs regexp's own compiled program by plain backtracking, which suits the
// expressions that people write for logs: they seldom go back. A line that takes
// more than a few steps for each byte is left to regexp, so time stays linear.
package regex

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"tally/internal/scan"
)

// A Regexp is a compiled expression. It is safe for concurrent use.
type Regexp struct {
	standard *regexp.Regexp

	steps      []step // none if the program is too long to be worth their tables
	start      uint32
	isAnchored bool
	isRun      bool   // the whole expression is one character repeated, as \d+ is
	prefix     []byte // of every match
	chain      chain
}

// A step is an instruction, and what is known of the bytes that it meets.
type step struct {
	syntax.Inst
	// first holds the bytes at which a match can go on from here.
	first byteSet
	ascii *scan.Set // those of them below 128, for a character
	// A greedy loop over one character has that character's step in Out. It is
	// final if what follows it cannot start with a character that it takes.
	isFinal bool
}

// opLoop is an alternation that is a greedy loop over one character.
const opLoop = syntax.InstRuneAnyNotNL + 1

// A byteSet has all bytes above ASCII or none, so a search by it never stops within a character.
type byteSet [256]bool

// ascii returns the set's bytes below 128.
func (s *byteSet) ascii() *scan.Set {
	var members []byte
	for b, isMember := range s[:utf8.RuneSelf] {
		if isMember {
			members = append(members, byte(b))
		}
	}
	return scan.NewSet(members...)
}

// Compile is regexp.Compile.
func Compile(expression string) (*Regexp, error) {
	const longestProgram = 1000
	standard, err := regexp.Compile(expression)
	if err != nil {
		return nil, err
	}
	tree, _ := syntax.Parse(expression, syntax.Perl) // as regexp has just done
	program, _ := syntax.Compile(tree.Simplify())
	prefix, _ := program.Prefix()
	re := &Regexp{standard: standard, start: uint32(program.Start), isAnchored: program.StartCond()&syntax.EmptyBeginText != 0, prefix: []byte(prefix)}
	if len(program.Inst) <= longestProgram {
		re.steps = stepsOf(program.Inst)
		first := &re.steps[re.start]
		loop := &re.steps[first.Out]
		re.isRun = standard.NumSubexp() == 0 && loop.Op == opLoop && loop.Out == re.start && re.steps[loop.Arg].Op == syntax.InstMatch
		re.chain = chainOf(re.steps, re.start, re.isAnchored, standard.NumSubexp())
	}
	return re, nil
}

// Names returns the name of each group, which is empty if it has none.
func (re *Regexp) Names() []string { return re.standard.SubexpNames()[1:] }

func stepsOf(program []syntax.Inst) []step {
	steps := make([]step, len(program))
	for i, inst := range program {
		if steps[i].Inst = inst; isCharacter(inst.Op) {
			steps[i].Op, steps[i].first = syntax.InstRune, bytesOf(&inst)
			steps[i].ascii = steps[i].first.ascii()
		}
	}
	for i := range steps {
		if steps[i].Op != syntax.InstRune {
			addFirst(&steps[i].first, steps, uint32(i), make([]bool, len(steps)))
		}
	}
	for i := range steps {
		s := &steps[i]
		if body := &steps[s.Out]; s.Op == syntax.InstAlt && body.Op == syntax.InstRune && body.Out == uint32(i) {
			s.Op, s.isFinal = opLoop, true
			for b, takes := range body.first {
				s.isFinal = s.isFinal && (!takes || !steps[s.Arg].first[b])
			}
		}
	}
	return steps
}

func isCharacter(op syntax.InstOp) bool {
	return op == syntax.InstRune || op == syntax.InstRune1 || op == syntax.InstRuneAny || op == syntax.InstRuneAnyNotNL
}

// bytesOf is exact for ASCII. Above it, the character has to be decoded to tell.
func bytesOf(character *syntax.Inst) (set byteSet) {
	isWide := slices.ContainsFunc(character.Rune, func(r rune) bool { return r >= utf8.RuneSelf }) || syntax.Flags(character.Arg)&syntax.FoldCase != 0
	for b := range set {
		set[b] = b < utf8.RuneSelf && character.MatchRune(rune(b)) || b >= utf8.RuneSelf && isWide
	}
	return set
}

func addFirst(set *byteSet, steps []step, at uint32, isSeen []bool) {
	if isSeen[at] {
		return
	}
	isSeen[at] = true
	switch s := &steps[at]; s.Op {
	case syntax.InstFail:
	case syntax.InstRune, syntax.InstMatch:
		for b := range set {
			set[b] = set[b] || s.first[b] || s.Op == syntax.InstMatch
		}
	case syntax.InstAlt:
		addFirst(set, steps, s.Arg, isSeen)
		fallthrough
	default:
		addFirst(set, steps, s.Out, isSeen)
	}
}
