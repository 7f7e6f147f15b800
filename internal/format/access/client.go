package access

import (
	"bytes"
	"net/netip"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/lex"
)

// splitHead reads what stands before a line's stamp, which ends in "client identity user ". Before that
// may be a virtual host, and before that anything that syslog or a container has put there.
func (r *reader) splitHead(data []byte, start int) (vhost, client, user parse.Span) {
	r.words = r.words[:0]
	for start < len(data) {
		end := lex.Find(data, start, ' ')
		if end > start {
			r.words = append(r.words, parse.SpanOf(start, end))
		}
		start = end + 1
	}
	words := r.words
	word := func(i int) []byte { return data[words[i].Start:words[i].End] }
	last := lastClient(len(words), word)
	if len(words) == 0 {
		return vhost, client, user
	}
	first := last
	for first > 0 && bytes.HasSuffix(word(first-1), []byte(",")) {
		first--
	}
	client = firstOfList(data, words[first])
	if name := min(last+2, len(words)-1); name > last {
		user = parse.Span{Start: words[name].Start, End: words[len(words)-1].End}
	}
	if first > 0 && isHost(word(first-1)) && (first == 1 || lex.ContainsAny(word(first-1), ".", ":")) {
		vhost = words[first-1]
	}
	return vhost, client, user
}

// lastClient returns the word that is the client, or ends its list of addresses.
// That is the last address with two words after it, else any address, else a name by its place.
func lastClient(words int, word func(int) []byte) int {
	for i := words - 3; i >= 0; i-- {
		if isAddress(word(i)) {
			return i
		}
	}
	for i := max(words-2, 0); i < words; i++ {
		if isAddress(word(i)) {
			return i
		}
	}
	for i := words - 2; i > 0; i-- {
		if string(word(i)) == "-" {
			return i - 1
		}
	}
	return 0
}

// firstOfList returns the first address of "a,b", which may be in quotes.
func firstOfList(data []byte, word parse.Span) parse.Span {
	start := int(word.Start) + lex.One(data[word.Start] == '"')
	data = data[:word.End]
	return parse.SpanOf(start, min(lex.Find(data, start, ','), lex.Find(data, start, '"')))
}

// bareAddress returns the address in "10.0.0.1:5123", "[::1]:5123" or "access.log:10.0.0.1". Any other client stays as it is.
func bareAddress(data []byte, client parse.Span) parse.Span {
	text, start := data[client.Start:client.End], int(client.Start)
	if shut := bytes.IndexByte(text, ']'); shut > 0 && text[0] == '[' {
		return parse.SpanOf(start+1, start+shut)
	}
	isValid := func(part []byte) bool { _, err := netip.ParseAddr(lex.View(part)); return err == nil }
	if colon := bytes.LastIndexByte(text, ':'); colon > 0 && bytes.Count(text[:colon], []byte(":")) == 0 && isValid(text[:colon]) {
		return parse.SpanOf(start, start+colon)
	}
	for from := 0; from < len(text); from = lex.Find(text, from, ':') + 1 {
		if isValid(text[from:]) {
			return parse.SpanOf(start+from, int(client.End))
		}
	}
	return client
}

// isAddress goes by the shape of an IP address, or a list of them, with or without a port.
func isAddress(word []byte) bool {
	word = bytes.Trim(word, `",`)
	word = word[lex.AfterLast(word, ','):]
	word, _, _ = bytes.Cut(word, []byte("%"))
	points, colons, letters := 0, 0, 0
	for _, c := range word {
		switch {
		case c == '.':
			points++
		case c == ':':
			colons++
		case (c|0x20)-'a' < 6:
			letters++
		case !lex.IsDigit(c) && c != '[' && c != ']':
			return false
		}
	}
	return points == 3 && letters == 0 || colons >= 7 || bytes.Contains(word, []byte("::"))
}

// isHost reports whether a word is a name or an address, with or without a port, and is no stamp.
func isHost(word []byte) bool {
	name, port, hasPort := bytes.Cut(word, []byte(":"))
	return isAddress(word) || isName(name) && (!hasPort || len(port) > 0 && lex.SkipDigits(port, 0) == len(port))
}

func isName(word []byte) bool {
	return len(word) > 0 && !slices.ContainsFunc(word, func(c byte) bool {
		return !lex.IsLetter(c) && !lex.IsDigit(c) && c != '.' && c != '-' && c != '_' && c != '*'
	})
}
