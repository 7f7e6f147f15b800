// Query is one of Tally's four commands. See `query --help`.
package main

import (
	"os"

	"tally/internal/cli"
)

func main() { os.Exit(cli.Query()) }
