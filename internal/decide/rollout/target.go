package rollout

import (
	"cmp"
	"fmt"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
)

// recheckInterval is how often an entry that the API server refuses is put to it again.
const recheckInterval = 15 * time.Second

// hold is what stands between a pool and the revision that its settings ask for. Either part may be nil.
type hold struct {
	blocker *blocker
	// waiting holds back a revision that is not the target yet.
	waiting *gate
}

// targetFinder works out which revision the pool is due to be on.
type targetFinder struct {
	*pool
	out      *output
	template templateKeeper
	pins     pinner
}

// find sets the target, or says what is in the way. It is not found until the reads that it needs have been made.
func (t targetFinder) find() (held hold, found bool) {
	if blocker := blockerOfAnyPool(t.facts); blocker != nil {
		return hold{blocker: blocker}, true
	}
	image := promoter{t.pool}.advance()
	var blocker *blocker
	switch {
	case t.guarded():
		blocker = blockerOfGuardedPool(t.facts)
	case t.managed():
		blocker = invalid(Foreign(t.Entry, t.Pool, t.templates[t.Entry.TemplateName], t.record.Applied))
	default:
		blocker = blockerOfWatchedPool(t.facts, t.out.incoming)
	}
	switch {
	case blocker != nil:
		return hold{blocker: blocker}, true
	case !t.ownsTemplate():
		return hold{waiting: image}, true
	}
	return t.findInSources(image)
}

// findInSources is for a managed or guarded pool. The gate, which may be nil, is that of an image on its way to the source.
func (t targetFinder) findInSources(image *gate) (held hold, found bool) {
	if t.seedsFromPool() && t.Read&ReadSeed == 0 {
		t.out.reads |= ReadObjects | ReadSeed
		return hold{}, false
	}
	seed := t.seed()
	if t.guarded() {
		t.forgetOtherTemplates()
	}
	next := choice{source: seed, requests: t.record.Requests}
	if seed == nil {
		next = sources{t.pool}.choose()
	}
	var editWaits bool
	if next.source != nil {
		editWaits, found = t.pinAndCheck(next.source, &next.requests)
		if !found {
			return hold{}, false
		}
	}
	t.record.Requests, held.waiting = next.requests, next.gate
	if next.gate == nil || next.gate.reason == gatePreviousStage {
		// An image that is on its way says more than that the previous stage has not passed the source's.
		held.waiting = cmp.Or(image, next.gate)
	}
	if next.source == nil {
		held.blocker = &blocker{message: held.waiting.message}
		return held, true
	}
	allow := &t.record.Requests.AllowRefusedClaims
	*allow = bind(t.pool, *allow, "allowRefusedClaims", t.spec.AllowRefusedClaims, next.source)
	if refused := invalid(t.refusal(next.source)); refused != nil {
		return hold{blocker: refused}, true
	}
	if awaited := awaitRecord(t.facts); awaited != nil {
		return hold{awaited, held.waiting}, true
	}

	source := *next.source
	source.Content = t.Checked.Target.Content
	target := t.pinnedTarget()
	if current, gate := (gates{t.pool}).heldTarget(target); current != nil && seed == nil {
		t.target, gate.source = current, &source
		return hold{waiting: gate}, true
	}
	t.target, t.record.Desired = target, &source
	if editWaits && held.waiting == nil {
		held.waiting = newGate(gateRollout, &source, "an edit of a ConfigMap waits for the rollout of %s to end", source.Name)
	}
	if seed != nil {
		t.takeSeed()
	}
	if t.adoptsAsItIs() {
		t.record.LastGood = &record.Passed{Revision: *t.target, At: cmp.Or(t.record.LastGood, &record.Passed{At: *t.stamp()}).At}
	}
	return held, true
}

// pinAndCheck has a source put to a dry run, which shows what it reads, and to another if that gives it other pins.
func (t targetFinder) pinAndCheck(source *record.Source, requests *record.Requests) (editWaits, checked bool) {
	checked = !t.needsCheck(source)
	if checked {
		editWaits = t.pins.choose(source, requests)
		checked = t.Checked.Pins == PinsChecksum(t.record.Pins.List)
	}
	if !checked && t.pins.config.complete() {
		t.out.reads, t.out.toCheck, t.out.pins = t.out.reads|ReadObjects|ReadCheck, source, t.record.Pins.List.Usual()
	}
	return editWaits, checked
}

// pinnedTarget adds the pins that a dry run does not see. Where that is the live revision, the two get the same pins.
func (t targetFinder) pinnedTarget() *v1alpha1.Revision {
	target := new(*t.Checked.Target)
	target.Pins = t.record.Pins.List
	if t.keepsLive() && t.live.Revision.Digest == target.Digest {
		t.pins.pinLive(target.Pins)
		target.Pins = t.livePins
	}
	return target
}

// adoptsAsItIs reports whether a pool that we take over lacks only the annotation with the name that its revision has already.
func (t targetFinder) adoptsAsItIs() bool {
	takesOver := t.managed() && t.record.Applied == nil && t.record.Rollout == nil && !t.wasLocked() && t.on(t.target)
	if !takesOver || t.live.Revision.Name != t.target.Name {
		return false
	}
	return revision.Digest(t.live.Name, t.target.Name, t.live.Content.Template.Spec) == t.target.Digest
}

// refusal says why the source that has been checked may not go live, if it may not.
func (t targetFinder) refusal(source *record.Source) string {
	if t.Checked.Refusal != "" || !t.wouldRefuseClaims() || t.record.Requests.AllowRefusedClaims.IsFor(source.ID) {
		return t.Checked.Refusal
	}
	return fmt.Sprintf("%s is stopped, because it would refuse %s. "+
		"Correct the template or, if no such claims will come, run `%s --allow-refused-claims`",
		source.Name, t.Checked.RefusesClaims, command("approve", t.Key))
}

func (t targetFinder) wouldRefuseClaims() bool {
	return t.Checked.RefusesClaims != "" && t.live != nil && t.live.Revision.Digest != t.Checked.Target.Digest
}

func (t targetFinder) needsCheck(source *record.Source) bool {
	refused := t.Checked.Refusal != "" || t.wouldRefuseClaims()
	outdated := t.Checked.Checksum != CheckedChecksum(t.Entry, source) || t.Checked.Content == ""
	return outdated || (refused && t.due(t.Checked.At, recheckInterval))
}

// noteEntry records what the entry and the spec say, whatever state the pool is in.
func (t targetFinder) noteEntry(held hold) {
	if t.guarded() && held.blocker == nil {
		t.template.handBack()
	} else if t.validEntry() && !t.ownsTemplate() {
		t.template.handBack(t.TemplateNames()...)
		t.record.Desired, t.record.Applied, t.record.Pins = nil, nil, record.Pins{}
	}
	if t.Pool != nil && t.record.DoneFor != t.Pool.UID && len(t.record.DoneOnce) > 0 {
		if t.record.DoneFor != "" {
			t.record.DoneOnce = nil
		}
		t.record.DoneFor = t.Pool.UID
	}
	noteConfig(t.pool, t.pins.config)
	noteRequests(t.pool)
	noteDeletion(t.pool, t.managed() && held.blocker == nil)

	// The content of the revision that waits is stored beside the pool, where its approver can read it.
	switch {
	case held.waiting == nil:
		t.record.Pending = ""
	case t.Entry.Source != nil && held.waiting.source.ID == t.Entry.Source.ID:
		t.record.Pending = t.Entry.Content().ID()
	default:
		t.record.Pending = held.waiting.source.Content
	}
}
