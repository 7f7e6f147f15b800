package web

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"tally/internal/ingest"
	"tally/internal/input"
	"tally/internal/job"
	"tally/internal/testbed"
)

// A tab is a page in a real browser.
type tab struct {
	t   *testing.T
	ctx context.Context // chromedp's handle
}

func newTab(t *testing.T) *tab {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("TALLY_REQUIRE_BROWSER") != "" {
		t.Fatalf("TALLY_REQUIRE_BROWSER is set: %v", err)
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "NOTICE: the page is not tested, since there is no chromium on PATH")
		t.Skip(err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.WSURLReadTimeout(testbed.Deadline), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	ctx, cancel := context.WithTimeout(ctx, 2*testbed.Deadline)
	messages := chromedp.Console(ctx)
	// Only the network may complain, as it does of a 401 or of a job that does not exist yet.
	background(t, func(stopping context.Context) error {
		context.AfterFunc(stopping, cancel)
		for message, err := range messages {
			if err == nil && message.Source != "network" && (message.IsException() || message.Type == "error") {
				return fmt.Errorf("the console says: %s", message)
			}
		}
		return nil
	})
	return &tab{t, ctx}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	testbed.Check(b.t, chromedp.Do(b.ctx, steps...))
}

// await waits until a script's value is a text.
func (b *tab) await(script, want string) {
	b.t.Helper()
	testbed.Eventually(b.t, func() string {
		if got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")")); got != want {
			return fmt.Sprintf("%s is %q, not %q (%v)", script, got, want, err)
		}
		return ""
	})
}

// awaitShown waits until the visible elements of a selector have these texts.
func (b *tab) awaitShown(selector string, texts ...string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.textContent).join("|")`, selector), strings.Join(texts, "|"))
}

const ranking = "#ranking .key, #ranking .value"

func TestPageFollowsALog(t *testing.T) {
	const markup = `<img src=x onerror="document.title='ran'">`
	s, bed, page := newSite(t, testConfig()), testbed.New(t), newTab(t)
	page.do(chromedp.Navigate(s.queries))
	page.awaitShown("#commands dd:first-of-type", "ingest --job wordcount --file book.txt")

	options := ingest.Options{
		Jobs: []job.Definition{{Name: "visits", Format: "lines"}}, Inputs: []string{bed.Write("visits.log", "tea\njam (a+b)\ntea\n")}, Follow: true, Memory: testbed.Memory,
	}
	background(t, func(ctx context.Context) error { _, err := input.Run(ctx, s.bus, options); return err })
	page.awaitShown(ranking, "tea", "2", "jam (a+b)", "1")
	page.awaitShown("#live", "Live")
	bed.Append("visits.log", strings.Repeat(markup+"\n", 3))
	page.awaitShown(ranking, markup, "3", "tea", "2", "jam (a+b)", "1")

	// The keyboard charts a key, and keeps its place while the key is overtaken.
	page.do(chromedp.Focus(chromedp.CSS("#ranking button")), chromedp.KeyEvent(kb.Enter))
	page.awaitShown("#legend .key", markup)
	bed.Append("visits.log", "tea\ntea\n")
	page.awaitShown(ranking, "tea", "4", markup, "3", "jam (a+b)", "1")
	page.await("document.activeElement.dataset.key", markup)
	page.awaitShown("#health", "Healthy")
	page.await(`document.querySelectorAll("#chart g").length`, "1")
	page.do(chromedp.Focus(chromedp.CSS("#chart")), chromedp.KeyEvent(kb.End))
	page.awaitShown(".reading .key", markup)
	page.await(`document.querySelector("#trending").textContent.includes("<img src=x")`, "true")
	page.await(`[document.querySelectorAll("main img").length, document.title]`, "0,visits · Tally")

	// The search is for plain text, and the view outlasts a reload.
	page.do(chromedp.Focus(chromedp.CSS("#search")), chromedp.KeyEvent("(A+"))
	page.awaitShown(ranking, "jam (a+b)", "1")
	page.do(chromedp.Reload())
	page.awaitShown(ranking+", #legend .key", "jam (a+b)", "1", markup)
}

func TestPageAsksForTheTokenAndSavesCSV(t *testing.T) {
	config, downloads := testConfig(), t.TempDir()
	config.Token = "open-sesame"
	s, page := newSite(t, config, sales), newTab(t)
	s.push("sales", salesLines, "Authorization: Bearer open-sesame").expect(http.StatusOK)
	page.do(chromedp.Navigate(s.queries + "/?job=sales&by=count&n=1"))
	page.awaitShown("h1, #wrong-token", "This server needs its token")
	page.do(chromedp.KeyEvent("open-sesame!" + kb.Enter))
	page.awaitShown("#wrong-token", "That is not the token.")
	page.do(chromedp.KeyEvent(kb.Backspace + kb.Enter))
	page.awaitShown(ranking, "Peru · tea", "2")
	page.awaitShown("#rejects-about", "1 rejected record")
	page.do(chromedp.Focus(chromedp.CSS("#measure")), chromedp.KeyEvent(kb.ArrowDown))
	page.awaitShown(ranking, "Peru · =jam", "5")
	page.await("location.search", "?job=sales&by=sum%3Aamount&n=1")

	_, err := chromedp.CallBrowser(page.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: downloads})
	testbed.Check(t, err)
	page.do(chromedp.Click(chromedp.CSS("#save-dump")))
	want := s.get("/v1/jobs/sales/dump?output=csv", "Authorization: Bearer open-sesame").body
	testbed.WaitFor(t, "the download", func() bool {
		saved, _ := os.ReadFile(filepath.Join(downloads, "sales-dump.csv"))
		return string(saved) == want
	})
}
