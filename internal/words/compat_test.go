//go:build compat

package words

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"seep/test/oracle"
)

// TestSplitAgreesWithRedis has Redis split random inline commands into a list.
func TestSplitAgreesWithRedis(t *testing.T) {
	pieces := []string{`"`, `"`, `'`, `\`, `\x`, " ", " ", "\t", "\v", "\f", "\r", "4", "F", "a", "b", "n", "x", "\xa0"}
	random := rand.New(rand.NewPCG(1, 2))
	server := oracle.Start(t)
	for range 50 {
		t.Run("", func(t *testing.T) { // Closes the connections of a round.
			for range 100 {
				line := "RPUSH list first "
				for range random.IntN(10) {
					line += pieces[random.IntN(len(pieces))]
				}
				compare(t, oracle.Dial(t, server.Addr, 2), line)
			}
		})
	}
}

func compare(t *testing.T, redis *oracle.Client, line string) {
	t.Helper()
	got, err := Split([]byte(line))
	redis.Do("DEL", "list")
	redis.Send(line + "\r\n")
	if reply := redis.Read(); strings.Contains(reply.Text, "unbalanced quotes") != (err != nil) {
		t.Fatalf("Split(%q) = %q, %v; Redis says %v", line, got, err, reply)
	}
	if err != nil {
		return
	}
	want := redis.Do("LRANGE", "list", "0", "-1")
	if !slices.EqualFunc(got[2:], want.Items, func(g []byte, w oracle.Reply) bool { return string(g) == w.Text }) {
		t.Fatalf("Split(%q) = %q; Redis has %v", line, got[2:], want)
	}
}
