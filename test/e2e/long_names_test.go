package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

// longest returns a name of 253 characters.
func longest(end string) string {
	return strings.Repeat("long.name-", 30)[:validation.DNS1123SubdomainMaxLength-len(end)] + end
}

func TestPoolsWithTheLongestNamesRoll(t *testing.T) {
	s := together(t)
	guarded, managed, source := longest("guarded"), longest("managed"), longest("source")
	set := func(name string) {
		s.putTemplate(source, scene.NewSpec(name))
		s.settings(templates{"agent": revision(name, nil)}, everyPool+"prePull: {}, verify: [{name: job, "+job(scene.Tag, "0s", "")+"}]",
			"name: "+managed+", template: agent, replicas: 1, templateName: "+managed[:238])
	}
	s.guardedPool(guarded, source, "agent-live", 1)
	for _, name := range []string{"rev-1", "rev-2"} {
		set(name)
		s.awaitOpen(guarded, name)
		s.awaitOpen(managed, name)
	}
	s.awaitEvent("Normal", "Steady", "")
	assert.Contains(t, s.plugin("status "+guarded), "rev-2")

	s.remove(snapshot.SecretKind, snapshot.LockName(guarded))
	s.catchUp()
	s.awaitOpen(guarded, "rev-2")
	s.remove(agentsandbox.Pool, guarded)
	s.awaitLetGo(guarded)
	s.awaitGone(snapshot.SecretKind, snapshot.LockName(guarded))
}

func TestALiveTemplateWhoseNameLeavesNoRoomForItsNetworkPolicyIsRefused(t *testing.T) {
	s := together(t)
	s.putTemplate("agent", plain())
	s.guardedPool("pool", "agent", longest("live"), 1)
	s.settings(nil, "name: pool")
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "at most 238 characters")
	assert.Nil(t, s.get(agentsandbox.Template, longest("live")))
}
