package join

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/oschwald/maxminddb-golang/v2"

	"tally/internal/lex"
	"tally/internal/number"
	"tally/internal/stamp"
)

// A database is a MaxMind DB. A row is the offset of a record, and a column is a path in it, such as country.iso_code.
type database struct {
	reader  *maxminddb.Reader
	columns []string
	paths   [][]any // as the reader takes them: names of members, and positions in lists
}

func openDatabase(path string, memory int) (*database, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := readAll(file, memory) // and not mapped, since an update in place would then crash the process
	if err != nil {
		return nil, err
	}
	d := &database{}
	if d.reader, err = maxminddb.OpenBytes(data); err != nil {
		return nil, err
	}
	paths, err := d.samplePaths()
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		d.columns = append(d.columns, name)
		d.paths = append(d.paths, paths[name])
	}
	return d, err
}

// samplePaths lists the paths of the first records under each value of an address's first byte. A database has no schema to read.
func (d *database) samplePaths() (map[string][]any, error) {
	const perPrefix = 8
	paths := map[string][]any{}
	for first := range 256 {
		starts := []netip.Addr{netip.AddrFrom4([4]byte{byte(first)})}
		if d.reader.Metadata.IPVersion == 6 {
			starts = append(starts, netip.AddrFrom16([16]byte{byte(first)}))
		}
		for _, start := range starts {
			sampled := 0
			for result := range d.reader.NetworksWithin(netip.PrefixFrom(start, 8)) {
				var record any
				if err := result.Decode(&record); err != nil {
					return nil, err
				}
				addPaths(paths, "", nil, record)
				if sampled++; sampled == perPrefix {
					break
				}
			}
		}
	}
	return paths, nil
}

// addPaths names each plain value. A list stands for its first item, and a place with names also for its English one.
func addPaths(paths map[string][]any, name string, path []any, value any) {
	switch value := value.(type) {
	case map[string]any:
		for member, inner := range value {
			addPaths(paths, strings.TrimPrefix(name+"."+member, "."), append(slices.Clip(path), member), inner)
		}
		if english, found := paths[name+".names.en"]; found {
			paths[name] = english
		}
	case []any:
		if len(value) > 0 {
			addPaths(paths, name, append(slices.Clip(path), 0), value[0])
		}
	default:
		paths[cmp.Or(name, "value")] = path
	}
}

func (d *database) Columns() []string            { return d.columns }
func (d *database) Finder(bool) (Finder, error)  { return d, nil }
func (d *database) DateOrder(int) stamp.Order    { return "" }
func (d *database) Notation(int) number.Notation { return number.Notation{Mark: '.'} }

// Find takes an address, also with a port, or a network such as the function net gives.
func (d *database) Find(value []byte) (row int, found bool) {
	value, _, _ = bytes.Cut(value, []byte("/"))
	address, err := netip.ParseAddr(lex.View(value))
	if err != nil {
		withPort, err := netip.ParseAddrPort(lex.View(value))
		if err != nil {
			return 0, false
		}
		address = withPort.Addr()
	}
	result := d.reader.Lookup(address.Unmap())
	return int(result.Offset()), result.Found()
}

func (d *database) AppendCell(dst []byte, row, column int) []byte {
	var value any
	if d.reader.LookupOffset(uintptr(row)).DecodePath(&value, d.paths[column]...) != nil {
		return dst // this record has another shape
	}
	switch value := value.(type) {
	case nil, map[string]any, []any:
		return dst
	case float64:
		return strconv.AppendFloat(dst, value, 'f', -1, 64)
	}
	return fmt.Append(dst, value)
}
