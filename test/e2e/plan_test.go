package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plugin/preview"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

// planOf writes the cluster's ModuleConfig to a file after an edit, and returns the command that plans it.
func (s *story) planOf(edit func(settings tree.Map)) string {
	config, err := s.Client.Find(s.ctx, moduleconfig.Kind, "", v1alpha1.ModuleName)
	s.must(err)
	edit(moduleconfig.SettingsOf(config))
	text, err := json.Marshal(config)
	s.must(err)
	file := s.File(s.ns + ".json")
	s.must(os.WriteFile(file, text, 0o600))
	return "plan -f " + file
}

func TestPlanSaysWhatWouldHappenAndDoesNothing(t *testing.T) {
	s := alone(t)
	for _, name := range []string{"adopted", "watched", "foreign", "released"} {
		s.putTemplate(name, scene.NewSpec("v1"))
		s.put(scene.Pool(s.ns, name, name, 0))
	}
	s.settings(templates{"agent": revision("rev-1", nil)}, "name: staging, template: agent, templateName: staging, replicas: 1",
		"name: prod, template: agent, templateName: prod, replicas: 0, after: {pools: [staging], approval: true}",
		"name: removed, template: agent, templateName: removed, replicas: 0", "name: released")
	for _, name := range []string{"staging", "prod", "removed", "released"} {
		s.awaitOpen(name, "")
	}
	assert.Equal(t, "No pool would change.", s.plugin(s.planOf(func(tree.Map) {})+" --as admin --as-group system:masters --detailed-exit-code"))

	line := s.planOf(func(settings tree.Map) {
		tree.Object(settings, "templates", s.ns+"-agent")["revision"] = "rev-2"
		pools := tree.Get[[]any](settings, "pools")[:2]
		for _, entry := range []string{"created, template: T, replicas: 1", "adopted, template: T, adopt: true", "foreign, template: T", "watched",
			"refused, template: T, overrides: {podTemplate: {spec: {nonsense: 1}}}"} {
			name, _, _ := strings.Cut(entry, ",")
			pools = append(pools, scene.YAML("{namespace: %s, name: %s}", s.ns, strings.Replace(entry, ": T", ": "+s.ns+"-agent, templateName: "+name, 1)))
		}
		settings["pools"] = pools
	})
	s.expectNoRoll("staging", func() {
		result := s.run(s.pluginCommand(line + " -o json --as admin --as-group system:masters --detailed-exit-code"))
		assert.Equal(t, 3, result.code, result.err)
		var plan struct{ Items []preview.Change }
		require.NoError(t, json.Unmarshal([]byte(result.out), &plan), result.err)
		var got []string
		for _, c := range plan.Items {
			got = append(got, fmt.Sprint(c.Order, " ", c.Action, " ", c.Pool, " ", c.Preflight))
		}
		assert.Equal(t, []string{"1 Adopt adopted true", "1 Create created false", "1 Refuse foreign false", "1 Refuse refused false", "1 Release released false",
			"1 Delete removed false", "1 Roll staging true", "1 Watch watched false", "2 Roll prod true"}, got)

		text := strings.Join(strings.Fields(s.run(s.pluginCommand(line+" --as admin --as-group system:masters")).out), " ")
		for _, says := range []string{"+ value: rev-2", "It waits for approval.", "No preflight protects it", "nonsense", "adopt: true"} {
			assert.Contains(t, text, says)
		}
	})
	s.expectExit(line+" --as nobody", 6, "ask an administrator")
}
