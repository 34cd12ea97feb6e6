package scene

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/klog/v2"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

// Main runs the demo or a benchmark. Its context ends at Ctrl-C, and the program only after its clean-up.
func Main(run func(context.Context, *cluster.Tools) error) {
	klog.SetLogger(logr.Discard())
	runtimelog.SetLogger(logr.Discard())
	// A closed pipe must not end the program before its cluster. A closed socket sends the same signal, so it is no interrupt.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	tools, err := cluster.NewTools(os.Stderr)
	if err == nil {
		err = run(ctx, tools)
	}
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case err != nil && interrupted:
		os.Exit(130)
	case err != nil:
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

// Stand is a cluster with an operator and a witness, for a script. Once a step
// has failed, the later ones do nothing, and Err says what it was.
type Stand struct {
	*cluster.Cluster
	Operator *cluster.Operator
	Witness  *witness.Witness
	Terms    witness.Terms
	Ctx      context.Context
	cancel   context.CancelCauseFunc
}

// WithStand plays a script on a new cluster, which it then stops.
func WithStand(ctx context.Context, tools *cluster.Tools, script func(*Stand)) error {
	return WithCluster(ctx, tools, cluster.Options{}, func(s *Stand) {
		if s.RunOperator(cluster.OperatorOptions{}); s.Err() == nil {
			script(s)
		}
	})
}

// WithCluster is WithStand for a script that starts its own operator.
func WithCluster(ctx context.Context, tools *cluster.Tools, options cluster.Options, script func(*Stand)) error {
	c, err := cluster.Start(ctx, tools, options)
	if err != nil {
		return err
	}
	defer c.Stop()
	s := &Stand{Cluster: c, Witness: witness.New(c.Client), Terms: witness.Terms{Unfinished: true}}
	s.Ctx, s.cancel = context.WithCancelCause(ctx)
	defer s.cancel(nil)
	script(s)
	return s.Err()
}

// RunOperator starts the stand's operator.
func (s *Stand) RunOperator(options cluster.OperatorOptions) {
	operator, err := s.StartOperator(s.Ctx, options)
	s.Operator = cmp.Or(operator, s.Operator)
	s.Must(err)
}

// Err is the first failure.
func (s *Stand) Err() error { return context.Cause(s.Ctx) }

// Must fails the script if there is an error.
func (s *Stand) Must(err error) {
	if err != nil {
		s.cancel(err)
	}
}

// Watch creates a namespace for the witness to follow.
func (s *Stand) Watch(namespace string) {
	s.Must(Namespace(s.Ctx, s.Client, namespace))
	s.Must(s.Witness.Watch(s.Ctx, namespace))
}

// Put creates or replaces an object.
func (s *Stand) Put(object *unstructured.Unstructured) { s.Must(Put(s.Ctx, s.Client, object)) }

// Configure replaces the settings.
func (s *Stand) Configure(settings tree.Map) {
	s.Must(Configure(s.Ctx, s.Client, false, true, settings))
}

// Sleep lets time pass, unless the script has failed.
func (s *Stand) Sleep(d time.Duration) {
	select {
	case <-s.Ctx.Done():
	case <-time.After(d):
	}
}

// Until polls a condition for as long as a large fleet may take on a small machine.
func (s *Stand) Until(what string, every time.Duration, holds func() bool) {
	for deadline := time.Now().Add(30 * time.Minute); s.Err() == nil && !holds(); s.Sleep(every) {
		if time.Now().After(deadline) {
			s.Must(fmt.Errorf("gave up waiting for %s", what))
		}
	}
}

// Ready counts a pool's Ready members, in a namespace that is watched.
func (s *Stand) Ready(namespace, pool string) (n int) {
	for _, member := range s.Witness.Members(namespace, pool) {
		if witness.Ready(member) {
			n++
		}
	}
	return n
}

// AwaitFull waits for a pool to have so many Ready members.
func (s *Stand) AwaitFull(namespace, pool string, replicas int) {
	s.Until(pool+" to fill", 100*time.Millisecond, func() bool { return s.Ready(namespace, pool) >= replicas })
}

// AwaitOpen waits for a lock to be open at a revision.
func (s *Stand) AwaitOpen(namespace, pool, revision string) {
	s.Until(pool+" to open at "+revision, 10*time.Millisecond, func() bool {
		lock, _ := s.Witness.Lock(namespace, pool)
		return !lock.Locked && lock.Revision == revision
	})
}

// Record replays what has happened, and fails the script if a promise was broken.
func (s *Stand) Record() *witness.Record {
	record, err := s.Witness.Replay(s.Ctx, s.Operator.Proxy, s.Terms)
	if s.Must(err); err != nil {
		return &witness.Record{}
	}
	if len(record.Broken) > 0 {
		s.Must(fmt.Errorf("promises were broken: %q", record.Broken))
	}
	return record
}

// Stream claims from a pool until the returned function is called.
func (s *Stand) Stream(namespace, pool string, every time.Duration) func() []Served {
	stop := Stream(s.Ctx, s.Client, s.Witness, namespace, pool, every)
	return func() []Served {
		served, err := stop()
		s.Must(err)
		return served
	}
}
