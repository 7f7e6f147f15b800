package ingest

import (
	"encoding/json"
	"slices"
	"strings"

	"tally/internal/job"
)

// Define returns the definition of a job that is not stored. A built-in one keeps its meaning, but its time and the shape of its lines can be set.
func Define(given job.Definition) (job.Definition, error) {
	if err := checkSplit(given.Split); err != nil {
		return given, err
	}
	builtin, found := job.Builtin(given.Name)
	if !found {
		return given, nil
	}
	builtin.Time = given.Time
	builtin.TimeFormat = given.TimeFormat
	builtin.Timezone = given.Timezone
	builtin.Bucket = given.Bucket
	builtin.Keep = given.Keep
	builtin.Unwrap = given.Unwrap
	switch builtin.Format {
	case "chat":
		builtin.Pattern = given.Pattern
	case "access":
		builtin.LogFormat = given.LogFormat
	}
	if differences := builtin.Contradictions(given); len(differences) > 0 {
		if !job.IsReserved(given.Name) {
			return given, nil
		}
		return builtin, job.Mistakef("in the built-in job %s, %s. Give your job another name", given.Name, strings.Join(differences, "; "))
	}
	return builtin, nil
}

// splitMistakes are the guesses at a way to split that would else pass for a separator, and so split nothing.
var splitMistakes = []string{
	"space", "spaces", "whitespace", "word", "words", "pair", "pairs", "bigram", "bigrams", "emoji", "emojis",
	"char", "chars", "characters", "letters", "comma", "tab",
}

func checkSplit(how string) error {
	if slices.Contains(job.Splits, how) || !slices.Contains(splitMistakes, strings.ToLower(how)) {
		return nil
	}
	return job.Mistakef(`--split takes %s, or the separator itself, such as , or '\t'. %q is none of these`, strings.Join(job.Splits, ", "), how)
}

func agreeWithStored(stored string, given job.Definition) (definition job.Definition, err error) {
	if err := json.Unmarshal([]byte(stored), &definition); err != nil {
		return definition, err
	}
	if differences := definition.Contradictions(given); len(differences) > 0 {
		if _, err := Define(given); err != nil { // no recount could change it so
			return definition, err
		}
		return definition, job.Mistakef("in the stored job %s, %s. Use another name, or change the job by giving these flags to `ingest recount --job %[1]s`", given.Name, strings.Join(differences, "; "))
	}
	return definition, nil
}
