package main

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"seep/test/clustertest"
	"seep/test/oracle"
	"seep/test/seeptest"
)

func TestClusterStatus(t *testing.T) {
	a, b := seeptest.New(t), seeptest.New(t)
	start := func(s *seeptest.Server) {
		err := s.TryRestart("--cluster-peers", a.Addr+","+b.Addr, "--cluster-groups", "2", "--cluster-port", oracle.FreePort(t), "--requirepass", "x")
		if err != nil {
			t.Fatal(err)
		}
	}
	shows := func(healthy bool, pattern string) {
		t.Helper()
		clustertest.Await(t, "the status to match "+pattern, func() bool {
			var out strings.Builder
			err := run([]string{"cluster", "status", a.Addr, "--requirepass", "x"}, &out)
			return (err == nil) == healthy && regexp.MustCompile(pattern).MatchString(out.String())
		})
	}
	start(a)
	shows(false, "waiting to found the cluster:\n"+b.Addr)
	start(b)
	shows(true, `(?s)is ok.*\nformat 2\n.*`+b.Addr+` +up +1 +2\n.*\n1 +8192-16383 +127\S+ +\d+ +\d+ +127\S+ \(0\)\n`)
	if err := run([]string{"cluster", "status", a.Addr}, io.Discard); err == nil || !strings.Contains(err.Error(), "NOAUTH") {
		t.Errorf("without the password: %v", err)
	}
	b.Stop()
	shows(false, `(?s)is down.*`+b.Addr+` is down: nothing is heard from it\n.*`+b.Addr+` +down +0 +2\n.*0-8191 +none`)
}
