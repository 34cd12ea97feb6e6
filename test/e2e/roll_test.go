package e2e

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

func TestAValuesEditLocksRollsWithoutADipAndUnlocks(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 12")
	earlier := s.claim("pool")
	s.awaitReady("pool", 12)
	s.awaitSeries("locked", "pool", 0)

	gaugeAtWrite := make(chan []float64, 10)
	defer s.operator.Proxy.Intercept(func(w http.ResponseWriter, r *proxy.Request, forward func(http.ResponseWriter)) {
		if r.Writes() && r.Namespace == s.ns && r.Resource == "sandboxtemplates" && r.Name == "agent" {
			gaugeAtWrite <- s.series("locked", "pool")
		}
		forward(w)
	})()
	version, start := s.catchUp(), time.Now()
	// The boot is slow enough for the window to open in full, which takes seconds beside a claim.
	s.manage(revision("rev-2", plain().Boot("2s")), "replicas: 12")
	st := s.awaitOpen("pool", "rev-2")
	s.awaitSeries("locked", "pool", 0)

	assert.Equal(t, summary{closed: 1, opened: 1, fewestReady: 12, mostSetAside: 3}, s.since(version, "pool"))
	assert.Equal(t, []float64{1}, <-gaugeAtWrite, "the gauge when the template was written")
	assert.Equal(t, []int{12, 12, 0, 12, 1}, []int{st.Replicas, st.UpdatedReplicas, st.StaleReplicas, st.ReadyReplicas, st.OutdatedClaims})
	assert.Equal(t, v1alpha1.Healthy, st.Health.Status)
	assert.NotEmpty(t, s.scrape(hookErrors), "every story ends with a look at this counter")
	lock := s.get(snapshot.SecretKind, "pool-lock")
	assert.NotContains(t, lock.GetAnnotations(), v1alpha1.LockedAnnotation)
	assert.Equal(t, tree.Map{"locked": "ZmFsc2U=", "revision": "cmV2LTI=", "servingRevision": "cmV2LTI=", "targetRevision": "cmV2LTI=",
		"previewPool": "", "previewRevision": "", "previousPool": "", "previousRevision": ""}, lock.Object["data"])

	perSandbox := map[string]int{}
	for _, write := range s.writes(start) {
		if toPoolsSandbox(&write) && write.Wrote() {
			perSandbox[write.Name]++
			assert.LessOrEqual(t, perSandbox[write.Name], 2, "writes to %s", write.Name)
		}
	}
	assert.Len(t, perSandbox, 12)
	s.expectAlive(earlier.Sandbox)
	assert.Equal(t, "rev-2", witness.Marker(s.claim("pool").Sandbox))
	s.awaitNoPreflight()
}

func TestASteadyPoolCausesNoWritesAndClaimsNeverCloseItsLock(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 2")
	s.leaveAlone(2)
	start, version := time.Now(), s.catchUp()
	s.leaveAlone(3)
	assert.Empty(t, s.writes(start))

	s.claim("pool")
	s.remove(agentsandbox.Sandbox, s.memberNames("pool")[0])
	s.manage(revision("rev-1", nil), "replicas: 4")
	s.awaitReady("pool", 4)
	s.awaitStatus("pool", "to count them", func(st status) bool { return st.ReadyReplicas == 4 })
	assert.Zero(t, s.since(version, "pool").closed)
	for _, write := range s.writes(start) {
		assert.NotEqual(t, "secrets", write.Resource)
	}
}

// Setting aside rests on behaviour that upstream does not promise.
func TestAMemberThatIsSetAsideIsReplacedAndStillServesClaims(t *testing.T) {
	s := together(t)
	s.givenWatched(scene.NewSpec("rev-1"), 1, "")
	old := s.memberNames("pool")[0]
	s.putTemplate("agent", scene.NewSpec("rev-2").Boot("1h"))
	s.await("a replacement beside the old member", func() bool { return s.count("pool", witness.SetAside) == 1 && s.count("pool", marked("rev-2")) == 1 })

	served := s.claim("pool")
	assert.Equal(t, old, served.Sandbox.GetName())
	assert.True(t, served.Warm)
	s.terms.Unfinished = true
}

func TestUnderRecreateNoMemberStaysAsideUntilThePoolIsFull(t *testing.T) {
	s := together(t)
	s.givenWatched(scene.NewSpec("rev-1"), 2, "")
	s.putTemplate("agent", scene.NewSpec("rev-2").Boot("1h"))
	s.awaitSetAside("pool")
	s.patch(agentsandbox.Pool, "pool", "spec: {updateStrategy: {type: Recreate}}")
	s.await("the old members to go", func() bool { return s.count("pool", marked("rev-1")) == 0 })
	s.terms.Unfinished = true
}

func TestAClaimThatLandsJustBeforeADeletionKeepsItsSandbox(t *testing.T) {
	s := alone(t)
	s.givenWatched(scene.NewSpec("rev-1"), 1, "")

	var once sync.Once
	var served []scene.Served
	answer := make(chan int, 1)
	defer s.operator.Proxy.Intercept(func(w http.ResponseWriter, r *proxy.Request, forward func(http.ResponseWriter)) {
		raced := false
		if r.Method == http.MethodDelete && r.Namespace == s.ns && r.Resource == "sandboxes" {
			once.Do(func() {
				// Two claims take both Ready members, the doomed one among them.
				for range 2 {
					one, _ := scene.Claim(s.ctx, s.Client, s.witness, s.ns, "pool")
					served = append(served, one)
				}
				raced = true
			})
		}
		if forward(w); raced {
			answer <- r.Status
		}
	})()
	s.putTemplate("agent", scene.NewSpec("rev-2"))
	s.awaitOpen("pool", "rev-2")

	assert.Equal(t, http.StatusConflict, <-answer)
	assert.ElementsMatch(t, []string{"rev-1", "rev-2"}, []string{witness.Marker(served[0].Sandbox), witness.Marker(served[1].Sandbox)})
	s.expectAlive(served[0].Sandbox)
	s.expectAlive(served[1].Sandbox)
}

func TestAPoolThatClaimsKeepEmptyUnlocks(t *testing.T) {
	s := together(t)
	s.givenWatched(scene.NewSpec("rev-1"), 5, "")
	stop := s.stream("pool", 700*time.Millisecond)
	s.putTemplate("agent", scene.NewSpec("rev-2").Boot("4s"))
	st := s.awaitOpen("pool", "rev-2")
	stop()
	assert.Less(t, st.ReadyReplicas, 5, "the pool was never full")
}

func TestAPoolOfZeroBuildsNoMemberAndOneOfOneIsNeverEmpty(t *testing.T) {
	s := together(t)
	entries := []string{"name: none, template: agent, templateName: none, replicas: 0", "name: one, template: agent, replicas: 1"}
	s.settings(templates{"agent": revision("rev-1", nil)}, entries...)
	s.awaitOpen("none", "rev-1")
	s.awaitOpen("one", "rev-1")

	version := s.catchUp()
	s.settings(templates{"agent": revision("rev-2", nil)}, entries...)
	s.awaitOpen("none", "rev-2")
	s.awaitOpen("one", "rev-2")
	assert.Equal(t, summary{closed: 1, opened: 1, fewestReady: 1, mostSetAside: 1}, s.since(version, "one"))
	for _, event := range s.record().Events {
		assert.NotEqual(t, "none", witness.PoolOf(event.Object), "%s was made", event.Object.GetName())
	}
}

func TestAnAutoscalerIsFollowedMidRoll(t *testing.T) {
	t.Parallel()
	for name, size := range map[string]int{"up": 7, "down": 2, "to zero": 0} {
		t.Run(name, func(t *testing.T) {
			s := together(t)
			s.givenManaged("replicas: 4")
			// The key goes with the same edit: the size must stay, and then be the autoscaler's.
			s.manage(revision("rev-2", plain().Boot("2s")), "preflight: {enabled: false}")
			s.awaitSetAside("pool")
			require.EqualValues(t, 4, snapshot.PoolOf(s.get(agentsandbox.Pool, "pool")).Replicas)
			s.patch(agentsandbox.Pool, "pool", "spec: {replicas: %d}", size)

			s.awaitOpen("pool", "rev-2")
			s.awaitReady("pool", size)
			assert.Equal(t, size, snapshot.PoolOf(s.get(agentsandbox.Pool, "pool")).Replicas)
		})
	}
}

func TestGoingBackKeepsTheMembersThatAreLeft(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 4")
	original := s.memberNames("pool")
	for _, name := range []string{"rev-2", "rev-3"} {
		s.manage(revision(name, plain().Boot("1h")), "replicas: 4, preflight: {enabled: false}")
		s.await("a member of "+name, func() bool { return s.count("pool", marked(name)) > 0 })
	}
	s.manage(revision("rev-1", nil), "replicas: 4")

	st := s.awaitOpen("pool", "rev-1")
	s.awaitReady("pool", 4)
	assert.Equal(t, original, s.memberNames("pool"))
	var history []string
	for _, past := range st.History {
		history = append(history, past.Revision.Name+" "+past.Outcome)
	}
	assert.Equal(t, []string{"rev-1 Succeeded", "rev-3 Superseded", "rev-2 Superseded", "rev-1 Succeeded"}, history)
}

func TestPoolsThatShareATemplateOrANameAreEachOnTheirOwn(t *testing.T) {
	s := together(t)
	other, long := s.newNamespace(""), strings.Repeat("x", 63)
	set := func(here, there string) {
		s.settings(templates{"agent": revision(here, nil), "far": revision(there, nil)},
			"name: a, template: agent, replicas: 2", "name: "+long+", template: agent, replicas: 1",
			"namespace: "+other+", name: a, template: far, templateName: agent, replicas: 1", "name: tenant")
	}
	s.put(scene.Pool(s.ns, "tenant", "agent", 1))
	set("rev-1", "rev-1")
	for _, pool := range []string{"a", long, other + "/a", "tenant"} {
		s.awaitOpen(pool, "rev-1")
	}

	// The witness fails this if the template changes while any of the three locks is open.
	s.expectNoRoll(other+"/a", func() {
		set("rev-2", "rev-1")
		for _, pool := range []string{"a", long, "tenant"} {
			s.awaitOpen(pool, "rev-2")
		}
	})
}

func TestMaxUnavailableReplacesByDeleting(t *testing.T) {
	s := together(t)
	s.terms.MaxUnavailable = 2
	s.givenWatched(scene.NewSpec("rev-1"), 5, `strategy: {maxSurge: 0, maxUnavailable: "50%"}`)
	version := s.catchUp()
	s.putTemplate("agent", scene.NewSpec("rev-2"))
	s.awaitOpen("pool", "rev-2")
	assert.Equal(t, summary{closed: 1, opened: 1, fewestReady: 3}, s.since(version, "pool"))
}

func TestObserveModeLocksAndLeavesTheMembersToClaims(t *testing.T) {
	s := together(t)
	s.givenWatched(scene.NewSpec("rev-1"), 1, "mode: observe")
	members := s.memberNames("pool")
	s.putTemplate("agent", scene.NewSpec("rev-2"))
	assert.Equal(t, 1, s.awaitPhase("pool", v1alpha1.PhaseRolling, "Observe").StaleReplicas)
	s.leaveAlone(2)
	assert.Equal(t, members, s.memberNames("pool"))

	s.claim("pool")
	s.awaitOpen("pool", "rev-2")
}

func TestARecreatePoolIsToldWhoseDipItIs(t *testing.T) {
	s := together(t)
	s.givenWatched(scene.NewSpec("rev-1"), 2, "")
	s.patch(agentsandbox.Pool, "pool", "spec: {updateStrategy: {type: Recreate}}")

	// Upstream does not replace for an annotation, so these are left to us.
	s.awaitRolled("pool", func() {
		s.putTemplate("agent", scene.NewSpec("rev-1").Boot("2s").With("podTemplate: {metadata: {annotations: {checksum/config: b}}}"))
		s.awaitPhase("pool", v1alpha1.PhaseRolling, "the pool's own updateStrategy is Recreate")
	})
}

// The oldest agent-sandbox gives its members no hash of their template.
func TestAPoolOfFortyWithoutHashesRolls(t *testing.T) {
	needsSlow(t)
	s := alone(t)
	s.givenWatched(scene.NewSpec("rev-1"), 40, "")
	for _, name := range s.memberNames("pool") {
		s.patch(agentsandbox.Sandbox, name, "metadata: {labels: {%s: null}}", agentsandbox.TemplateHashLabel)
	}
	s.expectNoRoll("pool", func() {})
	start := time.Now()
	s.expectRoll("pool", func() { s.putTemplate("agent", scene.NewSpec("rev-2")) })
	lists := s.operator.Proxy.Requests(func(r *proxy.Request) bool {
		return r.At.After(start) && r.Namespace == s.ns && r.Resource == "sandboxes" && r.Name == "" && r.Method == http.MethodGet
	})
	assert.NotEmpty(t, lists, "an unlock is confirmed by a live list")
	assert.LessOrEqual(t, len(lists), 3, "a roll needs no list before each write")
}
