package model

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/diagnosis"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// lockRetry is more than the longest back-off of a lock's write.
const lockRetry = 6 * time.Second

// account is what the promises need to know of a pool's past. The operator is "at rest" when it has
// seen everything and has no request waiting, so whatever it writes later was decided later.
type account struct {
	// lock and record are as they are stored, and entry is the last valid one that was in force.
	lock   *snapshot.LockState
	record *record.Record
	entry  *settings.Pool

	edit handEdit
	// exposed is true once the pool may have been given a revision without its own checks.
	exposed bool

	// lost counts the Ready members that others have taken or asked for since the last rest. mostReplicas is since then too.
	lost, mostReplicas int
	// badAtRest is true if the pool's template did not boot then, and has not changed since.
	badAtRest bool

	// kept is true if the last entry forbids a deletion, and doomed if an instruction to delete has stood since the last rest.
	kept, doomed bool
	// askedForNone is true once an entry has said `replicas: 0`.
	askedForNone bool
	// stayedUntil is the last time at which both the settings and the record said that the pool stays.
	stayedUntil time.Time
	// paused is true once the operator has answered a pause, until someone ends it.
	paused bool

	stage canaryStage
	// switchedIn holds the members that have come from a side pool of blue-green.
	switchedIn map[string]bool
}

// handEdit says how far the operator can have got with someone else's edit of a pool's template.
type handEdit int

const (
	editAnswered handEdit = iota
	// editUnseen lasts until the operator has been shown the edit, and can write the lock.
	editUnseen
	// editSeen lasts until it is at rest. Only a dry run tells it about a kind of member that its record does not have yet.
	editSeen
)

// canaryStage is what has really happened since a stage was stored.
type canaryStage struct {
	id                                   string
	weight, served, canary, mostReplicas int
}

// holds notes the first broken promise. It reports whether there has been none.
func (w *world) holds(kept bool, format string, args ...any) bool {
	if !kept && w.broken == "" {
		w.say("BROKEN", format, args...)
		w.broken = fmt.Sprintf(format, args...)
		for _, p := range w.pools {
			w.broken += fmt.Sprintf("\n%s says: %s", p.name, w.status(p).Message)
		}
	}
	return w.broken == ""
}

// named returns nil for any pool but the settings'.
func (w *world) named(name string) *pool {
	if i := slices.IndexFunc(w.pools, func(p *pool) bool { return p.name == name }); i >= 0 {
		return w.pools[i]
	}
	return nil
}

func (w *world) gauge(p *pool) bool { return w.gauges[fleet.Key{Namespace: namespace, Name: p.name}] }

// entryInForce returns nil where there is none.
func (w *world) entryInForce(p *pool) *settings.Pool {
	if w.inForce == nil {
		return nil
	}
	if i := slices.IndexFunc(w.inForce.Pools, func(entry *settings.Pool) bool { return entry.Name == p.name }); i >= 0 {
		return w.inForce.Pools[i]
	}
	return nil
}

func (w *world) toldToDelete(p *pool) bool {
	return p.managed && w.inForce != nil && w.entryInForce(p) == nil && !p.kept && !w.refused
}

func (w *world) noteStart() {
	w.loadedAt = time.Time{}
	for _, p := range w.pools {
		// An entry that the operator had no time to store has gone with it.
		p.kept = p.kept && (p.record == nil || !p.record.Deletion.Allowed)
	}
}

func (w *world) noteSettings() {
	for _, p := range w.pools {
		entry := w.entryInForce(p)
		if entry != nil {
			p.kept = entry.Invalid != "" || entry.DeletionPolicy == settings.Keep
		}
		if entry != nil && entry.Invalid == "" {
			p.entry = entry
			p.askedForNone = p.askedForNone || (entry.Replicas != nil && *entry.Replicas == 0)
		} else {
			p.exposed, p.paused = true, false
		}
		p.doomed = p.doomed || w.toldToDelete(p)
	}
}

// informers is how many watches the controller starts.
const informers = 8

func (w *world) noteCaughtUp() {
	if w.loadedAt.IsZero() && len(w.watchers) == informers {
		// An informer is asked ten times a second whether it has filled its cache.
		w.loadedAt = time.Now().Add(time.Second)
	}
	w.moveEditsOn(editUnseen, editSeen)
}

func (w *world) moveEditsOn(from, to handEdit) {
	if w.loadedAt.IsZero() || time.Now().Before(w.loadedAt) || time.Since(w.lockFailedAt) < lockRetry {
		return
	}
	for _, p := range w.pools {
		if p.edit == from {
			p.edit = to
			w.judgeLock(p)
		}
	}
}

func (w *world) noteRest() {
	w.moveEditsOn(editSeen, editAnswered)
	for _, p := range w.pools {
		p.lost, p.mostReplicas = 0, replicasOf(w.get(poolKind, p.name))
		p.badAtRest = !revisionOf(w.templateOf(p.name)).pod().boots() && !getsNoReplacement(p.record)
		p.doomed = w.toldToDelete(p)
		if w.entryInForce(p) != nil && p.record != nil && p.record.Deletion.At == nil && p.record.Deletion.KeepAt == nil {
			p.stayedUntil = time.Now()
		}
	}
}

// judge holds the cluster to the promises after one write, whoever has made it.
func (w *world) judge(c change) {
	switch c.object().GetKind() {
	case sandboxKind:
		w.judgeSandbox(c)
	case claimKind:
		w.holds(c.by != byOperator || c.after != nil, "promise 2: the operator has deleted claim %s", c.object().GetName())
	case templateKind:
		w.judgeTemplate(c)
	case poolKind:
		w.judgePool(c)
	case recordKind:
		w.judgeRecord(c)
	case rolloutKind:
		w.judgeRollout(c)
	case secretKind:
		if isLock(c.object()) {
			w.named(strings.TrimSuffix(c.object().GetName(), snapshot.LockSuffix)).noteLock(c)
		}
	}
	inFlight := count(w.objects[poolKind], func(o *object) bool { return strings.Contains(o.GetName(), "-preflight-") })
	for _, p := range w.pools {
		inFlight += count(w.members(p.name), func(o *object) bool { return isSetAside(o) && !p.switchedIn[o.GetName()] })
		w.judgeLock(p)
		w.judgeSides(p, c)
	}
	w.holds(inFlight <= w.limit, "%d replacements are in flight, and maxConcurrentReplacements is %d", inFlight, w.limit)
}

func isLock(o *object) bool { return label(o, v1alpha1.LockLabel) != "" }

func (p *pool) noteLock(c change) {
	p.lock = nil
	if c.after != nil {
		state, _ := snapshot.LockOf(c.after).State(p.name)
		p.lock = &state
	}
	p.exposed = p.exposed || c.after == nil
}

func (w *world) judgeLock(p *pool) {
	template := w.templateOf(p.name)
	if p.lock == nil || p.edit == editUnseen || template == nil || (p.lock.Locked && p.lock.ServingRevision == "") {
		return
	}
	live := revisionOf(template).pod()
	servesOther := p.lock.ServingRevision != "" && p.lock.ServingRevision != live.name()
	openAtOther := !p.lock.Locked && p.lock.Revision != live.name()
	w.holds(!servesOther && !openAtOther, "promise 1: %s has %+v, and builds %s", p.name, *p.lock, live)
	if p.edit == editSeen {
		return
	}
	w.judgeWhatMembersRun(p)
	for _, member := range w.members(p.name) {
		if revisionOf(member) != live || (!p.lock.Locked && builtFrom(member) != template.GetName()) {
			w.holds(false, "promise 1: %s has %+v, and the member %s", p.name, *p.lock, describe(member))
		}
	}
}

func (w *world) judgeSandbox(c change) {
	ours, name := c.by == byOperator, c.object().GetName()
	w.holds(!ours || ownerOf(c.before)["kind"] != claimKind, "promise 2: the operator has written %s, which is claimed", name)
	if p := w.named(tree.Text(ownerOf(c.after), "name")); p != nil && ours && isCanary(c.after) && isReady(c.after) {
		closed := p.lock == nil || (p.lock.Locked && p.lock.ServingRevision == "")
		w.holds(closed && w.gauge(p), "promise 1: canary member %s joins %s before that shows that it is locked", name, p.name)
	}
	p := w.named(tree.Text(ownerOf(c.before), "name"))
	if to := w.named(tree.Text(ownerOf(c.after), "name")); ours && c.before != nil && to != nil && p == nil && to.isBlueGreen() {
		to.switchedIn[name] = true
	}
	if p == nil {
		return
	}
	claimed := ownerOf(c.after)["kind"] == claimKind
	if claimed {
		w.judgeCanaryShare(p, c.before)
	}
	lost := isWarm(c.before) && (tree.Text(ownerOf(c.after), "name") != p.name || !isWarm(c.after))
	switch {
	case !ours && lost:
		p.lost++
	case !ours || p.entry == nil:
	case len(c.before.GetFinalizers()) > 0:
	case isCanary(c.before):
		w.holds(c.after == nil, "canary member %s has been put in a slot", name)
	case lost:
		w.judgeFloor(p, name)
	case isSetAside(c.after):
		surge, _ := p.entry.Strategy.Window(p.mostReplicas)
		aside := count(w.members(p.name), func(o *object) bool { return isSetAside(o) && !p.switchedIn[o.GetName()] })
		w.holds(aside <= surge, "more members of %s are set aside than its maxSurge, %d", p.name, surge)
	}
}

func (w *world) judgeFloor(p *pool, deleted string) {
	replicas := replicasOf(w.get(poolKind, p.name))
	surge, unavailable := p.entry.Strategy.Window(replicas)
	if surge > 0 && p.badAtRest {
		// Promise 4: nothing is given up for a revision that has never booted.
		unavailable = 0
	}
	ready := count(w.members(p.name), isWarm)
	w.holds(ready+p.lost >= replicas-unavailable, "promise 3: deleting %s leaves %s with %d of %d Ready", deleted, p.name, ready, replicas)
}

func (w *world) judgeCanaryShare(p *pool, claimed *object) {
	stage := &p.stage
	stage.served++
	if isCanary(claimed) {
		stage.canary++
		most := math.Ceil(float64(stage.weight*(stage.served+stage.mostReplicas)) / 100)
		w.holds(float64(stage.canary) <= most, "promise 4: the canary of %s has had more than its share: %+v", p.name, *stage)
	}
}

func (w *world) judgeTemplate(c change) {
	name, next := c.object().GetName(), revisionOf(c.after)
	theirs := name == source || (name == shared && !w.anyManaged())
	w.holds(c.by != byOperator || !theirs, "promise 8: the operator has written template %s", name)
	for _, p := range w.pools {
		live := templateNameOf(w.get(poolKind, p.name)) == name
		if c.by == byPerson && (live || name != source) {
			p.exposed = true
		}
		if !live {
			continue
		}
		p.badAtRest = false
		if c.by == byPerson {
			p.edit = editUnseen
		}
		if c.by != byOperator || p.exposed || c.before == nil || c.after == nil || next == revisionOf(c.before) {
			continue
		}
		if next.pod() != revisionOf(c.before).pod() {
			w.holds(p.lock.Locked && w.gauge(p), "promise 1: %s changes before %s shows that it is locked", name, p.name)
		}
		w.holds(next.boots(), "promise 4: %s has reached %s", next, p.name)
		if p.managed || name == liveCopy {
			fails := slices.ContainsFunc(p.entry.Preflight.Steps, func(step settings.Step) bool { return step.Name == next.name() })
			w.holds(!fails, "promise 4: %s has reached %s, whose preflight fails it", next, p.name)
		}
	}
}

func (w *world) judgePool(c change) {
	p := w.named(c.object().GetName())
	if p == nil {
		return
	}
	was, is := replicasOf(c.before), replicasOf(c.after)
	p.lost += max(0, is-was)
	p.mostReplicas = max(p.mostReplicas, is)
	p.stage.mostReplicas = max(p.stage.mostReplicas, is)
	if templateNameOf(c.before) != templateNameOf(c.after) {
		p.badAtRest = false
		if c.by == byPerson {
			p.edit, p.exposed = editUnseen, true
		}
	}
	if c.by != byOperator {
		return
	}
	w.holds(p.managed, "promise 8: the operator has written pool %s", p.name)
	emptied := was > 0 && is == 0 && !p.askedForNone
	if c.after == nil || emptied {
		w.holds(p.doomed, "promise 9: %s is emptied or deleted without a clear instruction", p.name)
		w.holds(time.Since(p.stayedUntil) >= p.entry.Delay(), "promise 9: %s is emptied or deleted before its deletionDelay", p.name)
	}
}

// getsNoReplacement reports whether agent-sandbox has been so slow that the pool may make room by deleting.
func getsNoReplacement(r *record.Record) bool {
	return r != nil && r.Progress != nil && r.Progress.Cause != nil && r.Progress.Cause.Reason == diagnosis.NoReplacement
}

func failureOf(r *record.Record) string {
	if r == nil || r.Rollout == nil || r.Rollout.Failure == nil {
		return ""
	}
	return r.Rollout.Failure.Reason
}

func (w *world) judgeRecord(c change) {
	p := w.named(field(c.object(), "metadata", "annotations", v1alpha1.PoolAnnotation))
	if p == nil {
		return
	}
	last := p.record
	p.record = recordIn(c.after)
	p.badAtRest = p.badAtRest && !getsNoReplacement(p.record)
	if p.record == nil {
		inTime := last == nil || last.LastGood == nil || time.Since(p.stayedUntil) >= p.entry.Delay()
		w.holds(inTime, "promise 6: %s loses its record before its deletionDelay", p.name)
		return
	}
	if failureOf(p.record) == v1alpha1.ReasonDeadlineExceeded && failureOf(last) != failureOf(p.record) {
		w.holds(time.Since(w.startedAt) >= p.entry.Strategy.Deadline(), "promise 5: %s is blamed for the operator's downtime", p.name)
	}
	if current := p.record.Rollout; current != nil && current.State == record.Canary && current.Canary != nil {
		run := current.Canary
		if id := fmt.Sprint(run.SidePool, run.Since.Unix(), run.Attempt); run.StartedAt != nil && id != p.stage.id {
			p.stage = canaryStage{id: id, weight: int(p.entry.Canary[run.Stage].Weight), mostReplicas: p.mostReplicas}
		}
	}
}

// recordIn returns nil for nil.
func recordIn(o *object) *record.Record {
	text := field(o, "metadata", "annotations", v1alpha1.RecordAnnotation)
	if text == "" {
		return nil
	}
	return must(record.Decode(text))
}

func asksForPause(o *object) bool { return o != nil && tree.Get[bool](o.Object, "spec", "pause") }

// judgeRollout follows a pause, which has to outlive its PoolRollout. expectPausesToStand checks that.
func (w *world) judgeRollout(c change) {
	p := w.named(c.object().GetName())
	switch {
	case c.after == nil:
	case c.by == byPerson:
		p.paused = p.paused && asksForPause(c.after) == asksForPause(c.before)
	case asksForPause(c.after) && field(c.after, "status", "phase") == string(v1alpha1.PhasePaused):
		p.paused = w.entryInForce(p) != nil && field(c.after, "status", "lastError") == ""
	}
}

func (w *world) expectPausesToStand() {
	for _, p := range w.pools {
		w.holds(!p.paused || asksForPause(w.get(rolloutKind, p.name)), "promise 6: %s is no longer paused", p.name)
	}
}
