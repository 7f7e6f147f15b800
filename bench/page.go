//go:build unix

package main

import (
	"bufio"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"tally/internal/testbed/browser"
)

// openPage opens the page of a running `query serve`.
func openPage(search string) (tab context.Context, stop func()) {
	base, stopServer := serveHTTP("query")
	tab, stopBrowser, err := browser.Launch()
	check(err)
	check(chromedp.Do(tab, chromedp.EmulateViewport(1440, 1130), chromedp.Navigate(strings.TrimSuffix(base, "v1/jobs/")+search)))
	redraw(tab, "")
	return tab, func() {
		stopBrowser()
		stopServer()
	}
}

// redraw clicks the element of a selector, if there is one, and returns the times until two frames: the first
// in which only the ranking of whole keys is busy, which is drawn last, and the first in which nothing is.
func redraw(tab context.Context, selector string) (others, all time.Duration) {
	const script = `(async (selector) => {
		const start = performance.now();
		if (selector) document.querySelector(selector).click();
		const times = [];
		for (const busy of ["[aria-busy=true]:not(#ranking)", "[aria-busy=true]"]) {
			while (!document.querySelector("#ranking") || document.querySelector(busy)) await new Promise(requestAnimationFrame);
			times.push(Math.round(1e6 * (performance.now() - start)));
		}
		const failure = document.querySelector(".failure p");
		if (failure) throw new Error(failure.textContent);
		return times;
	})(%q)`
	took := must(chromedp.Run(tab, chromedp.Evaluate[[]int64](fmt.Sprintf(script, selector), chromedp.EvalAwaitPromise)))
	return time.Duration(took[0]), time.Duration(took[1])
}

// timeClicks filters by each of a field's first values in turn, so that no answer can be reused.
func timeClicks() {
	heading("a click on the page of the `web` job, until all panels are drawn (all but that of whole keys)", "first value", "second", "third")
	replay("--job", "web", warm(input("access", large())))
	tab, stop := openPage("?job=web")
	defer stop()
	for _, field := range []string{"client", "path", "status"} {
		cells := []string{field}
		for place := range 3 {
			others, all := redraw(tab, fmt.Sprintf("[data-field=%s] li:nth-child(%d) .row", field, place+1))
			cells = append(cells, duration(all)+" ("+duration(others)+")")
			redraw(tab, "#filters button")
		}
		row(cells...)
	}
}

// writePicture makes the README's picture, of a week at an invented shop.
func writePicture() {
	log := filepath.Join(scratch, "access.log")
	create(log, newGenerator(*seed).writeShop)
	replay("--job", "web", "--timezone", "UTC", log)
	_, stopFollowing := serve(tally("ingest", "--job", "web", "--follow", log), "following")
	defer stopFollowing()
	tab, stop := openPage(`?job=web&where=browser!="Bot"&step=1h&n=7`)
	defer stop()
	check(chromedp.Do(tab, chromedp.WaitVisible(chromedp.CSS("#live.good"))))
	check(os.WriteFile("docs/page.png", must(chromedp.Run(tab, chromedp.CaptureScreenshot())), 0o600))
}

// writeShop writes an access log with a daily rhythm, and a sale on its last day.
func (g *generator) writeShop(w io.Writer) {
	const days = 7
	var (
		paths = strings.Fields(`/ /search /cart /products/teapot /api/stock /checkout /products/kettle /blog/brewing-guide
			/account /products/mug /api/reviews /help/returns /products/strainer /sitemap.xml`)
		statuses = strings.Fields(strings.Repeat("200 ", 40) + "304 304 304 304 304 304 302 302 302 404 404 301 301 403 500")
		referers = strings.Fields(`- https://www.example.com/ https://search.example.org/ https://news.example.net/
			https://mail.example.org/ https://forum.example.net/ https://blog.example.com/ https://wiki.example.org/`)
		agents = []string{
			"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/130.0.0.0 Safari/537.36",
			"Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.0 Mobile/15E148 Safari/604.1",
			"Mozilla/5.0 (compatible; Googlebot/2.1)",
			"Mozilla/5.0 (X11; Linux x86_64; rv:132.0) Gecko/20100101 Firefox/132.0",
			"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/130.0.0.0 Safari/537.36 Edg/130.0.0.0",
			"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/130.0.0.0 Safari/537.36 OPR/115.0.0.0",
		}
	)
	skewed := func(items []string) string { return items[int(float64(len(items))*math.Pow(g.Float64(), 2.2))] }
	out := bufio.NewWriter(w)
	for g.clock.Before(start.AddDate(0, 0, days)) {
		day := g.clock.Sub(start).Hours() / 24
		usual := 1 + day/20 - 0.7*math.Cos(2*math.Pi*(day-0.15))
		fromSale := (day - 6.5) * 9
		sale := 1.4 * math.Exp(-fromSale*fromSale)
		path := skewed(paths)
		if g.Float64() < sale/(usual+sale) {
			path = "/sale"
		}
		client := crc32.ChecksumIEEE([]byte(g.people())) // in the ranges that are kept for examples
		must(fmt.Fprintf(out, "%s.%d - - [%s] \"GET %s HTTP/1.1\" %s %d %q %q\n", []string{"192.0.2", "198.51.100", "203.0.113"}[client%3], byte(client>>8),
			g.clock.Format("02/Jan/2006:15:04:05 -0700"), path, statuses[g.IntN(len(statuses))], g.IntN(90000), skewed(referers), skewed(agents)))
		g.clock = g.clock.Add(time.Duration(g.ExpFloat64() / (usual + sale) * float64(time.Second)))
	}
	check(out.Flush())
}
