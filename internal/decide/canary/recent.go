package canary

import (
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// maxRecent is how many of a pool's last claims its health goes by.
const maxRecent = 20

// Served is what has become of one claim's sandbox.
type Served struct {
	UID string
	// At is when it was claimed, in Unix seconds.
	At int64
	// Failed is true once it has restarted, exited with an error or stopped being Ready.
	Failed bool
	// Starting is true while it exists and has never been Ready, and Troubled while it also shows why.
	Starting, Troubled bool
}

// Recent holds a pool's last claims, the oldest first. It follows events, because a claim may be gone before the next decision.
// No method changes it.
type Recent []Served

// With adds a sandbox that has been claimed.
func (r Recent) With(sandbox *snapshot.Sandbox, at int64) Recent {
	if r.index(sandbox.UID) >= 0 {
		return r
	}
	added := append(slices.Clone(r[max(0, len(r)-maxRecent+1):]), Served{UID: sandbox.UID, At: at, Starting: true})
	return added.After(nil, sandbox)
}

func (r Recent) index(uid string) int {
	return slices.IndexFunc(r, func(served Served) bool { return served.UID == uid })
}

// After takes a change of any claimed Sandbox. One of the rows may be nil.
func (r Recent) After(before, after *snapshot.Sandbox) Recent {
	now := after
	if now == nil {
		now = &snapshot.Sandbox{Meta: before.Meta}
	}
	i := r.index(now.UID)
	if i < 0 {
		return r
	}
	next := r[i]
	// One that is resuming is not Ready either.
	stopped := (before != nil && before.Ready) || (before == nil && now.WasReady && now.NeverSuspended)
	next.Failed = next.Failed || (now.Broken && stopped)
	next.Starting = next.Starting && now.Broken && !now.WasReady
	next.Troubled = next.Starting && now.Troubled
	if next == r[i] {
		return r
	}
	r = slices.Clone(r)
	r[i] = next
	return r
}
