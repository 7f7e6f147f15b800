package expr

import (
	"bytes"

	useragent "github.com/medama-io/go-useragent"

	"tally/internal/lex"
	"tally/internal/number"
	"tally/internal/regex"
)

// The functions of user agents.

func isAgent(text []byte) bool { return lex.IsLetter(text[0]) || bytes.IndexByte(text, ' ') > 0 }

// What browser and os can give.
var (
	browsers = []string{"Bot", "Chrome", "Firefox", "Safari", "Edge", "IE", "Opera", "Opera Mini", "Vivaldi", "Falkon",
		"Amazon Silk", "Android Browser", "Huawei Browser", "Nintendo Browser", "Samsung Browser", "Yandex Browser"}
	systems = []string{"Windows", "MacOS", "Linux", "Android", "iOS", "ChromeOS", "FreeBSD", "OpenBSD"}
)

// agent loads the library's table on first use.
func agent(c *call) useragent.UserAgent { return useragent.NewParser().Parse(string(c.text())) }

func system(c *call) bool { return give(c, string(agent(c).OS())) }
func bot(c *call) bool    { return isBot(c.text(), agent(c)) }

// botMarks are how crawlers announce themselves: by such a word, or by where to reach their owner. Cubot is a make of phone.
var botMarks = regex.Lazy(`(?i)https?://|\w@\w+\.[a-z]|spider|crawl|(?:[^u]|[^c]u)bot\b`)

// isBot adds to the library's list the agents that have such a mark, and programs that name no browser or system.
func isBot(text []byte, a useragent.UserAgent) bool {
	isProgram := a.Browser() == "" && a.OS() == "" && lex.IsLetter(text[0]) && !lex.HasPrefix(text, "Mozilla/") && !number.IsAbsent(text)
	return a.IsBot() || isProgram || mayHaveBotMark(text) && botMarks().Match(text)
}

// mayHaveBotMark spares most agents the regex, which costs far more than the library's own work.
func mayHaveBotMark(text []byte) bool {
	var room [256]byte
	return lex.ContainsAny(lex.AppendLower(room[:0], text), "http", "@", "spider", "crawl", "bot")
}

// browser does not believe a crawler that also names one.
func browser(c *call) bool {
	a := agent(c)
	if isBot(c.text(), a) {
		return give(c, "Bot")
	}
	return give(c, string(a.Browser()))
}
