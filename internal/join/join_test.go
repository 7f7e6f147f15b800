package join

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"tally/internal/lex"
)

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// cell returns a column of the row that a value finds.
func cell(t *testing.T, j Join, lower bool, value, column string) string {
	t.Helper()
	table, err := j.Load(1 << 20)
	if err != nil {
		t.Fatal(err)
	}
	finder, err := table.Finder(lower)
	if err != nil || !slices.Contains(table.Columns(), column) {
		t.Fatalf("the columns are %q (%v)", table.Columns(), err)
	}
	var text lex.Text
	rows, spans := make([]uint32, 1), []lex.Span{text.Append(value)}
	if finder.Find(rows, &text, spans); rows[0] == NoRow {
		return "no row"
	}
	table.Cells(spans, &text, slices.Index(table.Columns(), column), rows)
	return string(text.Bytes(spans[0]))
}

func TestATableIsReadAsSavedAndAgainWhenItChanges(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "a=b.csv"), "\ufeffName;dc:id\r\n\"x;\"\"y\"\"\"; Ann \r\n;\r\n")
	j, err := Parse(path + ":DC:id=who")
	if err != nil || j.Field != "who" {
		t.Fatalf("%+v, %v", j, err)
	}
	got := []string{cell(t, j, false, "Ann", "Name"), cell(t, j, false, "ann", "Name"), cell(t, j, true, "ann", "Name")}
	if want := []string{`x;"y"`, "no row", `x;"y"`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	write(t, path, "Name,dc:id\nz,Ann\n")
	if got := cell(t, j, false, "Ann", "Name"); got != "z" {
		t.Errorf("after a change, got %q", got)
	}
	write(t, path, "Name,dc:id\nseven,7.0\n")
	if got := cell(t, j, false, "7", "Name") + cell(t, j, false, "7.0", "Name"); got != "sevenseven" {
		t.Errorf("by whole numbers with a point, got %q", got)
	}
	write(t, path, "Name,dc:id\nz,Ann\ny,Bo\n")
	if _, err := j.Load(100); !errors.Is(err, errTooLarge) {
		t.Errorf("past its memory: %v", err)
	}
}

func TestEveryRowOfALargeTableIsFound(t *testing.T) {
	const rows = 3000
	id := func(row int) string { return fmt.Sprintf("%0*d", 1+row%40, row) } // short and long ones
	file := []byte("id,row")
	var text lex.Text
	var values []lex.Span
	for row := 1; row <= rows; row++ {
		file = fmt.Appendf(file, "\n%s,%d", id(row), row)
		values = append(values, text.Append(id(row)), text.Append(id(row)+"x"))
	}
	table, err := (&File{Path: write(t, filepath.Join(t.TempDir(), "large.csv"), string(file)), Column: "id"}).Load(1 << 20)
	if err != nil {
		t.Fatal(err)
	}
	finder, _ := table.Finder(false)
	found := make([]uint32, len(values))
	finder.Find(found, &text, values)
	for row := 1; row <= rows; row++ {
		if got := found[2*row-2 : 2*row]; int(got[0]) != row || got[1] != NoRow {
			t.Fatalf("%s and a value like it found the rows %v", id(row), got)
		}
	}
}

// In the MaxMind DB format a value's first byte has its type above five bits of size.
func text(s string) string { return string([]byte{2<<5 | byte(len(s))}) + s }
func small(n byte) string  { return string([]byte{5<<5 | 1, n}) }

func object(namesAndValues ...string) string {
	encoded := string([]byte{7<<5 | byte(len(namesAndValues)/2)})
	for pair := range slices.Chunk(namesAndValues, 2) {
		encoded += text(pair[0]) + pair[1]
	}
	return encoded
}

func TestADatabaseFindsAddresses(t *testing.T) {
	// The tree has one node. It sends 0.0.0.0/1 to no record, and 128.0.0.0/1 to the first.
	const tree, separator = "\x00\x00\x01\x00\x00\x11", 16
	record := object("country", object("iso_code", text("NO"), "names", object("en", text("Norway"))), "asn", small(7))
	metadata := object("node_count", small(1), "record_size", small(24), "ip_version", small(4), "binary_format_major_version", small(2))
	path := write(t, filepath.Join(t.TempDir(), "geo.mmdb"), tree+string(make([]byte, separator))+record+"\xab\xcd\xefMaxMind.com"+metadata)
	j, err := Parse(path + "=client")
	if err != nil || j.Field != "client" {
		t.Fatalf("%+v, %v", j, err)
	}
	for question, want := range map[[2]string]string{
		{"192.0.2.1", "country"}:                 "Norway",
		{"::ffff:192.0.2.1", "country.iso_code"}: "NO",
		{"192.0.2.0/24", "asn"}:                  "7",
		{"192.0.2.1:443", "asn"}:                 "7",
		{"10.0.0.1", "country"}:                  "no row",
		{"2001:db8::1", "country"}:               "no row",
		{"example.org", "country"}:               "no row",
	} {
		if got := cell(t, j, false, question[0], question[1]); got != want {
			t.Errorf("%q: got %q, want %q", question, got, want)
		}
	}
}
