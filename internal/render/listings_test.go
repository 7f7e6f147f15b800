package render

import (
	"strings"
	"testing"

	"tally/internal/job"
	"tally/internal/query"
)

func TestAJobThatDoesNotCompileIsListed(t *testing.T) {
	var listing strings.Builder
	broken := query.Job{Definition: job.Definition{Name: "broken", Key: job.List{"k"}, Timezone: "Nowhere/Land"}, IsStored: true}
	if err := Jobs(&listing, Style{Format: TSV}, []query.Job{broken}); err != nil || !strings.HasPrefix(listing.String(), "broken\tany\tk\t") {
		t.Errorf("got %q and %v", listing.String(), err)
	}
}
