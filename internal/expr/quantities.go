package expr

import (
	"time"

	"tally/internal/decimal"
)

// The functions of times and numbers.

// Weekdays is what the function weekday gives, from Monday.
var Weekdays = []string{"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"}

func year(c *call) bool    { return c.giveNumber(decimal.Int(int64(c.time().Year()))) }
func hour(c *call) bool    { return c.giveNumber(decimal.Int(int64(c.time().Hour()))) }
func weekday(c *call) bool { return give(c, Weekdays[(c.time().Weekday()+7-time.Monday)%7]) }

func month(c *call) bool {
	date(c)
	c.out = c.out[:len(c.out)-len("-02")]
	return true
}

func date(c *call) bool {
	y, m, d := c.time().Date()
	digit := func(n int) byte { return '0' + byte(n%10) }
	c.out = append(c.out, digit(y/1000), digit(y/100), digit(y/10), digit(y), '-', digit(int(m)/10), digit(int(m)), '-', digit(d/10), digit(d))
	return 0 < y && y <= 9999
}

func round(c *call) bool {
	digits := 0
	if len(c.args) > 1 {
		digits = c.args[1].int()
	}
	return c.giveNumber(c.args[0].number.Round(int32(digits)))
}

func floor(c *call) bool { return c.giveNumber(c.args[0].number.Floor()) }
func bin(c *call) bool   { return c.giveNumber(c.args[0].number.FloorTo(c.args[1].number)) }

func abs(c *call) bool {
	x := c.args[0].number
	if x.Sign() < 0 {
		x = x.Neg()
	}
	return c.giveNumber(x)
}
