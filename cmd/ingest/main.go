// Ingest is one of Tally's four commands. See `ingest --help`.
package main

import (
	"os"

	"tally/internal/cli"
)

func main() { os.Exit(cli.Ingest()) }
