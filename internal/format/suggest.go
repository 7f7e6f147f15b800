package format

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tally/internal/format/parse"
	"tally/internal/format/table"
	"tally/internal/job"
	"tally/internal/lex"
)

// suggestKey returns a note with the fields of a table or structured log whose whole lines are counted for lack of a key.
func suggestKey(plan *job.Plan, sample parse.Sample, options parse.Options) []string {
	if !plan.IsKeyless || plan.Format != "lines" || plan.Split != "" {
		return nil
	}
	names := FieldNames(sample, options)
	if len(names) < 2 {
		return nil
	}
	example := names[max(0, slices.IndexFunc(names, isWorthCounting))]
	if strings.ContainsFunc(example, func(r rune) bool {
		return r < 0x80 && !lex.IsLetter(byte(r)) && !strings.ContainsRune("0123456789_-.@", r)
	}) {
		example = "'" + strings.ReplaceAll(example, "'", `'\''`) + "'"
	}
	return []string{fmt.Sprintf("whole lines are counted, and its fields are %s. To count by one, add for example --key %s", lex.List(names), example)}
}

// FieldNames returns the names of a source's fields, if it plainly has any.
func FieldNames(sample parse.Sample, options parse.Options) []string {
	plan, err := job.Definition{Name: "names", Key: job.List{"1"}}.Compile()
	if err != nil {
		return nil
	}
	sample.Reopen = nil
	s := parse.NewSniffer(table.CSV, plan, sample, options)
	isTable := slices.Contains(slices.Concat(table.CSV.Extensions, table.TSV.Extensions), strings.ToLower(filepath.Ext(sample.Name)))
	if isTable && !options.NoHeader {
		s.Options.Header = true
	}
	chooseFormat(s, nil)
	if missing := (*parse.NoFieldError)(nil); errors.As(s.Settle(), &missing) {
		return missing.Known
	}
	return s.Names()
}

// isWorthCounting passes over the fields that most likely differ in every record.
func isWorthCounting(name string) bool {
	name = strings.ToLower(name)
	return name != "" && name != "ts" && !strings.HasSuffix(name, "id") && !lex.ContainsAny([]byte(name), "time", "date")
}
