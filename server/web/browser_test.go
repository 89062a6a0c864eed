//go:build compat

package web_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"seep/test/clustertest"
	"seep/test/oracle"
)

// reboundName is a stranger's DNS name that leads to loopback. No other name leads anywhere.
const reboundName = "rebound.example"

// browser is a tab of a headless Chromium.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(oracle.Program(t, "chromium")),
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP "+reboundName+" 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := browser{t, ctx}
	b.emulate(1280, "light")
	return b
}

func (b browser) emulate(width int64, scheme string) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, chromedp.EmulateViewport(width, 600, chromedp.EmulateScale(1.5))))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	must(b.t, err)
}

func (b browser) open(url string) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, chromedp.Navigate(url)))
}

// eval returns the value of an expression, or of the promise that it gives, as a string.
func (b browser) eval(format string, args ...any) string {
	b.t.Helper()
	script := "(async () => String(await (" + fmt.Sprintf(format, args...) + ")))()"
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
	must(b.t, err)
	return value
}

func (b browser) want(expression, want string) {
	b.t.Helper()
	if got := b.eval("%s", expression); got != want {
		b.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

// await returns once an element is visible and has some text, however that is spaced.
func (b browser) await(selector, text string) {
	b.t.Helper()
	var got string
	defer func() {
		if !strings.Contains(got, text) {
			b.t.Logf("%s has %q", selector, got)
		}
	}()
	clustertest.Await(b.t, text, func() bool {
		got = b.eval(`(e => e?.checkVisibility() ? e.innerText ?? e.textContent : "")(document.querySelector(%q))`, selector)
		got = strings.Join(strings.Fields(got), " ")
		return strings.Contains(got, text)
	})
}

func (b browser) screenshot(path string) {
	b.t.Helper()
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	must(b.t, err)
	must(b.t, os.WriteFile(path, picture, 0o644))
}

// review checks that the page fits screens of several sizes, and leaves
// pictures of it for `go test -artifacts`.
func (b browser) review(name string) {
	b.t.Helper()
	for width, scheme := range map[int64]string{360: "light", 800: "dark", 1280: "light", 1440: "dark"} {
		b.emulate(width, scheme)
		b.eval("new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
		b.want(`[...document.querySelectorAll("html, section")].filter(e => e.scrollWidth > e.clientWidth).length`, "0")
		b.screenshot(filepath.Join(b.t.ArtifactDir(), fmt.Sprintf("%s-%d-%s.png", name, width, scheme)))
	}
}
