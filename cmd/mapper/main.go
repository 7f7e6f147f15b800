// Mapper is one of Tally's four commands. See `mapper --help`.
package main

import (
	"os"

	"tally/internal/cli"
)

func main() { os.Exit(cli.Mapper()) }
