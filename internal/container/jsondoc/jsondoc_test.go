package jsondoc

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
)

func decode(document, path string) (string, error) {
	var lines strings.Builder
	out := bufio.NewWriter(&lines)
	err := errors.Join(Decode(out, iotest.HalfReader(strings.NewReader(document)), path), out.Flush())
	return lines.String(), err
}

func randomValue(random *rand.Rand, depth int) any {
	switch kind := random.IntN(6); {
	case depth > 0 && kind == 0:
		list := []any{}
		for range random.IntN(4) {
			list = append(list, randomValue(random, depth-1))
		}
		return list
	case depth > 0 && kind == 1:
		return map[string]any{"a]": randomValue(random, depth-1), `"{\`: randomValue(random, depth-1)}
	case kind == 2:
		return random.IntN(1000)
	}
	text := make([]byte, random.IntN(1<<random.IntN(9)))
	for i := range text {
		text[i] = "\\\\\\\"{}[],:\n x"[random.IntN(13)]
	}
	return string(text)
}

func TestRecordsAreThoseOfEncodingJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	records := []any{strings.Repeat(`\`, 3*usualWindow)}
	for range 10000 {
		records = append(records, randomValue(random, 4))
	}
	for _, indent := range []string{"", "\t"} {
		var document bytes.Buffer
		encoder := json.NewEncoder(&document)
		encoder.SetIndent("", indent)
		if err := encoder.Encode(map[string]any{"before": records, "data": map[string]any{"rows": records}, "end": 1}); err != nil {
			t.Fatal(err)
		}
		text, err := decode(document.String(), "data.rows")
		lines := strings.Split(text, "\n")
		if err != nil || len(lines) != len(records)+1 {
			t.Fatalf("%d lines, %v", len(lines), err)
		}
		for i, record := range records {
			var got bytes.Buffer
			want, _ := json.Marshal(record)
			if err := json.Compact(&got, []byte(lines[i])); err != nil || got.String() != string(want) {
				t.Fatalf("record %d is %s, want %s", i, lines[i], want)
			}
		}
	}
}

func TestPathsAndDamage(t *testing.T) {
	for _, c := range []struct{ document, path, want string }{
		{`[{"k":1}] [{"k":2}]`, Top, "{\"k\":1}\n{\"k\":2}\n"},
		{"{\r\n \"k\": 1\r\n}\r\n{\"k\":2}", Top, "{ \"k\": 1 }\n{\"k\":2}\n"},
		{`{"a":[{"b":[1,2]},{"b":[3]},{}]}`, ".a[].b[]", "1\n2\n3\n"},
		{`{"a.b":{"\u0063":[true]}}`, "a.b.c", "true\n"},
		{"[{\r \"k\": 1\r}]", Top, "{ \"k\": 1 }\n"},
		{`{"a":[]}`, "a", ""},
		{`{"a":{}}`, "a", `no array at "a"`},
		{`[{"k":1},{"k":`, Top, "cut short"},
		{`[{"k":1}`, Top, "cut short"},
		{`[{"k":1} {"k":2}]`, Top, "damaged at byte 9"},
		{`[{"k":1},]`, Top, "damaged at byte 9"},
		{`[{"k":1}] x`, Top, "damaged at byte 10"},
		{strings.Repeat("[", 2000), "a", "nested over 1,000 deep"},
	} {
		got, err := decode(c.document, c.path)
		if err == nil && got != c.want || err != nil && (c.want == "" || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%.40s: %q, %v; want %q", c.document, got, err, c.want)
		}
	}
}

func TestFind(t *testing.T) {
	long := strings.Repeat("x", 5000)
	for _, c := range []struct {
		text         string
		expectsLines bool
		want         string
	}{
		{`[{"k":1}]`, false, Top},
		{` [ ]`, false, Top},
		{`[{"k":NaN},{"k":oops}]`, false, Top},
		{`[{main}] started`, false, ""},
		{`[{"k":1}],2` + "\n", false, ""},
		{`[10:00] Ann: hi`, false, ""},
		{`{"k":1}`, false, ""},
		{`{"k":1,"items":[{"x":1}]}`, false, ""},
		{`{"items":[{"k":1}]}` + "\n" + `{"k":2}`, false, ""},
		{`{"items":[{"k":"` + long + `"}]}` + "\n" + `{"k":2}`, false, ""},
		{`{"k":` + "\n" + `{"k":1}` + "\n" + `{"k":2}`, false, ""},
		{`{"items":[{"k":1}]}`, true, "items"},
		{`{"k":0,"items":[{"k":1}]}`, true, ""},
		{`{"k":0,"items":[{"k":1}]}`, false, "items"},
		{`{"n":[1],"a":{"note":"` + long + `","b":[{"k":1}]}}`, false, "a.b"},
		{`{"items":[]}`, false, "items"},
		{"{\n\"k\":1,\"items\":[{\"x\":1}]}", false, Top},
		{"{\n\"k\":1}\n{\n\"k\":2}", false, Top},
		{"{\n\"items\":[{\"k\":1}]}\n{\n\"items\":[]}", false, "items"},
		{`{"a":[{"k":1}],"b":[{"k":1}]}`, false, `this JSON document has several arrays of objects: give --records with one of "a", "b"`},
		{"{\n // note\n \"a\": []}", false, "the JSON document is damaged in line 2: invalid character '/' looking for beginning of object key string"},
		{"{\n \"a\": [],\n}", false, "the JSON document is damaged in line 3: invalid character '}' looking for beginning of object key string"},
		{`{"a":[{"k":1},`, false, ErrCutShort.Error()},
	} {
		open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(c.text)), nil }
		got, err := Search{Head: []byte(c.text[:min(len(c.text), 4096)]), Text: open, Keys: []string{"k"}, ExpectsLines: c.expectsLines}.Find()
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%.60s: %q, want %q", c.text, got, c.want)
		}
	}
}

func TestCommentsAndFencesAreBlanked(t *testing.T) {
	for text, want := range map[string]string{
		"```json\n[{\"k\":1}]\n```\n":                   `[{"k":1}]`,
		"/* a ** b **/ {\n\"k\": \"\\\"//x\" // \"y\n}": `{"k":"\"//x"}`,
		"// c\n[{\"k\":1},{\"k\":1/23}]":                `[{"k":1},{"k":1/3}]`, // no comment, and still no JSON
		"{\n\"url\": \"https://a/*\"}":                  "",
		"{\"k\":1} // a\n{\"k\":2}\n":                   "",
		"// a program\nint x;":                          "",
	} {
		var got []byte
		if HasComments([]byte(text)) {
			got, _ = io.ReadAll(WithoutComments(io.NopCloser(iotest.OneByteReader(strings.NewReader(text)))))
		}
		if string(bytes.Join(bytes.Fields(got), nil)) != want {
			t.Errorf("%q gives %q, want %s", text, got, want)
		}
	}
}

func TestASecondArrayIsFoundAfterALongOne(t *testing.T) {
	document := `{"a":{"rows":[` + strings.Repeat(`{"k":"`+strings.Repeat("x", 1<<20)+`"},`, 18) + `{}],"more":[{"k":1}]}}`
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(document)), nil }
	path, err := Search{Head: []byte(document[:4096]), Text: open, Keys: []string{"k"}}.Find()
	if path != "a.rows" || err != nil {
		t.Fatalf("%q, %v", path, err)
	}
	err = DecodeOnly(bufio.NewWriter(io.Discard), strings.NewReader(document), path)
	if err == nil || !strings.Contains(err.Error(), `one of "a.rows", "a.more"`) {
		t.Error(err)
	}
}
