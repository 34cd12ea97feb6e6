package rollout

import (
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// unknown changes nothing. A step that is running goes on, and so does the deadline.
type unknown struct {
	*facts
	out *output
}

func (s unknown) run() (record.State, *record.Failure) {
	if s.readable() {
		s.out.reads |= s.missingReads()
	}
	inFlight := s.count(Member.SetAside) + len(s.Preflights)
	s.out.request = fleet.Request{InFlight: inFlight, Want: inFlight, Priority: fleet.PriorityHalted}
	return record.Unknown, nil
}

// known reports whether enough has been observed to decide.
func (f *facts) known() bool { return f.readable() && f.missingReads() == 0 }

func (f *facts) readable() bool { return !f.Loading && f.Unreadable == "" && !f.BackingOff }

func (f *facts) missingReads() (reads Reads) {
	if f.needsLockCheck() {
		reads |= ReadLock
	}
	// The member may be of a template that the cache does not have yet.
	if f.count(func(m Member) bool { return m.Fingerprint == "" }) > 0 {
		reads |= ReadObjects | ReadAdmission
	}
	return reads
}
