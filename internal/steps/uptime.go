package steps

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	heartbeat = 200 * time.Millisecond
	// maxSilence without a heartbeat means that the process was frozen.
	maxSilence = time.Second
)

// uptime knows since when a step has run without a break. Its timeout counts from then, so it begins again after a restart or a freeze.
type uptime struct {
	mutex       sync.Mutex
	since, seen time.Time
}

// watchUptime keeps an uptime until the context ends.
func watchUptime(ctx context.Context) *uptime {
	u := &uptime{}
	go wait.Until(func() { u.beat(time.Now()) }, heartbeat, ctx.Done())
	return u
}

// beat notes that the process runs now, and returns when its last break ended.
func (u *uptime) beat(now time.Time) time.Time {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if now.Sub(u.seen) > maxSilence {
		u.since = now
	}
	if now.After(u.seen) {
		u.seen = now
	}
	return u.since
}

// withTimeout is context.WithTimeout, but the timeout begins again after a freeze.
func (u *uptime) withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	began := time.Now()
	go wait.Until(func() {
		awakeSince := u.beat(time.Now())
		if min(time.Since(began), time.Since(awakeSince)) > timeout {
			cancel(context.DeadlineExceeded)
		}
	}, heartbeat, ctx.Done())
	return ctx, func() { cancel(nil) }
}
