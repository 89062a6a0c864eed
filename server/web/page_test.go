//go:build compat

package web_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

func TestPageShowsTrafficAndKeepsNamesAsText(t *testing.T) {
	const markup = `<img src=x onerror=console.error(1)></td><script>console.error(2)</script>`
	n, b := start(t, "--maxmemory", "100mb"), newBrowser(t)
	console := chromedp.Console(b.ctx)
	b.open(n.url("/"))
	b.await("#state", "ready")
	b.await("main", "Nobody was denied.")
	b.review("empty")

	n.do(40, "RATE.TAKE", markup, 10, 60)
	n.do(9, "RATE.TAKE", "\xff\x00\u202egpj.exe", 5, 60)
	n.do(8, "RATE.TAKE", strings.Repeat("W", 5000), 5, 60)
	n.do(7, "RATE.TAKE", "Z"+strings.Repeat("\u0301", 60), 5, 60)
	n.do(1, "MCAPTCHA_CACHE.ADD_CAPTCHA", markup, threeLevels)
	n.do(6, "MCAPTCHA_CACHE.ADD_VISITOR", markup)
	n.Advance(time.Second)
	b.await("#allowed", "25 /s")
	b.await("#denied", "39 /s · 61%")
	b.await("#most-denied", markup+` 30 75% \xff\x00\u202egpj.exe 4 44% WWW`)
	b.await("#busiest", markup+" 40 30")
	b.await("#captchas", markup+" 6 5,000")
	b.await("#keys", "5")
	b.await("#pending", "31")
	b.await("#memory", "of 100 MB")
	b.await("#persistence", "Logging appendfsync everysec")
	b.await("#cluster", "Lone node")
	b.want(`document.querySelectorAll("main img, main script").length`, "0")

	n.do(12, "RATE.TAKE", markup, 10, 60)
	n.Advance(time.Second)
	b.await("#commands", "12 /s")
	b.want(`document.querySelector("#chart .denied polyline").points.length`, "2")
	b.eval(`chart.dispatchEvent(new PointerEvent("pointermove", {clientX: 0}))`)
	b.await("#chart", "1 s ago25 allowed39 denied")
	b.review("hostile")

	// A name that is selected stays there to be copied.
	b.eval(`getSelection().selectAllChildren(document.querySelector("#busiest .name"))`)
	n.do(1, "SET", "k", "v")
	b.await("#keys", "6")
	b.want("getSelection()", markup)

	b.want(`performance.getEntriesByType("resource").filter(r => !r.name.startsWith(location.origin)).length`, "0")
	b.eval(`console.log("the end")`)
	for message, err := range console {
		if must(t, err); message.Text == "the end" {
			break
		}
		t.Errorf("the console has: %s", message)
	}
}

func TestPageTellsOfTrouble(t *testing.T) {
	n, b := start(t, "--requirepass", "first"), newBrowser(t)
	b.open("http://default:first@" + n.addr)
	b.await("#state", "ready")

	n.Stop()
	b.await("#notice", "Seep is unreachable. Still trying. The figures below are from")
	b.want("document.title", "Seep: unreachable")
	b.review("unreachable")

	n.Restart()
	b.await("#state", "ready")
	b.want(`[notice.hidden, figures.className]`, "true,")

	must(t, n.TryRestart("--requirepass", "second"))
	b.await("#notice", "The password has changed.")
}

func TestPageTellsOfFullMemoryAndAFrozenDisk(t *testing.T) {
	n, freeze := startFreezable(t, "--maxmemory", "1mb")
	b := newBrowser(t)
	b.open(n.url("/"))
	n.refuse(3)
	b.await("#notice", "Memory is full. Requests refused with OOM: 3 /s. Callers")
	b.want("document.title", "Seep: memory full")
	b.review("memory")

	thaw := freeze()
	b.await("#notice", "This node is not ready: the disk does not answer.")
	b.await("#persistence", "The disk does not answer for")
	b.await("#keys", "unknown")
	b.review("frozen")

	thaw()
	n.Advance(time.Minute)
	b.await("#state", "ready")
	b.want("notice.hidden", "true")
}

func TestPageShowsACluster(t *testing.T) {
	c, sites := prepareCluster(t)
	b := newBrowser(t)
	c.Nodes[0].Start()
	b.open(sites[0].url("/"))
	b.await("#cluster", "Founding")
	b.review("founding")

	c.Start()
	b.await("#cluster", "Healthy 16 of 16 groups have a leader")
	b.await("#cluster", c.Nodes[0].Addr+" this node")
	b.review("healthy")

	c.Nodes[0].Signal(syscall.SIGSTOP)
	b.await("#notice", "Seep did not answer within 5 s.")
	c.Nodes[0].Signal(syscall.SIGCONT)
	b.await("#state", "ready")

	c.Nodes[1].Kill()
	b.await("#cluster", "Degraded")
	b.await("#cluster", c.Nodes[1].Addr+" down")

	c.Nodes[2].Kill()
	b.await("#notice", "This node is not ready: no majority.")
	b.await("#cluster", "Down 0 of 16 groups")
	b.review("down")
}

// reach is the script of a foreign page. It lists the ways in which it could load something from a base URL.
const reach = `(async base => {
	const load = (tag, path) => new Promise((onload, onerror) =>
		document.body.append(Object.assign(document.createElement(tag), {onload, onerror, src: base + path})));
	const ways = {
		fetch: () => fetch(base + "/status.json", {credentials: "include"}),
		opaque: () => fetch(base + "/metrics", {mode: "no-cors", credentials: "include"}),
		script: () => load("script", "/format.js"),
		image: () => load("img", "/icon.svg"),
	};
	const open = [];
	for (const [name, attempt] of Object.entries(ways)) await attempt().then(() => open.push(name), () => {});
	await load("iframe", "/");
	return open;
})(%q)`

func TestForeignPagesCannotRead(t *testing.T) {
	n, b := start(t), newBrowser(t)
	n.do(1, "RATE.TAKE", "secret", 1, 60)
	foreign := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<!doctype html><body>")
	}))
	defer foreign.Close()
	waysInto := func(base string) string {
		b.open(foreign.URL)
		ways := b.eval(reach, base)
		frames, err := chromedp.Call(b.ctx, page.GetFrameTree, cdp.Empty{})
		must(t, err)
		if inner := frames.FrameTree.ChildFrames; len(inner) > 0 && inner[0].Frame.URL == base+"/" {
			ways += ",frame"
		}
		return ways
	}

	// Each way works on the same answers with careless headers.
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: n.addr})
	proxy.ModifyResponse = func(r *http.Response) error {
		r.Header = http.Header{
			"Content-Type":                r.Header["Content-Type"],
			"Access-Control-Allow-Origin": {foreign.URL}, "Access-Control-Allow-Credentials": {"true"},
		}
		return nil
	}
	careless := httptest.NewServer(proxy)
	defer careless.Close()
	if got := waysInto(careless.URL); got != "fetch,opaque,script,image,frame" {
		t.Errorf("a careless server is open only to: %s", got)
	}
	if got := waysInto(n.url("")); got != "" {
		t.Errorf("without a password, Seep is open to: %s", got)
	}

	// A page whose own name now leads to Seep is of the same origin.
	rebound := strings.Replace(n.url(""), "127.0.0.1", reboundName, 1)
	b.open(rebound + "/status.json")
	b.await("body", "it answers only to an IP address")

	// Nor does it help that the browser knows the password.
	n.do(1, "CONFIG", "SET", "requirepass", "x")
	b.open("http://default:x@" + n.addr)
	b.await("#busiest", "secret")
	if got := waysInto(n.url("")); got != "" {
		t.Errorf("after a login, Seep is open to: %s", got)
	}
}
