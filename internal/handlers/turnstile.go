package handlers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// The runtime starts the clean-up while a rollout run may be in flight or queued,
// in another process at that. A file lock makes it wait for the one, and a marker
// stops the other from making the locks again.
const (
	lockFile     = "sandbox-rollout.lock"
	disabledFile = "sandbox-rollout.disabled"
)

func (h *Handlers) enter(ctx context.Context) (leave func(), enabled bool, err error) {
	lock := flock.New(filepath.Join(h.Dir, lockFile))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, false, fmt.Errorf("locking %s, which must be writable: %w", lock.Path(), err)
	}
	_, err = os.Stat(filepath.Join(h.Dir, disabledFile))
	return func() { _ = lock.Unlock() }, errors.Is(err, os.ErrNotExist), nil
}

func (h *Handlers) setEnabled(ctx context.Context, enabled bool) error {
	leave, was, err := h.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	switch marker := filepath.Join(h.Dir, disabledFile); {
	case enabled == was:
		return nil
	case enabled:
		return os.Remove(marker)
	default:
		return os.WriteFile(marker, nil, 0o600)
	}
}
