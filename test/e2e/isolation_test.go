package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

func TestAPoolThatCannotBeWrittenHoldsUpNoOther(t *testing.T) {
	s := together(t)
	other := s.newNamespace("")
	set := func(name string) {
		s.settings(templates{"agent": revision(name, nil)}, "name: pool, template: agent, replicas: 1", "namespace: "+other+", name: pool, template: agent, replicas: 1")
	}
	set("rev-1")
	s.awaitOpen("pool", "rev-1")
	s.awaitOpen(other+"/pool", "rev-1")

	mend := s.failing(func(r *proxy.Request) bool { return r.Writes() && r.Namespace == s.ns && r.Resource == "secrets" })
	start := time.Now()
	set("rev-2")
	s.awaitOpen(other+"/pool", "rev-2")
	require.Contains(t, s.awaitStatus("pool", "to say so", func(st status) bool { return st.LastError != "" }).Message, "etcd is on fire")
	for _, write := range s.writes(start) {
		assert.NotContains(t, write.Resource, "sandbox", "nothing changes while the lock cannot close")
	}
	mend()
	s.awaitOpen("pool", "rev-2")
}

func TestLocksThatHangInOneNamespaceDelayNoOther(t *testing.T) {
	s := alone(t)
	// They are more than there are workers.
	const pools = 40
	other := s.newNamespace("")
	entries := []string{"namespace: " + other + ", name: pool"}
	s.put(scene.Object(agentsandbox.Template, other, "agent", scene.NewSpec("rev-1")))
	s.put(scene.Pool(other, "pool", "agent", 1))
	for i := range pools {
		name := fmt.Sprint("p", i)
		s.putTemplate(name, scene.NewSpec("rev-1"))
		s.put(scene.Pool(s.ns, name, name, 0))
		entries = append(entries, "name: "+name)
	}
	s.awaitReady(other+"/pool", 1)
	s.settings(nil, entries...)
	s.awaitOpen(other+"/pool", "rev-1")
	for i := range pools {
		s.awaitOpen(fmt.Sprint("p", i), "rev-1")
	}

	var hanging atomic.Int64
	hung, release := context.WithCancel(s.ctx)
	mend := s.operator.Proxy.Intercept(func(w http.ResponseWriter, r *proxy.Request, forward func(http.ResponseWriter)) {
		if r.Writes() && r.Namespace == s.ns && r.Resource == "secrets" {
			hanging.Add(1)
			<-hung.Done()
			http.Error(w, "the webhook did not answer", http.StatusInternalServerError)
			return
		}
		forward(w)
	})
	for i := range pools {
		s.putTemplate(fmt.Sprint("p", i), scene.NewSpec("rev-2"))
	}
	s.poll("every write to hang", func() bool { return hanging.Load() >= pools })
	s.put(scene.Object(agentsandbox.Template, other, "agent", scene.NewSpec("rev-2").Boot("2s")))
	s.await("the other lock to close", func() bool { lock, _ := s.lock(other + "/pool"); return lock.Locked })
	assert.EqualValues(t, pools, hanging.Load(), "the other lock waited until a hanging write was given up")
	s.awaitOpen(other+"/pool", "rev-2")

	mend()
	release()
	for i := range pools {
		s.awaitOpen(fmt.Sprint("p", i), "rev-2")
	}
}

// failing makes the API server fail some of the operator's requests, until mend is called.
func (s *story) failing(fails func(*proxy.Request) bool) (mend func()) {
	mend = s.operator.Proxy.Intercept(func(w http.ResponseWriter, r *proxy.Request, forward func(http.ResponseWriter)) {
		if fails(r) {
			http.Error(w, "etcd is on fire", http.StatusInternalServerError)
			return
		}
		forward(w)
	})
	s.Cleanup(mend)
	return mend
}

func (s *story) awaitLockedEverywhere(pool string) {
	s.Helper()
	s.awaitStatus(pool, "and its Secret to say locked", func(st status) bool { lock, _ := s.lock(pool); return st.Locked && lock.Locked })
	s.awaitSeries("locked", pool, 1)
}

func TestALockClosesWhileItsPoolCannotBeRead(t *testing.T) {
	for _, resource := range []string{"sandboxes", "poolrollouts", "controllerrevisions"} {
		for _, restarted := range []bool{false, true} {
			t.Run(fmt.Sprint(resource, ", restarted: ", restarted), func(t *testing.T) {
				s := alone(t)
				if restarted && resource == "poolrollouts" {
					// Its status is written blind once the operator has given up on the watch.
					needsSlow(t)
				}
				s.givenWatched(scene.NewSpec("rev-1"), 1, "")
				version := s.catchUp()
				mend := s.failing(func(r *proxy.Request) bool { return r.Method == http.MethodGet && r.Resource == resource })
				if restarted {
					s.operator.Stop(sigkill)
					s.must(s.operator.Start())
					s.awaitSeries("locked", "pool", 0)
				}
				s.putTemplate("agent", scene.NewSpec("rev-2").Boot("2s"))
				s.awaitLockedEverywhere("pool")
				mend()
				s.awaitOpen("pool", "rev-2")
				assert.Equal(t, 1, s.since(version, "pool").closed)
			})
		}
	}
}

// No Secret, template or pool changes here, so nothing but the controller's own request can wake the hook.
func TestTheGaugeFollowsTheValuesAndTheMembersWhileSecretsCannotBeWritten(t *testing.T) {
	s := alone(t)
	s.givenWatched(scene.NewSpec("rev-1"), 1, "mode: Observe")
	s.leaveAlone(1)
	mend := s.failing(func(r *proxy.Request) bool { return r.Writes() && r.Namespace == s.ns && r.Resource == "secrets" })

	s.settings(nil, "name: pool, mode: Observe, revision: rev-2")
	s.awaitSeries("locked", "pool", 1)
	assert.True(t, s.awaitPhase("pool", v1alpha1.PhaseWaiting, "etcd is on fire").Locked)
	s.settings(nil, "name: pool, mode: Observe")
	s.awaitSeries("locked", "pool", 0)
	s.awaitOpen("pool", "rev-1")

	s.patch(agentsandbox.Sandbox, s.memberNames("pool")[0], "{metadata: {labels: {%s: 0ddba11}}, spec: {podTemplate: {spec: {hostname: odd}}}}", agentsandbox.TemplateHashLabel)
	s.awaitSeries("locked", "pool", 1)
	mend()
	s.awaitLockedEverywhere("pool")
	s.claim("pool")
	s.awaitOpen("pool", "rev-1")
}

func TestAPoolThatCannotBeDeletedSaysSoAndKeepsItsLock(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 1")
	mend := s.failing(func(r *proxy.Request) bool {
		return r.Writes() && r.Namespace == s.ns && r.Resource == "sandboxwarmpools"
	})
	s.settings(nil)
	s.awaitStatus("pool", "to say so", func(st status) bool { return strings.Contains(st.Message, "etcd is on fire") })
	s.awaitSeries("locked", "pool", 0)
	mend()
	s.awaitLetGo("pool")
}

func TestThousandsOfEntriesForAbsentPoolsDelayNoOther(t *testing.T) {
	needsSlow(t)
	s := apart(t, cluster.Options{})
	s.givenWatched(scene.NewSpec("rev-1"), 2, "")
	s.must(scene.Namespace(s.ctx, s.Client, "absent"))
	entries := []string{"name: pool"}
	for i := range settings.MaxPools - 1 {
		entries = append(entries, fmt.Sprint("namespace: absent, name: p", i))
	}
	answered := func() int {
		return len(s.operator.Proxy.Requests(func(r *proxy.Request) bool { return r.Wrote() && r.Namespace == "absent" && r.Subresource == "status" }))
	}
	s.settings(nil, entries...)
	s.poll("the operator to start on them", func() bool { return answered() > 0 })
	s.expectRoll("pool", func() { s.putTemplate("agent", scene.NewSpec("rev-2")) })
	assert.Less(t, answered(), len(entries)/2, "the roll waited for the absent pools")
}
