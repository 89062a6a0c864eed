//go:build compat

package oracle

import (
	"strings"
	"testing"
)

// Every comparison rests on the oracle being the release that Seep claims to match.
func TestOracleIsRedis88(t *testing.T) {
	info := Dial(t, Start(t).Addr, 3).Do("INFO", "server")
	if info.Kind != Verbatim || !strings.Contains(info.Text, "redis_version:8.8.") {
		t.Fatalf("want Redis 8.8, found %v", info)
	}
}
