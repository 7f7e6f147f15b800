package expr

import (
	"bytes"
	"net/netip"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/net/publicsuffix"

	"tally/internal/lex"
)

// The functions of hosts.

var (
	schemeBytes = classOf(func(c byte) bool { return isAlphanumeric(c) || c == '+' || c == '-' || c == '.' })
	hostBytes   = classOf(func(c byte) bool { return isAlphanumeric(c) || c == '-' || c == '.' || c == '_' || c >= 0x80 })
)

// hostOf returns the host of a URL, which may lack its scheme, or nil. Logs hold
// many URLs that url.Parse refuses for what follows the host.
func hostOf(text []byte) []byte {
	_, afterScheme := schemeBytes.span(text)
	authority, hasScheme := bytes.CutPrefix(bytes.TrimPrefix(afterScheme, []byte(":")), []byte("//"))
	if !hasScheme {
		authority = text
	}
	name, rest := hostBytes.span(authority)
	if len(rest) > 0 && rest[0] != '/' { // there may be a user, a port or brackets
		authority = before(authority, `/?#\`)
		authority = authority[lex.AfterLast(authority, '@'):]
		if address, isBracketed := bytes.CutPrefix(authority, []byte("[")); isBracketed && hasScheme {
			return before(address, "]")
		}
		name, rest = hostBytes.span(authority)
		if len(rest) > 0 && (rest[0] != ':' || !every(rest[1:], lex.IsDigit)) {
			return nil
		}
	}
	name = bytes.TrimSuffix(name, []byte("."))
	if !hasScheme && bytes.IndexByte(name, '.') <= 0 && string(name) != "localhost" {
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
	length := c.domains.lengthOf(c.out)
	c.out = append(c.out[:0], c.out[len(c.out)-length:]...)
	return length > 0
}

// domainOf returns the end of a host's name that someone has registered, all of an address, or "".
func domainOf(name string) string {
	if mayBeAddress := lex.IsDigit(name[0]) || strings.Contains(name, ":"); mayBeAddress {
		if _, err := netip.ParseAddr(name); err == nil {
			return name
		}
	}
	registered, _ := publicsuffix.EffectiveTLDPlusOne(name) // which is empty after an error
	return registered
}

// A domainCache remembers the domains of recent hosts, which repeat even where URLs do not.
// A host has one slot, chosen by its hash, so that looking it up reads one line of the processor's cache.
type domainCache struct {
	slots    []domainSlot
	replaced int // since the cache last grew
}

type domainSlot struct {
	host                     [62]byte
	hostLength, domainLength uint8
}

// lengthOf returns the length of a host's domain.
func (c *domainCache) lengthOf(host []byte) int {
	const mostSlots = 1 << 16
	if len(host) > len(domainSlot{}.host) {
		return len(domainOf(lex.View(host)))
	}
	if c.replaced >= len(c.slots) && len(c.slots) < mostSlots {
		*c = domainCache{slots: make([]domainSlot, max(16*len(c.slots), 16))}
	}
	slot := &c.slots[xxh3.Hash(host)&uint64(len(c.slots)-1)]
	if !bytes.Equal(slot.host[:slot.hostLength], host) {
		slot.hostLength = uint8(copy(slot.host[:], host))
		slot.domainLength = uint8(len(domainOf(lex.View(host))))
		c.replaced++
	}
	return int(slot.domainLength)
}
