package logname

import (
	"slices"
	"testing"
)

func TestNamesOfOneFamily(t *testing.T) {
	for path, live := range map[string]string{
		"log.1": "log", "app.log.12.gz": "app.log", "app.log.old": "app.log", "app.log-20260301.zst": "app.log",
		"app.2.log": "app.log", "app-2026-03-01T10-00-00.000.log.gz": "app.log", "app-2026-03-01.log.1": "app-2026-03-01.log",
		"part-1.csv": "part-1.csv", "sales_2024.csv": "sales_2024.csv", "v1.2/log": "v1.2/log", "data.csv.gz": "data.csv",
		"0.log.20260314-120000.tmp": "0.log", "data.csv.gz.part": "data.csv",
	} {
		if got := Parse(path).Live; got != live {
			t.Errorf("%s is of the family %s, want %s", path, got, live)
		}
	}
}

func TestGenerationsSortFromTheOldest(t *testing.T) {
	for _, paths := range [][]string{{"log.10.gz", "log.2.gz", "log.1", "log.0", "log"}, {"log-20251231.gz", "log-20260101", "log"}} {
		if !slices.IsSortedFunc(paths, func(a, b string) int { return Compare(Parse(a), Parse(b)) }) {
			t.Errorf("%v is not in order", paths)
		}
	}
}
