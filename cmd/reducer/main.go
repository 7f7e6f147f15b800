// Reducer is one of Tally's four commands. See `reducer --help`.
package main

import (
	"os"

	"tally/internal/cli"
)

func main() { os.Exit(cli.Reducer()) }
