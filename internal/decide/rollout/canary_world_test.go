package rollout

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/canary"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// sidePool builds canary members.
type sidePool struct {
	name, revision string
	replicas       int
	members        []*box
}

// stageCount is what has really happened since a stage was stored.
type stageCount struct {
	id                                   string
	weight, served, canary, mostReplicas int
}

func (s *site) storedCanary() *record.CanaryRun {
	if s.stored == nil || s.stored.Rollout == nil || s.stored.Rollout.State != record.Canary {
		return nil
	}
	return s.stored.Rollout.Canary
}

func (s *site) followStage() {
	if run := s.storedCanary(); run != nil && run.StartedAt != nil {
		if id := fmt.Sprint(run.SidePool, run.Since.Unix(), run.Attempt); id != s.stage.id {
			s.stage = stageCount{id: id, weight: int(s.observed.Entry.Canary[run.Stage].Weight)}
		}
		s.stage.mostReplicas = max(s.stage.mostReplicas, cmp.Or(s.observed.Pool, &snapshot.Pool{}).Replicas)
	}
	s.keepTally()
}

// keepTally is the controller's.
func (s *site) keepTally() {
	switch run := s.storedCanary(); {
	case run == nil:
		s.tally = nil
	case s.tally == nil || s.tally.SidePool != run.SidePool:
		s.tally = canary.NewTally(s.name, run.CanaryCounts, 0, nil)
	case s.tally.Attempt != run.Attempt:
		s.tally.Begin(run.Attempt, 0)
	}
}

func (w *world) observeCanary(s *site, o *Observed) {
	if s.keepTally(); s.tally != nil {
		o.Tally, o.RestartsReadAt = s.tally.CanaryCounts, s.restartsReadAt
	}
	if s.side == nil {
		return
	}
	objects := PreflightObjects{Template: &snapshot.Template{Revision: revision.Template{Unprobed: w.unprobed}}, Pool: &snapshot.Pool{}}
	for _, b := range s.side.members {
		objects.Members = append(objects.Members, new(b.Sandbox))
		objects.Sandbox = objects.Members[0]
	}
	o.Preflights[s.side.name] = objects
}

func (w *world) join(s *site, sandbox *snapshot.Sandbox) bool {
	i := slices.IndexFunc(s.side.members, func(b *box) bool { return b.UID == sandbox.UID })
	b := s.side.members[i]
	require.True(w.t, b.Ready && s.gauge && (s.lock == nil || (s.lock.Locked && s.lock.ServingRevision == "")), "promise 1: a canary member joins %s", s.name)
	b.Slot = v1alpha1.CanaryValue
	b.Version++
	s.side.members, s.members = slices.Delete(s.side.members, i, i+1), append(s.members, b)
	return true
}

// serveWarm holds promise 4. A revision whose name begins with "flawed" fails as soon as it is claimed.
func (w *world) serveWarm(s *site, b *box) {
	if s.stage.served++; b.Canary() {
		s.stage.canary++
		require.LessOrEqual(w.t, float64(s.stage.canary), math.Ceil(float64(s.stage.weight*(s.stage.served+s.stage.mostReplicas))/100), "promise 4: the canary of %s: %+v", s.name, s.stage)
	}
	if s.tally != nil {
		claimed := b.Sandbox
		claimed.Claimed = true
		if s.tally.Note(&snapshot.Sandbox{Pool: s.name}, &claimed); strings.HasPrefix(b.revision, "flawed") {
			s.tally.Fail(b.UID)
		}
	}
}

// serve makes a claim each second, of the member that was queued first.
func (w *world) serve(claims int) {
	for range claims {
		w.claim(0)
		w.settle(1)
	}
}
