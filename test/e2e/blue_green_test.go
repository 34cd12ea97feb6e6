package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

const approvedAndKept = "strategy: {type: BlueGreen, blueGreen: {approval: true, keepPrevious: 10m}}"

func (s *story) awaitPreview(pool string) string {
	s.Helper()
	return s.awaitStatus(pool, "to offer its preview", func(st status) bool { return st.Preview != nil }).Preview.Name
}

// expectNetworkPolicy checks that some policy selects a sandbox's Pod.
func (s *story) expectNetworkPolicy(sandbox *unstructured.Unstructured) {
	s.Helper()
	s.poll("a NetworkPolicy to select "+sandbox.GetName(), func() bool {
		var pod corev1.Pod
		var policies networkingv1.NetworkPolicyList
		s.must(s.Client.Get(s.ctx, client.ObjectKeyFromObject(sandbox), &pod))
		s.must(s.Client.List(s.ctx, &policies, client.InNamespace(s.ns)))
		return slices.ContainsFunc(policies.Items, func(policy networkingv1.NetworkPolicy) bool {
			return policy.Spec.PodSelector.MatchLabels[agentsandbox.TemplateRefHashLabel] == pod.Labels[agentsandbox.TemplateRefHashLabel]
		})
	})
}

func TestTwoSetsChangePlacesOnApprovalAndAgainOnUndo(t *testing.T) {
	s := alone(t)
	const entry = "replicas: 3, " + approvedAndKept
	s.givenManaged(entry)
	s.awaitReady("pool", 3)
	blue := s.memberNames("pool")
	s.manage(revision("rev-2", nil), entry)
	preview := s.awaitPreview("pool")
	assert.Equal(t, "rev-1", s.status("pool").ServingRevision)
	assert.Contains(t, s.plugin("status pool --watch=false"), "preview: claims on "+preview+" get rev-2")
	early := s.claim(preview)
	assert.Equal(t, "rev-2", witness.Marker(early.Sandbox))
	assert.Equal(t, "Canary", s.listClaims("--all")[early.Claim].State)
	s.awaitReady(preview, 3)
	green := s.memberNames(preview)

	s.plugin("approve pool")
	previous := s.awaitOpen("pool", "rev-2").Previous
	require.NotNil(t, previous)
	s.awaitReady("pool", 3)
	s.awaitReady(previous.Name, 3)
	assert.Equal(t, [][]string{green, blue}, [][]string{s.memberNames("pool"), s.memberNames(previous.Name)})
	late := s.claim(previous.Name)
	assert.Equal(t, "rev-1", witness.Marker(late.Sandbox))
	s.awaitOutdated(1)
	s.awaitReady(previous.Name, 3)
	blue = s.memberNames(previous.Name)

	s.plugin("undo pool")
	s.awaitOpen("pool", "rev-1")
	s.awaitReady("pool", 3)
	assert.Equal(t, blue, s.memberNames("pool"))
	for _, served := range []*unstructured.Unstructured{early.Sandbox, late.Sandbox, s.claim("pool").Sandbox} {
		s.expectAlive(served)
		s.expectNetworkPolicy(served)
	}

	s.settings(nil)
	s.awaitLetGo("pool")
	s.awaitGone(agentsandbox.Pool, preview)
	s.expectNetworkPolicy(early.Sandbox)
}

func TestAPreviewThatAQuotaRefusesSaysSoAndLeavesThePoolItsRefills(t *testing.T) {
	needsSlow(t)
	s := together(t)
	const entry = "replicas: 3, strategy: {type: BlueGreen}"
	s.givenManaged(entry)
	s.awaitReady("pool", 3)
	const quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: pods}, spec: {hard: {pods: %d}}}"
	made := s.create(quota, 5)
	s.poll("the quota to be counted", func() bool {
		var live corev1.ResourceQuota
		return s.Client.Get(s.ctx, client.ObjectKeyFromObject(made), &live) == nil && len(live.Status.Used) > 0
	})
	s.manage(revision("rev-2", nil), entry)
	assert.Equal(t, "rev-1", s.awaitPhase("pool", v1alpha1.PhaseRolling, "quota").ServingRevision)

	s.claim("pool")
	s.awaitReady("pool", 3)
	assert.Equal(t, 3, s.count("pool", marked("rev-1")))
	s.create(quota, 8)
	s.awaitOpen("pool", "rev-2")
}

// With -slow the operator is killed after each write of the switch, and else after every fourth.
func TestFaultSigkillInASwitchEndsOnOneSideAndHarmsNoClaim(t *testing.T) {
	s := alone(t)
	const entry = "replicas: 2, " + approvedAndKept
	s.givenManaged(entry)
	s.manage(revision("rev-2", nil), entry)
	s.awaitPreview("pool")
	var writes, kills atomic.Int64
	remove := s.operator.Proxy.Intercept(func(w http.ResponseWriter, r *proxy.Request, forward func(http.ResponseWriter)) {
		counts := r.Writes() && r.Namespace == s.ns && strings.HasPrefix(r.Resource, "sandbox")
		if !counts || (writes.Add(1)%4 != 0 && !*slow) {
			forward(w)
			return
		}
		forward(httptest.NewRecorder())
		kills.Add(1)
		s.operator.Stop(sigkill)
	})
	defer remove()
	stop := s.stream("pool", 5*time.Second)
	s.ask("pool", "approve: rev-2")
	s.poll("the switch to end", func() bool {
		if !s.operator.Running() {
			s.must(s.operator.Start())
		}
		st := s.status("pool")
		return !st.Locked && st.Previous != nil
	})
	remove()
	for _, served := range stop() {
		s.expectAlive(served.Sandbox)
		s.expectNetworkPolicy(served.Sandbox)
	}
	if !s.operator.Running() {
		s.startOperator()
	}
	s.awaitReady("pool", 2)
	assert.Equal(t, 2, s.count("pool", marked("rev-2")))
	assert.Greater(t, kills.Load(), int64(1))
}

// The simulated node runs no container, so the application's script runs here, with its ServiceAccount's rights.
func TestTheBlueGreenExampleDoesNoWorkOnTheWrongRevision(t *testing.T) {
	s := together(t)
	s.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: team-admin},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}, subjects: [{kind: User, name: team}]}`)
	chart, dir := filepath.Join(s.Root, "examples", "blue-green"), t.TempDir()
	kubectl, err := s.Path(s.ctx, "kubectl")
	s.must(err)
	// This kubectl holds a claim back until the upgrade is over, so that it loses the race with the switch.
	wrapper := fmt.Sprintf(`kubectl() {
		if [ "$1" = create ]; then touch %[1]s/read; until [ -e %[1]s/upgraded ]; do sleep 0.1; done; fi
		%[2]s -n %[3]s --as system:serviceaccount:%[3]s:application "$@"
	}; . %[4]s/work.sh`, dir, kubectl, s.ns, chart)
	work := func(version string) chan ended {
		command, done := s.command("sh", "-c", wrapper), make(chan ended, 1)
		command.Env = append(command.Env, "POOL=agent-pool", "REVISION="+version, "PATH="+os.Getenv("PATH"))
		go func() { done <- s.run(command) }()
		return done
	}

	s.helm("install agent " + chart + " --wait --set replicas=2")
	running := map[string]chan ended{"1.36": work("1.36"), "1.37": work("1.37")}
	s.poll("the old version to have read the lock", func() bool { _, err := os.Stat(filepath.Join(dir, "read")); return err == nil })
	s.helm("upgrade agent " + chart + " --wait --set replicas=2 --set-string version=1.37")
	s.must(os.WriteFile(filepath.Join(dir, "upgraded"), nil, 0o600))

	for version, done := range running {
		result := <-done
		require.Zero(t, result.code, result.err)
		used := strings.TrimSpace(strings.TrimPrefix(result.out, "working in "))
		events := s.record().Events
		i := slices.IndexFunc(events, func(e witness.Event) bool { return e.Object.GetKind() == "Sandbox" && e.Object.GetName() == used })
		require.NotEqual(t, -1, i, result.out)
		assert.Equal(t, version, witness.Marker(events[i].Object))
	}
	s.helm("uninstall agent")
}
