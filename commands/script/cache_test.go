package script

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func numbered(i int) []byte { return fmt.Appendf(nil, "return %d", i) }

func mustHave(t *testing.T) func(*Script, error) []byte {
	return func(s *Script, err error) []byte {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return []byte(s.SHA)
	}
}

func TestCacheEvictsOnlyIdleEvaluatedScripts(t *testing.T) {
	var c Cache
	sha := mustHave(t)
	loaded, idle, hot := sha(c.Load(numbered(-1))), sha(c.Compile(numbered(-2))), sha(c.Compile(numbered(-3)))
	promoted := sha(c.Compile(numbered(-4)))
	sha(c.Load(numbered(-4)))
	for i := range 2 * maxEvaluated {
		sha(c.Compile(numbered(i)))
		if c.Find(hot) == nil {
			t.Fatalf("script %d evicted one in use", i)
		}
	}
	if c.Find(loaded) == nil || c.Find(promoted) == nil || c.Find(idle) != nil {
		t.Errorf("loaded: %v, loaded later: %v, idle: %v", c.Find(loaded), c.Find(promoted), c.Find(idle))
	}
	if got := c.Stats(); got.Scripts != maxEvaluated+2 || got.Evicted != maxEvaluated+2 {
		t.Errorf("stats are %+v", got)
	}
}

func TestCacheIsBoundedInCount(t *testing.T) {
	var c Cache
	sha := mustHave(t)
	for i := range maxLoaded {
		sha(c.Load(numbered(i)))
	}
	if _, err := c.Load(numbered(-1)); !errors.Is(err, errCacheFull) {
		t.Errorf("one too many: %v", err)
	}
	sha(c.Load(numbered(0)))
	sha(c.Compile(numbered(-1)))
	c.Flush()
	if got := c.Stats(); got != (Stats{}) {
		t.Errorf("stats after Flush are %+v", got)
	}
	sha(c.Load(numbered(-1)))
}

func TestCacheIsBoundedInBytes(t *testing.T) {
	var c Cache
	var err error
	padding := " --" + strings.Repeat("x", 1_000_000)
	for i := range 40 {
		_, err = c.Load(append(numbered(i), padding...))
		mustHave(t)(c.Compile(append(numbered(-i), padding...)))
	}
	if got := c.Stats(); !errors.Is(err, errCacheFull) || got.Evicted == 0 || got.Bytes > maxLoadedBytes+maxEvaluatedBytes {
		t.Errorf("the last load gave %v, and stats are %+v", err, got)
	}
}
