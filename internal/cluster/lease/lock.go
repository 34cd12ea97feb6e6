package lease

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"
)

// Lock is client-go's lock, and tells a fence how the election goes.
type Lock struct {
	resourcelock.Interface
	Fence *Fence

	held bool
	// otherSeen is when the lease was last seen to be another's.
	otherSeen time.Time
}

// Get shuts the fence if the lease that we held is no longer ours.
func (l *Lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	switch {
	case err != nil || record.HolderIdentity == l.Identity():
	case l.held:
		l.Fence.shut()
	case record.HolderIdentity != "":
		l.otherSeen = time.Now()
	}
	return record, raw, err
}

// Create leaves a lease that has been deleted to its holder, who goes on while its namespace is deleted and made again.
func (l *Lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if !l.held && time.Since(l.otherSeen) < Duration {
		return errors.New("the lease has been deleted, and its holder may still be at work")
	}
	return l.write(record, func() error {
		err := l.Interface.Create(ctx, record)
		if l.held && (apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)) {
			return nil
		}
		return err
	})
}

// Update takes, renews or gives up the lease.
func (l *Lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if record.HolderIdentity == "" {
		return l.write(record, func() error { return l.release(ctx, record) })
	}
	return l.write(record, func() error { return l.Interface.Update(ctx, record) })
}

// release reads the lease again, because a renewal that the shutdown has cut off may still have arrived.
func (l *Lock) release(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		stored, _, err := l.Interface.Get(ctx)
		if err != nil || stored.HolderIdentity != l.Identity() {
			return err
		}
		return l.Interface.Update(ctx, record)
	})
}

func (l *Lock) write(record resourcelock.LeaderElectionRecord, send func() error) error {
	if err := l.Fence.Check(); err != nil && l.held {
		return err
	}
	if record.HolderIdentity != l.Identity() {
		// The next leader may start as soon as this arrives.
		l.Fence.shut()
	}
	sent := time.Now()
	if err := send(); err != nil {
		return err
	}
	l.held = true
	l.Fence.renew(sent)
	return nil
}
