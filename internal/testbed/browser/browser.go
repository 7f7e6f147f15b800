// Package browser drives the page in a real Chromium, for tests and benchmarks.
package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"tally/internal/testbed"
)

// Launch starts the chromium on PATH, and returns chromedp's handle of it. It trusts any certificate.
func Launch() (ctx context.Context, stop func(), err error) {
	program, err := exec.LookPath("chromium")
	if err != nil {
		return nil, nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.WSURLReadTimeout(testbed.Deadline),
		chromedp.DisableGPU, chromedp.IgnoreCertErrors, chromedp.WindowSize(1440, 2000),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	ctx, stop = chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ = chromedp.NewContext(ctx) // stop ends it too
	if err := chromedp.Do(ctx); err != nil {
		stop()
		return nil, nil, err
	}
	return ctx, stop, nil
}

// A Browser is one Chromium, which a test's subtests share.
type Browser struct{ ctx context.Context }

// New starts a browser. Without one it skips the test, unless TALLY_REQUIRE_BROWSER is set.
func New(t *testing.T) *Browser {
	t.Helper()
	if _, err := exec.LookPath("chromium"); err != nil && os.Getenv("TALLY_REQUIRE_BROWSER") == "" {
		fmt.Fprintln(os.Stderr, "NOTICE: the page is not tested, since there is no chromium on PATH")
		t.Skip(err)
	}
	ctx, stop, err := Launch()
	testbed.Check(t, err)
	t.Cleanup(stop)
	return &Browser{ctx}
}

// A Tab is a page in a window of its own, so that it is never hidden. An error in its console fails the test.
type Tab struct {
	t   *testing.T
	Ctx context.Context // chromedp's handle
}

// Open opens a URL, after some steps.
func (b *Browser) Open(t *testing.T, url string, first ...chromedp.Action[chromedp.Void]) *Tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(b.ctx, chromedp.WithNewWindow(true))
	t.Cleanup(closeTab)
	ctx, cancel := context.WithTimeout(ctx, 2*testbed.Deadline)
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range messages {
			// Only the network may complain, as it does of a 401.
			if err == nil && message.Source != "network" && (message.IsException() || message.Type == "error") {
				t.Errorf("the console says: %s", message)
			}
		}
	}()
	t.Cleanup(func() {
		cancel()
		<-done
	})
	tab := &Tab{t, ctx}
	tab.Do(append(first, chromedp.Navigate(url))...)
	return tab
}

// Do takes some steps.
func (tab *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	testbed.Check(tab.t, chromedp.Do(tab.Ctx, steps...))
}

// Click clicks the first element of a selector, once it is visible.
func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	tab.Do(chromedp.Click(chromedp.CSS(selector)))
}

// Type presses keys in the first element of a selector, once it is visible.
func (tab *Tab) Type(selector, keys string) {
	tab.t.Helper()
	tab.Do(chromedp.WaitVisible(chromedp.CSS(selector)), chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(keys))
}

// Await waits until a script's value is a text.
func (tab *Tab) Await(script, want string) {
	tab.t.Helper()
	testbed.Eventually(tab.t, func() string {
		if got, err := chromedp.Run(tab.Ctx, chromedp.Evaluate[string]("String("+script+")")); got != want {
			return fmt.Sprintf("%s is %q, not %q (%v)", script, got, want, err)
		}
		return ""
	})
}

func textsOf(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.textContent).join("|")`, selector)
}

// AwaitShown waits until the visible elements of a selector have these texts.
func (tab *Tab) AwaitShown(selector string, texts ...string) {
	tab.t.Helper()
	tab.Await(textsOf(selector), strings.Join(texts, "|"))
}

// AwaitPart waits until the visible elements of a selector contain a text.
func (tab *Tab) AwaitPart(selector, part string) {
	tab.t.Helper()
	tab.Await(fmt.Sprintf(`(text => text.includes(%[1]q) ? %[1]q : text)(%s)`, part, textsOf(selector)), part)
}
