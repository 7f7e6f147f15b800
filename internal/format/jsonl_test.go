package format

import (
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"tally/internal/format/parse"
	"tally/internal/job"
)

func TestJSONLines(t *testing.T) {
	const k = "format: jsonl, key: k"
	nested := func(depth int) string {
		return `{"k":"a","v":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}\n"
	}
	run(t, []example{
		{name: "values", job: k, input: `{"k":"a"}` + "\n" + ` { "k" : 1.50 } ` + "\r\n" + `{"k":null}` + "\n" + `{"k":true}` + "\n{}\n" + `{"k":{"a":1}}`,
			want: `a; 1.50; ; true; ; {"a":1}`, note: "none"},
		{name: "escapes", job: k, input: `{"\u006b":"\"\n\u00e9\ud83d\ude00\ud83d\/"}`, want: "\"\né😀\ufffd/"},
		{name: "bytes that are not UTF-8", job: k, input: "{\"k\":\"caf\xe9\"}", want: "caf\xe9"},
		{name: "paths", job: "format: jsonl, key: a.b.c", input: `{"a":{"b":{"c":1}}}` + "\n" + `{"a.b":{"c":2}}` + "\n" + `{"a.b.c":3}` + "\n" + `{"a":4,"c":5}`, want: "1; 2; 3; "},
		{name: "indexes", job: `format: jsonl, key: [a.1, "a[0].b"]`, input: `{"a":[{"b":"x"},"y"]}`, want: "y|x"},
		{name: "any case", job: "format: jsonl, key: [User.name, user.É]", input: `{"USER":{" Name":"a","e\u0301":"b"}}` + "\n" + `{"USER":{" Name":"c","e\u0301":"d"}}`, want: "a|b; c|d"},
		{name: "exact case first", job: "format: jsonl, key: [t, T]", input: `{"t":1,"T":2}` + "\n" + `{"t":3,"T":4}`, want: "1|2; 3|4"},
		{name: "arrays", job: "format: jsonl, key: [a, k]", input: `{"a":[1],"k":["x\t",2,null,[3]]}` + "\n" + `{"a":1,"k":"y"}` + "\n" + `{"a":2,"k":["z"]}`,
			want: "[1]|<x\t><2><><[3]>; 1|y; 2|<z>"},
		{name: "bad records", job: k, input: `{"k":"a",}` + "\n" + `{"k":"b"}` + "\n[1]\n" + `{"k":"c"} x` + "\n" + `{"k":"d"}`,
			want: "b; d; rejected at 0: invalid JSON; rejected at 21: not a JSON object; rejected at 25: invalid JSON"},
		{name: "depth", job: k, input: nested(1000) + nested(1001), want: "a; rejected at 2013: JSON nested over 1,000 deep"},
		{name: "fences and joined files", job: k, input: "```json\n" + `{"k":1}` + "\n\ufeff" + `{"k":2}` + "\n```\n", want: "1; 2"},
		{name: "a rare key", job: k, input: strings.Repeat(`{"other":1}`+"\n", 9000) + `{"k":"a"}`, want: "…; a"},
		{name: "a long first record", job: "key: k", input: `{"v":"` + strings.Repeat("x", 70_000) + `","k":"a"}`, want: "a", note: "jsonl"},
		{name: "no such key", job: k, input: `{"user":{"name":"a"},"n":1}`, refusal: `"n", "user.name"`, tooFew: true},
		{name: "no such measure", job: k + ", measure: sum:m", input: `{"k":"a"}`, want: "a|none", refusal: `no record has the field "m"`, tooFew: true},
		{name: "an array", job: k, input: `[{"k":1},{"k":2}]`, refusal: "jq -c '.[]'"},
		{name: "an array of lines", job: k, input: "[\n" + `{"k":1},` + "\n" + `{"k":2}` + "\n]\n", refusal: "jq -c '.[]'"},
		{name: "pretty", job: "key: k", input: "{\n  \"k\": 1\n}\n", refusal: "jq -c '.'"},
		{name: "a chat export", job: "chat", file: "result.json", input: "{\n \"name\": \"Club\",\n \"messages\": [\n", refusal: `jq -c '.messages[]' "result.json"`},
		{name: "a chat export on one line", job: "chat", input: `{"messages":[{"from":"Ann"}]}`, refusal: "jq -c '.messages[]'"},
		{name: "JSON in a first column", job: "format: tsv, key: 1", input: "[\"a\"]\t1\n[\"b\"]\t2\n", want: `["a"]; ["b"]`},
		{name: "one record cut short", job: k, input: `{"k":"a`, want: "rejected at 0: invalid JSON"},
		{name: "read as CSV", job: "hobbies", input: `{"k":1}` + "\n" + `{"k":2}`, refusal: "--format jsonl"},
	})
}

// oracle returns the text of the value at a path, as encoding/json reads it.
func oracle(t *testing.T, value json.RawMessage, path ...string) string {
	for _, name := range path {
		var members map[string]json.RawMessage
		if json.Unmarshal(value, &members) != nil || members[name] == nil {
			return ""
		}
		value = members[name]
	}
	if value[0] != '"' && value[0] != 'n' {
		return string(value)
	}
	var text string
	if err := json.Unmarshal(value, &text); err != nil {
		t.Fatal(err)
	}
	return text
}

const jsonJob = `format: jsonl, key: ["$", "#.@", "~"]` // names without case; the last never occurs

func checkJSON(t *testing.T, plan *job.Plan, text string) {
	t.Helper()
	got := parseAnyCut(t, plan, parse.Dialect{Format: "jsonl", Newline: '\n'}, []byte(text))
	if strings.ContainsAny(text, "\x00`~\ufeff") || len(text) > 1000 {
		return
	}
	var want []string
	rejects, sameNames := 0, utf8.ValidString(text) && !looseNames.MatchString(text)
	for line := range strings.Lines(text) {
		switch {
		case parse.IsBlank([]byte(line), 0):
		case !json.Valid([]byte(line)) || strings.TrimSpace(line)[0] != '{':
			rejects++
		default:
			want = append(want, oracle(t, []byte(line), "$")+"|"+oracle(t, []byte(line), "#", "@")+"|")
			sameNames = sameNames && strings.Count(line, "#") < 2
		}
	}
	if len(got.rejects) != rejects || len(got.rows) != len(want) || sameNames && !slices.Equal(got.rows, want) {
		t.Fatalf("%q: got %q, want %q and %d rejects", text, got, want, rejects)
	}
}

// looseNames finds what may match a name here, but not in encoding/json.
var looseNames = regexp.MustCompile(`[^"][$#@]|[$#@][^"]|\\u002[34]|\\u0040`)

func randomJSON(random *rand.Rand, depth int) string {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	kind := random.IntN(6)
	if depth > 0 && (kind > 1 || depth > 3) {
		return pick(`""`, `"a b"`, `"\u00e9\\\""`, `"`+strings.Repeat("long ", 15)+`"`, "0", "-1.5e+3", "12", "true", "false", "null")
	}
	items := make([]string, random.IntN(4))
	for i := range items {
		if items[i] = pick("", "", " ") + randomJSON(random, depth+1); kind != 1 {
			items[i] = pick(`"$"`, `"#"`, `"@"`, `"x"`, `"\t"`) + pick(":", ":", " :") + items[i]
		}
	}
	if kind == 1 {
		return "[" + strings.Join(items, ",") + "]"
	}
	return "{" + strings.Join(items, ",") + "}"
}

func TestJSONMatchesEncodingJSON(t *testing.T) {
	plan, random := compile(t, jsonJob), rand.New(rand.NewPCG(2, 2))
	for range 1500 {
		// A damaged copy follows each record, which also tries the shape just learnt.
		line := randomJSON(random, 0)
		at := random.IntN(len(line))
		damaged := line[:at] + randomText(random, 1, `"`, `\`, ",", ":", "{", "}", "[", "]", "0", "e", ".", "-", "\t", " ") + line[at+random.IntN(2):]
		checkJSON(t, plan, line+"\n"+damaged+"\n"+line)
	}
}

func FuzzJSON(f *testing.F) {
	f.Add(`{"$":"a\u00e9","#":{"@":[1,-2.5e3,null]}}` + "\n" + `{"$":true,"#":{"@":"\ud83d\ude00"}}`)
	plan := compile(f, jsonJob)
	f.Fuzz(func(t *testing.T, text string) { checkJSON(t, plan, text) })
}
