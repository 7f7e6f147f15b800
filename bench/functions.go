//go:build unix

package main

import "fmt"

const (
	duckVisits  = `read_csv('FILE',delim='\t',quote='',header=true,all_varchar=true)`
	houseVisits = `file('FILE','TSVWithNames','referer String,agent String')`
)

// functions are the costly functions of text. No peer knows user agents or masks messages, so
// there the peers get the few searches that tell these inputs apart, where Tally must allow for any.
var functions = []workload{
	{name: "domain", input: "visits", flags: flags("--job j --format tsv --key domain(referer)"),
		clickhouse: "select cutToFirstSignificantSubdomain(referer) k from " + houseVisits},
	{name: "browser", input: "visits", flags: flags("--job j --format tsv --key browser(agent)"),
		duckdb:     "select " + firstOf("bot", "Edg/", "Chrome/", "Firefox/") + " k from " + duckVisits,
		clickhouse: "select " + firstOf("bot", "Edg/", "Chrome/", "Firefox/") + " k from " + houseVisits},
	{name: "os", input: "visits", flags: flags("--job j --format tsv --key os(agent) --where agent!~bot"),
		duckdb:     "select " + firstOf("Windows", "Android", "iPhone", "Macintosh") + " k from " + duckVisits + " where agent not like '%bot%'",
		clickhouse: "select " + firstOf("Windows", "Android", "iPhone", "Macintosh") + " k from " + houseVisits + " where agent not like '%bot%'"},
	{name: "bot", input: "visits", flags: flags("--job j --format tsv --key bot(agent)"),
		duckdb:     "select regexp_matches(agent,'(?i)bot|spider|crawl') k from " + duckVisits,
		clickhouse: "select multiSearchAnyCaseInsensitive(agent,['bot','spider','crawl']) k from " + houseVisits},
	{name: "template", input: "messages", flags: flags("--job j --format lines --key template(line)"),
		duckdb:     "select regexp_replace(l,'[0-9]+','*','g') k from " + duckLines,
		clickhouse: "select normalizeQuery(line) k from " + houseLines},
}

// firstOf is SQL for the first of some words that the agent has.
func firstOf(words ...string) string {
	sql := "case"
	for _, word := range words {
		sql += fmt.Sprintf(" when agent like '%%%s%%' then '%[1]s'", word)
	}
	return sql + " else '' end"
}

// visitLine has a referrer that seldom repeats, and one of some thousands of agents.
func (g *generator) visitLine() string {
	const webKit = "AppleWebKit/537.36 (KHTML, like Gecko)"
	version := fmt.Sprintf("%d.0.%d.0", 100+g.IntN(40), g.IntN(50))
	agent := fmt.Sprintf(g.pick(
		"Mozilla/5.0 (Windows NT 10.0; Win64; x64) "+webKit+" Chrome/%s Safari/537.36",
		"Mozilla/5.0 (Linux; Android 10; K) "+webKit+" Chrome/%s Mobile Safari/537.36",
		"Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/%s Mobile/15E148 Safari/604.1",
		"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) "+webKit+" Chrome/%s Safari/537.36 Edg/%[1]s",
		"Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/%s",
		"Mozilla/5.0 (compatible; Examplebot/%s; +http://www.example.com/bot.html)"), version)
	return fmt.Sprintf("https://%s%s.%s/%s?q=%s\t%s", g.pick("www.", "", "news."), "site-"+g.words(), g.pick("com", "org", "co.uk"), g.words(), g.words(), agent)
}

// messageLine has numbers that make nearly every line unique.
func (g *generator) messageLine() string {
	return fmt.Sprintf(g.pick(
		"request %d finished with status %d after waiting for the upstream server",
		"worker %d closed its connection after %d retries",
		"cache miss for object %d in shard %d so reading it from disk",
		"user %d was logged out after %d minutes without activity"), g.IntN(1e7), g.IntN(600))
}

func raceFunctions() { race("function", chosen(functions), workload.file) }
