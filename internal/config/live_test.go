package config

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"seep/internal/resp"
)

func set(t *testing.T, l *Live, pairs ...string) {
	t.Helper()
	if err := l.Set(pairs...); err != nil {
		t.Errorf("Set(%q): %v", pairs, err)
	}
}

func TestSetLeavesOldSettingsAlone(t *testing.T) {
	l := NewLive(Defaults())
	old := l.Current()
	var heard []*Settings
	l.OnChange(func(s *Settings) { heard = append(heard, s) })

	set(t, l, "MaxMemory", "1mb", "save", "5 1", "lua-time-limit", "9")
	for name, want := range map[string]string{"maxmemory": "1048576", "save": "5 1", "busy-reply-threshold": "9", "lua-time-limit": "9"} {
		wantValue(t, l.Current(), name, want)
	}
	if !reflect.DeepEqual(old, Defaults()) {
		t.Errorf("the old settings became %+v", old)
	}
	if !slices.Equal(heard, []*Settings{l.Current()}) {
		t.Errorf("OnChange heard %v, want the new settings once", heard)
	}
}

func TestSetErrors(t *testing.T) {
	failed := func(name, cause string) string {
		return "ERR CONFIG SET failed (possibly related to argument '" + name + "') - " + cause
	}
	const unknown = "ERR Unknown option or number of arguments for CONFIG SET - "
	for pairs, want := range map[string]string{
		"timeout":                  "ERR wrong number of arguments for 'config|set' command",
		"timeout,1,save":           "ERR syntax error",
		"timeout,x,Foo,1":          unknown + "'Foo'",
		"hz,10":                    unknown + "'hz'",
		"a\r\n+OK,1":               unknown + "'a...'",
		"requirepass secret,1":     unknown + "'requirepass...'",
		"timeout,1,TIMEOUT,2":      failed("TIMEOUT", "duplicate parameter"),
		"timeout,1,MAXMEMORY,-1":   failed("maxmemory", "argument must be a memory value"),
		"timeout,01":               failed("timeout", "argument couldn't be parsed into an integer"),
		"timeout,-1":               failed("timeout", "argument must be between 0 and 2147483647 inclusive"),
		"maxclients,0":             failed("maxclients", "argument must be between 1 and 4294967295 inclusive"),
		"proto-max-bulk-len,1":     failed("proto-max-bulk-len", "argument must be between 1048576 and 9223372036854775807 inclusive"),
		"protected-mode,on":        failed("protected-mode", "argument must be 'yes' or 'no'"),
		"appendfsync,x":            failed("appendfsync", "argument(s) must be one of the following: everysec, always, no"),
		"save,5 1 0 1":             failed("save", "Invalid save parameters"),
		"maxmemory-clients,101%":   failed("maxmemory-clients", "percentage argument must be less or equal to 100"),
		"maxmemory-clients,x":      failed("maxmemory-clients", "argument must be a memory or percent value"),
		"dir,/tmp":                 failed("dir", "can't set protected config"),
		"logfile,/tmp/log":         failed("logfile", "can't set immutable config"),
		"timeout,1,appendonly,no":  failed("appendonly", "can't set immutable config"),
		"timeout,1,tls-port,bogus": failed("tls-port", "can't set immutable config"),
	} {
		l := NewLive(Defaults())
		l.OnChange(func(*Settings) { t.Errorf("Set(%q) called OnChange", pairs) })
		if err := l.Set(strings.Split(pairs, ",")...); err == nil || resp.ErrorText(err) != want {
			t.Errorf("Set(%q):\ngot  %v\nwant %s", pairs, err, want)
		}
		if !reflect.DeepEqual(l.Current(), Defaults()) {
			t.Errorf("Set(%q) left %+v", pairs, l.Current())
		}
	}
}

func TestSetToCurrentValueChangesNothing(t *testing.T) {
	l := NewLive(Defaults())
	for name, text := range l.All() {
		set(t, l, name, text)
	}
	set(t, l, "dir", "link/../seep-data")
	if !reflect.DeepEqual(l.Current(), Defaults()) {
		t.Errorf("settings became %+v", l.Current())
	}
}

func TestClientsPercentFollowsMaxMemory(t *testing.T) {
	l := NewLive(Defaults())
	for _, step := range []struct {
		pairs []string
		want  int64
	}{
		{[]string{"maxmemory-clients", "10%", "maxmemory", "1k"}, 100},
		{[]string{"maxmemory", "9223372036854775807"}, 922337203685477580},
		{[]string{"maxmemory", "0"}, 0},
		{[]string{"maxmemory-clients", "7", "maxmemory", "1k"}, 7},
	} {
		set(t, l, step.pairs...)
		if got := l.Current().MaxMemoryClients; got != step.want {
			t.Errorf("after Set(%q) MaxMemoryClients is %d, want %d", step.pairs, got, step.want)
		}
	}
}

func TestConcurrentSetsLoseNothing(t *testing.T) {
	l := NewLive(Defaults())
	names := []string{"timeout", "maxclients", "maxmemory"}
	var last *Settings
	l.OnChange(func(s *Settings) { last = s })
	var wg sync.WaitGroup
	for _, name := range names {
		wg.Go(func() {
			for n := 1; n <= 100; n++ {
				set(t, l, name, strconv.Itoa(n))
				wantValue(t, l.Current(), name, strconv.Itoa(n))
			}
		})
	}
	wg.Wait()
	for _, name := range names {
		wantValue(t, last, name, "100")
	}
}
