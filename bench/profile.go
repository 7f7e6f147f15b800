//go:build unix

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// guide is the profile that go build applies to ingest, unasked.
const guide = "cmd/ingest/default.pgo"

// writeGuide profiles each workload for about as long, so that none outweighs the others.
func writeGuide() {
	const each = time.Second
	merge := exec.Command("go", "tool", "pprof", "-proto", "-output", guide)
	for _, w := range slices.Concat(workloads, logs) {
		file := warm(w.file())
		for took := time.Duration(0); took < each; {
			profile := filepath.Join(scratch, fmt.Sprint(len(merge.Args), ".prof"))
			took, merge.Args = took+replay(append(w.flags, "--cpu-profile", profile, file)...).took, append(merge.Args, profile)
		}
	}
	run(merge)
	fmt.Println("wrote", guide)
}
