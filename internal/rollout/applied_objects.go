package rollout

import (
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// ObjectRef names an object in the pool's namespace.
type ObjectRef struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

// AppliedObject is an object of an `apply` step. Each state is stored before its write is made, so a restart finishes it.
type AppliedObject struct {
	ObjectRef
	State ObjectState `json:"state,omitempty"`
	// Rollout is the number of the last one that wrote it, until it is settled.
	Rollout int `json:"rollout,omitempty"`
}

// ObjectState says what is to become of an applied object.
type ObjectState string

// The states of an applied object.
const (
	// ObjectSettled: it is as the last good revision has it.
	ObjectSettled ObjectState = ""
	// ObjectWritten: a rollout that has not passed may have changed it. The step keeps a backup of how it was.
	ObjectWritten ObjectState = "Written"
	// ObjectRestoring: it goes back to that backup.
	ObjectRestoring ObjectState = "Restoring"
	// ObjectKept: it stays as it is, and the backup goes.
	ObjectKept ObjectState = "Kept"
	// ObjectDropped: it is deleted, because a rollout has passed without it.
	ObjectDropped ObjectState = "Dropped"
)

func refsOf(steps ...settings.Step) (refs []ObjectRef) {
	for _, step := range steps {
		if step.Apply == nil {
			continue
		}
		for _, object := range step.Apply.Objects {
			refs = append(refs, ObjectRef{tree.Text(object, "apiVersion"), tree.Text(object, "kind"), tree.Text(object, "metadata", "name")})
		}
	}
	return refs
}

func (p *pool) listedObjects() (refs []ObjectRef) {
	for _, stage := range p.Entry.Stages() {
		refs = append(refs, refsOf(p.Entry.Steps(stage)...)...)
	}
	return refs
}

// recordedObject returns the record's item for an object, and adds one if there is none.
func (p *pool) recordedObject(ref ObjectRef) *AppliedObject {
	i := slices.IndexFunc(p.record.Objects, func(object AppliedObject) bool { return object.ObjectRef == ref })
	if i < 0 {
		i, p.record.Objects = len(p.record.Objects), append(p.record.Objects, AppliedObject{ObjectRef: ref})
	}
	return &p.record.Objects[i]
}

// noteWrites is for a step that is about to start.
func (p *pool) noteWrites(step settings.Step) {
	for _, ref := range refsOf(step) {
		*p.recordedObject(ref) = AppliedObject{ref, ObjectWritten, p.record.Rollout.Number}
	}
}

// keepObjects is for a rollout that has passed. What only an earlier one wrote is not kept.
func (p *pool) keepObjects() {
	listed := p.listedObjects()
	for i := range p.record.Objects {
		switch object := &p.record.Objects[i]; {
		case !slices.Contains(listed, object.ObjectRef):
			object.State = ObjectDropped
		case object.State == ObjectWritten && object.Rollout == p.record.Rollout.Number:
			object.State = ObjectKept
		}
	}
}

// goesBack reports whether the pool is on its last good revision, or on its way there, without the rollout that wrote the object.
func (p *pool) goesBack(object AppliedObject) bool {
	rollout, good := p.record.Rollout, p.lastGood()
	switch {
	case good == nil || p.state == Blocked || p.state == Finalizing:
		return false
	case rollout == nil:
		return true
	case p.gated() && !p.isLive(good):
		// The pause keeps the other revision live, and that needs its objects.
		return false
	case rollout.Repair:
		return object.Rollout != rollout.Number
	case rollout.Failure == nil:
		return false
	case rollout.Failure.RollbackTo != nil && p.ownsTemplate():
		return true
	}
	return rollout.LiveAt == nil && p.isLive(good)
}

// settleObjects carries out what the stored record has decided about the applied objects, and decides which go back.
func (p *pool) settleObjects() {
	if p.state == Unknown {
		return
	}
	for _, stored := range p.Record.Objects {
		object := p.recordedObject(stored.ObjectRef)
		restores := stored.State == ObjectRestoring && stored == *object && p.goesBack(stored)
		switch {
		case stored.State == ObjectKept || stored.State == ObjectDropped || restores:
			p.settles = append(p.settles, SettleObject{stored})
		case stored.State != ObjectSettled && p.lettingGo():
			p.settles = append(p.settles, SettleObject{AppliedObject{ObjectRef: stored.ObjectRef, State: ObjectKept}})
		default:
			continue
		}
		if stored == *object && stored.State == ObjectDropped {
			p.record.Objects = slices.DeleteFunc(p.record.Objects, func(other AppliedObject) bool { return other == stored })
		} else if stored == *object {
			*object = AppliedObject{ObjectRef: stored.ObjectRef}
		}
	}
	for i := range p.record.Objects {
		switch object := &p.record.Objects[i]; {
		case object.State != ObjectWritten && object.State != ObjectRestoring:
		case p.goesBack(*object):
			object.State = ObjectRestoring
		default:
			object.State = ObjectWritten
		}
	}
	if p.state == Steady {
		// These may have been written before the record was, and must still go when they leave the list.
		for _, ref := range p.listedObjects() {
			p.recordedObject(ref)
		}
	}
}

// restores returns the writes for the objects that the new record sends back.
func (p *pool) restores() (actions []Action) {
	for _, object := range p.record.Objects {
		if object.State == ObjectRestoring {
			actions = append(actions, SettleObject{object})
		}
	}
	return actions
}
