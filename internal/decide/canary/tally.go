package canary

import (
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// maxListed bounds the lists of failures in record.CanaryCounts.
const maxListed = 100

func countListed(list string) int { return strings.Count(list, " ") }

func listed(uid string) string { return checksum.Short(checksum.Of(uid)) + " " }

// Tally follows a pool's Sandboxes event by event, because a claim may be gone before the next decision.
// It never counts a claim twice, so the bound holds. It misses the claims that came and went while no operator ran.
type Tally struct {
	record.CanaryCounts
	pool string
	// since is the resourceVersion of the Sandboxes at the stage's start. The watch may still bring older events.
	since   uint64
	claimed map[string]*watched
	// excused counts the stored failures that are not listed, which may show again in the sandboxes from before the tally.
	excused map[*v1alpha1.Arm]int
}

type watched struct {
	arm             *v1alpha1.Arm
	failed, earlier bool
}

// NewTally goes on from the stored counts. The sandboxes are the claimed ones of both arms, which those may include already.
func NewTally(pool string, stored record.CanaryCounts, since uint64, sandboxes []*snapshot.Sandbox) *Tally {
	t := &Tally{CanaryCounts: stored, pool: pool, since: since, claimed: map[string]*watched{}}
	t.Canary.Claims, t.Stable.Claims = 0, 0
	for _, sandbox := range sandboxes {
		t.watch(sandbox)
	}
	t.Canary.Claims = max(t.Canary.Claims, stored.Canary.Claims)
	t.Stable.Claims = max(t.Stable.Claims, stored.Stable.Claims)
	t.excused = map[*v1alpha1.Arm]int{
		&t.Canary: stored.Canary.Failed - countListed(stored.CanaryFailures),
		&t.Stable: stored.Stable.Failed - countListed(stored.StableFailures),
	}
	for _, sandbox := range sandboxes {
		t.claimed[sandbox.UID].earlier = true
		if sandbox.Broken {
			t.Fail(sandbox.UID)
		}
	}
	return t
}

// Begin starts the count of a stage.
func (t *Tally) Begin(attempt int, since uint64) {
	t.Attempt, t.since = attempt, since
	t.Served = 0
}

func (t *Tally) watch(sandbox *snapshot.Sandbox) {
	arm := &t.Stable
	if sandbox.Template == t.SidePool {
		arm = &t.Canary
	}
	arm.Claims++
	t.claimed[sandbox.UID] = &watched{arm: arm}
}

// Note takes a change of any Sandbox in the pool's namespace. Either row may be nil. It reports whether a count has changed.
func (t *Tally) Note(before, after *snapshot.Sandbox) bool {
	was := t.CanaryCounts
	switch {
	case after == nil:
		delete(t.claimed, before.UID)
	case !after.Claimed:
	case t.claimed[after.UID] != nil:
		if before != nil && before.Ready && after.Broken {
			t.Fail(after.UID)
		}
	case after.Template == t.SidePool || (before != nil && before.Pool == t.pool):
		t.watch(after)
		if after.Version > t.since {
			t.Served++
		}
	}
	return t.CanaryCounts != was
}

// Fail counts a sandbox as failed, once, if it is in one of the arms.
func (t *Tally) Fail(uid string) {
	sandbox := t.claimed[uid]
	if sandbox == nil || sandbox.failed {
		return
	}
	sandbox.failed = true
	list := &t.StableFailures
	if sandbox.arm == &t.Canary {
		list = &t.CanaryFailures
	}
	switch {
	case strings.Contains(*list, listed(uid)):
		return
	case sandbox.earlier && t.excused[sandbox.arm] > 0:
		t.excused[sandbox.arm]--
	default:
		sandbox.arm.Failed = min(sandbox.arm.Failed+1, sandbox.arm.Claims)
	}
	if countListed(*list) < maxListed {
		*list += listed(uid)
	}
}
