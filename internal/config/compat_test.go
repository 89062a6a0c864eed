//go:build compat

package config

import (
	"slices"
	"strings"
	"testing"

	"seep/internal/errcode"
	"seep/test/oracle"
)

func TestEveryRedisDirectiveLoadsAtItsDefault(t *testing.T) {
	all := oracle.Dial(t, oracle.Start(t).Addr, 2).Do("CONFIG", "GET", "*").Items
	if len(all) == 0 {
		t.Fatal("CONFIG GET * gave nothing")
	}
	for pair := range slices.Chunk(all, 2) {
		if _, _, err := Load([]string{"--" + pair[0].Text, pair[1].Text}, nil); err != nil {
			t.Error(err)
		}
	}
}

func TestSetAgreesWithRedis(t *testing.T) {
	redis := oracle.Dial(t, oracle.Start(t).Addr, 2)
	live := NewLive(Defaults())
	for _, pairs := range [][]string{
		{"timeout"},
		{"timeout", "1", "save"},
		{"timeout", "x", "Foo", "1"},
		{"timeout", "1", "TIMEOUT", "2"},
		{"timeout", "+1"},
		{"timeout", "2147483648"},
		{"Timeout", "600"},
		{"MaxMemory", "1.5gb"},
		{"maxmemory", "3G"},
		{"maxmemory", "3gB"},
		{"maxmemory-clients", "10%"},
		{"maxmemory-clients", "101%"},
		{"maxmemory-clients", "x"},
		{"maxmemory-policy", "ALLKEYS-LRU"},
		{"maxclients", "0"},
		{"proto-max-bulk-len", "1m"},
		{"client-query-buffer-limit", "2mb"},
		{"lua-time-limit", "1", "busy-reply-threshold", "2"},
		{"protected-mode", "on"},
		{"appendfsync", "x"},
		{"loglevel", "x"},
		{"loglevel", "Verbose"},
		{"loglevel", "nothing"},
		{"save", "100 0 200 5"},
		{"save", "0 1"},
		{"save", "1"},
		{"save", ""},
		{"slowlog-log-slower-than", "-1"},
		{"slowlog-log-slower-than", "x"},
		{"slowlog-max-len", "0"},
		{"slowlog-max-len", "-1"},
		{"dir", "/"},
		{"DATABASES", "1"},
		{"logfile", "log"},
	} {
		got := "OK"
		if err := live.Set(pairs...); err != nil {
			got = errcode.Of(err).String() + " " + err.Error()
		}
		if want := redis.Do(append([]string{"CONFIG", "SET"}, pairs...)...).Text; got != want {
			t.Errorf("CONFIG SET %q:\ngot  %s\nwant %s", pairs, got, want)
		} else if got == "OK" {
			name := strings.ToLower(pairs[0])
			wantValue(t, live.Current(), name, redis.Do("CONFIG", "GET", name).Items[1].Text)
		}
	}
}
