package budget

import (
	"errors"
	"strings"
	"testing"
)

func TestWhoIsRefused(t *testing.T) {
	var pool Pool
	first, second, third, small := &Share{Pool: &pool}, &Share{Pool: &pool}, &Share{Pool: &pool}, &Share{Pool: &pool}
	hold := func(s *Share, part Part, bytes int, want error) {
		t.Helper()
		if err := s.Hold(part, bytes); !errors.Is(err, want) {
			t.Fatalf("holding %d bytes: got %v, want %v", bytes, err, want)
		}
	}
	hold(first, Heap, grain, nil)
	hold(second, Writes, Limit/2, nil)
	hold(third, Writes, Limit/2-grain, nil)
	hold(third, Replies, grain, errCrowded)
	hold(third, Replies, 0, errCrowded)
	third.Release()

	hold(first, Writes, 2*Limit, nil)
	hold(second, Writes, Limit/4, nil) // to shrink is always allowed
	hold(small, Heap, grain-1, nil)
	first.Release()
	hold(second, Writes, 2*Limit, nil) // it is the oldest now
	hold(first, Heap, grain, errCrowded)

	first.Release()
	second.Release()
	if pool.Held() != 0 || len(pool.holders) != 0 {
		t.Errorf("%d bytes and %d holders are left", pool.Held(), len(pool.holders))
	}
}

func TestASmallShareLeavesThePoolAlone(t *testing.T) {
	var s Share // to touch its pool would panic
	for part := range parts {
		if err := s.Hold(part, grain/int(parts)-1); err != nil {
			t.Error(err)
		}
	}
	s.Release()
}

func TestAShareHasALimitAlone(t *testing.T) {
	s := Share{Pool: new(Pool), Max: 2 * Limit}
	if err := s.Hold(Writes, 2*Limit); err != nil {
		t.Error(err)
	}
	if err := s.Hold(Replies, grain); err == nil || !strings.HasPrefix(err.Error(), "the request needs more than 512 MB") {
		t.Errorf("got %v", err)
	}
}
