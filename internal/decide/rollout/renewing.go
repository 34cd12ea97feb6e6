package rollout

import (
	"hash/crc32"
	"math"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// ageSpread is the last part of maxAge, over which members that were born together expire.
const ageSpread = 0.25

// renewing replaces, with the lock open, the members that have reached maxAge.
type renewing struct {
	*pool
	out      *output
	deadline deadline
	members  replacer
	causes   diagnoser
}

func (s renewing) run() (record.State, *record.Failure) {
	expired, available := s.count(s.expired), s.count(s.availableNew(s.expired))
	if progress := s.record.Progress; progress == nil {
		s.deadline.restart()
	} else if expired > progress.FewestOld {
		// More members coming due is not progress.
		progress.FewestOld, progress.MostNew = expired, available
	}
	s.out.add("replacing %s for maxAge", counted(expired, "member"))
	s.deadline.track(expired, available, 0)
	s.causes.ofMembers(s.expired)
	s.causes.replaceLostPod()
	if s.deadline.overdue() {
		s.out.add("that has made no progress for %s", s.Entry.Strategy.Deadline())
	}
	// A mutable tag can break a revision that once worked, so this one has to boot again.
	s.members.replace(s.expired, s.members.window(available > 0))
	return record.Renewing, nil
}

func (f *facts) expired(member Member) bool {
	maxAge := f.Entry.Strategy.MaxAge
	// An unready member is agent-sandbox's to replace. Taking it too would loop where a boot outlasts maxAge.
	if maxAge == 0 || (!member.Ready && !member.SetAside()) {
		return false
	}
	// Each member has a time of its own, which is the same in every run.
	early := ageSpread * float64(crc32.ChecksumIEEE([]byte(member.UID))) / math.MaxUint32
	return f.olderThan(member.Sandbox, time.Duration(float64(maxAge)*(1-early)))
}
