package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"tally/internal/format"
	"tally/internal/ingest"
	"tally/internal/job"
	"tally/internal/source"
)

// feedFlags are the flags of every way to feed a job.
type feedFlags struct {
	ingest.Options
	names      []string
	file       string
	definition job.Definition
}

func (f *feedFlags) add(command *cobra.Command) {
	flags, d := command.Flags(), &f.definition
	flags.SortFlags = false
	flags.StringArrayVar(&f.names, "job", nil, "keep the totals in the job of this `name`; flags such as --key define a new one (repeats)")
	flags.StringVar(&f.file, "jobs", "", "read definitions from this YAML `file`")
	addChoice(command, &d.Format, "format", "read records as one of %s (default: inferred)", format.Names()...)
	flags.StringVar(&d.Pattern, "pattern", "", "read lines by a `pattern` such as '[%{time}] %{who}:%{text}'")
	flags.StringVar(&d.Regex, "regex", "", "read lines by a Go `regex` with named groups")
	flags.StringVar(&d.LogFormat, "log-format", "", "read lines by a server's own `directive`: nginx's log_format or Apache's LogFormat")
	addChoice(command, &d.Unwrap, "unwrap", "read the lines inside a log of one of %s", format.WrapperNames()...)
	flags.StringVar(&d.Multiline, "multiline", "", "start a record at each line that matches a `regex`, and join the others to it")
	flags.Var((*list)(&d.Key), "key", "the `fields` to count by: names, numbers from 1, JSON paths or expressions")
	flags.StringSliceVar((*[]string)(&d.Columns), "columns", nil, "`names` by position, for a file without a header")
	flags.IntVar(&d.MinColumns, "min-columns", 0, "reject rows with fewer columns")
	flags.StringVar(&d.Split, "split", "", "count each piece of the last key field as a key: space, words, pairs, emoji or a `separator`")
	flags.Var((*list)(&d.Stopwords), "stopwords", "leave out the pieces that are stop words in a `language` such as en, or in a file")
	flags.BoolVar(&d.Lower, "lower", false, "put keys in lower case")
	flags.StringArrayVar((*[]string)(&d.Where), "where", nil, "count only records that meet a `condition` such as 'status>=500' (repeats)")
	flags.Var((*list)(&d.Measure), "measure", "also keep `KIND:FIELD`: sum, min, max, mean, distinct, p50, p99... (repeats)")
	flags.StringVar(&d.Time, "time", "", "the `field` that dates a record")
	flags.StringVar(&d.TimeFormat, "time-format", "", "the strftime `format` of the time stamps, such as %d/%m/%Y")
	flags.StringVar(&d.Timezone, "timezone", "", "the `zone` of stamps and dates that name none (default: this machine's)")
	flags.StringVar(&d.Bucket, "bucket", "", "the finest `period` that can be asked for (default 1m)")
	flags.StringVar(&d.Keep, "keep", "", "drop time buckets after this `period`; all-time totals stay")

	flags.Var((*character)(&f.ReadAs.Delimiter), "delimiter", "the character between columns (default: inferred)")
	flags.BoolVar(&f.ReadAs.Header, "header", false, "the first row is a header")
	flags.BoolVar(&f.ReadAs.NoHeader, "no-header", false, "there is no header")
	flags.Var((*character)(&f.ReadAs.Decimal), "decimal", "the decimal mark, . or , (default: inferred)")
	flags.StringVar(&f.ReadAs.Encoding, "encoding", "", "the text's `encoding`, such as windows-1252 (default: UTF-8, or as a BOM says)")
	flags.StringVar(&f.ReadAs.Table.Sheet, "sheet", "", "a workbook's `sheet`, by name or number from 1 (default: the one with the job's columns)")
	flags.StringVar(&f.ReadAs.Table.Records, "records", "", "the `path` of a JSON document's records, such as data.rows (default: its only array of objects)")
	completeExpressions(command, "key", "where", "measure")
	completeWith(command, "split", job.Splits...)
	addChoice(command, (*string)(&f.Route), "map", "parse lines in this process or send them to mappers: one of %s (default: queue if a mapper runs, or in a cluster)", string(ingest.Local), string(ingest.Queue))
}

// settle checks the flags, and fills in the jobs that they name.
func (f *feedFlags) settle(a *app) error {
	if err := cmp.Or(f.ReadAs.Check(), source.CheckEncoding(f.ReadAs.Encoding)); err != nil {
		return job.AsMistake(err)
	}
	f.Memory = a.mapperMemory()
	if err := readStopwords(&f.definition, "."); err != nil {
		return err
	}
	var defined []job.Definition
	if f.file != "" {
		text, err := os.ReadFile(f.file)
		if err != nil {
			return fmt.Errorf("--jobs: %w", err)
		}
		if defined, err = job.ParseYAML(text); err != nil || len(defined) == 0 {
			return job.Mistakef("--jobs %s: %w", f.file, cmp.Or(err, errors.New("it defines no job")))
		}
		for i := range defined {
			if err := readStopwords(&defined[i], filepath.Dir(f.file)); err != nil {
				return err
			}
		}
		if !f.definition.IsBare() {
			return job.Mistakef("--jobs holds the definitions, so give no definition flags beside it")
		}
		if len(f.names) == 0 {
			f.Jobs = defined
		}
	}
	for _, name := range f.names {
		given := f.definition
		if i := slices.IndexFunc(defined, func(d job.Definition) bool { return d.Name == name }); i >= 0 {
			given = defined[i]
		}
		given.Name = name
		if !slices.ContainsFunc(f.Jobs, func(d job.Definition) bool { return d.Name == name }) {
			f.Jobs = append(f.Jobs, given)
		}
	}
	for i, given := range f.Jobs {
		if slices.ContainsFunc(f.Jobs[:i], func(d job.Definition) bool { return d.Name == given.Name }) {
			return job.Mistakef("--jobs %s defines %q twice", f.file, given.Name)
		}
	}
	return nil
}
