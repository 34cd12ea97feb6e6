package reconcile

import (
	"github.com/sandbox-rollout/sandbox-rollout/internal/plan"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// unread says what has to be read before a pool can be planned.
type unread int

const (
	nothingUnread unread = iota
	// entryUnread is new settings, which are safe to act on late: the template has not changed yet.
	entryUnread
	// clusterUnread is a new template or kind of member, behind a lock that may be open.
	clusterUnread
)

// recall builds a pool's input from the snapshots, and from what its status remembers of full objects.
func (v *view) recall(entry *settings.Pool) (plan.Input, unread) {
	pool := entry.Key()
	in := plan.Input{
		Now: v.now, Entry: entry, Unavailable: v.Unavailable,
		Rollout: v.rollout(pool), Pool: v.pools[pool], Peers: v.peers[v.templateOf(entry)],
		Templates: map[string]*plan.Template{},
	}
	status := &in.Rollout.Status
	memory := &status.Memory
	in.Turn, in.LockRefusal, in.Lock = v.turn(&in), memory.LockRefusal, stateOf(v.lockRow(entry), entry.Name)

	result := nothingUnread
	if memory.Settings != entry.Checksum {
		result = entryUnread
	}
	if in.Turn.Grant != nil && v.Unavailable == "" {
		if memory.Checked == nil || memory.Checked.Checksum != checkedChecksum(&in) {
			result = entryUnread
		} else {
			in.Checked = memory.Checked
		}
	}

	template := key{Namespace: pool.Namespace, Name: in.LiveName()}
	in.Claimed = v.claimed[template]
	if row := v.templates[template]; row != nil {
		if memory.Live == nil {
			return in, entryUnread
		}
		if memory.Live.Version != plan.Version(row) {
			return in, clusterUnread
		}
		in.Templates[row.Name] = &plan.Template{Row: row, Revision: memory.Live.Revision}
	}
	if result == nothingUnread && memory.JudgedAgainst != in.JudgedAgainst() {
		result = clusterUnread
	}

	verdicts := make(map[string]string, len(status.Members))
	for _, kind := range status.Members {
		verdicts[kind.Kind] = kind.Fingerprint
	}
	in.Members = make([]plan.Member, len(v.members[pool]))
	for i, row := range v.members[pool] {
		in.Members[i] = plan.Member{Sandbox: row, Fingerprint: verdicts[row.Kind]}
		if in.Members[i].Fingerprint == "" && !row.Deleting && !row.Lent {
			return in, clusterUnread
		}
	}
	if rollout := memory.Rollout; rollout != nil && rollout.NeedsPreflight {
		in.Preflight = preflightSandbox(v.members[key{Namespace: pool.Namespace, Name: plan.PreflightName(pool.Name, rollout)}])
	}
	return in, result
}

func preflightSandbox(rows []*snapshot.Sandbox) *snapshot.Sandbox {
	var oldest *snapshot.Sandbox
	for _, row := range rows {
		if !row.Deleting && (oldest == nil || row.Created < oldest.Created) {
			oldest = row
		}
	}
	return oldest
}
