package number

import (
	"strings"
	"testing"
)

func read(n Notation, text string) string {
	switch value, present, err := n.Read([]byte(text)); {
	case err != nil:
		return err.Error()
	case present:
		return value.String()
	}
	return "none"
}

func TestAnyNotation(t *testing.T) {
	for want, texts := range map[string][]string{
		"1234.5":       {"1234.5", "+1,234.5", "1.234,50 €", "$1,234.50 ", "US$ 1 234.5", "CHF 1'234.50", "1\u00a0234,5\u00a0zł", "1234.5%", "Rs.1,234.5"},
		"-7.25":        {"(7.25)", "($7.25)", "$(7.25)", "$ (7.25)", "(7,25) €", "(7,25 €)", "-$7.25", "$-7.25", "−7,25", "7.25-", "-7.25 %"},
		"4000":         {"$4,000", "£4,000", "4e3", "4000 EUR", "4000,- €", "Fr. 4'000.–", "AED 4000"},
		"0.5":          {"$.50", ",5", "0.500,"},
		"1.5":          {"1.500,", "1,5,", "$1.50,"},
		"none":         {"", "-", `\N`, "NaN", "nan", "None", "#N/A", "#DIV/0!", "#VALUE!", "#NAME?", "#WERT!", "Err:502", "$ -", "- €"},
		"not a number": {"5 kg", "5k", "$5M", "$5%", "(5", "5)", "-(5)", "--5", "-5-", "1-2", "0.010, 0.020", "#5", "$", "A5", "Inf", "#great!"},
		"--decimal":    {"1,234", "€1,234"},
	} {
		for _, text := range texts {
			if got := read(Notation{}, text); got != want && (len(want) < 9 || !strings.Contains(got, want)) {
				t.Errorf("%q: got %s, want %s", text, got, want)
			}
		}
	}
}

func TestASecondCurrencyIsAnError(t *testing.T) {
	dollars := Notation{OneUnit: true, Unit: "$"}
	for text, want := range map[string]string{"$5": "5", "5": "5", "€5": `"€5" is in €, and the field's first values are not`} {
		if got := read(dollars, text); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestPunctuationShowsNoDecimalMark(t *testing.T) {
	var poll Poll
	poll.Add([]byte("1.500,"))
	poll.Add([]byte("7,"))
	if mark := poll.Mark(); mark != 0 {
		t.Errorf("got the mark %q", mark)
	}
}

func TestNamesAreNotAbsent(t *testing.T) {
	for _, name := range []string{"Nan", "None", "nil", "#go", "#yes!"} {
		if IsAbsent([]byte(name)) {
			t.Errorf("%q stands for no value", name)
		}
	}
}
