package expr

import (
	"bytes"
	"net/netip"
	"net/url"
	"strings"

	"tally/internal/lex"
)

// The functions of paths, statuses and addresses.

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
