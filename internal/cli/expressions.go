package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"tally/internal/expr"
	"tally/internal/job"
	"tally/internal/source"
	"tally/internal/stopword"
)

// A list is a flag of expressions with commas between them. It repeats.
type list job.List

func (l list) String() string { return strings.Join(l, ",") }
func (*list) Type() string    { return "list" }

func (l *list) Set(text string) error {
	*l = append(*l, job.SplitList(text)...)
	return nil
}

// completeExpressions offers the names of functions for the word that ends a flag's value.
func completeExpressions(command *cobra.Command, flags ...string) {
	complete := func(_ *cobra.Command, _ []string, typed string) (values []string, _ cobra.ShellCompDirective) {
		before := strings.TrimRightFunc(typed, func(r rune) bool { return 'a' <= r && r <= 'z' })
		for _, f := range expr.Functions {
			if !f.IsTotal() && strings.HasPrefix(before+f.Name, typed) {
				values = append(values, cobra.CompletionWithDesc(before+f.Name+"(", f.Summary))
			}
		}
		return values, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	for _, flag := range flags {
		_ = command.RegisterFlagCompletionFunc(flag, complete) // the flag exists
	}
}

// readStopwords replaces a file's name by its words, so that the job means the same on any machine and day.
func readStopwords(d *job.Definition, dir string) error {
	if len(d.Stopwords) != 1 || stopword.IsLanguage(d.Stopwords[0]) {
		return nil
	}
	path := d.Stopwords[0]
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	file, err := os.Open(path)
	if err != nil {
		return job.Mistakef("--stopwords takes a file or one of %s: %w", strings.Join(stopword.Languages(), ", "), err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(source.NewPipe(file, ""), 16*stopword.MaxList))
	if err != nil {
		return err
	}
	if d.Stopwords = stopword.Parse(string(text)); len(d.Stopwords) == 0 {
		return job.Mistakef("--stopwords %s holds no word", path)
	}
	if len(d.Stopwords) == 1 { // one item alone would be a file's name again
		d.Stopwords = append(d.Stopwords, d.Stopwords[0])
	}
	return nil
}
