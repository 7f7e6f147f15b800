//go:build !windows

package zone

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestTheMachinesZoneKeepsItsRules(t *testing.T) {
	const rule = "CET-1CEST,M3.5.0,M10.5.0/3"
	files := map[string][]byte{"unknown": []byte("TZif2 ...\n" + rule + "\n")}
	if data, err := os.ReadFile(zoneFiles + "/Europe/Madrid"); err == nil {
		files["copy"] = data
	}
	settings := []string{"Europe/Madrid", ":Europe/Madrid", rule}
	for name, data := range files {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		settings = append(settings, ":"+path)
	}
	for _, setting := range settings {
		t.Setenv("TZ", setting)
		zone, err := Load(Machine())
		if err != nil {
			t.Fatal(err)
		}
		for month, want := range map[time.Month]int{time.January: 3600, time.July: 7200} {
			if _, got := time.Date(2026, month, 9, 12, 0, 0, 0, zone).Zone(); got != want {
				t.Errorf("TZ=%s is stored as %s, whose offset in %s is %d", setting, zone, month, got)
			}
		}
	}
}

func TestNamesThatAreNoZone(t *testing.T) {
	for _, name := range []string{"Local", "Mars/Olympus", "UTC+1", "Paris", "CET-1CEST,M3"} {
		if zone, err := Load(name); err == nil {
			t.Errorf("%q loads as %v", name, zone)
		}
	}
}
