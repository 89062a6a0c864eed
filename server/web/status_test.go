package web_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"seep/commands/limits"
	"seep/internal/traffic"
	"seep/test/clustertest"
)

type rate struct{ Ago, Allowed, Denied float64 }

type figures struct {
	Rates               []rate
	Busiest, MostDenied []traffic.Key
	Captchas            []limits.CaptchaLoad
}

func (s site) figures() figures {
	s.t.Helper()
	var status struct{ Figures figures }
	must(s.t, json.Unmarshal([]byte(s.want("/status.json", http.StatusOK, "").body), &status))
	return status.Figures
}

func wantList[T comparable](t *testing.T, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestRates(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.do(5, "RATE.TAKE", "a", 2, 60)
	n.do(1, "RATE.TAKE", "b", 2, 60, "ALGO", "GCRA")
	n.Advance(time.Second)
	n.do(8, "RATE.TAKE", "a", 2, 60)
	n.Advance(4 * time.Second) // the sample is late
	wantList(t, n.figures().Rates, rate{4, 3, 3}, rate{0, 0, 2})

	for range 400 {
		n.Advance(time.Second)
	}
	if rates := n.figures().Rates; len(rates) != 300 || rates[0] != (rate{299, 0, 0}) {
		t.Errorf("there are %d rates, from %+v", len(rates), rates[0])
	}
}

func TestListsAreRankedAndBounded(t *testing.T) {
	t.Parallel()
	n := start(t)
	for i := 1; i <= 30; i++ {
		name := strconv.Itoa(i)
		n.do(100+i, "RATE.TAKE", name, 2*i, 60)
		n.do(1, "MCAPTCHA_CACHE.ADD_CAPTCHA", name, threeLevels)
		n.do(i, "MCAPTCHA_CACHE.ADD_VISITOR", name)
	}
	f := n.figures()
	wantList(t, []int{len(f.Busiest), len(f.MostDenied), len(f.Captchas)}, 10, 10, 10)
	wantList(t, []traffic.Key{f.Busiest[0], f.MostDenied[0]},
		traffic.Key{Name: "30", Hits: 130, Denied: 70}, traffic.Key{Name: "1", Hits: 101, Denied: 99})
	wantList(t, f.Captchas[:1], limits.CaptchaLoad{Name: "30", Count: 30, Difficulty: 5000})
}

func TestCaptchas(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.do(1, "SELECT", 3)
	for name, visitors := range map[string]int{"}\xff{": 5, "calm": 4, "deleted": 9} {
		n.do(1, "MCAPTCHA_CACHE.ADD_CAPTCHA", name, threeLevels)
		n.do(visitors, "MCAPTCHA_CACHE.ADD_VISITOR", name)
	}
	n.do(1, "MCAPTCHA_CACHE.DELETE_CAPTCHA", "deleted")
	n.do(9, "MCAPTCHA_CACHE.COUNT", "plain", 30)
	n.do(9, "RATE.TAKE", "calm", 1, 30)
	wantList(t, n.figures().Captchas,
		limits.CaptchaLoad{DB: 3, Name: `}\xff{`, Count: 5, Difficulty: 5000},
		limits.CaptchaLoad{DB: 3, Name: "calm", Count: 4, Difficulty: 50})

	n.Advance(30 * time.Second)
	wantList(t, n.figures().Captchas[:1], limits.CaptchaLoad{DB: 3, Name: `}\xff{`, Count: 0, Difficulty: 50})
}

func TestOnlyItsLeaderListsACaptcha(t *testing.T) {
	t.Parallel()
	c, sites := prepareCluster(t, "--cluster-groups", "2")
	c.Start()
	client := c.Client()
	must(t, client.Do(t.Context(), "MCAPTCHA_CACHE.ADD_CAPTCHA", "site", strings.Replace(threeLevels, "30", "3600", 1)).Err())
	clustertest.Await(t, "the leader to list the captcha", func() bool {
		must(t, client.Do(t.Context(), "MCAPTCHA_CACHE.ADD_VISITOR", "site").Err())
		leader := c.Leader("site")
		for i, s := range sites {
			if listed := len(s.figures().Captchas) == 1; listed != (c.Nodes[i] == leader) {
				return false
			}
		}
		return true
	})
}

func TestNamesArePrintable(t *testing.T) {
	t.Parallel()
	n := start(t)
	shown := func(name string) string {
		n.Advance(2 * time.Minute)
		n.do(1, "RATE.TAKE", name, 1, 1)
		return n.figures().Busiest[0].Name
	}
	for name, want := range map[string]string{
		"<b>é 名</b>":      "<b>é 名</b>",
		"\xff\x00\r\n":    `\xff\x00\r\n`,
		`\xff`:            `\\xff`,
		"a\u202eb\u200bc": `a\u202eb\u200bc`,
		"":                `""`,
		`""`:              `\"\"`,
		"a ":              `"a "`,
	} {
		if got := shown(name); got != want {
			t.Errorf("%q is shown as %s, want %s", name, got, want)
		}
	}
	long := strings.Repeat("x", 1<<20)
	if a, b := shown(long+"a"), shown(long+"b"); a == b || len(a) > traffic.MaxName || !strings.Contains(a, "xxx...") {
		t.Errorf("two long names are shown as %.200s and %.200s", a, b)
	}
}
