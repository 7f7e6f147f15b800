package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"tally/internal/job"
	"tally/internal/source"
	"tally/internal/stopword"
)

// readStopwords replaces each file's name by its words, so that the job means the same on any machine and day.
// An item that is no language is a file if it stands alone, or has a dot and exists. Otherwise it is a word.
func readStopwords(d *job.Definition, dir string) error {
	var items job.List
	for _, item := range d.Stopwords {
		path := item
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		info, err := os.Stat(path)
		isFile := len(d.Stopwords) == 1 || err == nil && !info.IsDir() && strings.Contains(item, ".")
		if !isFile || stopword.IsLanguage(item) {
			items = append(items, item)
			continue
		}
		words, err := readWords(path)
		if err != nil {
			return job.Mistakef("--stopwords takes a file or one of %s: %w", strings.Join(stopword.Languages(), ", "), err)
		}
		items = append(items, words...)
	}
	d.Stopwords = items
	return nil
}

// readWords returns a file's words, in a form that readStopwords cannot mistake for a language or a file: a word
// such as "en" is put in upper case, and a lone word is given twice.
func readWords(path string) ([]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(source.NewPipe(file, ""), 16*stopword.MaxList))
	if err != nil {
		return nil, err
	}
	words := stopword.Parse(string(text))
	for i, word := range words {
		if stopword.IsLanguage(word) {
			words[i] = strings.ToUpper(word)
		}
	}
	switch len(words) {
	case 0:
		return nil, fmt.Errorf("%s holds no word", path)
	case 1:
		return append(words, words[0]), nil
	}
	return words, nil
}
