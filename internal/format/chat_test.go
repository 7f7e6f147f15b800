package format

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"tally/internal/format/parse"
)

const authorAndText = "format: chat, key: [author, text]"

var chatExamples = []example{
	{name: "plain", job: authorAndText, note: "none",
		input: "My export\n[03:04 pm] Ann:hi\n[03:04 pm] Bo Li: at 10:30\nNote: x\n\nend\n[03:05 pm] *** Call ended: 5 min ***\n[03:06 pm] * Ann waves\n[03:06 pm] see https://a.example\n",
		want:  "Ann|hi; Bo Li|at 10:30\nNote: x\n\nend; Ann|waves; skipped 3"},
	{name: "CRLF", job: authorAndText, input: "[21:05] Ann: a\r\nb\r\n\r\n[21:06] Bo: c\r\n", want: "Ann|a\nb; Bo|c"},
	{name: "CR", job: authorAndText, input: "[21:05] Ann: a\rb\r[21:06] Bo: c\r", want: "Ann|a\nb; Bo|c"},
	{name: "Skype", job: "chat", input: "[6/16/2015 4:48:59 PM] Ann Lee: hi\n*** Call ended ***\n[4:50:00 PM] Bo: yo\n",
		want: "Ann Lee @2015-06-16 16:48:59; Bo @undated; skipped 1"},
	{name: "ISO dates", job: "format: chat, timezone: Europe/Paris", input: "[2024-01-29, 21:05] Ann: hi\n[2024-02-31, 21:05] Bo: hi\n",
		want: "Ann @2024-01-29 20:05:00; Bo @undated"},
	{name: "Android", job: authorAndText, note: "month first",
		input: "1/29/24, 9:05\u202fPM - Messages and calls are end-to-end encrypted.\n1/29/24, 9:05\u00a0p.\u00a0m. - +1 555 0100: hi\nNote: x\n" +
			"1/29/24, 9:06 PM - Ann changed the subject to \"Plan: B\"\n1/2/24, 12:06 AM - Ann \"Al\" Lee 🤓: <Media omitted>\n",
		want: "+1 555 0100|hi\nNote: x @2024-01-29 21:05:00; Ann \"Al\" Lee 🤓| @2024-01-02 00:06:00; skipped 2"},
	{name: "Android in German", job: "chat", input: "29.01.24, 21:05 - Ann: hi\n29.01.24, 21:06 - Ann hat den Betreff zu „Plan: B“ geändert\n",
		want: "Ann @2024-01-29 21:05:00; skipped 1", note: "day first"},
	{name: "open order", job: "chat", input: "1/2/24, 9:05\u202fPM - Ann: hi\n", want: "Ann", note: "--time-format"},
	{name: "given order", job: "format: chat, time-format: '%d/%m/%y'", input: "1/2/24, 9:05 PM - Ann: hi\n", want: "Ann @2024-02-01 21:05:00"},
	{name: "iOS", job: authorAndText, note: "whatsapp-ios",
		input: "[1/29/24, 9:05:00] Club: \u200eAnn added you\n[1/29/24, 9:05:11] ~\u202fAnn: I added you\n[9:00] Cy: quoted\n" +
			"\u200e[1/29/24, 9:06:00] \u202a+1 555\u202c: \u200eimage omitted\n[1/29/24, 9:07:00] Bo: \u200eThis message was deleted.\n",
		want: "Ann|I added you\n[9:00] Cy: quoted @2024-01-29 09:05:11; +1 555| @2024-01-29 09:06:00; Bo| @2024-01-29 09:07:00; skipped 1"},
	{name: "iOS media", job: "chat", input: "[1/2/24, 9:05:00] Ann: hi\n\u200e[1/2/24, 9:06:00] Bo: \u200eimage omitted\n", want: "Ann; Bo"},
	{name: "iOS notice", job: "chat", input: "[1/2/24, 9:05:00] Club: \u200eAnn added you\n[1/2/24, 9:06:00] Ann: hi\n", want: "Ann; skipped 1"},
	{name: "IRC", job: authorAndText, input: "[21:05:11] *** Joins: bo (b@h)\n[21:05:12] <ann> bo: hi\n=== bo is now cy\n[21:05:13]  * cy waves\n",
		want: "ann|bo: hi; cy|waves; skipped 2"},
	{name: "irssi", job: "chat",
		input: "--- Log opened Mon Jan 29 21:00:00 2024\n21:05 <@ann> hi\n21:06 -!- bo has quit [x: y]\n00:01 < bo> hi\n--- Day changed Thu Feb 01 2024\n00:01 < bo> hi\n",
		want:  "ann @2024-01-29 21:05:00; bo @2024-01-30 00:01:00; bo @2024-02-01 00:01:00; skipped 3"},
	{name: "Limnoria", job: "chat", input: "2024-01-29T21:05:11  <ann> hi\n", want: "ann @2024-01-29 21:05:11"},
	{name: "weechat", job: authorAndText,
		input: "2024-01-29 21:05:11\t-->\tbo joined\n2024-01-29 21:05:11\t@ann\thi:\tthere\n2024-01-29 21:05:12\t *\tbo waves\n2024-01-29 21:05:12\t--\tMode\n2024-01-29 21:05:13\t<--\tbo left\n",
		want:  "ann|hi:\tthere @2024-01-29 21:05:11; bo|waves @2024-01-29 21:05:12; skipped 3"},
	{name: "a date in the name", job: "chat", file: "logs/#go_20240129.log", input: "[23:59] <a> x\n[23:58] <b> x\n[00:00] <c> x\n",
		want: "a @2024-01-29 23:59:00; b @2024-01-29 23:58:00; c @2024-01-30 00:00:00", note: "2024-01-29"},
	{name: "a late date", job: "chat", input: "23:59 <a> x\n--- Day changed Tue Jan 30 2024\n00:01 <b> x\n", want: "a @undated; b @2024-01-30 00:01:00; skipped 1"},
	{name: "Twitch", job: "chat",
		input: "# Start logging at 2024-01-29 21:00:00 CET\n[21:05:11]  ann: hi\n[21:05:12] アン ann_01: hi\n[21:05:13] bo redeemed Sound Alert: x\n[21:05:14] connected\n",
		want:  "ann @2024-01-29 21:05:11; アン ann_01 @2024-01-29 21:05:12; skipped 3"},
	{name: "Twitch without its first line", job: "chat", input: "[21:05:11] ann: hi\n[21:05:13] bo redeemed Sound Alert: x\n", want: "ann; skipped 1"},
	{name: "not Twitch", job: "chat", input: "[21:05:11] ann: hi\n[21:05:12] bo: hi\n[21:05:13] Cy Lee: hi\n", want: "ann; bo; Cy Lee"},
	{name: "Minecraft", job: authorAndText,
		input: "[21:05:10] [Server thread/INFO]: Done: ready\n\tat a.b(C.java:1)\n[21:05:11] [Server thread/INFO]: <Ann> hi\n[21:05:12] [Async Chat Thread - #1/INFO]: [Not Secure] <Bo> <Ann> yo\n",
		want:  "Ann|hi; Bo|<Ann> yo; skipped 1"},
	{name: "Zoom cloud", job: authorAndText, input: "00:21:14\tAnn Lee:\thi\n00:21:15\tBo:\tyo\n", want: "Ann Lee|hi; Bo|yo"},
	{name: "Zoom saved", job: authorAndText, input: "21:05:11\t From  Ann Lee  to  Everyone : hi\n21:05:12\t From Bo : talk to me\n", want: "Ann Lee|hi; Bo|talk to me"},
	{name: "Zoom with bodies", job: authorAndText, input: "2025-01-29 21:05:11 From Ann Lee to Bo(Direct Message):\n\thi\n\tNote: x\n\n",
		want: "Ann Lee|hi\n\tNote: x @2025-01-29 21:05:11"},
	{name: "only notices", job: "chat", input: "21:06 -!- bo has joined\n", want: "skipped 1"},
	{name: "detected", job: "key: author", input: "[21:05] Ann: hi, you\n", want: "Ann", note: "read as chat"},
	{name: "no style", job: "chat", input: "Dear Ann: hello\n2024-01-29 21:05:11 INFO started: ok\n", want: "skipped 2", refusal: "--pattern", tooFew: true},
	{name: "Markdown", job: "chat", input: "# Notes\n---\n2024-01-29 21:05:11 - INFO - started\n", want: "skipped 3", refusal: "--pattern", tooFew: true},
	{name: "an action shows no style", job: "chat", input: "[21:05] * Ann waves\n[21:06] Bo: hi\n", want: "Ann; Bo", note: "none"},
	{name: "old iOS", job: "chat", input: "2015-03-20, 7:01:02 PM: Ann: hi\n2015-03-20, 7:01:09 PM: Bo left\n", want: "Ann @2015-03-20 19:01:02; skipped 1"},
	{name: "no-break spaces", job: "chat", input: "[08:00] <ann> hi\n[08:01]\u00a0<bo>\u00a0yo\n", want: "ann; bo"},
	{name: "no space", job: "chat", input: "08:00:01< ann> bo: hi\n08:00:01<@bo> yo\n", want: "ann; bo"},
	{name: "channels", job: "chat", input: "[2025-02-03 08:00:00] #games ann: hi\n[2025-02-03 08:00:01] #games bo has been banned\n", want: "ann @2025-02-03 08:00:00; skipped 1"},
	{name: "colours", job: "chat", input: "\x1b[2m08:00\x1b[0m <\x1b[1;31m@ann\x1b[0m> a\n\x1b[2m[08:01]\x1b[0m \x1b[1m<bo>\x1b[0m b\n", want: "ann; bo"},
	{name: "a coloured name", job: "chat", input: "[08:00] \x1b[31mAnn\x1b[0m: a\n", want: "Ann"},
	{name: "an unknown evening", job: "chat", input: "20/3/25, 7:01 jioni - Ann: hi\n", want: "Ann @undated", note: "not known"},
	{name: "a date that opens a sentence", job: "chat", input: strings.Repeat("20/3/25, 19:01 - Ann: hi\n", 5) + "21/3/25 10:30 lunch - menu: soup\n", want: "…Ann @2025-03-20 19:01:00"},
	{name: "iOS in French", job: authorAndText,
		input: "[20/03/2025 19:01:00] Club: \u200eAnn a créé ce groupe\n\u200e[20/03/2025 19:01:00] Ann: vue \u200eimage absente\n[20/03/2025 19:01:00] Bo: \u200eCe message a été supprimé.\n" +
			"[20/03/2025 19:01:00] Cy: \u200eSONDAGE\u00a0:\nquand\n\u200eOPTION : lundi (1 vote)\n[20/03/2025 19:01:00] Di: oui \u200e<Ce message a été modifié>\n\u200e[20/03/2025 19:01:00] Ed: a.pdf • \u200e2 pages \u200edocument absent\n",
		want: "Ann|vue @2025-03-20 19:01:00; Bo| @2025-03-20 19:01:00; Cy|quand @2025-03-20 19:01:00; Di|oui @2025-03-20 19:01:00; Ed| @2025-03-20 19:01:00; skipped 1"},
	{name: "placeholders", job: "format: chat, key: text",
		input: "1/2/24, 9:05 - A: <Медіафайл пропущено>\n1/2/24, 9:05 - A: VID-20240102-WA0007.mp4 (bifogad fil)\nlook\n1/2/24, 9:05 - A: <grin>\n1/2/24, 9:05 - A: ok <This message was edited>\n1/2/24, 9:05 - A: You deleted this message\n",
		want:  "; look; <grin>; ok; "},
	{name: "notes in other languages", job: "format: chat, key: text",
		input: "1/2/24, 9:05 - A: Tämä viesti poistettiin\n1/2/24, 9:05 - A: 此訊息已刪除。\n1/2/24, 9:05 - A: ja <Meddelandet har redigerats>\n1/2/24, 9:05 - A: miksi viesti poistettiin?\n" +
			"1/2/24, 9:05 - A: say <your name>\n1/2/24, 9:05 - A: Bo.vcf (bifogad fil)\n1/2/24, 9:05 - A: <Media utelämnat>\nse\n1/2/24, 9:05 - A: UMFRAGE:\nWann?\nOPTION: heute (2 Stimmen)\n",
		want: "; ; ja; miksi viesti poistettiin?; say <your name>; ; se; Wann?"},
	{name: "iOS in Swedish", job: "chat", input: "[2025-03-20 19:01:00] Bo: \u200eDet här meddelandet raderades.\n[2025-03-20 19:01:00] Bo: \u200eBo lämnade\n",
		want: "Bo @2025-03-20 19:01:00; skipped 1"},
	{name: "a pasted message", job: "chat", input: "[20/03/2025, 19:01:00] Ann: see\n[09:00, 19/03/2025] Bo: hi\n", want: "Ann @2025-03-20 19:01:00"},
	{name: "mIRC's notices", job: "chat", input: "[21:05] <ann> hi\n[21:05] * bo (~b@host) has joined #go\n[21:05] * Quits: cy (bye)\n[21:05] * ann has left the oven on\n", want: "ann; ann; skipped 2"},
	{name: "a pattern", job: authorAndText + ", pattern: '%{time} | %{author} | %{text}'", input: "Export\n2025-03-20 19:01 | Ann | a\nb | c | d\n2025-03-20 19:02 Bo left\n",
		want: "Ann|a\nb | c | d @2025-03-20 19:01:00; skipped 2"},
	{name: "a pattern and a time format", job: "format: chat, key: author, pattern: '%{author} (%{time}): %{text}', time-format: '%d~%m~%Y %H%M'", input: "Ann (01~02~2025 1901): a\n", want: "Ann @2025-02-01 19:01:00"},
	{name: "a pattern that misses", job: "format: chat, key: author, pattern: '%{author}> %{text}'", input: "Ann: a\n", want: "skipped 1", refusal: "no line matches", tooFew: true},
	{name: "empty", job: "chat", input: "\n", note: "none"},
}

func TestChat(t *testing.T) { run(t, chatExamples) }

func TestChatReadsPastTheSample(t *testing.T) {
	run(t, []example{
		{name: "for the order", job: "chat", input: strings.Repeat("1/2/24, 9:05 - Ann: hi\n", 4000) + "13/2/24, 9:05 - Bo: hi\n",
			want: "…Ann @2024-02-01 09:05:00; Bo @2024-02-13 09:05:00"},
		{name: "for a message", job: "chat", input: strings.Repeat("[21:05] *** Joins: bo\n", 4000) + "[21:05] <ann> hi\n", want: "ann; skipped 4000"},
	})
}

// Most stamps are read as changes to the one before, which must hold over midnight, noon and a change of the clocks.
func TestChatDatesEveryMessage(t *testing.T) {
	zone, err := time.LoadLocation("Europe/Paris")
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for _, layout := range []string{"[15:04] <Ann> hi", "15:04:05.000 <Ann> hi", "[3:04 PM] Ann: hi", "2/1/06, 3:04 PM - Ann: hi", "2.1.2006 klo 15.04 - Ann: hi", "[2006-01-02 15:04:05] Ann: hi"} {
		input := []byte("--- Log opened Tue Mar 24 00:00:00 2026\n")
		want, notices := "", 1
		for at := time.Date(2026, 3, 24, 0, 0, 0, 0, zone); at.Day() != 4; at = at.Add(time.Duration(random.Int64N(1<<random.IntN(15))) * time.Second) {
			input = append(at.AppendFormat(input, layout), '\n')
			shown := at.Truncate(time.Second)
			if !strings.Contains(layout, ":05") {
				shown = at.Truncate(time.Minute)
			}
			want += "Ann @" + shown.UTC().Format(time.DateTime) + "; "
			if strings.Contains(layout, "<") && random.IntN(10) == 0 {
				input = append(input, "=== bo is now known as cy\n"...)
				notices++
			}
		}
		run(t, []example{{name: layout, job: "format: chat, key: author, timezone: Europe/Paris", input: string(input), want: want + fmt.Sprint("skipped ", notices)}})
	}
}

func TestChatHoldsAMessageBackOnlyForItsText(t *testing.T) {
	const first, second = "[21:05] Ann: hi\n", "[21:06] Bo: hi\nmore\n"
	for definition, want := range map[string]int{"chat": len(first + second), authorAndText: len(first)} {
		cutter, _ := open(t, compile(t, definition), parse.Dialect{Format: "chat", Newline: '\n', Style: "plain"})
		if got := cutter.Cut([]byte(first+second+"[21"), 0); got != want {
			t.Errorf("%s: cut at %d, want %d", definition, got, want)
		}
	}
}

func TestWhatsAppStampsInAnyLanguage(t *testing.T) {
	for _, stamp := range []string{
		"20.03.25 à 19:01", "2025-03-20, 19 h 01", "20.3.2025 klo 19.01", "20.03.25, 7:01 abends", "2025/3/20 晚上7:01", "2025. 3. 20. 오후 7:01",
		"٢٠/٣/٢٠٢٥، ٧:٠١ م", "\u200f20/3/2025, 7:01 in the evening", "20/3/25, 7:01 p. m.", "19:01, 20/03/2025", "२०/३/२५, शाम ७:०१", "20-03-2025 19:01",
	} {
		const want = "Ann|hi\nto do: this @2025-03-20 19:01:00"
		run(t, []example{
			{name: stamp, job: authorAndText, input: stamp + " - Ann: hi\nto do: this\n", want: want},
			{name: stamp + " on iOS", job: authorAndText, input: "[" + stamp + "] Ann: hi\nto do: this\n", want: want},
		})
	}
}
