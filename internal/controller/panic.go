package controller

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

// After a panic nothing is known about a group, so its locks close until a retry has come through.

// retryAfterPanic is long, because a retry may open the lock before it meets the same bug.
const retryAfterPanic = 30 * time.Second

// recovering keeps a bug that one pool sets off from stopping the others, and turns away work on a namespace that is not ours.
// It tells panicked, which may be nil.
func (c *Controller) recovering(handle func(item) error, panicked func(item, any)) func(item) error {
	return func(it item) (err error) {
		defer func() {
			cause := recover()
			if cause == nil {
				return
			}
			err = fmt.Errorf("bug: %v", cause)
			c.Log.Error("bug: please report this", "object", it.key.String(), "panic", cause, "stack", string(debug.Stack()))
			if panicked != nil {
				panicked(it, cause)
			}
		}()
		if !c.serves(it.key.Namespace) {
			return nil
		}
		return handle(it)
	}
}

// lockAfterPanic makes a pool's group unreadable until it is tried again.
func (c *Controller) lockAfterPanic(it item, cause any) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	pool := it.key
	if it.kind != groupItem || c.panics[pool] != "" {
		return
	}
	c.panics[pool] = fmt.Sprintf("the pool is locked because of a bug in the operator (%s): please report it, with the operator's log",
		clip.To(clip.Line(fmt.Sprint(cause)), 500))
	c.closing.Add(item{key: pool})
	c.enqueue(pool)
	time.AfterFunc(retryAfterPanic, func() {
		c.locked(func() {
			delete(c.panics, pool)
			c.enqueue(pool)
		})
	})
}

// panicIn returns what there is to say of a panic in a group, or nothing.
func (c *Controller) panicIn(group []*pass) (message string) {
	for _, p := range group {
		message = cmp.Or(message, c.panics[p.key])
	}
	return message
}

// observeAfterPanic leaves out the entry, the record and the templates, which may be what sets the bug off.
// The rest is enough to close the lock, to say why, and to keep the pool's share of the budget.
func (p *pass) observeAfterPanic(message string) *rollout.Observed {
	o := &rollout.Observed{
		Key: p.key, Module: p.module, Stored: record.New(), Unreadable: message,
		PoolRollout: p.cache.Rollouts.Get(p.key), Namespace: p.namespace(p.key.Namespace), Locks: p.cache.Locks.Of(p.key),
	}
	if p.tracked.entry != nil {
		o.Entry = &settings.Pool{Invalid: message}
	}
	for _, sandbox := range p.cache.Sandboxes.Members(p.key, nil) {
		o.Members = append(o.Members, rollout.Member{Sandbox: sandbox})
	}
	return o
}
