package rollout

import (
	"cmp"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// appliedObjects makes the objects of `apply` steps follow the revision that the pool ends on.
type appliedObjects struct {
	*pool
	out *output
}

func refsOf(steps ...settings.Step) (refs []record.ObjectRef) {
	for _, step := range steps {
		for _, object := range cmp.Or(step.Apply, &settings.Apply{}).Objects {
			refs = append(refs, record.ObjectRef{
				APIVersion: tree.Text(object, "apiVersion"), Kind: tree.Text(object, "kind"), Name: tree.Text(object, "metadata", "name"),
			})
		}
	}
	return refs
}

// listed returns those that the entry's steps have now.
func (a appliedObjects) listed() (refs []record.ObjectRef) {
	for _, stage := range a.Entry.Stages() {
		refs = append(refs, refsOf(a.Entry.Steps(stage)...)...)
	}
	return refs
}

// track returns the record's item for an object, and adds one if there is none.
func (a appliedObjects) track(ref record.ObjectRef) *record.AppliedObject {
	i := slices.IndexFunc(a.record.Objects, func(object record.AppliedObject) bool { return object.ObjectRef == ref })
	if i < 0 {
		i, a.record.Objects = len(a.record.Objects), append(a.record.Objects, record.AppliedObject{ObjectRef: ref})
	}
	return &a.record.Objects[i]
}

// noteWrites is for a step that is about to start.
func (a appliedObjects) noteWrites(step settings.Step) {
	for _, ref := range refsOf(step) {
		*a.track(ref) = record.AppliedObject{ObjectRef: ref, State: record.ObjectWritten, Rollout: a.record.Rollout.Number}
	}
}

// keep is for a rollout that has passed. What only an earlier one wrote is not kept.
func (a appliedObjects) keep() {
	listed := a.listed()
	for i := range a.record.Objects {
		switch object := &a.record.Objects[i]; {
		case !slices.Contains(listed, object.ObjectRef):
			object.State = record.ObjectDropped
		case object.State == record.ObjectWritten && object.Rollout == a.record.Rollout.Number:
			object.State = record.ObjectKept
		}
	}
}

// goesBack reports whether the pool is on its last good revision, or on its way there, without the rollout that wrote the object.
func (a appliedObjects) goesBack(object record.AppliedObject) bool {
	rollout, good := a.record.Rollout, a.record.Good()
	switch {
	case good == nil || a.state == record.Blocked || a.state == record.Finalizing:
		return false
	case rollout == nil:
		return true
	case a.paused() && !a.isLive(good):
		// The pause keeps the other revision live, and that needs its objects.
		return false
	case rollout.Repairs():
		return object.Rollout != rollout.Number
	case rollout.Failure == nil:
		return false
	case rollout.RollbackTo() != nil && a.ownsTemplate():
		return true
	}
	return rollout.LiveAt == nil && a.isLive(good)
}

// settle carries out what the stored record has decided about the objects, and decides which go back.
func (a appliedObjects) settle() {
	for _, decided := range a.Stored.Objects {
		a.carryOut(decided)
	}
	for i := range a.record.Objects {
		switch object := &a.record.Objects[i]; {
		case object.State != record.ObjectWritten && object.State != record.ObjectRestoring:
		case a.goesBack(*object):
			object.State = record.ObjectRestoring
		default:
			object.State = record.ObjectWritten
		}
	}
	if a.state == record.Steady {
		// These may have been written before the record was, and must still go when they leave the list.
		for _, ref := range a.listed() {
			a.track(ref)
		}
	}
}

func (a appliedObjects) carryOut(decided record.AppliedObject) {
	object := a.track(decided.ObjectRef)
	unchanged := decided == *object
	restores := decided.State == record.ObjectRestoring && unchanged && a.goesBack(decided)
	switch {
	case decided.State == record.ObjectKept || decided.State == record.ObjectDropped || restores:
		a.out.settles = append(a.out.settles, SettleObject{decided})
	case decided.State != record.ObjectSettled && a.out.lettingGo:
		a.out.settles = append(a.out.settles, SettleObject{record.AppliedObject{ObjectRef: decided.ObjectRef, State: record.ObjectKept}})
	default:
		return
	}
	if unchanged && decided.State == record.ObjectDropped {
		a.record.Objects = slices.DeleteFunc(a.record.Objects, func(other record.AppliedObject) bool { return other == decided })
	} else if unchanged {
		*object = record.AppliedObject{ObjectRef: decided.ObjectRef}
	}
}
