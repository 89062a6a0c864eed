//go:build compat

package compat

import (
	"fmt"
	"math"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"

	"seep/test/clustertest"
	"seep/test/oracle"
	"seep/test/seeptest"
)

func TestPythonExample(t *testing.T) {
	got := run(t, "", tools+"venv/bin/python", "../../examples/python/login.py", "redis://"+seeptest.Start(t).Addr)
	want := "welcome\n"
	for left := 4; left >= 0; left-- {
		want += fmt.Sprintf("wrong password, tries left: %d\n", left)
	}
	if want += "try again in 15 minutes\n"; got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

// nginxPair is the two instances of the nginx example, which take requests in turn.
type nginxPair struct {
	t     *testing.T
	ports []string
	sent  int
}

func startNginx(t *testing.T, environment ...string) *nginxPair {
	n := &nginxPair{t: t, ports: []string{oracle.FreePort(t), oracle.FreePort(t)}}
	cmd := exec.Command("../../examples/nginx/run", n.ports...)
	cmd.Env = append(os.Environ(), environment...)
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // It may have exited already.
		if err := <-exited; err != nil {
			t.Errorf("examples/nginx/run: %v", err)
		}
	})

	deadline := time.Now().Add(5 * time.Minute) // It may have to build Seep.
	for _, port := range n.ports {
		for {
			conn, err := net.Dial("tcp", "127.0.0.1:"+port)
			if err == nil {
				conn.Close()
				break
			}
			if len(exited) > 0 || time.Now().After(deadline) {
				t.Fatalf("nginx did not start: %v", err)
			}
			time.Sleep(100 * time.Millisecond)
		}
	}
	return n
}

func startNginxOn(t *testing.T, seep *seeptest.Server, password string) *nginxPair {
	host, port, _ := net.SplitHostPort(seep.Addr)
	return startNginx(t, "SEEP_HOST="+host, "SEEP_PORT="+port, "SEEP_REQUIREPASS="+password)
}

func (n *nginxPair) get(path string) (status int, header http.Header) {
	n.t.Helper()
	n.sent++
	client := http.Client{Timeout: time.Minute}
	response, err := client.Get("http://127.0.0.1:" + n.ports[n.sent%2] + path)
	if err != nil {
		n.t.Fatal(err)
	}
	_ = response.Body.Close()
	return response.StatusCode, response.Header
}

// expect takes the status, then limit/remaining/reset, then Retry-After.
func (n *nginxPair) expect(path, want string) {
	n.t.Helper()
	status, h := n.get(path)
	got := fmt.Sprintf("%d %s/%s/%s %q", status, h.Get("RateLimit-Limit"), h.Get("RateLimit-Remaining"), h.Get("RateLimit-Reset"), h.Get("Retry-After"))
	if got != want {
		n.t.Fatalf("request %d, for %s: got %s, want %s", n.sent, path, got, want)
	}
}

func TestNginxRunsWithOneCommand(t *testing.T) {
	n := startNginx(t, "SEEP_HOST=", "SEEP_PORT="+oracle.FreePort(t))
	for i := range 12 {
		if status, _ := n.get("/api?token=ada"); i < 10 && status != http.StatusOK || i >= 10 && status != http.StatusTooManyRequests {
			t.Fatalf("request %d got %d", i+1, status)
		}
	}
}

func TestNginxLimitsOnADefaultCluster(t *testing.T) {
	c := clustertest.NewWithDefaults(t, 3)
	c.Start()
	host, port, _ := net.SplitHostPort(c.Nodes[1].Plain)
	n := startNginx(t, "SEEP_HOST="+host, "SEEP_PORT="+port)
	statuses := make(map[int]int)
	for range 30 {
		status, _ := n.get("/api?token=ada")
		statuses[status]++
	}
	if statuses[http.StatusOK] != 10 || statuses[http.StatusTooManyRequests] != 20 {
		t.Errorf("30 requests got %v, want 10 allowed and 20 denied", statuses)
	}
}

func TestNginxSharesLimitsAndOutlivesSeep(t *testing.T) {
	seep := seeptest.Start(t, "--requirepass", "secret")
	n := startNginxOn(t, seep, "secret")
	for left := 9; left >= 0; left-- {
		n.expect("/api?token=ada", fmt.Sprintf(`200 10/%d/60 ""`, left))
	}
	seep.Advance(15500 * time.Millisecond)
	n.expect("/api?token=ada", `429 10/0/45 "45"`)
	n.expect("/api?token=bob", `200 10/9/60 ""`)
	n.expect("/login", `200 3/2/20 ""`)

	seep.Stop()
	n.expect("/api?token=ada", `200 // ""`)
	n.expect("/login", `503 // "1"`)

	silent, err := net.Listen("tcp", seep.Addr)
	if err != nil {
		t.Fatal(err)
	}
	n.expect("/login", `503 // "1"`)
	silent.Close()

	seep.Restart()
	n.expect("/api?token=ada", `429 10/0/45 "45"`)
	seep.Advance(45 * time.Second)
	n.expect("/api?token=ada", `200 10/9/60 ""`)

	startNginxOn(t, seep, "wrong").expect("/login", `503 // "1"`)
}

func TestNginxMeasureMatchesTheClassicPipeline(t *testing.T) {
	const previous = 9
	seep := seeptest.Start(t)
	n := startNginxOn(t, seep, "")

	// nginx keeps real time. Seep's clock starts a minute behind it, to fill the
	// previous window, and is then moved to the time of each classic request.
	now := time.Now().Add(-time.Minute).Truncate(time.Millisecond)
	seep.Clock.Step(now.Sub(seeptest.Epoch))
	for range previous {
		n.get("/measure?token=ada")
		if err := seep.Client(2).Incr(t.Context(), fmt.Sprint("prefix_{ada}_", now.Unix()/60)).Err(); err != nil {
			t.Fatal(err)
		}
	}
	number := func(text string) float64 {
		x, err := strconv.ParseFloat(text, 64)
		if err != nil {
			t.Fatal(err)
		}
		return x
	}
	rate := func(path string) (float64, http.Header) {
		status, header := n.get(path)
		x := number(header.Get("X-Rate"))
		if x > 10 && status != http.StatusForbidden || x <= 10 && status != http.StatusOK {
			t.Errorf("%s gave %d at a rate of %v", path, status, x)
		}
		return x, header
	}
	for i := range 25 {
		classic, header := rate("/classic?token=ada")
		at := time.UnixMilli(int64(math.Round(1000 * number(header.Get("X-Rate-Time")))))
		seep.Advance(at.Sub(now))
		now = at
		measured, _ := rate("/measure?token=ada")
		if gap := classic - measured; gap < -1e-9 || gap > 25.0/60 || i == 0 && (measured == 0 || gap > previous/60.0) {
			t.Errorf("request %d: the pipeline gives %v, and RATE.MEASURE %v", i+1, classic, measured)
		}
		time.Sleep(50 * time.Millisecond)
	}
}
