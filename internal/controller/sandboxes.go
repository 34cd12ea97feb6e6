package controller

import (
	"maps"
	"slices"
	"time"

	"k8s.io/client-go/tools/cache"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// The indexes of Sandboxes. Each is by namespace and a name.
const (
	byPool    = "pool"
	byClaimed = "template of a claimed one"
	byRefHash = "hash of the template's name"
)

var sandboxIndexes = cache.Indexers{
	byPool:    indexBy(func(s *snapshot.Sandbox) string { return s.Pool }),
	byRefHash: indexBy(func(s *snapshot.Sandbox) string { return s.RefHash }),
	byClaimed: indexBy(func(s *snapshot.Sandbox) string {
		if s.Claimed {
			return s.Template
		}
		return ""
	}),
}

// sandboxes is the Sandbox informer, with what we know that it does not yet.
//
// As with the ReplicaSet controller's expectations, a deletion that the informer has yet
// to show is counted all the same. So a roll needs no list before each write.
type sandboxes struct {
	indexed[*snapshot.Sandbox]
	// written is by pool and UID.
	written map[key]map[string]ownWrite
}

// ownWrite stands in for a member's row until the informer has reached a version.
type ownWrite struct {
	version uint64
	// row is nil where the Sandbox is no longer a member.
	row *snapshot.Sandbox
	at  time.Time
}

// ownWriteLife ends a note on a Sandbox that the informer never shows.
const ownWriteLife = 5 * time.Minute

// members returns a pool's members. Listed is the last live list of them, if there is one: it may have some that are too new.
func (s *sandboxes) members(pool key, listed []*snapshot.Sandbox) []*snapshot.Sandbox {
	members := s.find(byPool, pool)
	if len(listed) > 0 {
		known := make(map[string]bool, len(members))
		for _, member := range members {
			known[member.UID] = true
		}
		for _, member := range listed {
			if !known[member.UID] {
				members = append(members, member)
			}
		}
	}
	written := s.written[pool]
	if len(written) == 0 {
		return members
	}
	for i, member := range members {
		if write, ok := written[member.UID]; ok && write.version > member.Version {
			members[i] = write.row
		}
	}
	maps.DeleteFunc(written, func(_ string, write ownWrite) bool { return time.Since(write.at) > ownWriteLife })
	return slices.DeleteFunc(members, func(member *snapshot.Sandbox) bool { return member == nil })
}

// note records that a member is as the row says, or is no member if that is nil, from a version on.
func (s *sandboxes) note(member *snapshot.Sandbox, version uint64, row *snapshot.Sandbox) {
	pool := key{Namespace: member.Namespace, Name: member.Pool}
	if row != nil && (row.Pool != member.Pool || row.UID != member.UID) {
		row = nil
	}
	if s.written[pool] == nil {
		s.written[pool] = map[string]ownWrite{}
	}
	if version >= s.written[pool][member.UID].version {
		s.written[pool][member.UID] = ownWrite{version, row, time.Now()}
	}
}

// caughtUp drops the note on a Sandbox that the informer has shown, or has shown to be deleted.
func (s *sandboxes) caughtUp(before, after *snapshot.Sandbox) {
	if before == nil || before.Pool == "" {
		return
	}
	pool := key{Namespace: before.Namespace, Name: before.Pool}
	if written := s.written[pool]; after == nil || after.Version >= written[before.UID].version {
		if delete(written, before.UID); len(written) == 0 {
			delete(s.written, pool)
		}
	}
}
