package expr

import (
	"bytes"
	"net/netip"
	"net/url"
	"strings"

	"golang.org/x/net/publicsuffix"

	"tally/internal/lex"
)

// The functions of URLs, statuses and addresses.

// hostOf returns the host of a URL, which may lack its scheme, or nil. Logs hold
// many URLs that url.Parse refuses for what follows the host.
func hostOf(text []byte) []byte {
	_, afterScheme := span(text, func(c byte) bool { return isAlphanumeric(c) || c == '+' || c == '-' || c == '.' })
	authority, hasScheme := bytes.CutPrefix(bytes.TrimPrefix(afterScheme, []byte(":")), []byte("//"))
	if !hasScheme {
		authority = text
	}
	authority = before(authority, `/?#\`)
	authority = authority[lex.AfterLast(authority, '@'):]
	if address, isBracketed := bytes.CutPrefix(authority, []byte("[")); isBracketed && hasScheme {
		return before(address, "]")
	}
	name, port, _ := bytes.Cut(authority, []byte(":"))
	name = bytes.TrimSuffix(name, []byte("."))
	isName := every(name, func(c byte) bool { return isAlphanumeric(c) || c == '-' || c == '.' || c == '_' || c >= 0x80 })
	if !isName || !every(port, lex.IsDigit) || !hasScheme && bytes.IndexByte(name, '.') <= 0 && string(name) != "localhost" {
		return nil
	}
	return name
}

func hasHost(text []byte) bool { return len(hostOf(text)) > 0 }

func host(c *call) bool {
	c.args[0].text = hostOf(c.text())
	return len(c.text()) > 0 && lower(c)
}

func domain(c *call) bool {
	if !host(c) {
		return false
	}
	length, isKnown := c.domainLengths[string(c.out)]
	if !isKnown {
		const mostHosts = 1 << 16
		if c.domainLengths == nil {
			c.domainLengths = map[string]int{}
		} else if len(c.domainLengths) == mostHosts {
			clear(c.domainLengths)
		}
		name := string(c.out)
		length = len(domainOf(name))
		if len(name) <= longestHost {
			c.domainLengths[name] = length
		}
	}
	c.out = append(c.out[:0], c.out[len(c.out)-length:]...)
	return length > 0
}

// longestHost is the limit of DNS.
const longestHost = 253

// domainOf returns the end of a host's name that someone has registered, all of an address, or "".
func domainOf(name string) string {
	if _, err := netip.ParseAddr(name); err == nil {
		return name
	}
	registered, _ := publicsuffix.EffectiveTLDPlusOne(name) // which is empty after an error
	return registered
}

// queryParam takes a URL, or a query alone.
func queryParam(c *call) bool {
	query := before(c.text(), "#")
	query = query[bytes.IndexByte(query, '?')+1:]
	for pair := range strings.SplitSeq(string(query), "&") {
		if name, value, _ := strings.Cut(pair, "="); unescape(name) == string(c.args[1].text) {
			return give(c, unescape(value))
		}
	}
	return false
}

// unescape leaves text as it is if its escapes are broken.
func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

func route(c *call) bool {
	path := before(c.text(), "?#")
	for segment := range bytes.SplitSeq(path, []byte("/")) {
		if isID(segment) {
			segment = []byte("*")
		}
		c.out = append(append(c.out, segment...), '/')
	}
	c.out = c.out[:len(c.out)-1]
	return bytes.IndexByte(path, '/') >= 0
}

// longHash is the length from which hexadecimal text is a hash even if it has no digit.
const longHash = 16

// isID reports whether text is a number, a UUID, or a hash in hexadecimal or a larger base.
func isID(text []byte) bool {
	const shortHash, token, uuid = 7, 20, 36
	switch {
	case every(text, isHex):
		return len(text) > 0 && every(text, lex.IsDigit) || len(text) >= shortHash && hasDigit(text) || len(text) >= longHash
	case len(text) == uuid && bytes.Count(text, []byte("-")) == 4 && every(text, func(c byte) bool { return isHex(c) || c == '-' }):
		return true
	}
	return len(text) >= token && hasDigit(text) && every(text, isAlphanumeric)
}

var classes = []string{"1xx", "2xx", "3xx", "4xx", "5xx"}

func class(c *call) bool {
	return c.args[0].isWhole(100, 599) && give(c, classes[c.args[0].int()/100-1])
}

// network takes an address, or a network that is no wider than the one asked for. More bits than an address has are all of them.
func network(c *call) bool {
	inner, isNetwork := ParseNetwork(c.text())
	bits := min(c.args[1].int(), inner.Addr().BitLen())
	c.out = netip.PrefixFrom(inner.Addr(), bits).Masked().AppendTo(c.out)
	return isNetwork && bits <= inner.Bits()
}

// ParseNetwork reads a network such as 192.0.2.0/24, or an address with or without a port, which is a network of one.
func ParseNetwork(text []byte) (network netip.Prefix, isNetwork bool) {
	if bytes.IndexByte(text, '/') >= 0 {
		network, err := netip.ParsePrefix(string(text))
		return network, err == nil
	}
	address, err := netip.ParseAddr(string(text))
	if err != nil {
		withPort, _ := netip.ParseAddrPort(string(text)) // whose address is not valid after an error
		address = withPort.Addr()
	}
	address = address.Unmap()
	return netip.PrefixFrom(address, address.BitLen()), address.IsValid()
}
