package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// example makes the settings in an example's text the story's part, and applies the objects after them.
func (s *story) example(text string, namespaces ...string) tree.Map {
	objects, err := kube.Objects([]byte(text))
	s.must(err)
	for _, namespace := range namespaces {
		s.newNamespace(namespace)
	}
	s.must(s.ApplyObjects(s.ctx, objects[1:]...))
	part := tree.Object(objects[0].Object, "spec", "settings")
	s.must(s.edit(s.ctx, func() { s.parts[s.ns] = part }))
	return part
}

func TestTheFirstExampleRolls(t *testing.T) {
	s := together(t)
	part := s.example(s.read("examples", "moduleconfig.yaml"), "agents")
	s.awaitOpen("agents/rollout-agent-pool", "rev-1")
	s.expectRoll("agents/rollout-agent-pool", func() {
		s.must(s.edit(s.ctx, func() { tree.Object(part, "templates", "rollout-agent")["revision"] = "rev-2" }))
	})
}

func TestTheChecksExamplePassesEveryStep(t *testing.T) {
	needsSlow(t)
	s := alone(t)
	s.runArgoRollouts()
	s.example(strings.ReplaceAll(s.read("examples", "checks.yaml"), "http://prometheus.monitoring.svc:9090", s.prometheus().URL), "checked")
	steps := s.awaitOpen("checked/agent-pool", "rev-1").Steps
	require.Len(t, steps, 6)
	for _, step := range steps {
		assert.Equal(t, v1alpha1.ResultSuccessful, step.Result, step.Name)
	}
}

func TestTheFleetExampleRollsInOrder(t *testing.T) {
	needsSlow(t)
	s := together(t)
	part := s.example(s.read("examples", "fleet.yaml"), "canary", "staging", "tenant-a", "tenant-b")
	s.awaitOpen("tenant-a/agent-pool", "rev-1")
	s.awaitOpen("tenant-b/agent-pool", "rev-1")

	s.must(s.edit(s.ctx, func() {
		template := tree.Object(part, "templates", "agent")
		template["revision"], template["image"] = "rev-2", tree.Map{"tag": "1.37"}
	}))
	s.awaitOpen("staging/agent-pool", "rev-2")
	s.awaitPhase("tenant-a/agent-pool", v1alpha1.PhaseWaiting, "rev-2 soaks")
	require.Equal(t, "busybox:1.37", imageOf(s.members("staging/agent-pool")[0]))
	assert.Equal(t, "busybox:1.36", imageOf(s.members("tenant-b/agent-pool")[0]))
}

// Each `sh` block is run, and a `console` block after it is part of what it prints.
func TestTheTutorialDoesWhatItSays(t *testing.T) {
	s := alone(t)
	s.must(s.witness.Watch(s.ctx, "tutorial"))
	kubectl, err := s.Path(s.ctx, "kubectl")
	s.must(err)
	helm, err := s.Path(s.ctx, "helm")
	s.must(err)
	dir := t.TempDir()
	s.must(errors.Join(os.Symlink(helm, filepath.Join(dir, "helm")), os.Symlink(kubectl, filepath.Join(dir, "kubectl")), os.Symlink(filepath.Join(s.Root, "examples"), filepath.Join(dir, "examples"))))

	blocks := regexp.MustCompile("(?s)```(sh|console)\n(.*?)```").FindAllStringSubmatch(s.read("docs", "tutorial.md"), -1)
	require.Len(t, blocks, 8)
	var result ended
	for _, block := range blocks {
		if block[1] == "console" {
			assert.Contains(t, result.out, strings.TrimSpace(block[2]))
			continue
		}
		command := s.command("sh", "-ec", block[2])
		command.Dir = dir
		command.Env = append(command.Env, "PATH="+dir+":"+filepath.Join(s.Root, "bin")+":"+os.Getenv("PATH"))
		result = s.run(command)
		require.Zero(t, result.code, block[2]+result.out+result.err)
		t.Log(result.out, result.err)
	}
}
