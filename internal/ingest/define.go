package ingest

import (
	"encoding/json"
	"strings"

	"tally/internal/job"
)

// Define returns the definition of a job that is not stored. A built-in one keeps its meaning, but its time and the shape of its lines can be set.
func Define(given job.Definition) (job.Definition, error) {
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
