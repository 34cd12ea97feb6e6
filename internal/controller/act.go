package controller

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/steps"
)

// act makes one write. Its answer goes into the caches, which queues the pool again.
func (p *pass) act(action rollout.Action) (err error) {
	ctx, cancel := context.WithTimeout(p.ctx, requestTimeout)
	defer cancel()
	switch action := action.(type) {
	case rollout.SetLock:
		err = p.writeLock(ctx, action.Secret, &action.State)
	case rollout.RemoveLock:
		err = p.writeLock(ctx, action.Secret, nil)
	case rollout.SaveRecord:
		err = p.saveRecord(ctx, action)
	case rollout.SaveStatus:
		err = p.saveStatus(ctx, action)
	case rollout.WriteTemplate:
		err = p.writeTemplate(ctx, action)
	case rollout.HandBackTemplate:
		err = handBack(ctx, p.templates, agentsandbox.Template, p.seen[action.Name])
	case rollout.HandBackPool:
		err = handBack(ctx, p.pools, agentsandbox.Pool, p.observed.Pool)
	case rollout.RetireTemplate:
		err = p.retire(ctx, p.seen[action.Name])
	case rollout.WritePool:
		err = p.writePool(ctx, action)
	case rollout.EmptyPool:
		err = p.emptyPool(ctx)
	case rollout.DeletePool:
		p.Log.Info("deleting the pool, which has left the settings", "pool", p.key.String())
		err = remove(ctx, p.pools, agentsandbox.Pool, p.observed.Pool)
	case rollout.CreatePreflight:
		err = p.createPreflight(ctx, action)
	case rollout.DeletePreflight:
		err = p.deletePreflight(ctx, action.Name)
	case rollout.StopStep:
		err = p.steps.Drop(ctx, p.key, action)
	case rollout.SettleObject:
		err = steps.Settle(ctx, p.Client, p.key, action.AppliedObject)
	case rollout.MoveMember:
		err = p.moveMember(ctx, action)
	case rollout.SetPause:
		err = p.setPause(ctx, action.Pause)
	case rollout.RetryQuota:
		err = p.retryQuota(ctx)
	case rollout.DeleteRollout:
		err = remove(ctx, p.rollouts, v1alpha1.PoolRolloutKind, p.observed.PoolRollout)
	case rollout.Forget:
		err = p.forget(ctx)
	default:
		err = fmt.Errorf("bug: nothing executes %T", action)
	}
	if err == nil {
		p.lastWrite.Store(time.Now().UnixNano())
	}
	return err
}

// objectOf returns an object that has only a row's identity and version.
func objectOf(kind schema.GroupVersionKind, meta *snapshot.Meta) *unstructured.Unstructured {
	object := kube.Object(kind, meta.Namespace, meta.Name)
	object.SetUID(types.UID(meta.UID))
	object.SetResourceVersion(meta.ResourceVersion())
	return object
}

// remove deletes an object, unless another has taken its name.
func remove[R row](ctx context.Context, from *rows[R], kind schema.GroupVersionKind, last R) error {
	meta := last.Metadata()
	err := from.controller.Client.Delete(ctx, objectOf(kind, meta), client.Preconditions{UID: new(types.UID(meta.UID))})
	if err != nil && !kube.Raced(err) {
		return fmt.Errorf("deleting %s %s: %w", kind.Kind, meta.Key(), err)
	}
	// After a conflict it may still be there, and what follows rests on its being gone.
	return cmp.Or(from.refresh(ctx, meta.Key()), client.IgnoreNotFound(err))
}

// answered takes the outcome of a write into a cache. After a lost race it reads what won.
func answered[R row](ctx context.Context, into *rows[R], object *unstructured.Unstructured, err error) error {
	switch {
	case err == nil:
		into.put(into.rowOf(object))
	case kube.Raced(err):
		return cmp.Or(into.refresh(ctx, client.ObjectKeyFromObject(object)), err)
	}
	return err
}
