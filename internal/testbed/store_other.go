//go:build !linux

package testbed

import "testing"

// StoreDir returns an empty directory for a store, which is removed when the test ends.
func StoreDir(t testing.TB) string { return t.TempDir() }
