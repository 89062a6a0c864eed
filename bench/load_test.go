package main

import (
	"os"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"seep/test/seeptest"
)

// inProcess is a Seep that the test runs, as the lab would see it.
func inProcess(t *testing.T) *server {
	return &server{client: seeptest.Start(t).Client(2), process: &process.Process{Pid: int32(os.Getpid())}}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestVerifyCountsEveryHitAndKey(t *testing.T) {
	for name, l := range map[string]*load{"INCR": incr, "COUNT": count, "ADD_VISITOR": addVisitor} {
		t.Run(name, func(t *testing.T) {
			ctx := t.Context()
			f, err := newFixture(ctx, inProcess(t), l.over(keysPerPipeline+1))
			if err != nil {
				t.Fatal(err)
			}
			f.requests++
			wantError(t, f.verify(ctx), "hold 1001 hits, want 1002")

			f.client.Do(ctx, l.request.on(keyName(keysPerPipeline))...)
			if err := f.verify(ctx); err != nil {
				t.Error(err)
			}
			f.client.Incr(ctx, "stray")
			wantError(t, f.verify(ctx), "has 1002 keys, want 1001")
		})
	}
}

func TestFillFailsOnAnErrorReply(t *testing.T) {
	_, err := newFixture(t.Context(), inProcess(t), &load{keys: million, request: visit})
	wantError(t, err, "Captcha not found")
}

func TestAnotherProcessOnThePortIsRefused(t *testing.T) {
	s := inProcess(t)
	if ok, err := s.serving(t.Context()); !ok {
		t.Fatalf("its own process is not serving: %v", err)
	}
	s.process.Pid++
	_, err := s.serving(t.Context())
	wantError(t, err, "another server")
}
