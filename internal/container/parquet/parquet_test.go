package parquet

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/format"
)

func decode(raw []byte, fields ...string) (string, error) {
	f, err := Open(bytes.NewReader(raw), int64(len(raw)), fields, Folding{})
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = f.Decode(&text, func(int64) {})
	return text.String(), err
}

// body returns the decoded text without its header or opening, and with | after each cell.
func body(t *testing.T, raw []byte, fields ...string) string {
	t.Helper()
	text, err := decode(raw, fields...)
	if err != nil {
		t.Fatal(err)
	}
	if text[0] == '{' {
		return "{" + text[strings.Index(text, `"`+fields[0]+`":`):]
	}
	_, text, _ = strings.Cut(text, "\n")
	return strings.ReplaceAll(text, "\x1f", "|")
}

func sample(t *testing.T, name string) []byte {
	t.Helper()
	raw, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return raw
}

func TestValuesAreThoseThatDuckDBWrote(t *testing.T) {
	for fields, want := range map[string]string{
		"flag tiny u32 u64": "true|-128|1|18446744073709551615|\n||||\nfalse|0|4294967295|0|\n",
		"single double":     "0.1|1e+21|\n||\nNaN|2|\n",
		"d4 d18 d38":        "-0.05|12345678.901|-1234567890123456789012345678.0123456789|\n|||\n99.99|0.000|0.5000000000|\n",
		"day clock local":   "1969-12-31|23:59:58.5|1969-12-31T23:59:59.25|\n|||\n2026-03-14|00:00:00|2026-03-14T00:00:00|\n",
		"instant nanos":     "2026-03-14T08:00:00Z|2026-03-14T10:00:00.000000001|\n||\n1970-01-01T00:00:00Z|1970-01-01T00:00:00|\n",
		"ID text":           "00112233-4455-6677-8899-aabbccddeeff|two\x1bJlines, \"quoted\"|\n||\n||\n",
		"place.city 1":      "Oslo|true|\n||\n|false|\n",
		"tags grid.0":       `{"tags":["a",null,"b"],"grid":[[1,2],[],null]}` + "\n" + `{"tags":null,"grid":null}` + "\n" + `{"tags":[],"grid":[[3]]}` + "\n",
		"place prices day": `{"place":{"city":"Oslo","zips":[1]},"prices":{"7":1.50},"day":"1969-12-31"}` + "\n" +
			`{"place":null,"prices":null,"day":null}` + "\n" + `{"place":{"city":null,"zips":[]},"prices":{},"day":"2026-03-14"}` + "\n",
	} {
		for _, name := range []string{"snappy.parquet", "zstd-v2.parquet"} {
			if got := body(t, sample(t, name), strings.Fields(fields)...); got != want {
				t.Errorf("%s of %s:\n%q, want\n%q", fields, name, got, want)
			}
		}
	}
}

type event struct {
	Name  *string  `parquet:"name,optional,dict" json:"name"`
	Note  string   `parquet:"note" json:"note"`
	Size  int64    `parquet:"size,delta" json:"size"`
	Tags  []string `parquet:"tags,list" json:"tags"`
	Plain []int32  `parquet:"plain" json:"plain"` // repeated, without a list around it
}

func write(t *testing.T, events []event, options ...pq.WriterOption) []byte {
	t.Helper()
	var raw bytes.Buffer
	if err := pq.Write(&raw, events, options...); err != nil {
		t.Fatal(err)
	}
	return raw.Bytes()
}

func someEvents(n int) (events []event) {
	random := rand.New(rand.NewPCG(1, 2))
	for range n {
		e := event{Note: strings.Repeat("n", random.IntN(90)), Size: random.Int64() >> random.IntN(64), Tags: []string{}, Plain: []int32{}}
		if random.IntN(4) > 0 {
			e.Name = new(fmt.Sprint("user", random.IntN(50)))
		}
		for range random.IntN(4) {
			e.Tags = append(e.Tags, fmt.Sprint(random.IntN(9)))
			e.Plain = append(e.Plain, random.Int32N(9))
		}
		events = append(events, e)
	}
	return events
}

func TestCompressionPagesAndGroupsChangeNothing(t *testing.T) {
	events := someEvents(4000)
	var flat, nested bytes.Buffer
	for _, e := range events {
		name := ""
		if e.Name != nil {
			name = *e.Name
		}
		fmt.Fprintf(&flat, "%s|%s|%d|\n", name, e.Note, e.Size)
		if err := json.NewEncoder(&nested).Encode(e); err != nil {
			t.Fatal(err)
		}
	}
	for i, codec := range []compress.Codec{&pq.Uncompressed, &pq.Snappy, &pq.Gzip, &pq.Brotli, &pq.Zstd, &pq.Lz4Raw} {
		raw := write(t, events, pq.Compression(codec), pq.DataPageVersion(1+i%2), pq.PageBufferSize(2000<<i), pq.MaxRowsPerRowGroup(int64(4000/(i+1))))
		if body(t, raw, "name", "note", "size") != flat.String() || body(t, raw, "name", "note", "size", "tags", "plain") != nested.String() {
			t.Errorf("%v: the text is not that of the rows written", codec)
		}
	}
}

func TestOnlyALongerExportStartsAlike(t *testing.T) {
	events := someEvents(20)
	other := append([]event{}, events...)
	other[0].Size++
	for _, field := range []string{"name", "tags"} {
		short, _ := decode(write(t, events[:10]), field)
		long, _ := decode(write(t, events), field)
		different, _ := decode(write(t, other), field)
		if short == "" || !strings.HasPrefix(long, short) || strings.HasPrefix(different, short) {
			t.Errorf("%s:\n%q\n%q\n%q", field, short, long, different)
		}
	}
}

func TestDamageIsAnErrorAndNoPanic(t *testing.T) {
	raw := sample(t, "snappy.parquet")
	if _, err := decode(raw[:len(raw)-1], "day"); err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("a file that is cut short: %v", err)
	}
	refused := 0
	for at := 4; at < len(raw); at += 13 {
		damaged := bytes.Clone(raw)
		damaged[at] ^= 0x15
		if _, err := decode(damaged, "d38", "tags", "grid", "prices"); err != nil {
			refused++
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func TestFoldedRowsHaveTheSameCountsAndSums(t *testing.T) {
	type sale struct {
		Shop  *string `parquet:"shop,optional,dict"`
		Day   int32   `parquet:"day,dict"`
		Cents *int64  `parquet:"cents,optional"`
		Items int32   `parquet:"items,dict"`
	}
	type totals struct{ count, cents, items int64 }
	random, sales, want := rand.New(rand.NewPCG(3, 4)), make([]sale, 2*plainRows), map[string]totals{}
	for i := range sales {
		s, shop := sale{Day: random.Int32N(9), Items: random.Int32N(7) - 2}, ""
		if random.IntN(4) > 0 {
			shop = fmt.Sprint("shop", random.IntN(20))
			s.Shop = &shop
		}
		var cents int64
		if random.IntN(4) > 0 {
			cents = random.Int64N(2000) - 500
			s.Cents = &cents
		}
		if i == len(sales)-9 { // too large to be added up in the rowFolder
			cents, s.Cents = 1<<61, &cents
		}
		key := fmt.Sprint(shop, "|", s.Day)
		sales[i], want[key] = s, totals{want[key].count + 1, want[key].cents + cents, want[key].items + int64(s.Items)}
	}
	var raw bytes.Buffer
	if err := pq.Write(&raw, sales, pq.MaxRowsPerRowGroup(70_000), pq.PageBufferSize(9000)); err != nil {
		t.Fatal(err)
	}
	f, err := Open(bytes.NewReader(raw.Bytes()), int64(raw.Len()), []string{"shop", "day", "cents", "items"}, Folding{true, []string{"cents", "items"}})
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := f.Decode(&text, func(int64) {}); err != nil {
		t.Fatal(err)
	}
	got, lines := map[string]totals{}, strings.Split(strings.TrimSpace(text.String()), "\n")[1:]
	for _, line := range lines {
		weight := int64(1)
		if line[0] == '\x1d' {
			weight, line = 1<<(line[1]-'A'), line[2:]
		}
		cells := strings.Split(line, "\x1f")
		cents, _ := strconv.ParseInt(cells[2], 10, 64)
		items, _ := strconv.ParseInt(cells[3], 10, 64)
		key := cells[0] + "|" + cells[1]
		got[key] = totals{got[key].count + weight, got[key].cents + weight*cents, got[key].items + weight*items}
	}
	if !maps.Equal(got, want) || len(lines) > plainRows*5/4 {
		t.Errorf("%d lines give\n%v, want\n%v", len(lines), got, want)
	}
}

func TestLZ4(t *testing.T) {
	const one, other = "\x30abc", "\x20de" // blocks of literals
	for packed, isGood := range map[string]bool{
		"\x00\x00\x00\x05\x00\x00\x00\x04" + one + "\x00\x00\x00\x03" + other:                 true,
		"\x00\x00\x00\x03\x00\x00\x00\x04" + one + "\x00\x00\x00\x02\x00\x00\x00\x03" + other: true,
		"\x50abcde":                              true,
		"\x00\x00\x00\x05\x00\x00\x00\x04" + one: false,
		"\xf0abcde":                              false,
	} {
		if text, err := decompress(format.Lz4, make([]byte, 5), []byte(packed)); isGood != (err == nil && string(text) == "abcde") {
			t.Errorf("%q: %q, %v", packed, text, err)
		}
	}
}

func TestDuckDBsLargeUnsignedDeltas(t *testing.T) {
	if got, want := body(t, sample(t, "unsigned-v2.parquet"), "u32"), "4294967295|\n0|\n3000000000|\n"; got != want {
		t.Errorf("%q, want %q", got, want)
	}
}
