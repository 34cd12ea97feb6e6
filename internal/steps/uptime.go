package steps

import (
	"context"
	"sync"
	"time"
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
	u.start(time.Now())
	go onHeartbeats(ctx, func() { u.start(time.Now()) })
	return u
}

func onHeartbeats(ctx context.Context, do func()) {
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			do()
		}
	}
}

// start notes that the process runs now, and returns when its last break ended.
func (u *uptime) start(now time.Time) time.Time {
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
	go onHeartbeats(ctx, func() {
		if now := time.Now(); min(now.Sub(began), now.Sub(u.start(now))) > timeout {
			cancel(context.DeadlineExceeded)
		}
	})
	return ctx, func() { cancel(nil) }
}
