// Package operator runs addon-operator with the hooks compiled in and the module embedded.
package operator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/lease"
	"github.com/sandbox-rollout/sandbox-rollout/internal/operator/chart"
	"github.com/sandbox-rollout/sandbox-rollout/internal/operator/install"
)

// Options are the flags of `sandbox-rollout start`.
type Options struct {
	chart.Install
	// Listen serves metrics and probes, and Profile, if set, Go's profiles.
	Listen, Profile string
	LeaderElect     bool
	// Verbose adds the runtime's own log.
	Verbose bool
}

// Run runs the operator until the context ends. The runtime has global state, so a process can call it once.
func Run(ctx context.Context, options Options, log *slog.Logger) error {
	if err := options.Check(); err != nil {
		return err
	}
	if options.Shard != "" && !options.LeaderElect {
		return errors.New("a shard is known to be at work by its lease: drop --leader-elect=false")
	}
	client, err := kube.Connect()
	if err != nil {
		return err
	}
	server, err := serve(options)
	if err != nil {
		return err
	}
	defer server.close()
	if err := install.Prepare(ctx, client, options.Install); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "sandbox-rollout-")
	if err != nil {
		return fmt.Errorf("the module's files need a temporary folder: make /tmp writable, or set TMPDIR (%w)", err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	r := &runtime{Options: options, client: client, dir: dir, server: server, log: log}
	if err := r.prepare(ctx); err != nil {
		return err
	}
	server.prepared.Store(true)
	if !options.LeaderElect {
		return r.run(ctx)
	}
	return lead(ctx, r)
}

// lead runs the runtime while this process holds the lease.
func lead(ctx context.Context, r *runtime) error {
	leases, err := coordination.NewForConfig(r.client.Config)
	if err != nil {
		return err
	}
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	// The lease is given up only after the hooks have stopped.
	election, resign := context.WithCancelCause(context.WithoutCancel(ctx))
	defer resign(nil)
	standby := context.AfterFunc(ctx, func() { resign(context.Canceled) })

	r.fence = &lease.Fence{OnLost: func() { resign(lease.ErrLost) }}
	config := rest.CopyConfig(r.client.Config)
	config.Wrap(r.fence.Wrap)
	r.client, err = kube.New(config)
	if err != nil {
		return err
	}

	r.log.Info("waiting for the lease", "lease", r.Namespace+"/"+lease.Name(r.Shard))
	leaderelection.RunOrDie(election, leaderelection.LeaderElectionConfig{
		Lock: &lease.Lock{Fence: r.fence, Interface: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: lease.Name(r.Shard)},
			Client:    leases,
			// No two live processes share a host and a port, and one that restarts gets its lease back at once.
			LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + r.server.address},
		}},
		LeaseDuration: lease.Duration, RenewDeadline: lease.RenewDeadline, RetryPeriod: lease.RenewPeriod,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) {
				// From here on, the end of the context stops the runtime first.
				notStopped := standby()
				if notStopped {
					resign(r.run(ctx))
				}
			},
			OnStoppedLeading: func() {},
		},
	})
	switch cause := context.Cause(election); {
	case cause == nil || errors.Is(cause, lease.ErrLost):
		return fmt.Errorf("%w: exiting, so that only one operator writes", lease.ErrLost)
	case errors.Is(cause, context.Canceled):
		return nil
	default:
		return cause
	}
}
