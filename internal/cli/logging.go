package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/rs/zerolog"

	"tally/internal/render"
)

func (a *app) logWriter() io.Writer {
	if a.isService && !isTerminal(os.Stderr) {
		return os.Stderr
	}
	console := zerolog.ConsoleWriter{Out: os.Stderr, NoColor: !hasColor(os.Stderr), TimeFormat: time.TimeOnly}
	console.FormatPrepare = func(event map[string]any) error {
		if message, ok := event[zerolog.MessageFieldName].(string); ok {
			event[zerolog.MessageFieldName] = render.Safe(message)
		}
		return nil
	}
	if !a.isService {
		console.PartsOrder = []string{zerolog.LevelFieldName, zerolog.MessageFieldName}
		console.FormatLevel = func(any) string { return a.name + ":" }
	}
	return console
}

// say tells the user something that is neither a result nor an error.
func (a *app) say(lines ...string) {
	for _, line := range lines {
		if !a.quiet {
			fmt.Fprintln(os.Stderr, render.Safe(line))
		}
	}
}
