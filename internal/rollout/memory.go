package rollout

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// memory spells the record as status.memory, which the plugin reads.
func (r *Record) memory() v1alpha1.Memory {
	memory := v1alpha1.Memory{
		DeletionPolicy: r.Deletion.Policy, Granted: r.Granted, Applied: r.Applied, Passed: r.LastGood,
		DoneOnce: r.DoneOnce, Requests: r.Requests, Rollouts: r.Rollouts, Totals: r.Totals,
	}
	if rollout := r.Rollout; rollout != nil {
		memory.Rollout = &v1alpha1.Rollout{
			Number: rollout.Number, Target: rollout.Target, StartedAt: rollout.StartedAt, Rules: rollout.Rules, Repair: rollout.Repair,
			NeedsPreflight: rollout.State == Preflight, Cleared: rollout.State == Applying || rollout.LiveAt != nil, Proven: rollout.State == Verifying,
			Held: rollout.Held, Restart: rollout.Restart != nil, CheckingRollback: rollout.State == CheckingRollback,
			Booted: rollout.Booted, LiveAt: rollout.LiveAt, Probes: rollout.Probes, Failure: rollout.Failure,
		}
	}
	if step := r.Step; step != nil {
		memory.Step = &v1alpha1.ActiveStep{
			ID: step.ID, Definition: runtime.RawExtension{Raw: []byte("{}")}, StartedAt: step.StartedAt,
			Revision: step.Revision, Sandbox: step.Sandbox, Preflight: step.Preflight,
		}
	}
	return memory
}

// RecordFromStatus migrates format 1. It also saves most of a record that was deleted while no operator ran.
func RecordFromStatus(object *snapshot.Rollout, now time.Time) *Record {
	status := &object.Status
	memory := &status.Memory
	record := &Record{
		Format: RecordFormat, Locked: status.Locked, Revision: status.Revision, LastGood: memory.Passed, Granted: memory.Granted, Applied: memory.Applied,
		Steps: status.Steps, Requests: memory.Requests, Rollouts: memory.Rollouts, Totals: memory.Totals, History: status.History,
		Deletion: Deletion{Policy: memory.DeletionPolicy},
	}
	if memory.DeletionPolicy == settings.Delete && status.Reason != v1alpha1.ReasonInvalidSettings {
		record.Deletion.Allowed, record.Deletion.Delay = true, settings.DefaultDeletionDelay
	}
	// In format 1 a restart was no rollout. One that is under way starts again as one.
	if memory.Rollout != nil || memory.Progress == nil {
		record.Restarted = memory.Requests.RestartedAt
	}
	if len(memory.DoneOnce) > 0 {
		record.DoneOnce, record.DoneFor = memory.DoneOnce, memory.PoolUID
	}
	if old := memory.Rollout; old != nil {
		record.Rollout = &Rollout{
			Number: old.Number, State: stateOf(old), Target: old.Target, StartedAt: old.StartedAt, Rules: old.Rules,
			Held: old.Held, Repair: old.Repair, Booted: old.Booted, LiveAt: old.LiveAt, Probes: old.Probes, Failure: old.Failure,
		}
		record.Rollout.RollbackChecked = old.Failure != nil && !old.CheckingRollback
		if old.Restart {
			record.Rollout.Restart = memory.Requests.RestartedAt
		}
		if memory.Live != nil && old.LiveAt != nil {
			record.Rollout.Edition = memory.Live.Version
		}
	}
	if step := memory.Step; step != nil {
		// Its measurements were kept where anyone could forge them. They start again, and so does its timeout.
		record.Step = &Step{ID: step.ID, StartedAt: metav1.NewTime(now.Truncate(time.Second)), Revision: step.Revision, Sandbox: step.Sandbox, Preflight: step.Preflight}
	}
	record.migrateFormat2()
	return record
}

// migrateFormat2 works out what that format did not store.
func (r *Record) migrateFormat2() {
	r.Format = RecordFormat
	if r.Rollout != nil {
		r.Rollout.Notified = !r.Rollout.Held
	}
	if r.Deletion.Policy == "" || (!r.Deletion.Allowed && r.Deletion.Delay == 0) {
		r.Deletion.Delay = settings.DefaultDeletionDelay
	}
	var good *v1alpha1.Revision
	for _, past := range slices.Backward(r.History) {
		isPrevious := r.Previous != nil && r.Previous.Digest == past.Revision.Digest
		switch past.Outcome {
		case v1alpha1.OutcomeFailed, v1alpha1.OutcomeAborted:
			if isPrevious {
				r.Previous = nil
			}
		case v1alpha1.OutcomeSucceeded:
			if isPrevious || past.UndoneBy != "" {
				r.Previous = nil
			} else if good != nil && good.Digest != past.Revision.Digest {
				r.Previous = good
			}
			good = &past.Revision
		}
	}
}

func stateOf(old *v1alpha1.Rollout) State {
	switch {
	case old.Failure != nil:
		return Failed
	case old.NeedsPreflight:
		return Preflight
	case !old.Cleared:
		return Waiting
	case old.LiveAt == nil:
		return Applying
	case old.Proven:
		return Verifying
	}
	return Rolling
}

// Revisions returns every revision that a status refers to.
func Revisions(status *v1alpha1.PoolRolloutStatus) []*v1alpha1.Revision {
	memory := &status.Memory
	all := []*v1alpha1.Revision{memory.Applied, memory.Awaits}
	if memory.Checked != nil {
		all = append(all, memory.Checked.Target)
	}
	if memory.Passed != nil {
		all = append(all, &memory.Passed.Revision)
	}
	if rollout := memory.Rollout; rollout != nil {
		all = append(all, &rollout.Target)
		if rollout.Failure != nil {
			all = append(all, rollout.Failure.RollbackTo)
		}
	}
	for i := range status.History {
		all = append(all, &status.History[i].Revision)
	}
	return slices.DeleteFunc(all, func(r *v1alpha1.Revision) bool { return r == nil })
}
