// Package job is the definition language: what a job reads, keys and measures.
package job

import (
	"encoding/json"
	"reflect"
	"slices"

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
	if d.hasSeveralFormats() {
		d.Format, d.Pattern, d.Regex, d.LogFormat = given.Format, given.Pattern, given.Regex, given.LogFormat
	}
	return d
}

// hasSeveralFormats reports whether d has more than one way to read a line.
func (d Definition) hasSeveralFormats() bool {
	ways := slices.DeleteFunc([]string{d.Format, d.Pattern, d.Regex, d.LogFormat}, func(s string) bool { return s == "" })
	refinesFormat := d.Format == "chat" && d.Pattern != "" || d.Format == "access" && d.LogFormat != ""
	return len(ways) > 1+lex.One(refinesFormat)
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

// Splits are the ways to split that have a name. Any other Split is a separator.
var Splits = []string{"space", "words", "pairs", "emoji"}
