package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

// revisionsOf lists what a template has been, in order.
func (s *story) revisionsOf(template string) (names []string) {
	for _, event := range s.record().Events {
		if event.Object.GetKind() == agentsandbox.Template.Kind && event.Object.GetName() == template {
			names = append(names, witness.Marker(event.Object))
		}
	}
	return slices.Compact(names)
}

func TestAChainEndsOnTheRightRevisionsThroughEditsAFailureAndARestart(t *testing.T) {
	needsSlow(t)
	s := alone(t)
	set := func(name string, more ...string) {
		s.settings(templates{"agent": revision(name, nil)}, append(more,
			"name: canary, template: agent, templateName: canary, replicas: 1",
			`name: staging, template: agent, templateName: staging, replicas: 1, after: {pools: [canary]}, verify: [{name: check, timeout: 1s,
				fields: [{path: ".spec.podTemplate.spec.containers[0].env[0].value", operator: "!=", value: rev-3}]}]`,
			`name: production, template: agent, templateName: production, replicas: 1, after: {pools: [staging], soak: 2s, approval: true},
				overrides: {podTemplate: {spec: {containers: [{name: agent, env: [{name: TIER, value: gold}]}]}}}`)...)
	}
	set("rev-1")
	s.awaitOpen("production", "rev-1")

	set("rev-2")
	assert.NotNil(t, s.awaitPhase("production", v1alpha1.PhaseWaiting, "rev-2 soaks in staging until").Pending.Until)
	set("rev-3")
	s.awaitOpen("canary", "rev-3")
	s.restartOperator()
	s.awaitPhase("staging", v1alpha1.PhaseFailed, "The pool is on rev-2")
	assert.False(t, s.awaitPhase("production", v1alpha1.PhaseWaiting, "rev-2 waits for approval").Locked)

	// The values say rev-3, and both of these get what staging passed.
	s.ask("production", "approve: rev-2")
	set("rev-3", "name: new, template: agent, templateName: new, replicas: 1, after: {pools: [staging]}")
	s.awaitOpen("new", "rev-2")
	s.awaitOpen("production", "rev-2")
	assert.Contains(t, fmt.Sprint(s.members("production")[0].Object["spec"]), "name:TIER value:gold")

	set("rev-4")
	s.awaitPhase("production", v1alpha1.PhaseWaiting, "rev-4 waits for approval")
	s.ask("production", "approve: rev-4")
	s.awaitOpen("production", "rev-4")
	assert.Equal(t, []string{"rev-1", "rev-2", "rev-4"}, s.revisionsOf("production"))
	assert.Equal(t, []string{"rev-1", "rev-2", "rev-3", "rev-2", "rev-4"}, s.revisionsOf("staging"))
}

func TestACycleOrAnUnknownPoolInAfterNamesTheEntries(t *testing.T) {
	s := together(t)
	s.settings(templates{"agent": revision("rev-1", nil)},
		"name: a, template: agent, templateName: a, after: {pools: [b]}", "name: b, template: agent, templateName: b, after: {pools: [a]}",
		"name: c, template: agent, templateName: c, after: {pools: [nowhere/d]}")
	assert.Regexp(t, `/a \(pools\[\d+\]\), .*/b \(pools\[\d+\]\)`, s.awaitPhase("b", v1alpha1.PhaseFailed, "wait for each other").Message)
	s.awaitPhase("c", v1alpha1.PhaseFailed, "nowhere/d, which no entry names")
	assert.Empty(t, s.witness.All(agentsandbox.Pool, s.ns))
}

func TestOneEditOfAFleetKeepsToTheCapAndFinishesTheGoodPools(t *testing.T) {
	needsSlow(t)
	s := alone(t)
	pools, limit := 24, 4
	if *slow {
		pools, limit = 200, 20
	}
	s.general = tree.Map{"maxConcurrentReplacements": int64(limit)}
	s.patience *= 3
	// There are more broken pools than the cap, and they would hold it for their whole deadline of an hour.
	broken := func(i int) bool { return i%5 == 0 }
	set := func(name string) {
		var entries []string
		for i := range pools {
			entry := fmt.Sprintf("name: p%[1]d, template: agent, templateName: p%[1]d, replicas: 1, strategy: {progressDeadlineSeconds: 3600}", i)
			if broken(i) && name == "rev-2" {
				entry += ", overrides: {podTemplate: {spec: {nodeSelector: {gpu: a}}}}"
			}
			entries = append(entries, entry)
		}
		s.settings(templates{"agent": revision(name, nil)}, entries...)
		for i := range pools {
			if !broken(i) || name == "rev-1" {
				s.awaitOpen(fmt.Sprint("p", i), name)
			}
		}
	}
	set("rev-1")
	set("rev-2")

	s.terms.Unfinished = true
	most := s.record().MostInFlight
	assert.LessOrEqual(t, most, limit)
	assert.GreaterOrEqual(t, most, limit/2, "the cap should be used")
	for i := 0; i < pools; i += 5 {
		assert.Equal(t, []string{"rev-1"}, s.revisionsOf(fmt.Sprint("p", i)))
	}
}

func TestARestartRenewsThePoolWithTheLockOpen(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 4")
	s.expectRenewal(func() { s.ask("pool", "restart: now") })
	s.awaitReady("pool", 4)
	s.expectNoRoll("pool", func() {})
}

func TestMaxAgeRenewsThePoolWithTheLockOpen(t *testing.T) {
	s := together(t)
	s.givenWatched(plain(), 3, "")
	s.expectRenewal(func() { s.settings(nil, "name: pool, strategy: {maxAge: 10s}") })
}

func TestAnUrgentRevisionSkipsAfterAndTheFloorAndTheNextDoesNot(t *testing.T) {
	s := together(t)
	set := func(name string) {
		s.settings(templates{"agent": revision(name, nil)}, "name: staging, template: agent, templateName: staging, replicas: 0",
			"name: pool, template: agent, replicas: 4, after: {pools: [staging], soak: 1h}")
	}
	set("rev-1")
	s.awaitOpen("pool", "rev-1")
	s.claim("pool")
	s.awaitReady("pool", 4)
	set("rev-2")
	s.awaitPhase("pool", v1alpha1.PhaseWaiting, "soaks")

	s.terms.MaxUnavailable = 4
	version := s.catchUp()
	s.ask("pool", "replaceNow: rev-2")
	assert.Equal(t, 1, s.awaitOpen("pool", "rev-2").OutdatedClaims)
	assert.Zero(t, s.since(version, "pool").mostSetAside)
	set("rev-3")
	assert.False(t, s.awaitPhase("pool", v1alpha1.PhaseWaiting, "rev-3 soaks").Locked)
}

func TestASelectorPicksPoolsUpAndLetsThemGo(t *testing.T) {
	s := together(t)
	other := s.newNamespace("")
	s.settings(nil, fmt.Sprintf("selector: {matchLabels: {rollout: auto}}, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}", s.ns))
	s.putTemplate("agent", scene.NewSpec("rev-1"))
	for _, namespace := range []string{s.ns, other} {
		s.put(scene.Pool(namespace, "pool", "agent", 1))
		s.patch(agentsandbox.Pool, namespace+"/pool", "metadata: {labels: {rollout: auto, app.kubernetes.io/instance: app}}")
	}
	s.awaitOpen("pool", "rev-1")
	assert.Nil(t, s.get(v1alpha1.PoolRolloutKind, other+"/pool"))
	assert.Equal(t, "SandboxRollout", s.get(snapshot.SecretKind, "pool-lock").GetLabels()["app.kubernetes.io/instance"], "Argo CD would prune it")

	s.patch(agentsandbox.Pool, "pool", "metadata: {labels: {rollout: null}}")
	s.awaitLetGo("pool")
	s.patch(agentsandbox.Pool, "pool", "metadata: {labels: {rollout: auto}}")
	s.awaitOpen("pool", "rev-1")
	s.remove(agentsandbox.Pool, "pool")
	s.awaitLetGo("pool")
}
