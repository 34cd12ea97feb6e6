package rollout

import (
	"slices"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
)

const (
	// quietTime is how long after one write of a sync the next may come.
	quietTime = 10 * time.Second
	// maxQuietWait keeps a ConfigMap that is edited without end from holding a rollout back for ever.
	maxQuietWait = time.Minute
)

// pinning waits for the rest of a sync, and then copies what the target reads. Until then an edit changes the target, and no
// rollout is superseded.
type pinning struct {
	*pool
	out      *output
	deadline deadline
	rollouts lifecycle
	members  replacer
	copies   copier
	template templateKeeper
}

// needsPinning reports whether a new rollout has anything to wait for or to copy.
func (p pinner) needsPinning() bool {
	return p.ownsTemplate() && p.record.Rollout.Kind == record.Update && slices.ContainsFunc(p.Checked.Reads, p.copies)
}

func (s pinning) run() (record.State, *record.Failure) {
	s.out.say(v1alpha1.PhaseWaiting, "copying the ConfigMaps and Secrets of %s", s.target.Name)
	waits := s.awaitsQuiet()
	if waits {
		s.out.say(v1alpha1.PhaseWaiting, "%s starts once its template and ConfigMaps have not been edited for %s",
			title(s.target), quietTime)
	} else if failed := s.copyAll(); failed != nil {
		return record.Failed, failed
	}
	if !waits && len(s.out.copies) == 0 {
		return s.rollouts.leavePinning(), nil
	}
	s.deadline.stop()
	s.template.wantApplied()
	s.members.putBack()
	return record.Pinning, nil
}

// awaitsQuiet is false where no claim is served meanwhile.
func (s pinning) awaitsQuiet() bool {
	isConfigMap := func(read revision.Reference) bool {
		return read.Kind == v1alpha1.KindConfigMap && s.rollouts.pins.copies(read)
	}
	if s.live == nil || s.Pool == nil || !slices.ContainsFunc(s.Checked.Reads, isConfigMap) {
		return false
	}
	// The times are cut to the second.
	return !s.reached(s.record.Pins.EditedAt.Add(quietTime+time.Second)) && !s.reached(s.record.Rollout.StartedAt.Add(maxQuietWait))
}

// copyAll lets a first install go on without a copy: there is no good revision to keep it for.
func (s pinning) copyAll() *record.Failure {
	for _, pin := range revision.Pins(s.target.Pins).Where(hasCopy) {
		if refusal := s.copies.keep(pin); refusal != "" && (s.record.LastGood != nil || !pin.AsFound) {
			return failure(v1alpha1.ReasonCopyRefused, "%s", refusal)
		}
	}
	return nil
}
