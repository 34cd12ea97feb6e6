package cache

import (
	"maps"
	"slices"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// Sandboxes is the Sandbox informer, with what we know that it does not yet.
//
// As with the ReplicaSet controller's expectations, a deletion that the informer has yet
// to show is counted all the same. So a roll needs no list before each write.
type Sandboxes struct {
	*Store[*snapshot.Sandbox]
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

// Members returns a pool's members. Listed is the last live list of them, if there is one: it may have some that are too new.
func (s *Sandboxes) Members(pool key, listed []*snapshot.Sandbox) []*snapshot.Sandbox {
	members := s.Of(pool)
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
	for _, write := range written {
		if s.isArriving(write) {
			members = slices.DeleteFunc(members, func(m *snapshot.Sandbox) bool { return m != nil && m.UID == write.row.UID })
			members = append(members, write.row)
		}
	}
	maps.DeleteFunc(written, func(_ string, write ownWrite) bool { return time.Since(write.at) > ownWriteLife })
	return slices.DeleteFunc(members, func(member *snapshot.Sandbox) bool { return member == nil })
}

// isArriving reports whether the informer still has a member in the pool that we have moved it from.
func (s *Sandboxes) isArriving(write ownWrite) bool {
	if write.row == nil {
		return false
	}
	shown := s.Get(write.row.Key())
	return shown != nil && shown.UID == write.row.UID && shown.Pool != write.row.Pool && shown.Version < write.version
}

// Note records that a member is as the row says, or is no member if that is nil, from a version on.
func (s *Sandboxes) Note(member *snapshot.Sandbox, version uint64, row *snapshot.Sandbox) {
	pool := key{Namespace: member.Namespace, Name: member.Pool}
	if row != nil && row.UID == member.UID && row.Pool != member.Pool && row.Pool != "" {
		s.Note(row, version, row)
	}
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

// NoteList takes a live list of a pool's members, by UID.
func (s *Sandboxes) NoteList(pool key, listed map[string]*snapshot.Sandbox, version uint64) {
	for _, cached := range s.Of(pool) {
		if live := listed[cached.UID]; live == nil && cached.Version < version {
			s.Note(cached, version, nil)
		} else if live != nil && cached.Version < live.Version {
			s.Note(cached, live.Version, live)
		}
	}
}

// Forget drops the notes on a pool's members.
func (s *Sandboxes) Forget(pool key) { delete(s.written, pool) }

// changed drops the note on a Sandbox that the informer has shown, or has shown to be deleted.
func (s *Sandboxes) changed(at key, before, after *snapshot.Sandbox) {
	if before != nil {
		pool := key{Namespace: at.Namespace, Name: before.Pool}
		written := s.written[pool]
		if after == nil || after.Version >= written[before.UID].version {
			delete(written, before.UID)
		}
		if len(written) == 0 {
			s.Forget(pool)
		}
	}
	s.OnChange(at, before, after)
}
