package stamp

import (
	"errors"
	"math/rand/v2"
	"testing"
	"time"
	_ "time/tzdata"
)

func paris(t testing.TB) *time.Location {
	zone, err := time.LoadLocation("Europe/Paris")
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestForms(t *testing.T) {
	for want, texts := range map[string][]string{
		"2024-01-31 00:00:00": {"2024-01-31", "2024/1/31", "20240131", "31/01/2024", "1/31/24", "31.01.2024", "31 Jan 2024", "31-JAN-24",
			"January 31st, 2024", "Wednesday, 31 January 2024", " 2024-01-31 ", "1/31/24, 12:00 AM", "2024-01-30 24:00", "2024年1月31日", "2024년 1월 31일"},
		"2024-03-14 00:00:00": {"14. März 2024", "14-MÄR-24", "14-Mrz-24", "14 de março de 2024", "14 mars 2024", "14 марта 2024"},
		"2024-12-14 00:00:00": {"14-déc.-24", "14 dic 2024", "14-Dez-24"},
		"2024-01-31 21:05:00": {"2024-01-31T21:05", "1/31/24, 9:05\u202fPM", "31/1/24 9:05 p. m.", "31.01.24, 21.05", "21:05, 31/01/2024", "Jan 31, 2024 at 9:05pm",
			"202401312105", "2024-01-31 21:05 CET", "2024-01-31 22:05 CEST", "31.01.24 à 21:05", "2024-01-31, 21 h 05", "31.1.2024 klo 21.05", "31.01.24, 9:05 abends",
			"2024/1/31 晚上9:05", "24. 1. 31. 오후 9:05", "٣١\u200f/١\u200f/٢٠٢٤، ٩:٠٥ م", "३१/१/२४, रात ९:०५", "31/1/24, 9:05 de la noche", "21:05 31/01/2024", "31/01/2024 9:05 CH",
			"31.01.2024 г., 21:05 ч.", "31/1/24, 9:05 μ.μ.", "31. 1. 2024 21:05", "2024年1月31日 21:05"},
		"2024-02-01 00:05:00": {"01.02.2024 00:05", "01.02.24, 12:05 nachts", "2024/2/1 凌晨12:05"},
		"2024-01-31 21:05:11": {"2024-01-31 21:05:11,250", "2024-01-31T20:05:11.999Z", "2024-02-01T01:35:11+05:30", "[31/Jan/2024:13:05:11 -0700]",
			"Wed, 31 Jan 2024 20:05:11 GMT", "Wed Jan 31 21:05:11 2024", "Wed Jan 31 20:05:11 +0000 2024", "2024-01-31 20:05:11 +0000 UTC", "2024-01-31 20:05:11+00",
			"2024-01-31T21:05:11+01:00[Europe/Paris]", "Wed Jan 31 2024 15:05:11 GMT-0500 (Eastern Standard Time)", "2024-01-31 21:05:11.5 +0100 CET m=+0.01",
			"20240131T200511Z", "20240131210511", "20240131210511250", "Wed Jan 31 21:05:11 CET 2024", "1706731511", "1706731511.9", "1706731511999", "1706731511999999", "1706731511999999999"},
	} {
		for _, text := range texts {
			if got, err := ParseInstant(text, paris(t)); err != nil || got.Format(time.DateTime) != want {
				t.Errorf("%q: got %v, %v; want %s", text, got, err, want)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, texts := range map[error][]string{
		ErrAmbiguous: {"01/02/2024", "1-2-24 10:00"},
		ErrRange:     {"2023-02-29", "2024-13-01", "0000-01-01", "2024-01-31 25:00", "2024-01-31 10:60", "13/13/2024", "999999999999999999999", "9999-12-31T23:00:00-02:00"},
		ErrZone:      {"2024-01-31 10:00 CET", "Wed Jan 31 10:00:00 PST 2024"},
		ErrNoYear:    {"Jan 31 10:00:00"},
		ErrSyntax:    {"", "soon", "10", "2024", "21:05", "2024-01", "2024-01-31 10:00 teatime", "2024-01-311", "Jan 2024", "14 jui 2024", "2024年1月"},
	} {
		for _, text := range texts {
			if got, err := ParseInstant(text, time.UTC); !errors.Is(err, want) {
				t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
			}
		}
	}
}

func TestAFormatGivesTheOrder(t *testing.T) {
	for format, want := range map[string]string{"%d/%m/%y": "2003-02-01", "%-m/%-d/%y": "2003-01-02", "%H:%M %y.%m.%d": "2001-02-03"} {
		unix, err := NewReader(nil, OrderOf(format), "").Read([]byte("01/02/03"))
		if got := time.Unix(unix, 0).UTC().Format(time.DateOnly); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", format, got, err, want)
		}
	}
}

func TestAReaderMatchesPackageTimeAcrossClockChanges(t *testing.T) {
	zone, random := paris(t), rand.New(rand.NewPCG(1, 1))
	for layout, format := range map[string]string{
		time.RFC3339Nano: "", time.DateTime: "", "02/Jan/2006:15:04:05 -0700": "", "2/1/06, 3:04 PM": "", "15h04 2006.01.02": "%Hh%M %Y.%m.%d",
	} {
		reader, wall := NewReader(zone, DayFirst, format), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		for range 20_000 {
			wall = wall.Add(time.Duration(random.Int64N(1<<(30+random.IntN(16)))) - time.Second)
			text := wall.Format(layout)
			want, _ := time.ParseInLocation(layout, text, zone)
			if got, err := reader.Read([]byte(text)); err != nil || got != want.Unix() {
				t.Fatalf("%q: got %d, %v; want %d", text, got, err, want.Unix())
			}
		}
	}
}

func FuzzTheLastStampChangesNothing(f *testing.F) {
	f.Add("2024-01-31T21:05:11.5+01:00", "2024-01-31T21:05:59+01:00")
	f.Add("31/1/24 9:05:60 PM", "31/1/24 9:05:01 PM")
	f.Add("[Jan 31 21:05:11 2024]", "Jan 31 21:05:12 2024")
	zone := paris(f)
	f.Fuzz(func(t *testing.T, last, text string) {
		reader := NewReader(zone, "", "")
		_, _ = reader.Read([]byte(last))
		got, gotErr := reader.Read([]byte(text))
		if want, err := NewReader(zone, "", "").Read([]byte(text)); got != want || !errors.Is(gotErr, err) {
			t.Fatalf("%q after %q: got %d, %v; want %d, %v", text, last, got, gotErr, want, err)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for name, step := range map[string]time.Duration{"close": time.Second / 10, "apart": 7 * time.Hour} {
		b.Run(name, func(b *testing.B) {
			texts, reader := make([][]byte, 1024), NewReader(paris(b), "", "")
			for i := range texts {
				texts[i] = time.Unix(1e9, 0).Add(time.Duration(i)*step).AppendFormat(nil, time.DateTime)
			}
			b.SetBytes(int64(len(time.DateTime)))
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if _, err := reader.Read(texts[i%len(texts)]); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestFormattedStamps(t *testing.T) {
	for _, c := range []struct{ format, text, want string }{
		{"%d/%m/%Y", "03/03/2026", "2026-03-02 23:00:00"},
		{"%d/%m/%Y", "31/02/2026", ErrRange.Error()},
		{"%F", "2026-04-31", ErrRange.Error()},
		{"%s", "1772359200", "2026-03-01 10:00:00"},
		{"%F %R %Z", "2026-10-25 02:30 CEST", "2026-10-25 00:30:00"},
		{"%F %R %Z", "2026-10-25 02:30 CET", "2026-10-25 01:30:00"},
		{"%F %R %Z", "2026-10-25 02:30 UTC", "2026-10-25 02:30:00"},
		{"%F %R %Z", "2026-10-25 02:30 -03", "2026-10-25 05:30:00"},
		{"%F %R %Z", "2026-10-25 02:30 EST", ErrZone.Error()},
		{"%F %R %z %Z", "2026-10-25 02:30 -0500 EST", "2026-10-25 07:30:00"},
		{"%d %b", "29 Feb", "2024-02-28 23:00:00"},
	} {
		reader := NewReader(paris(t), "", c.format)
		reader.DateUpTo(12*2024 + 5)
		unix, err := reader.Read([]byte(c.text))
		got := time.Unix(unix, 0).UTC().Format(time.DateTime)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%q as %q: got %s, want %s", c.text, c.format, got, c.want)
		}
	}
}
