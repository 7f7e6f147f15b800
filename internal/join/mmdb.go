package join

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/oschwald/maxminddb-golang/v2"

	"tally/internal/expr"
	"tally/internal/lex"
	"tally/internal/number"
	"tally/internal/source"
)

// A database is a MaxMind DB. A row is one more than the offset of a record, and a column is a path in it, such as country.iso_code.
type database struct {
	reader  *maxminddb.Reader
	columns []string
	paths   [][]any // as the reader takes them: names of members, and positions in lists
}

func openDatabase(file source.File, memory int) (*database, error) {
	opened, err := os.Open(file.Name)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	data, err := readAll(opened, file, min(memory, math.MaxInt32)) // and not mapped, since an update in place would then crash the process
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

func (d *database) Columns() []string           { return d.columns }
func (d *database) Finder(bool) (Finder, error) { return d, nil }
func (d *database) Spelling(int) Spelling       { return Spelling{Notation: number.Notation{Mark: '.'}} }

// Find takes an address, also with a port, or a network such as the function net gives.
func (d *database) Find(rows []uint32, text *lex.Text, values []lex.Span) {
	for i, value := range values {
		rows[i] = NoRow
		network, isNetwork := expr.ParseNetwork(text.Bytes(value))
		if result := d.reader.Lookup(network.Addr()); isNetwork && result.Found() {
			rows[i] = uint32(result.Offset()) + 1
		}
	}
}

func (d *database) Cells(cells []lex.Span, text *lex.Text, column int, rows []uint32) {
	for i, row := range rows {
		start := len(text.Extra)
		text.Extra = d.appendCell(text.Extra, row, column)
		cells[i] = text.Since(start)
	}
}

func (d *database) appendCell(dst []byte, row uint32, column int) []byte {
	var value any
	if row == NoRow || d.reader.LookupOffset(uintptr(row-1)).DecodePath(&value, d.paths[column]...) != nil {
		return dst // a record may have another shape
	}
	switch value := value.(type) {
	case nil, map[string]any, []any:
		return dst
	case float64:
		return strconv.AppendFloat(dst, value, 'f', -1, 64)
	}
	return fmt.Append(dst, value)
}
