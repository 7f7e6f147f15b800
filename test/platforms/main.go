// Command platforms checks that the commands compile for each platform that its arguments name, such as windows/arm64.
//
// It runs the compiler's type check on them and on all their dependencies, and generates no code. That finds what a
// platform lacks in a fraction of the time that go build takes.
package main

import (
	"fmt"
	"log"
	"os"
	"strings"

	"golang.org/x/tools/go/packages"
)

func main() {
	log.SetFlags(0)
	for _, platform := range os.Args[1:] {
		if err := check(platform); err != nil {
			log.Fatalf("%s: %v", platform, err)
		}
	}
}

func check(platform string) error {
	system, processor, _ := strings.Cut(platform, "/")
	commands, err := packages.Load(&packages.Config{
		Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedTypes | packages.NeedSyntax,
		Env:  append(os.Environ(), "GOOS="+system, "GOARCH="+processor, "CGO_ENABLED=0"),
	}, "tally/cmd/...")
	if err != nil {
		return err
	}
	if n := packages.PrintErrors(commands); n > 0 {
		return fmt.Errorf("%d errors", n)
	}
	return nil
}
