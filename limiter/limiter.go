// Package limiter decides whether a hit fits a rate limit.
//
// Everything here is a pure function of a rule, a stored state and the time.
// The caller stores the next state or drops it, so a peek, or several rules
// that are charged all or none, need nothing more. States hold integers only,
// and their layouts are part of the stored format.
//
// A rule may differ from the one that wrote the state. Hits that were charged
// then count against the new limit, and come back on the schedule that they
// were charged with. That is what keeps a wait honest although a denial stores
// nothing.
package limiter

import (
	"encoding/binary"
	"time"

	"seep/internal/clock"
)

// Algorithm is a way to count hits against a limit.
type Algorithm uint8

// The algorithms, and their number.
const (
	Leaky Algorithm = iota
	Sliding
	Fixed
	GCRA
	Algorithms
)

var algorithmNames = [Algorithms]string{"leaky", "sliding", "fixed", "gcra"}

// String returns the algorithm's name in lower case.
func (a Algorithm) String() string { return algorithmNames[a] }

// Rule is a limit, and what one call spends of it.
type Rule struct {
	Algorithm Algorithm
	Limit     int64         // positive
	Period    time.Duration // positive, in whole milliseconds, and some decades at most
	Burst     int64         // the most that fits at once; only for GCRA may it differ from Limit
	Cost      int64         // not negative
}

// Never is the wait for a cost that no amount of waiting makes fit.
const Never = -1

// Verdict is the answer to a call. Its times are milliseconds from now, rounded up.
type Verdict struct {
	Allowed   bool
	Remaining int64 // after the call
	Retry     int64 // until the cost fits: 0 if allowed, or Never
	Reset     int64 // until the whole allowance is back
}

// Outranks reports whether v says more than other about a call that has both:
// a denial before an allowance, then the longer wait or the smaller remainder.
func (v Verdict) Outranks(other Verdict) bool {
	switch {
	case v.Allowed != other.Allowed:
		return other.Allowed
	case v.Allowed:
		return v.Remaining < other.Remaining
	default:
		return uint64(v.Retry) > uint64(other.Retry) // Never is the longest
	}
}

// Take decides a call, given the key's bytes, or nil. The state is what to
// store if the call is allowed. LEAKY has none: the caller books the cost in
// the key's [pocket.Counter].
func (r *Rule) Take(stored []byte, now clock.Reading) (State, Verdict) {
	switch r.Algorithm {
	case Sliding:
		return loadWindows(stored, r.Period, now).take(r, now)
	case Fixed:
		return loadWindow(stored, r.Period, now.Now).take(r, now.Now)
	case GCRA:
		return loadBucket(stored, r, now.Now).take(r)
	default:
		return State{}, takeLeaky(stored, r, now.Now.Milli())
	}
}

// Refund is like Take, but gives the cost back, as far as it was spent. It is
// always allowed.
func (r *Rule) Refund(stored []byte, now clock.Reading) (State, Verdict) {
	switch r.Algorithm {
	case Sliding:
		return loadWindows(stored, r.Period, now).refund(r, now.Now)
	case Fixed:
		return loadWindow(stored, r.Period, now.Now).refund(r, now.Now)
	case GCRA:
		return loadBucket(stored, r, now.Now).refund(r)
	default:
		return State{}, refundLeaky(stored, r, now.Now.Milli())
	}
}

// room returns the most that may be spent already if the cost is to fit.
func (r *Rule) room() int64 { return r.Burst - r.Cost }

func (r *Rule) allow(spent, reset int64) Verdict {
	return Verdict{Allowed: true, Remaining: max(r.Burst-spent, 0), Reset: reset}
}

// deny calls wait only if the cost can fit at all.
func (r *Rule) deny(spent, reset int64, wait func() int64) Verdict {
	v := Verdict{Remaining: max(r.Burst-spent, 0), Retry: Never, Reset: reset}
	if r.room() >= 0 {
		v.Retry = wait()
	}
	return v
}

// State is what a key is to hold. The zero State says that nothing is spent,
// so the key can go.
type State struct {
	// Deadline is the millisecond of store time from which nothing is spent.
	Deadline int64

	size  int
	bytes [2*8 + 3*binary.MaxVarintLen64]byte
}

// Bytes returns the state as it is stored.
func (s *State) Bytes() []byte { return s.bytes[:s.size] }

// A state is a row of fields. Those that are large, or change size from hit to
// hit, are words: 8 bytes, little-endian. The others are uvarints.

func (s *State) putWord(n int64) {
	binary.LittleEndian.PutUint64(s.bytes[s.size:], uint64(n))
	s.size += 8
}

func (s *State) putUvarint(n int64) { s.size += binary.PutUvarint(s.bytes[s.size:], uint64(n)) }

// fields reads a stored state.
type fields []byte

func (f *fields) word() int64 {
	n := binary.LittleEndian.Uint64(*f)
	*f = (*f)[8:]
	return int64(n)
}

func (f *fields) uvarint() int64 {
	n, size := binary.Uvarint(*f)
	*f = (*f)[size:]
	return int64(n)
}
