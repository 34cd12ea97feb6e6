package e2e

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

func TestAFrozenLeaderWritesNothingWhenItWakes(t *testing.T) {
	needsSlow(t)
	notOnDeckhouse(t)
	apart(t, cluster.Options{}).expectSilenceFromAFrozenLeader()
}

// It replaces the operator that all share, so it does not run beside the others.
func TestKubeletAFrozenLeaderWritesNothingWhenItWakes(t *testing.T) {
	if shared.Simulated() {
		t.Skip("needs a real node: run with -cluster KUBECONFIG")
	}
	begin(t, shared).expectSilenceFromAFrozenLeader()
}

func (s *story) expectSilenceFromAFrozenLeader() {
	s.givenWatched(scene.NewSpec("rev-1"), 2, "")
	standby, err := s.StartOperator(s.ctx, cluster.OperatorOptions{Binary: *binary})
	s.must(err)
	leader := s.operator
	s.must(syscall.Kill(leader.PID(), syscall.SIGSTOP))
	defer leader.Stop(sigkill)
	s.operator = standby

	// The leader will find these edits in its watches. The second also makes Helm run.
	s.putTemplate("agent", scene.NewSpec("rev-2"))
	s.settings(nil, "name: pool, lock: {blockClaims: true}")
	s.awaitOpen("pool", "rev-2")

	woken := time.Now()
	s.must(syscall.Kill(leader.PID(), syscall.SIGCONT))
	s.poll("the old leader to exit", func() bool { return !leader.Running() })
	assert.Empty(s, leader.Proxy.Requests(func(r *proxy.Request) bool { return r.Writes() && r.At.After(woken) }))
	assert.Contains(s, leader.Tail(), "lost the lease")
}
