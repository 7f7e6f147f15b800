package cli

import (
	"cmp"
	"os"

	"golang.org/x/term"

	"tally/internal/render"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// isDevice reports whether a file is a terminal, or the null device that schedulers give for input.
func isDevice(file *os.File) bool {
	info, err := file.Stat()
	return err != nil || info.Mode()&os.ModeCharDevice != 0
}

func hasColor(file *os.File) bool {
	return isTerminal(file) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// screenSize returns the size of the terminal that results go to, or zeros.
func screenSize() (width, height int) {
	width, height, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil {
		return 0, 0
	}
	return cmp.Or(width, 80), cmp.Or(height, 24)
}

// styleOf returns how to write results: by default a table for a terminal, and TSV for a pipe.
func styleOf(output string) render.Style {
	style := render.Style{Format: cmp.Or(render.Format(output), render.TSV), Color: hasColor(os.Stdout)}
	style.Width, _ = screenSize()
	if style.Width > 0 && output == "" {
		style.Format = render.Table
	}
	return style
}
