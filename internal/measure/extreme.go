package measure

import (
	"time"

	"tally/internal/decimal"
)

var (
	minKind = extremeKind("min", -1)
	maxKind = extremeKind("max", 1)
)

// extremeKind keeps the input that compares with all others as order says.
func extremeKind(name string, order int) kind {
	fold := func(a, b decimal.Number) decimal.Number {
		if b.Compare(a) == order {
			return b
		}
		return a
	}
	return kind{name: name, takesTimes: true, open: named(name, func() Column { return &exactColumn{fold: fold, value: plain, zone: time.UTC} })}
}

// In returns the measure with its times printed in a zone, and not in UTC.
func (m Measure) In(zone *time.Location) Measure {
	if newColumn := m.NewColumn; m.TakesTimes {
		m.NewColumn = func() Column {
			column := newColumn().(*exactColumn) // as extremeKind makes it
			column.zone = zone
			return column
		}
	}
	return m
}
