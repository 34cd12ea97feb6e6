package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

type listedClaim struct{ Claim, Sandbox, Mode, State, Revision, Note string }

func (s *story) listClaims(arguments string) map[string]listedClaim {
	s.Helper()
	var list struct{ Items []listedClaim }
	s.must(json.Unmarshal([]byte(s.plugin("claims -o json "+arguments)), &list))
	claims := map[string]listedClaim{}
	for _, item := range list.Items {
		claims[item.Claim] = item
	}
	return claims
}

// awaitOutdated also checks that the status, the metric and the plugin agree.
func (s *story) awaitOutdated(n int) {
	s.Helper()
	s.awaitStatus("pool", fmt.Sprintf("to have %d outdated claims", n), func(st status) bool { return st.OutdatedClaims == n })
	s.awaitSeries("outdated_claims", "pool", float64(n))
	assert.Len(s, s.listClaims("pool"), n)
}

func (s *story) awaitMarked(claim string, want bool) {
	s.Helper()
	s.poll(fmt.Sprintf("the label of %s to be there: %t", claim, want), func() bool {
		object, err := s.Client.Find(s.ctx, agentsandbox.Claim, s.ns, claim)
		s.must(err)
		return (object.GetLabels()[v1alpha1.OutdatedLabel] != "") == want
	})
}

func (s *story) suspend(sandbox string) {
	s.Helper()
	s.patch(agentsandbox.Sandbox, sandbox, "spec: {operatingMode: Suspended}")
	s.await(sandbox+" to be suspended", func() bool { return witness.Suspended(s.get(agentsandbox.Sandbox, sandbox)) })
}

func (s *story) awaitUpdated(sandbox, revision string) {
	s.Helper()
	s.await(sandbox+" to be on "+revision, func() bool { return witness.Marker(s.get(agentsandbox.Sandbox, sandbox)) == revision })
}

func podSpec(sandbox *unstructured.Unstructured) tree.Map {
	return tree.Object(sandbox.Object, "spec", "podTemplate", "spec")
}

func TestASandboxFromBeforeThePoolsEntryIsListedAndNotEvictedByDefault(t *testing.T) {
	s := together(t)
	s.putTemplate("agent", plain())
	s.put(scene.Pool(s.ns, "pool", "agent", 0))
	early := s.claim("pool")
	s.putTemplate("agent", plain().Tag("1.37"))
	assert.Equal(t, "Unknown", s.listClaims("pool")[early.Claim].State)
	assert.Contains(t, s.plugin("check"), " 1 of 1")
	assert.Contains(t, s.plugin("diff pool --member "+early.Claim), "- image: "+scene.Image+":1.36 + image: "+scene.Image+":1.37")
	assert.Equal(t, 2, s.run(s.pluginCommand("claims --detailed-exit-code")).code)

	s.settings(nil, "name: pool")
	s.awaitOutdated(1)
	assert.Equal(t, 1, s.status("pool").Claimed.Unknown)
	assert.Contains(t, s.run(s.pluginCommand("claims evict --outdated --yes --as "+s.team())).err, "--include-unknown")
	s.expectAlive(early.Sandbox)

	s.remove(agentsandbox.Template, "agent")
	assert.Contains(t, s.listClaims("")[early.Claim].Note, "SandboxTemplate agent is gone")
	s.remove(agentsandbox.Pool, "pool")
	assert.Contains(t, s.listClaims("pool")[early.Claim].Note, "SandboxWarmPool pool is gone")
}

func TestClaimsAreMarkedOnlyForARevisionThatHasPassed(t *testing.T) {
	s := together(t)
	s.givenWatched(scene.NewSpec("rev-1"), 2, "claimed: {mark: true, alertAfter: 1h}")
	s.putTemplate("agent", scene.NewSpec("bad").Tag(cluster.TagMissing))
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "cannot pull")
	old := s.claim("pool")
	s.awaitOutdated(1)
	s.awaitMarked(old.Claim, false)
	s.awaitRolled("pool", func() { s.putTemplate("agent", scene.NewSpec("rev-1")) })
	s.awaitOutdated(0)

	s.putTemplate("agent", scene.NewSpec("rev-2"))
	s.awaitMarked(old.Claim, true)
	s.awaitStatus("pool", "to have a time for the alert", func(st status) bool { return st.Claimed.AlertAt != nil })
	s.settings(nil)
	s.awaitMarked(old.Claim, false)
}

func TestASuspendedSandboxGetsWhatAColdClaimWouldAndFollowsARevert(t *testing.T) {
	s := together(t)
	s.terms.UpdatesSuspended = true
	const entry = "replicas: 0, claimed: {updateSuspended: true, mark: true}"
	template := func(name string) scene.Spec {
		return pinned().With("envVarsInjectionPolicy: Allowed").WithContainer("{ports: [{containerPort: 80}], resources: {requests: {cpu: 1m}}, workingDir: /%s}", name)
	}
	s.manage(revision("rev-1", template("one")), entry)
	s.awaitOpen("pool", "rev-1")
	for _, name := range []string{"asleep", "awake"} {
		s.claimWith(name, withVariable)
		s.awaitClaimed(name)
	}
	s.suspend("asleep")

	s.manage(revision("rev-2", template("two")), entry)
	s.awaitUpdated("asleep", "rev-2")
	s.claimWith("cold", withVariable)
	assert.Equal(t, podSpec(s.awaitClaimed("cold")), podSpec(s.get(agentsandbox.Sandbox, "asleep")))
	s.awaitOutdated(1)
	s.awaitMarked("awake", true)
	s.awaitMarked("asleep", false)

	s.manage(revision("rev-1", template("one")), entry)
	s.awaitUpdated("asleep", "rev-1")
	s.awaitMarked("awake", false)

	s.manage(revision("rev-3", template("one").With("volumeClaimTemplates: [{metadata: {name: v}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}]")), entry)
	st := s.awaitStatus("pool", "to skip it", func(st status) bool { return st.Claimed.NotUpdated == 1 })
	assert.Contains(t, st.Claimed.Message, "Sandbox asleep is not updated: its volumeClaimTemplates differ")
	assert.Contains(t, s.listClaims("pool")["asleep"].Note, "its volumeClaimTemplates differ")
}

func TestASandboxThatIsResumedDuringItsUpdateIsNotWritten(t *testing.T) {
	s := together(t)
	s.terms.UpdatesSuspended = true
	const entry = "replicas: 0, claimed: {updateSuspended: true}"
	s.givenManaged(entry)
	names := []string{"loses", "a", "b", "c", "d", "e"}
	for _, name := range names {
		s.claimWith(name, "")
	}
	for _, name := range names {
		s.awaitClaimed(name)
		s.suspend(name)
	}
	// One is resumed just before our write arrives, and the others at about the same time as theirs.
	var resumes errgroup.Group
	s.Cleanup(s.operator.Proxy.Intercept(func(w http.ResponseWriter, r *proxy.Request, forward func(http.ResponseWriter)) {
		if r.Namespace == s.ns && toPoolsSandbox(r) && r.Writes() {
			resumes.Go(func() error {
				return s.Client.Patch(s.ctx, kube.Object(agentsandbox.Sandbox, s.ns, r.Name), kube.MergePatch(scene.YAML("spec: {operatingMode: Running}")))
			})
			if r.Name == "loses" {
				assert.NoError(t, resumes.Wait())
			}
		}
		forward(w)
	}))
	s.manage(revision("rev-2", nil), entry)
	for _, name := range names {
		s.awaitClaimed(name)
	}
	s.leaveAlone(1)
	assert.Equal(t, "rev-1", witness.Marker(s.get(agentsandbox.Sandbox, "loses")))
	assert.True(t, slices.ContainsFunc(s.writes(time.Time{}), func(r proxy.Request) bool { return r.Name == "loses" && r.Status == http.StatusConflict }))
}

func TestEvictAsksFirstAndEndsOnlyWhatIsSelected(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 0")
	s.claimWith("old", "")
	s.awaitClaimed("old")
	s.awaitRolled("pool", func() { s.manage(revision("=rev-2", plain().Tag("1.37")), "replicas: 0") })
	current, evict := s.claim("pool"), "claims evict --as "+s.team()

	assert.Contains(t, s.plugin("claims -o csv --image "+scene.Image+":1.37"), ",Running,Current,'=rev-2,")
	assert.Len(t, s.listClaims("--revision rev-1"), 1)
	s.expectRefusal(s.pluginCommand(evict+" --yes"), "nothing is selected")
	assert.Regexp(t, "old Running rev-1 .* none$", s.plugin(evict+" --outdated --dry-run"))
	assert.Contains(t, s.run(s.pluginCommand(evict+" --outdated")).err, "no claim was ended")
	assert.Equal(t, 6, s.run(s.pluginCommand("claims evict --outdated --yes --detailed-exit-code")).code)
	s.expectAlive(s.get(agentsandbox.Sandbox, "old"))

	command := s.pluginCommand(evict + " --image " + scene.Image + ":1.36 --within 2s")
	command.Stdin = strings.NewReader("y\n")
	assert.Zero(t, s.run(command).code)
	s.awaitGone(agentsandbox.Sandbox, "old")
	s.awaitOutdated(0)
	s.poll("it to show as expired", func() bool { return s.listClaims("--all")["old"].Mode == "Expired" })
	s.expectAlive(current.Sandbox)
	s.plugin("claims --detailed-exit-code --image " + scene.Image + ":1.36")
}
