package web

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	cdp "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"tally/internal/ingest"
	"tally/internal/input"
	"tally/internal/job"
	"tally/internal/testbed"
	"tally/internal/testbed/browser"
)

const (
	ranking   = "#ranking .key, #ranking .value"
	countries = "[data-field=country] :is(.key, .value)"
	items     = "[data-field=item] :is(.key, .value)"
	command   = "#ranking pre"
	// busyPanels is 0 once all is drawn, so that nothing moves under a click.
	busyPanels = `document.querySelector("#ranking") && document.querySelectorAll("[aria-busy=true]").length`
)

func TestPage(t *testing.T) {
	t.Parallel()
	b := browser.New(t)
	var running sync.WaitGroup // all at once, since they mostly wait
	defer running.Wait()
	for name, test := range map[string]func(*testing.T, *browser.Browser){
		"follows a log":               pageFollowsALog,
		"filters and searches":        pageFiltersAndSearches,
		"shows periods in their zone": pageShowsPeriods,
		"works behind a proxy":        pageWorksBehindAProxy,
		"works beside five others":    pageWorksBesideOthers,
		"lists every source":          pageListsEverySource,
	} {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, b) }) })
	}
}

func pageFollowsALog(t *testing.T, b *browser.Browser) {
	const markup = `<img src=x onerror="document.title='ran'">`
	config := testConfig()
	config.Flags = []string{"--data", "/srv/Jo's totals"}
	s, bed := newSite(t, config), testbed.New(t)
	page := b.Open(t, s.queries)
	page.AwaitShown("#commands dd:first-of-type", `ingest --data '/srv/Jo'\''s totals' --job wordcount --file book.txt`)

	options := ingest.Options{
		Jobs: []job.Definition{{Name: "visits", Format: "lines"}}, Inputs: []string{bed.Write("visits.log", "tea\njam (a+b)\ntea\n")}, Follow: true, Memory: testbed.Memory,
	}
	following, stopFollowing := context.WithCancel(t.Context())
	defer stopFollowing()
	background(t, func(context.Context) error { _, err := input.Run(following, s.bus, options); return err })
	page.AwaitShown(ranking, "tea", "2", "jam (a+b)", "1")
	page.AwaitShown("#live, #health", "Live", "Healthy")
	bed.Append("visits.log", strings.Repeat(markup+"\n", 3))
	page.AwaitShown(ranking, markup, "3", "tea", "2", "jam (a+b)", "1")
	page.Await(`document.querySelectorAll("#sources time").length`, "1")

	// The keyboard charts a key, and keeps its place while the key is overtaken.
	page.Type("#ranking .row", kb.Enter)
	page.AwaitShown("#legend .key", markup)
	bed.Append("visits.log", "tea\ntea\n")
	page.AwaitShown(ranking, "tea", "4", markup, "3", "jam (a+b)", "1")
	page.Await("document.activeElement.dataset.key", markup)
	page.Await(`document.querySelectorAll("#chart .line").length`, "1")
	page.Type("#chart", kb.End)
	page.AwaitShown(".reading .key", markup)
	page.AwaitPart("#trending", markup)
	page.Await(`[document.querySelectorAll("main img").length, document.title]`, "0,visits · Tally")

	// A job's link is the same element after its count has changed, so a click on it is not lost.
	page.Await(`(window.link = document.querySelector("#jobs a")).textContent`, "visits8")
	bed.Append("visits.log", "tea\n")
	page.Await(`[link.isConnected, link.textContent]`, "true,visits9")

	stopFollowing()
	page.AwaitShown("#live, #health", "Follower stopped", "No follower")
	page.Do(chromedp.Reload())
	page.AwaitShown("#live, #health", "Follower stopped", "No follower")
}

func pageFiltersAndSearches(t *testing.T, b *browser.Browser) {
	s := newSite(t, testConfig(), sales)
	s.push("sales", salesLines+"2026-03-02,Fiji,steam,9007199254740993\n2026-03-02,caf\xe9,a\tb,7\n2026-03-02,\"x\ty\",\"\"\"q\"\"\",6\n2026-03-02,caf\\xe9,spelled out,0\n").expect(http.StatusOK)
	page := b.Open(t, s.queries+"/?job=sales&by=max:gone&n=2")
	page.AwaitShown(ranking, "Fiji · steam", "9,007,199,254,740,993", `caf\xe9 · a`+"\tb", "7")
	page.AwaitPart("#remark", "no measure “max:gone”, so it is ranked by sum:amount")
	page.AwaitShown("#ranking [data-more]", "5 more")

	page.Do(chromedp.Navigate(s.queries + "/?job=sales&by=count"))
	page.Await(busyPanels, "0")
	page.Click(`[data-where='country="Peru"']`)
	page.AwaitShown(countries+","+items, "Peru", "3", "tea", "2", "=jam", "1")
	page.Await(busyPanels, "0")
	page.Click(`[data-where='item!="tea"']`)
	page.AwaitShown(command, `query top --job sales --where 'country="Peru"' --where 'item!="tea"' --counts -n 10`)
	page.Do(chromedp.Reload())
	page.AwaitShown("#filters button,"+ranking, "country is Peru", "item is not tea", "Peru · =jam", "1")
	page.Await(`document.querySelectorAll("#chart .columns").length`, "1")
	page.Type("#chart", kb.End)
	page.AwaitShown(".reading .value", "1")
	page.Click("#filters button")
	page.AwaitShown("#filters button, #figures div:first-child dd", "item is not tea", "5")

	// A search covers every field, and an exact match comes before a larger one.
	page.Do(chromedp.Navigate(s.queries + "/?job=sales"))
	page.Type("#search", "TEA ")
	page.AwaitShown("[data-field=item] .key", "tea", "steam")
	page.Do(chromedp.Navigate(s.queries + "/?job=sales&q=peru"))
	page.AwaitShown(ranking, "Peru · =jam", "5", "Peru · tea", "0.3")

	// Keys with bytes that are not UTF-8, tabs and quotes can be charted and chosen.
	page.Do(chromedp.Navigate(s.queries + "/?job=sales"))
	page.Await(busyPanels, "0")
	page.Click("#ranking li:nth-child(2) .row")
	page.AwaitShown("#legend .key", `caf\xe9 · a`+"\tb")
	page.Await(busyPanels, "0")
	page.Click("#ranking li:nth-child(3) .row")
	page.Await(`document.querySelectorAll("#chart .line").length`, "2")
	page.Type("#chart", kb.End)
	page.AwaitShown(".reading .value", "7", "6")
	page.Click("[data-field=country] li:nth-child(2) .row")
	page.AwaitShown(items, "a\tb", "7")
	page.AwaitPart(command, `--where $'country="caf\xe9"'`)
}

func pageShowsPeriods(t *testing.T, b *browser.Browser) {
	daily := sales
	daily.Bucket = "1d"
	s := newSite(t, testConfig(), daily)
	s.push("sales", "1970-01-01,Peru,tea,1\n2020-03-01,Peru,tea,1\n"+strings.Repeat("2020-03-02,Fiji,tea,1\n", 3)+strings.Repeat("2020-03-03,Chad,tea,1\n", 2)).expect(http.StatusOK)
	inNewYork := chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "America/New_York"})
		return err
	})
	page := b.Open(t, s.queries+"/?job=sales&by=count", inNewYork)
	page.Await("new Date(0).getHours()", "19")
	page.AwaitShown("#zone, #chart .time", "UTC", "Mar 1", "Mar 2", "Mar 3")
	page.AwaitPart("#time small", "count per day · Mar 1 – Mar 3, 2020")
	page.AwaitPart("#strays", "1 record dated far from the rest")
	page.AwaitShown("#trending .foot", "Mar 3, 2020, against the period before")

	box, err := chromedp.Run(page.Ctx, chromedp.Evaluate[struct{ X, Y, Width float64 }](`(({x, y, width}) => ({X: x, Y: y, Width: width}))(document.querySelector("#chart").getBoundingClientRect())`))
	testbed.Check(t, err)
	page.Do(chromedp.DragAndDropXY(box.X+box.Width/2, box.Y+50, box.X+box.Width-20, box.Y+50, 2))
	page.Await("location.search", "?job=sales&by=count&since=2020-03-02&until=2020-03-04")
	page.AwaitShown("#window,"+countries, "Mar 2 – Mar 3, 2020", "Fiji", "3", "Chad", "2")

	page.Do(chromedp.Navigate(s.queries + "/?job=sales&by=count&since=2020-03-01&until=2020-03-03&step=1mo"))
	page.AwaitShown("#chart .time,"+countries, "Mar 2020", "Fiji", "3", "Peru", "1")
	page.Type("#until", kb.ArrowRight+kb.ArrowUp) // the day
	page.AwaitShown("#window", "Mar 1 – Mar 3, 2020")
	page.Type("#period", kb.Home+kb.ArrowDown)
	page.AwaitPart("#remark", "This job counts in buckets of 1d, so the totals are of ")
}

// pageWorksBehindAProxy has HTTPS over HTTP/1.1, a sub-path and a token between the page and the server.
func pageWorksBehindAProxy(t *testing.T, b *browser.Browser) {
	config, downloads := testConfig(), t.TempDir()
	config.Token = "sésame-ouvre-toi"
	s, bearer := newSite(t, config, sales), "Authorization: Bearer "+config.Token
	s.push("sales", salesLines, bearer).expect(http.StatusOK)
	target, err := url.Parse(s.queries)
	testbed.Check(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {} // a page has hung up
	var silenced atomic.Value                                                 // a part of the paths that get no answer
	silenced.Store("nothing")
	proxy := httptest.NewTLSServer(http.StripPrefix("/stats", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, silenced.Load().(string)) {
			<-r.Context().Done()
			return
		}
		forward.ServeHTTP(w, r)
	})))
	t.Cleanup(proxy.Close)
	link := proxy.URL + "/stats/?job=sales&by=count&n=1"

	page := b.Open(t, link)
	page.AwaitShown("h1, #wrong-token", "This server needs its token")
	page.Type("#token", "sesame"+kb.Enter)
	page.AwaitShown("#wrong-token", "That is not the token.")
	page.Type("#token", config.Token+kb.Enter)
	page.AwaitShown(ranking, "Peru · tea", "2")

	_, err = chromedp.CallBrowser(page.Ctx, cdp.SetDownloadBehavior, cdp.SetDownloadBehaviorParams{Behavior: cdp.SetDownloadBehaviorBehaviorAllow, DownloadPath: downloads})
	testbed.Check(t, err)
	page.Click("#save-dump")
	want := s.get("/v1/jobs/sales/dump?output=csv", bearer).body
	testbed.WaitFor(t, "the download", func() bool {
		saved, _ := os.ReadFile(filepath.Join(downloads, "sales-dump.csv"))
		return string(saved) == want
	})

	// Old numbers are dimmed under a new measure, and a connection that falls silent is noticed.
	const dimming = `getComputedStyle(document.querySelector("#ranking .body")).opacity`
	page.AwaitShown("#live", "Live")
	silenced.Store("/top")
	page.Type("#measure", kb.ArrowDown)
	page.Await(dimming, "0.35")
	page.Await(`(window.timeout = AbortSignal.timeout, AbortSignal.timeout = (ms) => timeout.call(AbortSignal, ms / 10), "hurried")`, "hurried")
	silenced.Store("/")
	page.AwaitShown("#live, #health", "Not live", "Unknown")
	silenced.Store("nothing")
	page.Await(`(AbortSignal.timeout = timeout, "patient")`, "patient")
	page.AwaitShown("#live,"+ranking, "Live", "Peru · =jam", "5")
	page.Await(dimming, "1")
}

// pageWorksBesideOthers has six pages share the six connections that a browser allows a host over HTTP/1.1.
func pageWorksBesideOthers(t *testing.T, b *browser.Browser) {
	s := newSite(t, testConfig())
	s.push("wordcount", "tea\n").expect(http.StatusOK)
	var pages []*browser.Tab
	for range 6 {
		pages = append(pages, b.Open(t, s.queries))
	}
	for _, page := range pages {
		page.AwaitShown(ranking, "tea", "1")
	}
	s.push("wordcount", "jam jam\n").expect(http.StatusOK)
	for _, page := range pages {
		page.AwaitShown(ranking, "jam", "2", "tea", "1")
	}
}

func pageListsEverySource(t *testing.T, b *browser.Browser) {
	s, bed := newSite(t, testConfig()), testbed.New(t)
	options := ingest.Options{Jobs: []job.Definition{sales}, Memory: testbed.Memory}
	for i := range 101 {
		name := fmt.Sprintf("web%03d/nginx/access.log", i)
		testbed.Check(t, os.MkdirAll(filepath.Dir(bed.Path(name)), 0o700))
		options.Inputs = append(options.Inputs, bed.Write(name, fmt.Sprintf("2026-03-01,Peru,tea,%d\n", i)+salesLines))
	}
	_, err := input.Run(t.Context(), s.bus, options)
	testbed.Check(t, err)
	last := options.Inputs[100]

	page := b.Open(t, s.queries, chromedp.EmulateViewport(390, 800))
	page.AwaitShown("#live, #sources button", "Not followed", "1 more")
	page.Click("#sources button")
	page.AwaitShown("#sources tbody tr:last-child .path", last)
	page.Type("#source-search", "web100")
	page.Click("#rejects-about")
	page.AwaitShown("#rejects-about, #rejects .path", "1 rejected record", last+":6")
	page.Await("document.documentElement.scrollWidth", "390")
}
