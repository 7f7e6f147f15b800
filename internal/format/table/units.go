package table

import (
	"bytes"
	"slices"
	"strings"

	"tally/internal/lex"
	"tally/internal/number"
)

// Instruments and statistics offices write more rows under a header: units, types, or the lower level of its names.

// continuesHeader reports whether a row is such a one. It has no number where the rows under it have them.
// A record may have a word there too, such as "unknown", so it must have a unit, or three different words.
// Beside a name, one capital letter is rather a size, a grade or a code than a unit.
func (s *sniffer) continuesHeader(r row, later []row) bool {
	for column := range r.filled {
		if cell := s.cell(r, column); len(cell) > 0 && lex.IsDigit(cell[len(cell)-1]) && isQuantity(cell) {
			return false
		}
	}
	var words []string
	hasUnit, isNamed := false, s.hasOwnText(r, later)
	for column := range r.filled {
		switch cell := s.cell(r, column); {
		case number.IsMissing(cell) || !s.holdsQuantities(later, column, nil):
		case isQuantity(cell):
			return false
		case slices.ContainsFunc(later, func(other row) bool { return bytes.Equal(s.cell(other, column), cell) }):
			return false
		default:
			isCode := isNamed && isCapital(cell)
			hasUnit = hasUnit || !isCode && isUnitOfMeasure(string(cell))
			if !slices.Contains(words, string(cell)) {
				words = append(words, string(cell))
			}
		}
	}
	return hasUnit || len(words) > 2
}

// hasOwnText reports whether a row has text other than a unit where the rows under it have no numbers, as a record has its name.
func (s *sniffer) hasOwnText(r row, later []row) bool {
	for column := range r.filled {
		if cell := s.cell(r, column); !number.IsMissing(cell) && !isUnitOfMeasure(string(cell)) && !s.holdsQuantities(later, column, nil) {
			return true
		}
	}
	return false
}

func isCapital(cell []byte) bool { return len(cell) == 1 && 'A' <= cell[0] && cell[0] <= 'Z' }

const (
	// metricUnits may have one of the metricPrefixes.
	metricUnits    = " m g s l L A V W Wh Ah VA J N Pa bar K Hz B b bps mol M t Ω ohm F H T S cal eV lx lm Sv Gy Bq rad bit "
	metricPrefixes = "n u µ μ m c d h k K M G T Ki Mi Gi"
	otherUnits     = " % ‰ ° °C °F ºC C degC degF deg degree degrees degrees_north degrees_east degree_C celsius percent pct ppm ppb ppt psu PSU dB dBm rpm bpm psi atm mmHg inHg" +
		" sec secs second seconds min mins minute minutes h hr hrs hour hours d day days yr year years mo month months UTC GMT" +
		" in inch inches ft feet mi miles mph kph kt kn knots lb lbs oz gal ha acres meter meters metre metres grams tons tonnes bytes volts Volts" +
		" pcs pieces units count Stk Stück kWp thousand thousands million millions" +
		" int integer float double decimal number numeric date datetime timestamp yyyy-mm-dd hh:mm hh:mm:ss "
)

// isUnitOfMeasure knows texts such as "kg", "[m/s^2]", "(in USD)" and "W m-2".
func isUnitOfMeasure(text string) bool {
	parts := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" ()[]<>/*·.", r) })
	return len(parts) > 0 && !slices.ContainsFunc(parts, func(part string) bool {
		part = strings.TrimRight(part, "^-0123456789²³")
		isListed := func(list, word string) bool { return strings.Contains(list, " "+word+" ") }
		isMetric := isListed(metricUnits, part) || slices.ContainsFunc(strings.Fields(metricPrefixes), func(prefix string) bool {
			unit, found := strings.CutPrefix(part, prefix)
			return found && isListed(metricUnits, unit)
		})
		return part != "" && !isMetric && !isListed(otherUnits, part) && !isListed(otherUnits, strings.ToLower(part)) && number.Unit([]byte("1 "+part)) == nil
	})
}
