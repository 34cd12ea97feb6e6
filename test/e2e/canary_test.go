package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/notify"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/publish"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

// onNodes spreads a spec over three more nodes, which nothing else tolerates.
func (s *story) onNodes(spec scene.Spec) scene.Spec {
	for _, name := range []string{"a", "b", "c"} {
		s.create("{apiVersion: v1, kind: Node, metadata: {name: canary-%[1]s, labels: {canary: %[1]s}}, spec: {taints: [{key: canary, effect: NoSchedule}]}}", name)
	}
	return spec.With(`podTemplate: {metadata: {labels: {spread: it}}, spec: {tolerations: [{key: canary, operator: Exists}],
		topologySpreadConstraints: [{maxSkew: 1, topologyKey: canary, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {spread: it}}}]}}`)
}

func (s *story) awaitCanaryMembers(n int) {
	s.Helper()
	s.await(fmt.Sprint(n, " canary members"), func() bool { return s.count("pool", witness.Canary) == n })
}

func TestAMemberThatIsMovedIntoAPoolServesItsClaimsAndFillsNoSlot(t *testing.T) {
	s := together(t)
	s.terms.CanaryPercent = 50
	const entry = "replicas: 2, canary: [{weight: 50%, minClaims: 2}]"
	s.givenManaged(entry)
	s.manage(revision("rev-2", plain().With("podTemplate: {metadata: {labels: {new: label}}}")), entry)
	s.awaitCanaryMembers(1)
	assert.Equal(t, 2, s.count("pool", marked("rev-1")))
	s.claim("pool")
	s.claim("pool")
	third := s.claim("pool")
	assert.Equal(t, "rev-2", witness.Marker(third.Sandbox), "it joins the back of the queue")
	s.await("it to have the live template's metadata and NetworkPolicy", func() bool {
		labels := tree.Object(s.get(agentsandbox.Sandbox, third.Sandbox.GetName()).Object, "spec", "podTemplate", "metadata", "labels")
		return labels["new"] == nil && labels[agentsandbox.TemplateRefHashLabel] == agentsandbox.Hash("agent")
	})
	s.awaitStatus("pool", "to count both arms", func(st status) bool { return st.Canary.Canary.Claims == 1 && st.Canary.Stable.Claims == 2 })
	assert.Contains(t, s.plugin("status pool --watch=false"), "canary: 1 claims, 0 failed; stable: 2 claims, 0 failed")
	assert.Equal(t, "Canary", s.listClaims("--all")[third.Claim].State)

	s.plugin("promote pool")
	s.awaitOpen("pool", "rev-2")
	s.awaitOutdated(2)
	s.await("the side pool to be gone", func() bool { return len(s.witness.All(agentsandbox.Template, s.ns)) == 1 })
	s.expectAlive(third.Sandbox)
}

func TestACanaryStopsARevisionThatFailsRealWorkOnSeveralNodesAndThroughKills(t *testing.T) {
	s := alone(t)
	s.needsPinnedAgentSandbox("does not label a claimed Pod, which is what makes the simulated one crash")
	s.terms.CanaryPercent = 25
	const entry = "replicas: 6, canary: [{weight: 25%, minClaims: 4, duration: 4s}]"
	s.manage(revision("rev-1", s.onNodes(plain())), entry)
	s.awaitOpen("pool", "rev-1")
	s.manage(revision("rev-2", s.onNodes(plain()).Tag(cluster.TagFlawed)), entry)
	s.awaitCanaryMembers(2)
	stop := s.stream("pool", 400*time.Millisecond)
	for _, claims := range []int{1, 2} {
		s.awaitStatus("pool", "to have canary claims", func(st status) bool { return st.Canary.Canary.Claims >= claims })
		s.kill()
	}
	assert.Equal(t, v1alpha1.ReasonCanaryFailed, s.awaitPhase("pool", v1alpha1.PhaseFailed, "stopped being Ready").Reason)
	s.awaitCanaryMembers(0)
	reached, nodes := 0, sets.New[string]()
	for _, served := range stop() {
		if nodes.Insert(tree.Text(served.Sandbox.Object, "status", "nodeName")); witness.Marker(served.Sandbox) == "rev-2" {
			reached++
		}
	}
	assert.Len(t, nodes, 3)
	assert.EqualValues(t, 1, s.get(agentsandbox.Template, "agent").GetGeneration(), "the live template has never changed")
	s.awaitOutdated(reached)
}

func TestAGuardedPoolsCanaryGetsItsVerdictFromItsSteps(t *testing.T) {
	s := together(t)
	s.terms.CanaryPercent = 100
	s.putTemplate("agent", scene.NewSpec("rev-1"))
	s.guardedPool("pool", "agent", "agent-live", 1)
	s.settings(nil, `name: pool, canary: [{weight: 100%, minClaims: 1, duration: 0s, steps: [{name: arms, fields: [
		{path: '.metadata.annotations.agents\.x-k8s\.io/sandbox-template-ref', value: "${canaryPool}"},
		{object: {apiVersion: sandbox.deckhouse.io/v1alpha1, kind: PoolRollout, name: pool}, path: .status.revision, value: "${stableRevision}"}]}]}]`)
	s.awaitOpen("pool", "rev-1")
	s.putTemplate("agent", scene.NewSpec("rev-2"))
	s.awaitCanaryMembers(1)
	s.claim("pool")
	s.claim("pool")
	assert.Equal(t, v1alpha1.ResultSuccessful, s.awaitOpen("pool", "rev-2").Steps[0].Result)
}

func TestAFrozenPoolSaysUntilWhenAndStartsByItself(t *testing.T) {
	s := together(t)
	freeze := func(to time.Time) string {
		return fmt.Sprintf("replicas: 1, freezes: [{from: 2020-01-01, to: %q, reason: year end}]", to.UTC().Format(time.RFC3339))
	}
	s.givenManaged(freeze(time.Now().Add(time.Hour)))
	s.manage(revision("rev-2", nil), freeze(time.Now().Add(time.Hour)))
	st := s.awaitPhase("pool", v1alpha1.PhaseWaiting, "rev-2 waits for the end of a freeze (year end), and starts at ")
	assert.Equal(t, []any{false, v1alpha1.ReasonFrozen}, []any{st.Locked, st.Reason})
	assert.Contains(t, s.plugin("diff pool"), "+ value: rev-2")
	s.plugin("promote pool")
	s.awaitOpen("pool", "rev-2")

	end := time.Now().Add(5 * time.Second).Truncate(time.Second)
	s.manage(revision("rev-3", nil), freeze(end))
	assert.False(t, s.awaitOpen("pool", "rev-3").History[0].StartedAt.Time.Before(end))
}

func TestNotificationsOutliveAReceiverThatIsDownAndARestart(t *testing.T) {
	s := alone(t)
	var up atomic.Bool
	var taken, tried sync.Map
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var sent struct{ Data notify.Data }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&sent))
		into := &taken
		if !up.Load() {
			into = &tried
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		for _, item := range sent.Data.Items {
			into.Store(item.Event, item)
		}
	}))
	t.Cleanup(receiver.Close)
	s.putOwnSecret("url", receiver.URL)
	s.givenManaged("replicas: 0, preflight: {enabled: true}")
	s.general = scene.YAML("notifications: [{secretName: %s, format: CloudEvents, pools: [%[1]s/*]}]", s.ns)
	s.manage(revision("rev-2", plain().Tag(cluster.TagMissing)), "replicas: 0, preflight: {enabled: true}")
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "cannot pull")
	s.poll("the metric", func() bool {
		return slices.Equal(s.scrape(publish.MetricPrefix+"notifications_failing"), []float64{1})
	})

	s.operator.Stop(sigkill)
	up.Store(true)
	s.startOperator()
	s.poll("the failure to arrive", func() bool { _, ok := taken.Load("Failed"); return ok })
	before, _ := tried.Load("Started")
	after, _ := taken.Load("Started")
	assert.Equal(t, before, after)
	failed, _ := taken.Load("Failed")
	assert.Contains(t, failed.(notify.Item).Message, "cannot pull image")
	assert.Equal(t, "kubectl sandbox-rollout status pool -n "+s.ns, failed.(notify.Item).Command)
	s.expectNotLogged(receiver.URL)
}
