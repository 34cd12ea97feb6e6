package rollout

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/canary"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/diagnosis"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// memory is what package controller keeps of a pool. A restart loses it.
type memory struct {
	// cached are the members as the informer has them, with our own writes. cachedLost is site.lost as of then.
	cached         []box
	cachedLost     int
	checked        Checked
	diagnosis      Diagnosis
	report         record.StepReport
	failed         string
	backingOff     bool
	tally          *canary.Tally
	restartsReadAt time.Time
	delivered      []Delivery
	promoted       PromotionReport
	// former is the revision that the pool pointed at before its guard was turned on.
	former string
	seed   Seed
	// wantsGauge is the last decision, and gauge what the hook has made of it.
	wantsGauge, gauge bool
	read              Reads

	observed *Observed
	decision Decision
	// pending holds the actions of the last decision that are yet to be made.
	pending []Action
	// The decision was made on these.
	seenTemplates map[string]*snapshot.Template
	seenLost      int
	decidedAt     time.Time
	// rested is true if it had no action.
	rested bool
}

func (s *site) key() fleet.Key { return fleet.Key{Namespace: "ns", Name: s.name} }

func (w *world) restart() {
	inFlight := map[fleet.Key]int{}
	for _, s := range w.sites {
		s.memory, inFlight[s.key()] = memory{}, s.setAside()+len(s.preflights)
	}
	w.awakeSince, w.budget = w.now, fleet.NewBudget(inFlight)
	w.budget.SetLimit(maxInFlight)
	w.watch()
}

// watch brings the caches up to date.
func (w *world) watch() {
	w.cachedTemplates = maps.Clone(w.templates)
	for _, s := range w.sites {
		s.watchMembers()
	}
}

func (s *site) watchMembers() {
	s.cached, s.cachedLost = nil, s.lost
	for _, b := range s.members {
		s.cached = append(s.cached, *b)
	}
}

// hook sets the gauges.
func (w *world) hook() {
	for _, s := range w.sites {
		s.gauge = s.wantsGauge || (s.lock != nil && s.lock.Locked)
	}
}

func lockRow(pool string, state snapshot.LockState) *snapshot.Lock {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	row := &snapshot.Lock{Meta: snapshot.Meta{Name: pool + snapshot.LockSuffix}, Own: true, Label: v1alpha1.LockOwn, Data: map[string]string{
		v1alpha1.LockKeyLocked: encode(fmt.Sprint(state.Locked)), v1alpha1.LockKeyRevision: encode(state.Revision), v1alpha1.LockKeyTargetRevision: encode(state.TargetRevision),
		v1alpha1.LockKeyServingRevision: encode(state.ServingRevision),
	}}
	if state.Locked {
		row.Annotation = new("true")
	}
	return row
}

func (w *world) observe(s *site) *Observed {
	o := &Observed{
		Key: s.key(), Entry: w.entryOf(s), LastEntry: s.lastEntry, Share: w.budget.Share(s.key()),
		Stored: cmp.Or(s.stored, record.New()), RecordStored: s.stored != nil, PoolRollout: new(s.rollout), Namespace: &snapshot.Namespace{}, Pool: s.pool,
		Receivers: w.receivers, Delivered: s.delivered, Promoted: s.promoted, GaugeRaised: s.gauge, Report: s.report, Read: s.read, Checked: s.checked, Diagnosis: s.diagnosis, LastError: s.failed, BackingOff: s.backingOff,
	}
	o.Repointed, o.Seed = s.former != "", s.seed
	if s.entry == nil {
		o.Mistake = w.mistake
	} else {
		o.LockCheck.Secret, o.Offer = WantedLock(s.entry), OfferTo(o.Entry, func(fleet.Key) Stage { return Stage{Record: cmp.Or(w.previous, w.stored)} })
	}
	if s.lock != nil {
		o.Locks = []*snapshot.Lock{lockRow(s.name, *s.lock)}
	}
	for _, b := range s.cached {
		fingerprint := revisionOf(b.Template, b.revision).Fingerprint
		o.Members = append(o.Members, Member{new(b.Sandbox), fingerprint, fingerprint})
	}
	for _, b := range s.claimed {
		if b.Template == o.LiveName() {
			o.Claimed = append(o.Claimed, new(b.Sandbox))
		}
	}
	o.Preflights = map[string]PreflightObjects{}
	for name, b := range s.preflights {
		o.Preflights[name] = PreflightObjects{&snapshot.Template{Revision: revision.Template{Unprobed: w.unprobed}}, &snapshot.Pool{}, new(b.Sandbox), nil, nil}
	}
	w.observeCanary(s, o)
	return o
}

// groupOf returns the pools that the operator tracks and decides together with one.
func (w *world) groupOf(s *site) (group []*site) {
	var groups fleet.Groups
	tracked := map[fleet.Key]*site{}
	for _, s := range w.sites {
		if s.entry != nil || s.stored != nil || s.lock != nil || s.setAside()+len(s.preflights) > 0 || s.side != nil {
			tracked[s.key()] = s
			groups.Set(s.key(), (&Observed{Entry: w.entryOf(s), Pool: s.pool, Stored: cmp.Or(s.stored, record.New())}).TemplateNames())
		}
	}
	for _, pool := range groups.Of(s.key()) {
		if tracked[pool] != nil {
			group = append(group, tracked[pool])
		}
	}
	return group
}

func (w *world) decide(group []*site) (Group, []Decision) {
	observed := Group{Now: w.now, AwakeSince: w.awakeSince, Templates: maps.Clone(w.cachedTemplates)}
	for _, s := range group {
		observed.Pools = append(observed.Pools, w.observe(s))
	}
	decisions := Decide(observed)
	for i, d := range decisions {
		s := group[i]
		require.True(w.t, d.Paused || !s.pauseLost, "promise 6: %s is no longer paused", s.name)
		s.pauseSeen, s.pauseLost = s.pauseSeen && d.Paused, s.pauseLost && !s.rollout.Spec.Pause
		if d.Lock != nil && (d.Reads == 0 || d.Lock.Locked) {
			group[i].wantsGauge = d.Lock.Locked
		}
	}
	return observed, decisions
}

// closeLocks is the first queue.
func (w *world) closeLocks(s *site) {
	group := w.groupOf(s)
	_, decisions := w.decide(group)
	for i, s := range group {
		for _, closing := range decisions[i].Close {
			require.True(w.t, closing.State.Locked)
			s.lock = &closing.State
		}
		if maps.Equal(w.cachedTemplates, w.templates) && slices.EqualFunc(s.cached, s.members, func(a box, b *box) bool { return a == *b }) {
			s.answered = s.edits
		}
	}
	w.check()
}

// reconcile is the second queue, up to its writes. It does nothing while the group has writes pending.
func (w *world) reconcile(s *site) {
	group := w.groupOf(s)
	if slices.ContainsFunc(group, func(s *site) bool { return len(s.pending) > 0 }) {
		return
	}
	for _, s := range group {
		s.read = 0
	}
	for round := 0; ; round++ {
		require.Less(w.t, round, 8, "the reads do not come to an end")
		observed, decisions := w.decide(group)
		settled := true
		for i, s := range group {
			if d := decisions[i]; d.Reads != 0 {
				require.Empty(w.t, d.Actions)
				w.read(s, d)
				settled = false
			} else if w.budget.Ask(s.key(), d.Request); w.budget.Share(s.key()).Size > observed.Pools[i].Share.Size {
				settled = false
			}
		}
		if !settled {
			continue
		}
		for i, s := range group {
			s.observed, s.decision, s.pending, s.seenTemplates, s.seenLost = observed.Pools[i], decisions[i], decisions[i].Actions, observed.Templates, s.cachedLost
			if s.decidedAt = w.now; len(s.pending) == 0 {
				w.finish(s)
			}
		}
		return
	}
}

func (w *world) read(s *site, d Decision) {
	if s.read |= d.Reads; d.Reads&ReadObjects != 0 {
		w.cachedTemplates = maps.Clone(w.templates)
	}
	if d.Reads&ReadMembers != 0 {
		s.watchMembers()
	}
	if d.Reads&ReadRestarts != 0 {
		s.restartsReadAt = w.now
	}
	if d.Reads&ReadSeed != 0 {
		s.seed = Seed{Content: s.former}
		if i := slices.IndexFunc(s.members, func(b *box) bool { return b.Ready && !b.Canary() }); i >= 0 {
			s.seed = Seed{Content: s.members[i].revision, Booted: true}
		}
	}
	if d.Reads&ReadCheck != 0 {
		target := revisionOf(w.entryOf(s).TemplateName, cmp.Or(w.sources[d.Source.ID], d.Source.ID))
		target.Source = d.Source.ID
		s.checked.Checked = record.Checked{Checksum: CheckedChecksum(w.entryOf(s), d.Source), Target: &target, Content: target.Content}
	}
	if d.Reads&ReadCause != 0 && d.Unready == nil {
		s.diagnosis = Diagnosis{UID: d.Unbuilt.UID, At: w.now}
	} else if d.Reads&ReadCause != 0 {
		s.diagnosis = Diagnosis{d.Unready.UID, &record.Cause{Reason: diagnosis.Starting, Message: "it is starting"}, w.now}
		if d.Unready.Troubled {
			s.diagnosis.Cause = &record.Cause{Reason: diagnosis.BadImage, Message: "no such image"}
		}
	}
}

// fail is a request that the API server does not serve.
func (w *world) fail(s *site) {
	s.failed, s.backingOff, s.pending = "etcd is on fire", true, nil
}

// write makes a pool's next action.
func (w *world) write(s *site) {
	action := s.pending[0]
	if s.pending = s.pending[1:]; !w.execute(s, action) {
		s.pending = nil
	} else if len(s.pending) == 0 {
		w.finish(s)
	}
	w.check()
}

func (w *world) finish(s *site) {
	if w.budget.Settle(s.key(), s.decision.Request); s.decision.State != record.Unknown {
		s.failed = ""
	}
	if step := s.decision.Step; step != nil && step.Definition.Name != "waits" {
		s.report = record.StepReport{ID: step.ID, Result: v1alpha1.ResultSuccessful}
		if step.Definition.Name == step.Revision {
			s.report.Result = v1alpha1.ResultFailed
		}
	}
}

// execute reports whether the later actions may follow.
func (w *world) execute(s *site, action Action) bool {
	switch action := action.(type) {
	case SetLock:
		if group := w.groupOf(s); action.MayBeOvertaken() {
			if _, again := w.decide(group); !reflect.DeepEqual(again[slices.Index(group, s)].Lock, &action.State) {
				return false
			}
		}
		s.lock = &action.State
	case RemoveLock:
		s.lock = nil
	case SaveRecord:
		w.checkDeadline(s, action.Record)
		text, err := json.Marshal(action.Record)
		require.NoError(w.t, err)
		s.stored, err = record.Decode(string(text))
		if s.observed.Entry != nil {
			s.stayedUntil = s.decidedAt
		}
		require.NoError(w.t, err, "%s", text)
		s.followStage()
	case SaveStatus:
		s.rollout.Status, s.rollout.Gated = *action.Status.DeepCopy(), action.Gated
		s.pauseSeen = s.decision.Paused && (s.pauseSeen || s.decision.State != record.Unknown)
	case SetPause:
		pause := cmp.Or(action.Pause, &record.Pause{})
		s.pauseLost = false
		s.rollout.Spec.Pause, s.rollout.Spec.PauseReason, s.rollout.Spec.PauseUntil = action.Pause != nil, pause.Reason, pause.Until
	case WriteTemplate:
		return w.writeTemplate(s, action.Revision)
	case RetireTemplate:
		retired := *w.templates[action.Name]
		retired.Role = v1alpha1.RoleRetired
		w.templates[action.Name], w.cachedTemplates[action.Name] = &retired, &retired
	case HandBackTemplate:
		back := *w.templates[action.Name]
		back.Role, back.Written, back.Unowned = "", "", true
		w.templates[action.Name], w.cachedTemplates[action.Name] = &back, &back
	case HandBackPool:
		s.pool = new(*s.pool)
		s.pool.Role, s.pool.Unowned = "", true
	case WritePool:
		require.True(w.t, s.managed, "promise 8: a watched pool was written")
		s.pool = new(*cmp.Or(s.pool, &snapshot.Pool{Meta: snapshot.Meta{Name: s.name, UID: "again"}, Replicas: 1, UpdateStrategy: agentsandbox.OnReplenish}))
		s.pool.Template, s.pool.Role, s.pool.GracePeriod = action.Template, v1alpha1.RoleManaged, action.GracePeriod
		if action.Replicas != nil {
			s.scale(*action.Replicas)
		}
	case CreatePreflight:
		if action.SideReplicas > 0 {
			s.side = &sidePool{name: action.Name, revision: action.Revision.Content, replicas: action.SideReplicas}
			break
		}
		s.preflights[action.Name] = w.build(action.Name, action.Revision.Content)
	case DeletePreflight:
		if delete(s.preflights, action.Name); s.side != nil && s.side.name == action.Name {
			s.side = nil
		}
	case MoveMember:
		if action.Verb == Join {
			return w.join(s, action.Sandbox)
		}
		return w.move(s, action)
	case EmptyPool, DeletePool:
		require.True(w.t, s.managed && s.observed.Entry == nil && s.observed.Mistake == nil, "promise 9: %s is not to be deleted", s.name)
		require.True(w.t, s.lastEntry != s.observed.LastEntry || (s.lastEntry.Invalid == "" && s.lastEntry.DeletionPolicy != settings.Keep), "promise 9: its last entry forbids it")
		if s.scale(0); action == (DeletePool{}) {
			s.pool, s.members = nil, nil
		}
	case DeleteRollout:
		s.pauseSeen, s.pauseLost = false, false
		s.rollout.Status, s.rollout.Spec = v1alpha1.PoolRolloutStatus{}, v1alpha1.PoolRolloutSpec{}
	case Forget:
		if s.stored != nil && s.stored.LastGood != nil {
			require.GreaterOrEqual(w.t, w.now.Sub(s.stayedUntil), s.lastEntry.Delay(), "promise 6: %s loses its record at once", s.name)
		}
		s.stored, s.wantsGauge, s.exposed = nil, false, true
	}
	return true
}

// checkDeadline holds promise 5: a rollout has its whole deadline after the operator's start.
func (w *world) checkDeadline(s *site, next *record.Record) {
	failure := func(r *record.Record) string {
		return cmp.Or(cmp.Or(cmp.Or(r, &record.Record{}).Rollout, &record.Rollout{}).Failure, &record.Failure{}).Reason
	}
	if failure(next) == v1alpha1.ReasonDeadlineExceeded && failure(s.stored) != failure(next) {
		require.GreaterOrEqual(w.t, w.now.Sub(w.awakeSince), s.observed.Entry.Strategy.Deadline(), "promise 5: %s is blamed for our downtime", s.name)
	}
}

func (w *world) writeTemplate(writer *site, goal v1alpha1.Revision) bool {
	before := w.templates[goal.Template]
	if before != writer.seenTemplates[goal.Template] {
		w.cachedTemplates = maps.Clone(w.templates)
		return false
	}
	require.True(w.t, goal.Template != source && (writer.managed || goal.Template == liveCopy), "promise 8: %s wrote template %s", writer.name, goal.Template)
	for _, s := range w.sites {
		s.exposed = s.exposed || s.entry == nil || s.observed == nil || s.observed.Entry == nil
		if s.pool == nil || s.pool.Template != goal.Template || w.liveContent(s) == goal.Content || s.exposed {
			continue
		}
		if w.liveOf(s) != podOf(goal.Content) {
			require.True(w.t, s.gauge && s.lock.Locked, "promise 1: %s changes before %s shows that it is locked", goal.Template, s.name)
		}
		require.True(w.t, boots(goal.Content), "promise 4: %s reached %s", goal.Content, s.name)
		if s.managed || s.pool.Source != "" {
			require.False(w.t, slices.ContainsFunc(s.entry.Preflight.Steps, func(step settings.Step) bool { return step.Name == goal.Name }),
				"promise 4: %s reached %s, whose preflight fails it", goal.Name, s.name)
		}
	}
	w.templateWrites++
	w.putTemplate(goal.Template, goal.Content, true)
	w.cachedTemplates[goal.Template] = w.templates[goal.Template]
	return true
}

func (w *world) move(s *site, move MoveMember) bool {
	cached := slices.IndexFunc(s.cached, func(b box) bool { return b.UID == move.Sandbox.UID })
	i := slices.IndexFunc(s.members, func(b *box) bool { return b.UID == move.Sandbox.UID })
	// Promise 2: the API server refuses the write if a claim came first. Either way, the cache learns how it is now.
	defer func() {
		if i := slices.IndexFunc(s.members, func(b *box) bool { return b.UID == move.Sandbox.UID }); cached >= 0 && i >= 0 {
			s.cached[cached] = *s.members[i]
		} else if cached >= 0 {
			s.cached = slices.Delete(s.cached, cached, cached+1)
		}
	}()
	if i < 0 || s.members[i].Version != move.Sandbox.Version {
		return false
	}
	b, seen := s.members[i], s.observed
	if b.Version++; move.Verb == PutBack {
		require.False(w.t, b.Canary(), "a canary member was put in a slot")
		b.Slot = "slot"
		return true
	}
	if b.Canary() {
		require.Equal(w.t, Delete, move.Verb)
		s.remove(b)
		return true
	}
	if seen.Entry == nil {
		require.Zero(w.t, seen.Pool.Replicas, "a member of %s, which has left, was written", s.name)
		s.remove(b)
		return true
	}
	surge, unavailable := seen.Entry.Strategy.Window(seen.Pool.Replicas)
	if move.Verb == SetAside {
		b.Slot = v1alpha1.SetAsideValue
		require.LessOrEqual(w.t, s.setAside(), surge, "more than maxSurge are set aside")
		return true
	}
	if surge > 0 && !boots(podOf(s.seenTemplates[seen.Pool.Template].Revision.Content)) {
		// Promise 4: nothing is given up for a revision that has never booted.
		unavailable = 0
	}
	if s.remove(b); b.Ready {
		require.GreaterOrEqual(w.t, s.ready()+s.lost-s.seenLost, seen.Pool.Replicas-unavailable, "promise 3: deleting %s of %s", b.Name, s.name)
	}
	return true
}

// run lets an undisturbed operator work until it has nothing left to write.
func (w *world) run() {
	for _, s := range w.sites {
		for s.backingOff = false; len(s.pending) > 0; {
			w.write(s)
		}
	}
	for round, busy := 0, true; busy; round++ {
		require.Less(w.t, round, 30, "the operator does not come to rest: %s", w)
		busy = false
		w.watch()
		for _, s := range w.sites {
			w.closeLocks(s)
			w.hook()
			last, templates, next, share := s.observed, s.seenTemplates, s.decision.Next, w.budget.Share(s.key())
			w.reconcile(s)
			if len(w.sites) == 1 && last != nil && (next.IsZero() || w.now.Before(next)) && reflect.DeepEqual(last, s.observed) && maps.Equal(templates, s.seenTemplates) && s.rested {
				require.Empty(w.t, s.pending, "time alone has changed the decision, and no timer was set for that")
			}
			s.rested = len(s.pending) == 0
			busy = busy || share != w.budget.Share(s.key()) || (s.decision.Step != nil && s.report != s.observed.Report)
			for _, s := range w.sites {
				for busy = busy || len(s.pending) > 0; len(s.pending) > 0; {
					w.write(s)
				}
			}
		}
	}
}

func (w *world) String() (text string) {
	for _, s := range w.sites {
		text += fmt.Sprintf("\n%s is %s (%s), asks for %+v, has %+v, and last made %+v",
			s.name, s.decision.State, s.status().Message, s.decision.Request, w.budget.Share(s.key()), s.decision.Actions)
	}
	return text
}
