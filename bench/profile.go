//go:build unix

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// pgoFile is the profile that go build applies to ingest, unasked.
const pgoFile = "cmd/ingest/default.pgo"

// writeProfile runs each workload for about as long, so that none outweighs the others.
func writeProfile() {
	const each = time.Second
	merge := exec.Command("go", "tool", "pprof", "-proto", "-output", pgoFile)
	profile := func(w workload, file string) {
		warm(file)
		for took := time.Duration(0); took < each; {
			path := filepath.Join(scratch, fmt.Sprint(len(merge.Args), ".prof"))
			took += replay(append(w.flags, "--cpu-profile", path, file)...).took
			merge.Args = append(merge.Args, path)
		}
	}
	for _, w := range slices.Concat(workloads, logs, functions) {
		profile(w, w.file())
	}
	for _, w := range containers {
		profile(w, packed(w.input, large()))
	}
	run(merge)
	fmt.Println("wrote", pgoFile)
}
