package reconcile

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/history"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plan"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// readRollout reads the PoolRollout, and makes it where there is none.
func (l *look) readRollout(ctx context.Context) (*snapshot.Rollout, error) {
	object, err := l.Client.Find(ctx, v1alpha1.PoolRolloutKind, l.key.Namespace, l.key.Name)
	if err != nil {
		return nil, err
	}
	if object == nil {
		object = kube.Object(v1alpha1.PoolRolloutKind, l.key.Namespace, l.key.Name)
		object.SetLabels(v1alpha1.ModuleLabels())
		object.Object["spec"] = tree.Map{}
		if err := l.Client.Create(ctx, object, kube.Owner); err != nil {
			return nil, fmt.Errorf("creating PoolRollout %s: %w", l.key, err)
		}
	}
	if gated := l.in.Entry.Lock.BlockClaims; gated != snapshot.RolloutOf(object).Gated {
		var value *string
		if gated {
			value = new("true")
		}
		if err := l.Client.PatchExactly(ctx, object, kube.Metadata{Labels: map[string]*string{v1alpha1.GateLabel: value}}); err != nil {
			return nil, fmt.Errorf("labelling PoolRollout %s: %w", l.key, err)
		}
	}
	return snapshot.RolloutOf(object), nil
}

func (l *look) rolloutObject() *v1alpha1.PoolRollout {
	row := l.in.Rollout
	return &v1alpha1.PoolRollout{ObjectMeta: metav1.ObjectMeta{
		Namespace: row.Namespace, Name: row.Name, UID: types.UID(row.UID), ResourceVersion: row.ResourceVersion,
	}}
}

// writeStatus stores the status after the content that it refers to, and then drops what it no longer does.
func (l *look) writeStatus(ctx context.Context, planned *plan.Plan) error {
	before, after := &l.in.Rollout.Status, &planned.Status
	if change := plan.Compare(before, after); change == plan.Unchanged || (change == plan.Recounted && !plan.RecountDue(before, l.in.Now)) {
		return nil
	}
	had, has := contentIDs(before), contentIDs(after)
	for id := range has {
		if had[id] {
			continue
		}
		content, err := l.content(ctx, id)
		if err == nil {
			err = history.Save(ctx, l.Client, l.in.Rollout, content)
		}
		if err != nil {
			return err
		}
	}

	after.Memory.WrittenAt = new(metav1.NewTime(l.in.Now.Truncate(time.Second)))
	object := l.rolloutObject()
	after.DeepCopyInto(&object.Status)
	if err := l.Client.Status().Update(ctx, object, kube.Owner); err != nil {
		return fmt.Errorf("writing the status of PoolRollout %s: %w", l.key, err)
	}
	if before.Phase != after.Phase || before.Reason != after.Reason {
		l.announce(ctx, object)
	}
	stored := *l.in.Rollout
	stored.Status, stored.ResourceVersion = object.Status, object.ResourceVersion
	l.in.Rollout = &stored

	for id := range had {
		if !has[id] {
			// One that is missed goes with the PoolRollout.
			_ = history.Forget(ctx, l.Client, l.key, id)
		}
	}
	return nil
}

func contentIDs(status *v1alpha1.PoolRolloutStatus) map[string]bool {
	ids := map[string]bool{}
	for _, revision := range plan.Revisions(status) {
		ids[revision.Content] = true
	}
	if granted := status.Memory.Granted; granted != nil {
		ids[granted.Content] = true
	}
	return ids
}

// announce records a change of phase. A lost Event holds nothing up.
func (l *look) announce(ctx context.Context, rollout *v1alpha1.PoolRollout) {
	status, now := &rollout.Status, metav1.NewTime(l.in.Now)
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: rollout.Namespace, Name: fmt.Sprintf("%.200s%x", rollout.Name+"-", time.Now().UnixNano())},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.PoolRolloutKind.Kind,
			Namespace: rollout.Namespace, Name: rollout.Name, UID: rollout.UID,
		},
		Type: corev1.EventTypeNormal, Reason: string(status.Phase), Message: clip.To(status.Message, 1000),
		Source: corev1.EventSource{Component: v1alpha1.ModuleName}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if status.Phase == v1alpha1.PhaseFailed {
		event.Type = corev1.EventTypeWarning
	}
	l.Log.Info("pool is "+string(status.Phase), "pool", l.key.String(), "message", status.Message)
	if err := l.Client.Create(ctx, event, kube.Owner); err != nil {
		l.Log.Warn("could not record an Event", "pool", l.key.String(), "error", err.Error())
	}
}

// noteSetback shows an error in the status, or clears the last one.
func (l *look) noteSetback(ctx context.Context, failure error, start time.Time) {
	var setback *v1alpha1.Setback
	earlier := l.in.Rollout.Status.Memory.Setback
	if failure != nil {
		setback = plan.SetbackAfter(earlier, failure, start, time.Now())
	} else if earlier == nil {
		return
	}
	status := tree.Map{"memory": tree.Map{"setback": setback}}
	if earlier == nil {
		// A pool that cannot be read gets no plan to word this.
		status["message"] = strings.TrimPrefix(l.in.Rollout.Status.Message+"; "+setback.Message, "; ")
	}
	ctx, cancel := afterTimeout(ctx)
	defer cancel()
	// The caller logs the error, so it is not lost if this fails too.
	_ = l.Client.Status().Patch(ctx, l.rolloutObject(), kube.MergePatch(tree.Map{"status": status}), kube.Owner)
}
