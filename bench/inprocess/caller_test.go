package main

import (
	"testing"
	"time"

	"seep/test/oracle"
)

func TestVerifyCountsEveryHit(t *testing.T) {
	n, err := start(oracle.FreePort(t), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := n.Stop(); err != nil {
			t.Error(err)
		}
	}()
	c, err := newCaller(n.Commands().Sessions, 0, 40, 16)
	if err != nil {
		t.Fatal(err)
	}
	defer c.session.Close()
	hits, err := c.hitUntil(time.Time{})
	if err != nil || hits != 40 {
		t.Fatalf("got %d hits, %v", hits, err)
	}
	if err := c.verify(hits); err != nil {
		t.Error(err)
	}
	if c.verify(2*hits) == nil {
		t.Error("a lost pass went unnoticed")
	}
	if _, err := c.run([]byte("INCR\r\n")); err == nil {
		t.Error("an error reply went unnoticed")
	}
}
