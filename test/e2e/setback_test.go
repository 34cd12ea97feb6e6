package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

// restUntil gives "pool" a setback.
func (s *story) restUntil(until time.Time) {
	setback := scene.YAML("status: {memory: {setback: {message: a fault, retryAt: %q}}}", until.Format(time.RFC3339))
	assert.NoError(s, s.Client.Status().Patch(s.ctx, kube.Object(v1alpha1.PoolRolloutKind, s.ns, "pool"), kube.MergePatch(setback)))
}

func TestAPoolThatCannotBeWrittenHoldsUpNoOther(t *testing.T) {
	s := together(t)
	other := s.newNamespace("")
	set := func(name string) {
		s.settings(templates{"agent": revision(name, nil)}, "name: pool, template: agent, replicas: 1", "namespace: "+other+", name: pool, template: agent, replicas: 1")
	}
	set("rev-1")
	s.awaitOpen("pool", "rev-1")
	s.awaitOpen(other+"/pool", "rev-1")

	mend := s.operator.Proxy.Intercept(func(w http.ResponseWriter, r *proxy.Request, forward func(http.ResponseWriter)) {
		if r.Writes() && r.Namespace == s.ns && r.Resource == "secrets" {
			http.Error(w, "etcd is on fire", http.StatusInternalServerError)
			return
		}
		forward(w)
	})
	start := time.Now()
	set("rev-2")
	s.awaitOpen(other+"/pool", "rev-2")
	require.Contains(t, s.awaitStatus("pool", "to say so", func(st status) bool { return st.Memory.Setback != nil }).Message, "etcd is on fire")
	for _, write := range s.writes(start) {
		assert.NotContains(t, write.Resource, "sandbox", "nothing changes while the lock cannot close")
	}
	mend()
	s.awaitOpen("pool", "rev-2")
}

// The test gives the pool a setback while a run is reading it, which is later than that run's snapshot.
func TestAPoolRestsAfterASetbackThatTheSnapshotLacks(t *testing.T) {
	s := together(t)
	s.givenWatched(scene.NewSpec("rev-1"), 1, "")
	s.ask("pool", "pause: true")
	s.putTemplate("agent", scene.NewSpec("rev-2"))
	s.awaitPhase("pool", v1alpha1.PhasePaused, "")
	s.awaitRuns(2)

	var given atomic.Bool
	defer s.operator.Proxy.Intercept(func(w http.ResponseWriter, r *proxy.Request, forward func(http.ResponseWriter)) {
		if r.Namespace == s.ns && r.Resource == "poolrollouts" && r.Method == http.MethodGet && given.CompareAndSwap(false, true) {
			s.restUntil(time.Now().Add(time.Hour))
		}
		forward(w)
	})()
	start := time.Now()
	s.ask("pool", "pause: false")
	s.poll("a run to read the pool", given.Load)
	s.awaitRuns(2)
	assert.Empty(t, s.writes(start))

	s.restUntil(time.Now())
	assert.Nil(t, s.awaitOpen("pool", "rev-2").Memory.Setback)
}

func TestAPoolThatCannotBeLetGoSaysSoAndRests(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 1")
	mend := s.operator.Proxy.Intercept(func(w http.ResponseWriter, r *proxy.Request, forward func(http.ResponseWriter)) {
		if r.Writes() && r.Namespace == s.ns && r.Resource == "sandboxwarmpools" {
			http.Error(w, "etcd is on fire", http.StatusInternalServerError)
			return
		}
		forward(w)
	})
	s.settings(nil)
	s.awaitStatus("pool", "to say so", func(st status) bool { return strings.Contains(st.Message, "etcd is on fire") })

	// An attempt in flight may replace this setback with its own.
	s.poll("the rest to hold", func() bool {
		s.restUntil(time.Now().Add(time.Hour))
		s.awaitRuns(2)
		s.catchUp()
		return s.status("pool").Memory.Setback.Message == "a fault"
	})
	mend()
	start := time.Now()
	s.awaitRuns(2)
	assert.Empty(t, s.writes(start))

	s.restUntil(time.Now())
	s.awaitLetGo("pool")
}
