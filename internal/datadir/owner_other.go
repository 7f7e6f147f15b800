//go:build !unix

package datadir

// IsAnothers is false where files take their rights from their directory.
func IsAnothers(string) bool { return false }

// BecomeOwner has nothing to do where files take their rights from their directory.
func BecomeOwner(string) error { return nil }

// isMine is true where each user has a temporary directory of their own.
func isMine(string) bool { return true }
