package lua

// What each kind of object is charged, in bytes.
const (
	valueSize    = 24
	textSize     = 24
	nodeSize     = 56
	tableSize    = 64
	functionSize = 48
	upvalueSize  = 56
	threadSize   = 128
	frameSize    = 64
)

const (
	// pollInterval is the work between two polls: some tens of microseconds.
	pollInterval = 1 << 12
	// bytesPerWork is how many bytes can be copied or compared in the time of an instruction.
	bytesPerWork = 16
	// minCensusGap is the least allocation between two censuses.
	minCensusGap = 1 << 20
)

// Limits decide how long a run may last and how much it may hold. An
// error from either method ends the run, past any pcall.
type Limits interface {
	// Poll is called every few thousand instructions.
	Poll() error
	// Hold is told how many bytes the run needs, each time that it may have
	// grown by a megabyte or by a quarter.
	Hold(bytes int) error
}

// Work accounts for about n instructions' worth of time. A Native calls it in
// any loop whose length a script controls.
func (s *State) Work(n int) {
	s.untilPoll -= n
	if s.untilPoll < 0 {
		s.poll()
	}
}

// WorkBytes accounts for copying, searching or comparing n bytes.
func (s *State) WorkBytes(n int) { s.Work(n / bytesPerWork) }

// workOn accounts for hashing or comparing v.
func (s *State) workOn(v Value) {
	if t, ok := v.ref.(*text); ok {
		s.WorkBytes(len(t.s))
	}
}

func (s *State) poll() {
	s.untilPoll = pollInterval
	if err := s.limits.Poll(); err != nil {
		s.Abort(err)
	}
}

// Charge accounts for n bytes that are about to be allocated. What a Native is
// charged counts as held until it returns, wherever it keeps it.
func (s *State) Charge(n int) {
	s.untilCensus -= n
	if s.untilCensus < 0 {
		s.checkMemory(n)
	}
	if f := s.running(); f.fn.native != nil {
		f.held += n
	}
	s.Work(1 + n/bytesPerWork)
}

// checkMemory counts what is still reachable, since garbage is not held against a script.
func (s *State) checkMemory(extra int) {
	held := s.Census() + extra
	if err := s.limits.Hold(held); err != nil {
		s.Abort(err)
	}
	s.untilCensus = max(held/4, minCensusGap)
}
