package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// parse returns the entries of settings whose one template, "t", is at a revision. Each entry is the inside of a YAML map.
func parse(t require.TestingT, revision string, entries ...string) []*settings.Pool {
	text, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{templates: {t: {revision: %s, spec: {podTemplate: {spec: {containers: [{name: c}]}}}}}, pools: [{%s}]}",
		revision, strings.Join(entries, "}, {")))
	require.NoError(t, err)
	parsed, err := settings.Parse(text)
	require.Empty(t, settings.Problems(parsed, err))
	return parsed.Pools
}

// box is a Sandbox of the world. A revision whose name begins with "bad" does not boot.
type box struct {
	snapshot.Sandbox
	revision string
	version  int
}

func boots(revision string) bool { return !strings.HasPrefix(revision, "bad") }

// world is one pool, with agent-sandbox and a node, and an operator whose writes can be made one at a time.
type world struct {
	t        require.TestingT
	now      time.Time
	managed  bool
	unprobed bool
	// more is the rest of the entry.
	more  string
	entry *settings.Pool

	template  snapshot.Template
	live      string
	pool      snapshot.Pool
	members   []*box
	claimed   []*box
	preflight string
	throwaway *box
	rollout   snapshot.Rollout
	lock      *snapshot.LockState
	serial    int

	// pending holds the writes of the last plan that are yet to be made. Each reports whether the later ones may follow.
	pending []func() bool
	// lost counts the Ready members that others took or asked for since that plan's read.
	lost int
	// othersEdits counts the edits of the template that were not ours, and answered those that the lock has answered.
	othersEdits, answered int
}

// newWorld returns a pool that is full and open at "first".
func newWorld(t require.TestingT, managed bool, replicas int, more string) *world {
	w := &world{t: t, now: epoch, managed: managed, more: more}
	w.pool = snapshot.Pool{Meta: snapshot.Meta{Name: "pool", UID: "pool"}, Template: "t", Replicas: replicas, UpdateStrategy: agentsandbox.OnReplenish}
	w.template.Name = "t"
	if managed {
		w.pool.Role, w.template.Role, w.template.Digest = v1alpha1.RoleManaged, v1alpha1.RoleManaged, "digest-first"
	}
	w.setLive("first")
	w.edit("first")
	w.refill()
	w.bootAll()
	w.settle(3)
	require.Equal(t, &snapshot.LockState{Revision: "first", TargetRevision: "first"}, w.lock)
	return w
}

func (w *world) status() *v1alpha1.PoolRolloutStatus { return &w.rollout.Status }

// edit changes the settings of a managed pool, and the template of a watched one.
func (w *world) edit(revision string) {
	entry := "namespace: ns, name: pool, " + w.more
	if w.managed {
		entry = "template: t, " + entry
	} else {
		w.editByHand(revision)
	}
	w.entry = parse(w.t, revision, entry)[0]
}

func (w *world) editByHand(revision string) {
	w.othersEdits++
	w.setLive(revision)
}

func (w *world) setLive(revision string) {
	w.live = revision
	w.template.Generation++
}

func revisionNamed(name string) v1alpha1.Revision {
	return v1alpha1.Revision{Name: name, Template: "t", Fingerprint: "of-" + name, Digest: "digest-" + name, Content: name}
}

func (w *world) build(revision string) *box {
	w.serial++
	name := fmt.Sprint("box-", w.serial)
	return &box{revision: revision, Sandbox: snapshot.Sandbox{
		Meta: snapshot.Meta{Name: name, UID: name}, Created: w.now.Unix(), Slot: "slot", Kind: revision, Marker: revision, Template: "t", Troubled: !boots(revision),
	}}
}

// refill is agent-sandbox: it fills empty slots, and trims the unready members first.
func (w *world) refill() {
	inSlot := slices.DeleteFunc(slices.Clone(w.members), func(b *box) bool { return b.SetAside() })
	for range w.pool.Replicas - len(inSlot) {
		w.members = append(w.members, w.build(w.live))
	}
	excess := len(inSlot) - w.pool.Replicas
	for _, ready := range []bool{false, true} {
		for _, b := range slices.Backward(inSlot) {
			if excess > 0 && b.Ready == ready {
				excess--
				w.take(b)
			}
		}
	}
}

// take removes a member by someone else's doing.
func (w *world) take(b *box) {
	if b.Ready {
		w.lost++
	}
	w.remove(b)
}

func (w *world) remove(b *box) {
	b.version++
	w.members = slices.DeleteFunc(w.members, func(other *box) bool { return other == b })
}

func (w *world) boot(b *box) {
	if b != nil && !b.Ready && boots(b.revision) {
		b.Ready, b.ReadySince = true, w.now.Unix()
		b.version++
	}
}

func (w *world) bootAll() {
	for _, b := range slices.Concat(w.members, w.claimed, []*box{w.throwaway}) {
		w.boot(b)
	}
}

// claim takes a member, or starts cold if there is none.
func (w *world) claim(choice int) {
	b := w.build(w.live)
	if len(w.members) > 0 {
		b = w.members[choice%len(w.members)]
		w.take(b)
	}
	w.claimed = append(w.claimed[max(0, len(w.claimed)-10):], b)
}

func (w *world) scale(replicas int) {
	w.lost += max(0, replicas-w.pool.Replicas)
	w.pool.Replicas = replicas
}

func (w *world) count(test func(*box) bool) (n int) {
	for _, b := range w.members {
		if test(b) {
			n++
		}
	}
	return n
}

func (w *world) ready() int    { return w.count(func(b *box) bool { return b.Ready }) }
func (w *world) setAside() int { return w.count(func(b *box) bool { return b.SetAside() }) }

func (w *world) input() Input {
	in := Input{
		Now: w.now, Entry: w.entry, Rollout: new(w.rollout), Pool: new(w.pool), Lock: w.lock, Allowance: Allowance{Size: 200}, Unprobed: w.unprobed,
		Templates: map[string]*Template{"t": {Row: new(w.template), Revision: revisionNamed(w.live)}},
	}
	if w.managed {
		in.Turn = Promote(Chain{Now: w.now, Entry: w.entry, Rollout: in.Rollout, Exists: true})
		target := revisionNamed(in.Turn.Grant.Name)
		target.Source = in.Turn.Grant.Source
		in.Checked = &v1alpha1.Checked{Target: &target}
	}
	for _, b := range w.members {
		in.Members = append(in.Members, Member{new(b.Sandbox), "of-" + b.revision})
	}
	for _, b := range w.claimed {
		in.Claimed = append(in.Claimed, new(b.Sandbox))
	}
	if rollout := w.status().Memory.Rollout; rollout != nil && w.throwaway != nil && w.preflight == PreflightName("pool", rollout) {
		in.Preflight = new(w.throwaway.Sandbox)
	}
	return in
}

// look plans as the operator does, and queues the writes in its order.
func (w *world) look(in Input) {
	planned := Pool(in)
	if planned.Diagnose != nil {
		in.Cause = &v1alpha1.Cause{Reason: CauseStarting, Message: "it is starting"}
		if planned.Diagnose.Troubled {
			in.Cause = &v1alpha1.Cause{Reason: CauseBadImage, Message: "no such image"}
		}
		planned = Pool(in)
	}
	edits, generation := w.othersEdits, w.template.Generation
	w.lost, w.pending = 0, nil
	w.queue(func() { w.lock, w.answered = &planned.Lock, edits })
	w.queue(func() { w.rollout.Status = planned.Status })
	w.pending = append(w.pending, func() bool {
		if goal := planned.Template; goal != nil && generation == w.template.Generation {
			require.True(w.t, w.managed, "promise 8: a watched template was written")
			require.True(w.t, boots(goal.Name), "promise 4: %s reached a managed pool", goal.Name)
			w.setLive(goal.Name)
			w.template.Digest = goal.Digest
			return true
		}
		return planned.Template == nil
	})
	w.queue(func() {
		if w.preflight != planned.Preflight {
			if w.preflight, w.throwaway = planned.Preflight, nil; w.preflight != "" {
				w.throwaway = w.build(in.Target().Name)
			}
		}
	})
	w.queueMoves(in, planned.Moves)
}

func (w *world) queue(write func()) {
	w.pending = append(w.pending, func() bool { write(); return true })
}

func (w *world) queueMoves(in Input, moves Moves) {
	surge, unavailable := in.Entry.Strategy.Window(in.Pool.Replicas)
	if surge > 0 && !boots(w.live) {
		// Promise 4: nothing is given up for a revision that has never booted.
		unavailable = 0
	}
	for _, kind := range []struct {
		members []Member
		write   func(*box)
	}{
		{moves.Restore, func(b *box) { b.Slot = "slot" }},
		{moves.Delete, func(b *box) {
			if w.remove(b); b.Ready {
				require.GreaterOrEqual(w.t, w.ready()+w.lost, in.Pool.Replicas-unavailable, "promise 3: deleting %s", b.Name)
			}
		}},
		{moves.SetAside, func(b *box) {
			b.Slot = v1alpha1.SetAsideValue
			require.LessOrEqual(w.t, w.setAside(), surge, "more than maxSurge are set aside")
		}},
	} {
		raced := false
		for _, member := range kind.members {
			i := slices.IndexFunc(w.members, func(b *box) bool { return b.UID == member.UID })
			require.GreaterOrEqual(w.t, i, 0, "promise 2: %s is no member", member.Name)
			b, version := w.members[i], w.members[i].version
			w.queue(func() {
				if b.version != version {
					raced = true
					return
				}
				b.version++
				kind.write(b)
			})
		}
		w.pending = append(w.pending, func() bool { return !raced })
	}
}

// write makes the next write, and holds the lock to promise 1.
func (w *world) write() {
	next := w.pending[0]
	if w.pending = w.pending[1:]; !next() {
		w.pending = nil
	}
	w.checkLock()
}

func (w *world) checkLock() {
	if w.lock == nil || w.lock.Locked || w.answered != w.othersEdits {
		return
	}
	require.Equal(w.t, w.lock.Revision, w.live, "promise 1: the template behind an open lock")
	require.Zero(w.t, w.count(func(b *box) bool { return b.revision != w.lock.Revision }), "promise 1: other members behind a lock that is open at %s", w.lock.Revision)
}

// run is one undisturbed run of the operator.
func (w *world) run() {
	w.look(w.input())
	for len(w.pending) > 0 {
		w.write()
	}
}

// settle lets seconds pass in which everything that can boot does.
func (w *world) settle(seconds int) {
	for range seconds {
		w.now = w.now.Add(time.Second)
		w.run()
		w.refill()
		w.bootAll()
	}
}
