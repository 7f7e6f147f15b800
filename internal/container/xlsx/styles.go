package xlsx

import (
	"regexp"
	"strings"
	"sync"
)

// A display is what a cell's number format makes of its number.
type display uint8

const (
	asNumber   display = iota
	asDate             // 2026-03-14
	asClock            // 10:00:00
	asDateTime         // 2026-03-14 10:00:00
	asElapsed          // 34:00:00
)

// builtInDisplay knows the formats that have a number and no code, with those of East Asia and Thailand (ECMA-376, 18.8.30).
func builtInDisplay(id int) display {
	switch {
	case id == 22 || id == 77:
		return asDateTime
	case id == 46 || id == 79:
		return asElapsed
	case 18 <= id && id <= 21, 32 <= id && id <= 35, id == 45, id == 47, id == 75, id == 76, id == 78, id == 80:
		return asClock
	case 14 <= id && id <= 17, 27 <= id && id <= 36, 50 <= id && id <= 58, 71 <= id && id <= 74, id == 81:
		return asDate
	}
	return asNumber
}

var (
	// literals are the parts of a format's code that stand for no part of a time: text, padding, colours, conditions and locales.
	literals = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general|standard|am/pm|a/p`)
	})
	secondsFraction = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`s[.,]?0+`) })
	elapsed         = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[(h+|m+|s+)\]`) })
)

// displayOf reads a format's code. An m alone is a month, and beside hours or seconds a minute.
func displayOf(code string) display {
	code = strings.ToLower(code)
	parts, _, _ := strings.Cut(literals().ReplaceAllString(code, ""), ";")
	parts = secondsFraction().ReplaceAllString(parts, "s")
	hasClock := strings.ContainsAny(parts, "hs")
	hasDate := strings.ContainsAny(parts, "yd") || strings.Contains(parts, "mmm") || !hasClock && strings.Contains(parts, "m")
	switch {
	case elapsed().MatchString(code):
		return asElapsed
	case strings.ContainsAny(parts, "#?0"): // a number, with a unit that its writer did not quote, as in 0.0 kWh
		return asNumber
	case hasDate && hasClock:
		return asDateTime
	case hasDate:
		return asDate
	case hasClock:
		return asClock
	}
	return asNumber
}

// readStyles finds the display of each style that a cell can have.
func (w *Workbook) readStyles(part string) error {
	if part == "" {
		return nil
	}
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	styles, err := unmarshal[struct {
		Formats []format `xml:"numFmts>numFmt"`
		Cells   []format `xml:"cellXfs>xf"`
	}](w, part)
	own := map[int]display{}
	for _, f := range styles.Formats {
		own[f.ID] = displayOf(f.Code)
	}
	for _, style := range styles.Cells {
		d, isOwn := own[style.ID]
		if !isOwn {
			d = builtInDisplay(style.ID)
		}
		w.displays = append(w.displays, d)
	}
	return err
}
