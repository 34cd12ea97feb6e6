package reconcile

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plan"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

type key = types.NamespacedName

// view indexes the snapshots of one run. It is only read once it is built.
type view struct {
	Request
	now        time.Time
	entries    map[key]*settings.Pool
	namespaces map[string]*snapshot.Namespace
	pools      map[key]*snapshot.Pool
	templates  map[key]*snapshot.Template
	rollouts   map[key]*snapshot.Rollout
	// These are by pool.
	members    map[key][]*snapshot.Sandbox
	locks      map[key][]*snapshot.Lock
	preflights map[key][]string
	// These are by template.
	claimed map[key][]*snapshot.Sandbox
	peers   map[key][]plan.Peer
}

func index[Row any](rows []Row, keyOf func(*Row) key) map[key]*Row {
	indexed := make(map[key]*Row, len(rows))
	for i := range rows {
		indexed[keyOf(&rows[i])] = &rows[i]
	}
	return indexed
}

func newView(request Request, now time.Time) *view {
	rows := request.Rows
	v := &view{
		Request: request, now: now,
		pools:      index(rows.Pools, (*snapshot.Pool).Key),
		templates:  index(rows.Templates, (*snapshot.Template).Key),
		rollouts:   index(rows.Rollouts, (*snapshot.Rollout).Key),
		namespaces: map[string]*snapshot.Namespace{},
		members:    map[key][]*snapshot.Sandbox{}, claimed: map[key][]*snapshot.Sandbox{},
		locks: map[key][]*snapshot.Lock{}, preflights: map[key][]string{}, peers: map[key][]plan.Peer{},
	}
	for i, namespace := range rows.Namespaces {
		v.namespaces[namespace.Name] = &rows.Namespaces[i]
	}
	for i := range rows.Sandboxes {
		switch sandbox := &rows.Sandboxes[i]; {
		case sandbox.Pool != "":
			add(v.members, key{Namespace: sandbox.Namespace, Name: sandbox.Pool}, sandbox)
		case sandbox.Claimed:
			add(v.claimed, key{Namespace: sandbox.Namespace, Name: sandbox.Template}, sandbox)
		}
	}
	v.indexLocks()

	var candidates []settings.Candidate
	for _, pool := range rows.Pools {
		if pool.Role == v1alpha1.RolePreflight {
			add(v.preflights, key{Namespace: pool.Namespace, Name: pool.For}, pool.Name)
		} else if namespace := v.namespaces[pool.Namespace]; namespace != nil && !pool.Deleting {
			candidates = append(candidates, settings.Candidate{Key: pool.Key(), Labels: pool.Labels, NamespaceLabels: namespace.Labels})
		}
	}
	for _, template := range rows.Templates {
		if template.Role == v1alpha1.RolePreflight && v.pools[template.Key()] == nil {
			add(v.preflights, key{Namespace: template.Namespace, Name: template.For}, template.Name)
		}
	}
	v.entries = request.Settings.Select(candidates)
	v.keepUnclearEntries()
	v.indexPeers()
	return v
}

func add[Item any](to map[key][]Item, at key, item Item) {
	to[at] = append(to[at], item)
}

func (v *view) indexLocks() {
	for i := range v.Rows.Locks {
		lock := &v.Rows.Locks[i]
		if pool, ok := strings.CutSuffix(lock.Name, lockSuffix); ok && lock.Own {
			add(v.locks, key{Namespace: lock.Namespace, Name: pool}, lock)
			continue
		}
		for pool := range lock.States() {
			add(v.locks, key{Namespace: lock.Namespace, Name: pool}, lock)
		}
	}
}

// keepUnclearEntries holds on to the pools that have lost their entry while another
// entry cannot be read: it may be theirs. Their locks are kept honest meanwhile.
func (v *view) keepUnclearEntries() {
	for _, unclear := range v.Settings.Pools {
		if unclear.Identified() {
			continue
		}
		for pool := range v.rollouts {
			if v.entries[pool] != nil {
				continue
			}
			entry := &settings.Pool{Namespace: pool.Namespace, Name: pool.Name, Checksum: unclear.Checksum,
				Invalid: "the pool has no entry, and is kept until this is corrected: " + unclear.Invalid}
			for _, lock := range v.locks[pool] {
				if !lock.Own {
					entry.Lock.SecretName = lock.Name
				}
			}
			v.entries[pool] = entry
		}
		return
	}
}

func (v *view) indexPeers() {
	for _, pool := range sortedKeys(v.entries) {
		if template := v.templateOf(v.entries[pool]); template.Name != "" {
			add(v.peers, template, plan.Peer{Name: pool.Name, Status: &v.rollout(pool).Status})
		}
	}
}

// templateOf returns the template whose changes concern an entry's pool.
func (v *view) templateOf(entry *settings.Pool) key {
	template := key{Namespace: entry.Namespace}
	if entry.Managed() && entry.Invalid == "" {
		template.Name = entry.TemplateName
	} else if pool := v.pools[entry.Key()]; pool != nil {
		template.Name = pool.Template
	}
	return template
}

func (v *view) rollout(pool key) *snapshot.Rollout {
	if rollout := v.rollouts[pool]; rollout != nil {
		return rollout
	}
	return &snapshot.Rollout{}
}

func (v *view) writtenThisSecond() int {
	n := 0
	for _, rollout := range v.rollouts {
		if !plan.RecountDue(&rollout.Status, v.now) {
			n++
		}
	}
	return n
}

// turn decides a managed entry's turn. What upstream pools passed only ever moves forward, so an old view of it is safe.
func (v *view) turn(in *plan.Input) plan.Turn {
	if !in.Entry.Managed() || in.Entry.Invalid != "" {
		return plan.Turn{}
	}
	return plan.Promote(plan.Chain{
		Now: in.Now, Entry: in.Entry, Rollout: in.Rollout, Exists: in.Pool != nil,
		Passed: func(pool key) *v1alpha1.Passed { return v.rollout(pool).Status.Memory.Passed },
	})
}

// slots returns the odd values of the pool label that a pool's members have been seen with.
func (v *view) slots(pool key) []string {
	var slots []string
	for _, member := range v.members[pool] {
		if len(slots) == 0 || slots[len(slots)-1] != member.Slot {
			slots = append(slots, member.Slot)
		}
	}
	return slots
}

func sortedKeys[Value any](byKey map[key]Value) []key {
	return slices.SortedFunc(maps.Keys(byKey), func(a, b key) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}
