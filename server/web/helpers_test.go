package web_test

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"seep/test/clustertest"
	"seep/test/oracle"
	"seep/test/seeptest"
)

func TestMain(m *testing.M) { clustertest.Main(m) }

// private is a path of each kind that is not for everyone.
var private = []string{"/", "/main.js", "/status.json", "/metrics"}

const threeLevels = `{"duration":30,"levels":[{"visitor_threshold":1,"difficulty_factor":50},
	{"visitor_threshold":5,"difficulty_factor":5000},{"visitor_threshold":2000,"difficulty_factor":500000}]}`

// site is an HTTP port.
type site struct {
	t    *testing.T
	addr string
}

func newSite(t *testing.T) (s site, flags []string) {
	port := oracle.FreePort(t)
	return site{t, "127.0.0.1:" + port}, []string{"--http-port", port}
}

// lone is a node with an HTTP port.
type lone struct {
	*seeptest.Server
	site
	redis *redis.Client
}

// prepare returns a node that has yet to start.
func prepare(t *testing.T, args ...string) lone {
	s, flags := newSite(t)
	server := seeptest.New(t, append(flags, args...)...)
	return lone{server, s, server.Client(3)}
}

func start(t *testing.T, args ...string) lone {
	t.Helper()
	n := prepare(t, args...)
	n.Restart()
	return n
}

// try runs a command some times, and returns the first error.
func (n lone) try(times int, command ...any) error {
	pipe := n.redis.Pipeline()
	for range times {
		pipe.Do(n.t.Context(), command...)
	}
	_, err := pipe.Exec(n.t.Context())
	return err
}

func (n lone) do(times int, command ...any) {
	n.t.Helper()
	must(n.t, n.try(times, command...))
}

// prepareCluster returns three nodes that have yet to start, and their HTTP ports.
func prepareCluster(t *testing.T, args ...string) (c *clustertest.Cluster, sites []site) {
	c = clustertest.New(t, 3, args...)
	for _, n := range c.Nodes {
		s, flags := newSite(t)
		n.Settings, sites = append(n.Settings, flags...), append(sites, s)
	}
	return c, sites
}

type answer struct {
	code   int // 0 if there was none
	header http.Header
	body   string
}

func (s site) url(path string) string { return "http://" + s.addr + path }

func (s site) get(path string, changes ...func(*http.Request)) answer {
	r, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.url(path), nil)
	must(s.t, err)
	r.Close = true
	for _, change := range changes {
		change(r)
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close() //nolint:errcheck // it has been read by then
	body, err := io.ReadAll(response.Body)
	must(s.t, err)
	return answer{response.StatusCode, response.Header, string(body)}
}

// want checks the status of an answer, and that its body has some text.
func (s site) want(path string, code int, text string, changes ...func(*http.Request)) answer {
	s.t.Helper()
	got := s.get(path, changes...)
	if got.code != code || !strings.Contains(got.body, text) {
		s.t.Errorf("%s gave %d %.300q, want %d with %q", path, got.code, got.body, code, text)
	}
	return got
}

// awaitState waits until /readyz gives a reason, and checks that all else agrees.
func (s site) awaitState(code int, state string) {
	s.t.Helper()
	clustertest.Await(s.t, "the state "+state, func() bool {
		got := s.get("/readyz")
		return got.code == code && got.body == state+"\n" &&
			strings.Contains(s.get("/status.json").body, `"State":"`+state+`"`) &&
			(s.metrics()["seep_ready"] == 1) == (code == http.StatusOK)
	})
	s.want("/healthz", http.StatusOK, "ok")
}

// metrics returns the samples by their name and labels.
func (s site) metrics() map[string]float64 {
	s.t.Helper()
	samples := make(map[string]float64)
	for line := range strings.Lines(s.want("/metrics", http.StatusOK, "seep_ready").body) {
		if end := strings.LastIndexByte(line, ' '); line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[end:]), 64)
			must(s.t, err)
			samples[line[:end]] = value
		}
	}
	return samples
}

func (s site) wantMetrics(want map[string]float64) {
	s.t.Helper()
	samples := s.metrics()
	for name, value := range want {
		if got, ok := samples[name]; !ok || got != value {
			s.t.Errorf("%s = %v (present: %v), want %v", name, got, ok, value)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
