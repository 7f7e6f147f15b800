// Package zone names time zones in ways that mean the same on every machine, so that a job can store one.
package zone

import (
	"encoding/binary"
	"errors"
	"regexp"
	"time"
	_ "time/tzdata" // a job's zone must load on machines that have no zone files
)

var errUnknown = errors.New("unknown time zone")

// Load returns the zone of a name such as Europe/Paris, an offset such as +05:30,
// or a POSIX rule such as CET-1CEST,M3.5.0,M10.5.0/3. The empty name is UTC.
func Load(name string) (*time.Location, error) {
	if t, err := time.Parse("-07:00", name); err == nil {
		_, offset := t.Zone()
		return time.FixedZone(name, offset), nil
	}
	if name == "Local" { // it would mean something else on each machine
		return nil, errUnknown
	}
	zone, err := time.LoadLocation(name)
	// POSIX reads UTC+1 as an hour west, which nobody who types it means.
	if err != nil && !regexp.MustCompile(`^(UTC|GMT)[+-]`).MatchString(name) {
		return loadRule(name)
	}
	return zone, err
}

// loadRule reads a POSIX rule. Package time does so only at the foot of a TZif file (RFC 8536),
// so this makes one that has no transitions and one nameless time type.
func loadRule(rule string) (*time.Location, error) {
	block := append([]byte("TZif2"), make([]byte, 15+4*4)...)
	block = binary.BigEndian.AppendUint32(block, 1) // time types
	block = binary.BigEndian.AppendUint32(block, 1) // bytes of names
	block = append(block, make([]byte, 6+1)...)
	zone, err := time.LoadLocationFromTZData(rule, []byte(string(block)+string(block)+"\n"+rule+"\n"))
	if err != nil {
		return nil, err
	}
	if name, _ := time.Unix(0, 0).In(zone).Zone(); name == "" { // the rule was not understood
		return nil, errUnknown
	}
	return zone, nil
}
