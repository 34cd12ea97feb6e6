package controller

import (
	"context"
	"fmt"

	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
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
	case rollout.Repin:
		err = p.repin(ctx, action)
	case rollout.SaveCopy:
		err = p.saveCopy(ctx, action)
	case rollout.DeleteCopy:
		err = p.deleteCopy(ctx, action)
	case rollout.HandBackTemplate:
		err = handBack(ctx, p.Client, p.cache.Templates, agentsandbox.Template, p.seen[action.Name])
	case rollout.HandBackPool:
		err = handBack(ctx, p.Client, p.cache.Pools, agentsandbox.Pool, p.observed.Pool)
	case rollout.RetireTemplate:
		err = p.retire(ctx, p.seen[action.Name])
	case rollout.WritePool:
		err = p.writePool(ctx, action)
	case rollout.EmptyPool:
		err = p.emptyPool(ctx)
	case rollout.DeletePool:
		p.Log.Info("deleting the pool, which has left the settings", "pool", p.key.String())
		err = p.cache.Pools.Delete(ctx, p.observed.Pool)
	case rollout.CreatePreflight:
		err = p.createPreflight(ctx, action)
	case rollout.DeletePreflight:
		err = p.deletePreflight(ctx, action.Name)
	case rollout.StopStep:
		err = p.steps.Drop(ctx, p.key, action)
	case rollout.SettleObject:
		err = steps.Settle(ctx, p.Client, p.key, action.AppliedObject)
	case rollout.MoveMember:
		row, failed := p.move(ctx, action, p.observed.Pool)
		err = p.noteMove(ctx, action, row, failed)
	case rollout.TransferMember:
		row, failed := p.transfer(ctx, action)
		err = p.noteMove(ctx, rollout.MoveMember{Verb: rollout.Join, Sandbox: action.Sandbox}, row, failed)
	case rollout.HoldSlot:
		err = p.holdSlot(ctx, action.Live)
	case rollout.WriteSidePool:
		err = p.writeSidePool(ctx, action)
	case rollout.DeleteSidePool:
		err = p.deleteSidePool(ctx, action.Name)
	case rollout.SetPause:
		err = p.setPause(ctx, action.Pause)
	case rollout.RetryQuota:
		err = p.retryQuota(ctx)
	case rollout.DeleteRollout:
		err = p.cache.Rollouts.Delete(ctx, p.observed.PoolRollout)
	case rollout.Forget:
		err = p.forget(ctx)
	default:
		err = fmt.Errorf("bug: nothing executes %T", action)
	}
	if err == nil {
		p.noteProgress()
	}
	return err
}
