//go:build compat

package web_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

var update = flag.Bool("update", false, "rewrite docs/status.png")

// TestScreenshot plays five minutes of a site's traffic, into which an attack
// breaks. The addresses are those that are reserved for documentation.
func TestScreenshot(t *testing.T) {
	n, b := start(t, "--maxmemory", "64mb", "--save", ""), newBrowser(t)
	random := rand.New(rand.NewPCG(1, 1))
	about := func(mean float64) int { return int(mean * (0.88 + 0.24*random.Float64())) }
	attackers := []string{"203.0.113.7", "203.0.113.42", "2001:db8:4f::1a", "198.51.100.201", "203.0.113.9", "192.0.2.66"}
	captchas := []string{"login", "sign-up", "reset-password", "comments", "contact"}
	for _, name := range captchas {
		n.do(1, "MCAPTCHA_CACHE.ADD_CAPTCHA", name, `{"duration":30,"levels":[{"visitor_threshold":50,"difficulty_factor":500},
			{"visitor_threshold":500,"difficulty_factor":50000},{"visitor_threshold":2000,"difficulty_factor":500000}]}`)
	}
	play := func(second float64) {
		attack, pipe := 1/(1+math.Exp((170-second)/6)), n.redis.Pipeline()
		send := func(times int, command ...any) {
			for range times {
				pipe.Do(t.Context(), command...)
			}
		}
		for range about(330 + 30*math.Sin(second/25)) {
			send(1, "RATE.TAKE", fmt.Sprint("user:", 1000+random.IntN(40_000)), 100, 600)
		}
		for i, client := range []string{"mobile", "partner", "search", "billing"} {
			send(about(60/float64(i+1)), "RATE.TAKE", "api:"+client, 55, 1, "ALGO", "GCRA")
		}
		for i, address := range attackers {
			send(about(attack*(380+50*math.Sin(second/9))/float64(i+1)), "RATE.TAKE", "ip:"+address, 5, 1)
		}
		for i, name := range captchas {
			send(about((8+80*attack)/float64(1+2*i*i)), "MCAPTCHA_CACHE.ADD_VISITOR", name)
		}
		_, err := pipe.Exec(t.Context())
		must(t, err)
		n.Advance(time.Second)
	}
	for second := range 300 {
		play(float64(second))
	}
	n.do(1, "SAVE")
	b.open(n.url("/"))
	b.await("#most-denied tr", "ip:"+attackers[0])
	b.await("#captchas tr", "500,000")
	play(300)
	b.await("#commands", "1,")
	if *update {
		b.screenshot("../../docs/status.png")
	}
	b.review("attack")
}
