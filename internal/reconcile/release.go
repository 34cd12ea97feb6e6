package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/history"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/members"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plan"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/steps"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// leavers returns the clean-up for whatever bears a mark of ours and has no entry.
func (r *run) leavers() []job {
	marked := map[key]bool{}
	for pool := range r.rollouts {
		marked[pool] = true
	}
	for pool := range r.locks {
		marked[pool] = true
	}
	for pool := range r.preflights {
		marked[pool] = true
	}
	var jobs []job
	for i := range r.Rows.Sandboxes {
		switch sandbox := &r.Rows.Sandboxes[i]; {
		case !sandbox.Lent && (!sandbox.SetAside() || sandbox.Deleting):
		case sandbox.Pool != "":
			marked[key{Namespace: sandbox.Namespace, Name: sandbox.Pool}] = true
		default:
			jobs = append(jobs, job{urgencyWrites, sandbox.Key(), func(ctx context.Context) error { return r.dropOrphan(ctx, sandbox.Key()) }})
		}
	}
	for pool := range marked {
		if r.entries[pool] == nil {
			jobs = append(jobs, job{urgencyWrites, pool, func(ctx context.Context) error { return r.leave(ctx, pool) }})
		}
	}
	return append(jobs, r.unusedTemplates()...)
}

// leave lets a pool go, unless it rests after a setback.
func (r *run) leave(ctx context.Context, pool key) error {
	start, l := time.Now(), r.newLook(pool)
	object, err := l.Client.Find(ctx, v1alpha1.PoolRolloutKind, l.key.Namespace, l.key.Name)
	if err != nil && !kube.Absent(err) {
		return err
	}
	l.in.Rollout = &snapshot.Rollout{}
	if object != nil {
		l.in.Rollout = snapshot.RolloutOf(object)
	}
	// After a clean-up, no run would come back to a pool that rests.
	if r.lastEntries == nil && plan.Resting(l.in.Rollout.Status.Memory.Setback, start) {
		return nil
	}
	if err = l.release(ctx, object); err != nil && object != nil && !kube.Raced(err) {
		l.noteSetback(ctx, err, start)
	}
	return err
}

// release takes our marks away. The PoolRollout, if there is one, goes last, because it remembers what is left to do.
func (l *look) release(ctx context.Context, rollout *unstructured.Unstructured) error {
	status := &l.in.Rollout.Status
	if l.Unavailable == "" {
		l.preflight = l.storedPreflight()
		if err := errors.Join(l.releaseMembers(ctx), l.writePreflight(ctx, "")); err != nil {
			return err
		}
	}
	if err := steps.Drop(ctx, l.Client, l.key, status.Memory.Step); err != nil {
		return err
	}
	for _, row := range append(slices.Clone(l.locks[l.key]), &snapshot.Lock{Meta: snapshot.Meta{Name: l.key.Name + lockSuffix}, Own: true}) {
		if err := l.setFormerLock(ctx, row, nil); err != nil {
			return err
		}
	}
	if rollout == nil {
		return nil
	}
	for id := range contentIDs(status) {
		if err := history.Forget(ctx, l.Client, l.key, id); err != nil {
			return err
		}
	}
	l.Log.Info("pool has left the settings", "pool", l.key.String())
	return client.IgnoreNotFound(l.Client.Delete(ctx, rollout))
}

// releaseMembers gives a pool its members back, or deletes it if its policy says so.
//
// A pool is emptied before it is deleted. The garbage collector would do that
// too, but might take a member that was claimed after it last looked.
func (l *look) releaseMembers(ctx context.Context) (err error) {
	if l.pool, err = l.Client.Find(ctx, agentsandbox.Pool, l.key.Namespace, l.key.Name); err != nil {
		return err
	}
	memory := &l.in.Rollout.Status.Memory
	doomed := memory.DeletionPolicy == settings.Delete
	if l.lastEntries != nil {
		entry := l.lastEntries[l.key]
		doomed = entry != nil && entry.Managed() && entry.Invalid == "" && memory.DeletionPolicy != "" &&
			entry.DeletionPolicyAfter(memory.DeletionPolicy) == settings.Delete
	}
	if doomed && l.pool != nil {
		row := snapshot.PoolOf(l.pool)
		if doomed = row.Role == v1alpha1.RoleManaged && row.TrackedBy == ""; doomed && row.Replicas > 0 {
			patch := tree.Map{"metadata": tree.Map{"uid": row.UID}, "spec": tree.Map{"replicas": 0}}
			if err := l.Client.Patch(ctx, l.pool, kube.MergePatch(patch), kube.Owner); err != nil {
				return fmt.Errorf("emptying SandboxWarmPool %s: %w", l.key, err)
			}
		}
	}

	live, err := members.List(ctx, l.Client, l.key, l.slots(l.key)...)
	if err != nil {
		return err
	}
	var moves plan.Moves
	for _, member := range live {
		l.sandboxes[member.Row.Name] = member.Object
		switch m := (plan.Member{Sandbox: member.Row}); {
		case m.Lent:
			moves.Release = append(moves.Release, m)
		case m.Deleting:
		case doomed:
			moves.Delete = append(moves.Delete, m)
		case m.SetAside():
			moves.Restore = append(moves.Restore, m)
		}
	}
	if err := l.move(ctx, moves); err != nil || !doomed {
		return err
	}

	for _, revision := range []*v1alpha1.Revision{memory.Applied, memory.Awaits} {
		if revision != nil {
			err = errors.Join(err, l.retire(ctx, l.key.Namespace, revision.Template))
		}
	}
	if err != nil || l.pool == nil {
		return err
	}
	return client.IgnoreNotFound(l.Client.Delete(ctx, l.pool, client.Preconditions{UID: new(l.pool.GetUID())}))
}

// dropOrphan deletes a Sandbox that we had set aside or lent when an orphaning delete took its pool.
func (r *run) dropOrphan(ctx context.Context, name key) error {
	sandbox, err := r.Client.Find(ctx, agentsandbox.Sandbox, name.Namespace, name.Name)
	if sandbox == nil || len(sandbox.GetOwnerReferences()) > 0 {
		return err
	}
	if snapshot.SandboxOf(sandbox).Lent {
		return r.newLook(name).releaseLent(ctx, sandbox)
	}
	if !snapshot.SandboxOf(sandbox).SetAside() {
		return nil
	}
	return r.Client.DeleteExactly(ctx, sandbox)
}
