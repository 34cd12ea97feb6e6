package controller

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

func (p *pass) saveStatus(ctx context.Context, save rollout.SaveStatus) error {
	if !p.reserveStatusWrite(save) {
		return nil
	}
	row, err := p.prepareRollout(ctx, save.Gated)
	if err != nil {
		if p.observed.PoolRollout == nil && save.Status.Locked && !kube.Raced(err) {
			// It may exist although it cannot be read.
			patch := kube.MergePatch(tree.Map{"status": tree.Map{"locked": true, "message": save.Status.Message}})
			_ = p.Client.Status().Patch(ctx, kube.Object(v1alpha1.PoolRolloutKind, p.key.Namespace, p.key.Name), patch, kube.Owner)
		}
		return err
	}
	object := kube.ObjectOf(v1alpha1.PoolRolloutKind, &row.Meta)
	object.Object["status"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(save.Status)
	if err != nil {
		return err
	}
	if err := p.cache.Rollouts.Written(ctx, object, p.Client.Status().Update(ctx, object, kube.Owner)); err != nil {
		return fmt.Errorf("writing the status of PoolRollout %s: %w", p.key, err)
	}
	p.locked(p.tracked.noteStatusWrite)
	if event := save.Event; event != nil {
		p.Log.Info("pool is "+string(save.Status.Phase), "pool", p.key.String(), "message", save.Status.Message)
		p.RecordEvent(v1alpha1.PoolRolloutKind, &row.Meta, *event)
	}
	return nil
}

func (t *tracked) noteStatusWrite() {
	t.statusAt = time.Now()
	t.recountAt = time.Time{}
}

// reserveStatusWrite returns false to hold back a status that nothing rests on. New counts, and retries while a pool
// backs off, go out at most once a second for each pool and recountsPerSecond over all.
func (p *pass) reserveStatusWrite(save rollout.SaveStatus) bool {
	var urgent bool
	p.locked(func() {
		t := p.tracked
		isRetry := p.observed.BackingOff && t.reported == t.failed
		urgent = !save.CountsOnly && !isRetry
		if urgent {
			t.reported = t.failed
		}
	})
	return urgent || p.reserveRecount()
}

// reserveRecount takes the pool's turn for writes that nothing rests on. Before its time, it returns false and queues the pool for then.
func (p *pass) reserveRecount() bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.recounting {
		return true
	}
	t := p.tracked
	now := time.Now()
	if t.recountAt.IsZero() {
		t.recountAt = now.Add(max(p.recounts.Reserve().Delay(), time.Second-now.Sub(t.statusAt)))
	}
	if now.Before(t.recountAt) {
		p.enqueueAt(p.key, t.recountAt)
		return false
	}
	t.noteStatusWrite()
	p.recounting = true
	return true
}

// prepareRollout returns the PoolRollout as it was observed, once it exists and has the right label.
func (p *pass) prepareRollout(ctx context.Context, gated bool) (*snapshot.Rollout, error) {
	row := p.relabelRollout(ctx)
	if row != nil && row.Gated == gated {
		return row, nil
	}
	var label *string
	if gated {
		label = new("true")
	}
	var err error
	object := kube.Object(v1alpha1.PoolRolloutKind, p.key.Namespace, p.key.Name)
	if row == nil {
		object.SetLabels(v1alpha1.ModuleLabels())
		if gated {
			kube.AddLabels(object, map[string]string{v1alpha1.GateLabel: *label})
		}
		p.inheritance().ForOthers().AddTo(object)
		object.Object["spec"] = tree.Map{}
		err = p.Client.Create(ctx, object, kube.Owner)
	} else {
		object = kube.ObjectOf(v1alpha1.PoolRolloutKind, &row.Meta)
		err = p.Client.PatchExactly(ctx, object, kube.Metadata{Labels: map[string]*string{v1alpha1.GateLabel: label}})
	}
	if err := p.cache.Rollouts.Written(ctx, object, err); err != nil {
		return nil, fmt.Errorf("writing PoolRollout %s: %w", p.key, err)
	}
	return snapshot.RolloutOf(object), nil
}

// relabelRollout gives a PoolRollout of ours what its pool has gained since, without which admission may refuse a person's requests.
// The status does not wait for that: after a failure it returns the row as it was observed, and the next status tries again.
func (p *pass) relabelRollout(ctx context.Context) *snapshot.Rollout {
	row := p.observed.PoolRollout
	inherited := p.inheritance().ForOthers()
	if row == nil || !row.Ours || row.Inherited.Includes(inherited) {
		return row
	}
	object := kube.ObjectOf(v1alpha1.PoolRolloutKind, &row.Meta)
	inherited.AddTo(object)
	if err := p.cache.Rollouts.Patch(ctx, object, object.Object); err != nil {
		return row
	}
	return snapshot.RolloutOf(object)
}

// setPause writes a pause into the spec, or takes it out if that is nil.
func (p *pass) setPause(ctx context.Context, pause *record.Pause) error {
	row := p.cache.Rollouts.Get(p.key)
	if row == nil || row.Generation != p.observed.PoolRollout.Generation {
		return kube.ErrChanged
	}
	object := kube.ObjectOf(v1alpha1.PoolRolloutKind, &row.Meta)
	spec := tree.Map{"pause": nil, "pauseUntil": nil, "pauseReason": nil}
	if pause != nil {
		spec = tree.Map{"pause": true, "pauseUntil": pause.Until, "pauseReason": pause.Reason}
	}
	patch := tree.Map{"metadata": tree.Map{"resourceVersion": row.ResourceVersion()}, "spec": spec}
	if err := p.cache.Rollouts.Patch(ctx, object, patch); err != nil {
		return fmt.Errorf("writing the pause of PoolRollout %s: %w", p.key, err)
	}
	return nil
}

// warn records a Warning on the PoolRollout, and logs it.
func (p *pass) warn(reason, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	p.Log.Warn(message, "pool", p.key.String())
	row := p.cache.Rollouts.Get(p.key)
	if row != nil {
		p.RecordEvent(v1alpha1.PoolRolloutKind, &row.Meta, rollout.Event{Warning: true, Reason: reason, Message: message})
	}
}
