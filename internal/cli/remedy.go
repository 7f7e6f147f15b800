package cli

import (
	"regexp"
	"syscall"
)

// remedies go by an error's words, since one that came from the store's logger or over the bus has nothing else.
var remedies = []struct{ fault, advice string }{
	{syscall.ENOSPC.Error(), "Make room, and run the command again"},
	{syscall.EFBIG.Error(), "Raise the limit on file size (ulimit -f), and run the command again"},
	{syscall.EMFILE.Error(), "Raise the limit on open files (ulimit -n), and run the command again"},
	{`(?s)\b(the store|stored totals)\b.*(corrupt|mismatch|malformed|unknown to the objstorage)`, "The data directory is damaged: restore it from a backup, or count the inputs again into another --data"},
}

// withRemedy describes an error, and what to do if it is a fault of the machine.
func withRemedy(err error) string {
	for _, remedy := range remedies {
		if regexp.MustCompile(remedy.fault).MatchString(err.Error()) {
			return err.Error() + ". " + remedy.advice
		}
	}
	return err.Error()
}
