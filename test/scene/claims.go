package scene

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

// Served is a claim that has a Ready sandbox.
type Served struct {
	Claim   string
	Sandbox *unstructured.Unstructured
	Waited  time.Duration
	// Warm is true if the sandbox was a Ready member when the claim took it.
	Warm bool
}

// NewClaim returns a claim on a pool, for the API server to name.
func NewClaim(namespace, pool string) *unstructured.Unstructured {
	claim := Object(agentsandbox.Claim, namespace, "", tree.Map{"warmPoolRef": tree.Map{"name": pool}})
	claim.SetGenerateName("claim-")
	return claim
}

// Claim claims a sandbox, and waits until it is Ready. The witness must watch the namespace.
func Claim(ctx context.Context, c *kube.Client, w *witness.Witness, namespace, pool string) (Served, error) {
	claim, start := NewClaim(namespace, pool), time.Now()
	if err := c.Create(ctx, claim); err != nil {
		return Served{}, err
	}
	served := Served{Claim: claim.GetName()}
	err := w.Await(ctx, func() bool {
		for _, sandbox := range w.All(agentsandbox.Sandbox, namespace) {
			if metav1.IsControlledBy(sandbox, claim) {
				if served.Sandbox == nil {
					served.Warm = witness.Ready(sandbox) && sandbox.GetLabels()["agents.x-k8s.io/launch-type"] == "warm"
				}
				served.Sandbox = sandbox
				// One that fails its work may be Ready for too short a time to be seen so.
				return witness.Ready(sandbox) || strings.Contains(fmt.Sprint(sandbox.Object["status"]), "CrashLoopBackOff")
			}
		}
		return false
	})
	served.Waited = time.Since(start)
	if err != nil {
		return served, fmt.Errorf("claim %s/%s was not served: %w", namespace, claim.GetName(), err)
	}
	return served, nil
}

// maxStream bounds a stream that nobody stops.
const maxStream = 2000

// Stream claims from a pool at a steady rate until stop is called, which waits for the claims that are open.
func Stream(ctx context.Context, c *kube.Client, w *witness.Witness, namespace, pool string, every time.Duration) (stop func() ([]Served, error)) {
	var group sync.WaitGroup
	var mutex sync.Mutex
	var served []Served
	var failures error
	running, cancel := context.WithCancel(ctx)
	group.Go(func() {
		ticker := time.NewTicker(every)
		defer ticker.Stop()
		for range maxStream {
			group.Go(func() {
				ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
				defer cancel()
				one, err := Claim(ctx, c, w, namespace, pool)
				mutex.Lock()
				defer mutex.Unlock()
				if failures = errors.Join(failures, err); err == nil {
					served = append(served, one)
				}
			})
			select {
			case <-ticker.C:
			case <-running.Done():
				return
			}
		}
	})
	return func() ([]Served, error) {
		cancel()
		group.Wait()
		return served, failures
	}
}

// Cold counts the claims that had to wait for a boot.
func Cold(served []Served) (n int) {
	for _, one := range served {
		if !one.Warm {
			n++
		}
	}
	return n
}
