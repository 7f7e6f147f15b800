// Package job is the definition language: what a job reads, keys and measures.
package job

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"tally/internal/expr"
	"tally/internal/lex"
)

// Limits on one record. Past them it is rejected.
const (
	MaxRecord = 16 << 20
	MaxKey    = 64 << 10
)

// A Definition is a job as its user wrote it. Each field has the name of its flag.
type Definition struct {
	Name       string `yaml:"name" json:"name"`
	Format     string `yaml:"format,omitempty" json:"format,omitempty"`
	Pattern    string `yaml:"pattern,omitempty" json:"pattern,omitempty"`
	Regex      string `yaml:"regex,omitempty" json:"regex,omitempty"`
	LogFormat  string `yaml:"log-format,omitempty" json:"log-format,omitempty"`
	Unwrap     string `yaml:"unwrap,omitempty" json:"unwrap,omitempty"`
	Multiline  string `yaml:"multiline,omitempty" json:"multiline,omitempty"`
	Columns    List   `yaml:"columns,omitempty,flow" json:"columns,omitempty"`
	MinColumns int    `yaml:"min-columns,omitempty" json:"min-columns,omitempty"`
	Key        List   `yaml:"key,omitempty,flow" json:"key,omitempty"`
	Split      string `yaml:"split,omitempty" json:"split,omitempty"`
	Stopwords  List   `yaml:"stopwords,omitempty,flow" json:"stopwords,omitempty"`
	Lower      bool   `yaml:"lower,omitempty" json:"lower,omitempty"`
	Where      Lines  `yaml:"where,omitempty" json:"where,omitempty"`
	Measure    List   `yaml:"measure,omitempty" json:"measure,omitempty"`
	Time       string `yaml:"time,omitempty" json:"time,omitempty"`
	TimeFormat string `yaml:"time-format,omitempty" json:"time-format,omitempty"`
	Timezone   string `yaml:"timezone,omitempty" json:"timezone,omitempty"`
	Bucket     string `yaml:"bucket,omitempty" json:"bucket,omitempty"`
	Keep       string `yaml:"keep,omitempty" json:"keep,omitempty"`
}

//go:embed builtin.yaml
var builtinYAML []byte

// Builtins returns the jobs that need no definition.
var Builtins = sync.OnceValue(func() []Definition {
	all, err := ParseYAML(builtinYAML)
	if err != nil {
		panic(err)
	}
	return all
})

// Builtin returns the built-in job of that name.
func Builtin(name string) (Definition, bool) {
	i := slices.IndexFunc(Builtins(), func(d Definition) bool { return d.Name == name })
	if i < 0 {
		return Definition{}, false
	}
	return Builtins()[i], true
}

// IsReserved reports whether a built-in job's name is closed to other definitions. People call their own jobs web too.
func IsReserved(name string) bool { return name != "web" }

// BuiltinNames lists the built-in jobs for a message.
func BuiltinNames() string {
	var names []string
	for _, d := range Builtins() {
		names = append(names, d.Name)
	}
	return strings.Join(names, ", ")
}

// JSON returns the form in which a definition is sent and stored.
func (d Definition) JSON() string {
	text, _ := json.Marshal(d) // it has nothing that can fail
	return string(text)
}

// CompileJSON compiles what JSON returned.
func CompileJSON(text string) (*Plan, error) {
	var d Definition
	if err := json.Unmarshal([]byte(text), &d); err != nil {
		return nil, err
	}
	return d.Compile()
}

// IsBare reports whether d is only a name.
func (d Definition) IsBare() bool { return reflect.DeepEqual(d, Definition{Name: d.Name}) }

// Flags returns the names of the flags that make a definition.
func Flags() []string { return fieldNames()[1:] }

// With returns d with some flags as given has them, also where that is unset.
// A new way to read a line takes the place of the old one, unless it refines that.
func (d Definition) With(given Definition, flags []string) Definition {
	changed, from := reflect.ValueOf(&d).Elem(), reflect.ValueOf(given)
	for i, flag := range fieldNames() {
		if slices.Contains(flags, flag) {
			changed.Field(i).Set(from.Field(i))
		}
	}
	d.Where = slices.DeleteFunc(slices.Clone(d.Where), func(condition string) bool { return condition == "" })
	if d.hasRivalWays() {
		d.Format, d.Pattern, d.Regex, d.LogFormat = given.Format, given.Pattern, given.Regex, given.LogFormat
	}
	return d
}

// hasRivalWays reports whether d has more than one way to read a line.
func (d Definition) hasRivalWays() bool {
	ways := slices.DeleteFunc([]string{d.Format, d.Pattern, d.Regex, d.LogFormat}, func(s string) bool { return s == "" })
	refinesFormat := d.Format == "chat" && d.Pattern != "" || d.Format == "access" && d.LogFormat != ""
	return len(ways) > 1+lex.One(refinesFormat)
}

// Contradictions describes each field that given sets to something else than d has.
func (d Definition) Contradictions(given Definition) []string {
	var found []string
	// With defaults filled in, naming a default contradicts nothing.
	has := reflect.ValueOf(d.withDefaults())
	raw, wants := reflect.ValueOf(given), reflect.ValueOf(given.withDefaults())
	for i, flag := range fieldNames() {
		stored, wanted := describe(has.Field(i)), describe(wants.Field(i))
		same := stored == wanted
		switch flag {
		case "columns", "time":
			same = strings.EqualFold(stored, wanted)
		case "key", "measure":
			same = slices.EqualFunc(itemsOf(has.Field(i)), itemsOf(wants.Field(i)), sameColumn)
		case "where":
			same = slices.EqualFunc(d.Where, given.Where, sameExpression)
		case "bucket", "keep":
			a, _ := ParseDuration(has.Field(i).String())
			b, _ := ParseDuration(wants.Field(i).String())
			same = a == b
		}
		if !raw.Field(i).IsZero() && !same {
			found = append(found, fmt.Sprintf("--%s is %s, not %s", flag, stored, wanted))
		}
	}
	return found
}

// sameExpression reports whether two texts differ only in spaces, in the case of
// names and keywords, or in backquotes that a field's name can do without.
func sameExpression(a, b string) bool {
	scope := expr.Scope{IsOpen: true}
	x, errX := scope.Parse(a)
	y, errY := scope.Parse(b)
	if errX == nil && errY == nil && x.Equal(y) {
		return true
	}
	name := expr.FieldOf(b)
	return a == b || a == expr.QuoteName(name)+strings.TrimPrefix(strings.TrimSpace(b), name)
}

// sameColumn is sameExpression for a key's field or a measure.
func sameColumn(a, b string) bool {
	bare := strings.ReplaceAll(a, "`", "")
	hasText := strings.ContainsAny(b, `"'=~`) // whose case matters
	return bare == b || !hasText && strings.EqualFold(bare, b) || sameExpression(a, b)
}

func itemsOf(list reflect.Value) []string {
	items := make([]string, list.Len())
	for i := range items {
		items[i] = strings.TrimSpace(list.Index(i).String())
	}
	return items
}

func describe(field reflect.Value) string {
	switch {
	case field.IsZero():
		return "unset"
	case field.Kind() == reflect.Slice:
		return "'" + strings.Join(itemsOf(field), ",") + "'"
	}
	return fmt.Sprintf("'%v'", field)
}

func (d Definition) withDefaults() Definition {
	if len(d.Key) == 0 && d.Pattern == "" && d.Regex == "" && d.LogFormat == "" {
		switch d.Format {
		case "", "lines":
			d.Format, d.Key = "lines", List{"line"}
		case "chat":
			d.Key = List{"author"}
		}
	}
	if d.Split == `\t` {
		d.Split = "\t"
	}
	if d.Bucket == "" {
		d.Bucket = "1m"
	}
	d.Measure = slices.DeleteFunc(slices.Clone(d.Measure), func(m string) bool { return m == "count" })
	return d
}
