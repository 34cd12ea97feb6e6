package plugin

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plugin/manifest"
)

func run(t *testing.T, stdin string, arguments ...string) (code int, out, errOut string) {
	streams, in, stdout, stderr := genericiooptions.NewTestIOStreams()
	in.WriteString(stdin)
	code = Run(t.Context(), arguments, streams)
	return code, stdout.String(), stderr.String()
}

const head = "apiVersion: deckhouse.io/v1alpha1\nkind: ModuleConfig\nmetadata: {name: sandbox-rollout}\nspec:\n"

func TestTheExamplesAreValid(t *testing.T) {
	files, err := filepath.Glob("../../examples/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		code, out, errOut := run(t, "", "validate", "-f", file)
		assert.Zero(t, code, out+errOut)
	}
}

func TestValidateGivesTheLineThePathAndTheFix(t *testing.T) {
	var incompressible strings.Builder
	for incompressible.Len() < 1300<<10 {
		incompressible.WriteString(rand.Text())
	}
	for says, spec := range map[string]string{
		"stdin:9: spec.settings.pools[0].strategy.maxSurg: unknown key; did you mean maxSurge?": "  settings:\n    pools:\n    - namespace: a\n      name: b\n      strategy: {maxSurg: 1}\n",
		"stdin:5: spec.setings: unknown key":                                                    "  setings: {}\n",
		"spec.version is 2, and this release knows":                                             "  version: 2\n",
		"stdin:5: spec.enabled: must be true or false":                                          "  enabled: 'true'\n",
		"and the limit is 700":                                                                  "  settings: {templates: {a: {revision: " + incompressible.String() + "}}}\n",
	} {
		code, out, _ := run(t, head+spec, "validate", "-f", "-")
		assert.Equal(t, 1, code, says)
		assert.Contains(t, out, says)
	}
}

func TestImportTurnsManifestsIntoValidSettings(t *testing.T) {
	const template = `{kind: SandboxTemplate, metadata: {name: t, namespace: NS}, spec: {podTemplate: {spec: {containers: [{name: a, image: IMAGE, env: [{name: TEMPLATE_REVISION, value: "1.10"}]}]}}}}`
	in := strings.Join([]string{
		strings.NewReplacer("NS", "a", "IMAGE", "x").Replace(template),
		strings.NewReplacer("NS", "b", "IMAGE", "z").Replace(template),
		"{kind: SandboxWarmPool, metadata: {name: p, namespace: a, uid: u}, spec: {replicas: 2, sandboxTemplateRef: {name: t}}, status: {replicas: 2}}",
		"{kind: SandboxWarmPool, metadata: {name: p, namespace: b}, spec: {replicas: 9, sandboxTemplateRef: {name: t}}}",
		"{kind: HorizontalPodAutoscaler, metadata: {name: h, namespace: b}, spec: {scaleTargetRef: {kind: SandboxWarmPool, name: p}}}",
		"{kind: SandboxWarmPool, metadata: {name: git, namespace: b, labels: {argocd.argoproj.io/instance: a}}, spec: {sandboxTemplateRef: {name: t}}}",
	}, "\n---\n")
	code, out, warnings := run(t, in, "import", "-f", "-")
	require.Zero(t, code, warnings)
	assert.Contains(t, warnings, "pool b/git is only watched")
	spec := func(image string) string {
		return `{revision: "1.10", spec: {podTemplate: {spec: {containers: [{name: a, image: ` + image + `, env: [{name: TEMPLATE_REVISION, value: "1.10"}]}]}}}}`
	}
	assert.YAMLEq(t, head+"  {enabled: true, version: 1, settings: {templates: {t: "+spec("x")+", t-2: "+spec("z")+`}, pools: [
    {namespace: a, name: p, template: t, adopt: true, replicas: 2}, {namespace: b, name: p, template: t-2, templateName: t, adopt: true}, {namespace: b, name: git}]}}`, out)
	code, out, _ = run(t, out, "validate", "-f", "-")
	assert.Zero(t, code, out)
}

func importable(namespace, metadata, container string) string {
	return fmt.Sprintf(`{apiVersion: extensions.agents.x-k8s.io/v1beta1, kind: SandboxTemplate, metadata: {name: t, namespace: %[1]s},
  spec: {podTemplate: {spec: {hostname: h, containers: [{name: a, image: x, command: [sleep, infinity], %[3]s}]}}}}
---
{apiVersion: extensions.agents.x-k8s.io/v1beta1, kind: SandboxWarmPool, metadata: {name: p, namespace: %[1]s, %[2]s}, spec: {replicas: 2, sandboxTemplateRef: {name: t}}}
---
`, namespace, metadata, container)
}

func TestImportNamesOtherWritersAndLeavesThemWhatTheyManage(t *testing.T) {
	manages := func(manager, field string) string {
		return fmt.Sprintf("managedFields: [{manager: %s, fieldsV1: {'f:spec': {'f:%s': {}}}}]", manager, field)
	}
	const watched, managed = "- name: p\n      namespace: a\n", "replicas: 2"
	for _, c := range []struct{ metadata, flag, says, prints string }{
		{"annotations: {meta.helm.sh/release-name: web}", "", "only watched, because the Helm release web", watched},
		{"annotations: {meta.helm.sh/release-name: web}", "--force", "taken from the Helm release web", managed},
		{"ownerReferences: [{kind: Tenant, name: blue}]", "", "Tenant blue", watched},
		{manages("Terraform", "sandboxTemplateRef"), "", "source-template: t, and the sandboxTemplateRef t-live", watched},
		{manages("keda", "replicas"), "", "because keda scales it", "namespace: a\n      template: t"},
		{manages("kubectl-client-side-apply", "sandboxTemplateRef"), "", "", managed},
	} {
		_, out, warnings := run(t, importable("a", c.metadata, ""), strings.Fields("import -f - "+c.flag)...)
		assert.Contains(t, warnings, c.says)
		assert.Contains(t, out, c.prints)
	}
}

func TestImportFoldsTemplatesThatDifferALittle(t *testing.T) {
	_, out, _ := run(t, importable("a", "", "env: [{name: A, value: a}]")+importable("b", "", "env: [{name: A, value: b}]")+importable("c", "", ""), "import", "-f", "-")
	objects, err := manifest.Read("out", strings.NewReader(out))
	require.NoError(t, err)
	assert.Len(t, tree.Object(objects[0].Object, "spec", "settings", "templates"), 1)
	var envs []string
	for _, entry := range moduleconfig.Validate(objects[0].Unstructured).Settings.Pools {
		spec, err := entry.Content().Render()
		require.NoError(t, err)
		envs = append(envs, fmt.Sprint(tree.Objects(spec, "podTemplate", "spec", "containers")[0]["env"]))
	}
	assert.Equal(t, []string{"[map[name:A value:a]]", "[map[name:A value:b]]", "<nil>"}, envs)
}

func TestImportNamesWhatIsOddInAFile(t *testing.T) {
	for says, edit := range map[string][2]string{
		"stdin:1: SandboxTemplate t has the apiVersion extensions.agents.x-k8s.io/v1alpha1": {"v1beta1", "v1alpha1"},
		"the image x:${TAG} has a variable":                                                 {"image: x", "image: 'x:${TAG}'"},
		"stdin:2: SandboxTemplate t has its Pod under spec.podTemplateSpec":                 {"podTemplate", "podTemplateSpec"},
	} {
		_, _, warnings := run(t, strings.ReplaceAll(importable("a", "", ""), edit[0], edit[1]), "import", "-f", "-")
		assert.Contains(t, warnings, says)
	}
}

func TestEveryCommandsHelpHasAnExampleAndFits(t *testing.T) {
	for _, command := range Commands(Command(genericiooptions.NewTestIOStreamsDiscard())) {
		_, out, _ := run(t, "", append(strings.Fields(command.CommandPath())[2:], "--help")...)
		assert.Contains(t, out, "Examples:\n  # ")
		for line := range strings.Lines(out) {
			assert.LessOrEqual(t, len(line), width+1, line)
		}
	}
}

func TestATableKeepsOthersTextOutOfTheTerminalAndWithinTheWidth(t *testing.T) {
	streams, _, out, _ := genericiooptions.NewTestIOStreams()
	history := []v1alpha1.Outcome{{Number: 1, Revision: v1alpha1.Revision{Name: "a\x1b[2J\u202eb"}, Message: strings.Repeat("long ", 90)}}
	require.NoError(t, printList(newPlugin(streams), history, "", "NUMBER REVISION OUTCOME AGE TOOK", historyRow))
	assert.Contains(t, out.String(), "a [2J b")
	for line := range strings.Lines(out.String()) {
		assert.LessOrEqual(t, len(line), width+1, line)
	}
}

func TestAnUndoThroughGitIsToldFromARollForward(t *testing.T) {
	// Each letter is a rollout, newest first.
	for history, want := range map[string]bool{"a": false, "ba": false, "aba": true, "baba": false, "bcba": true, "aaba": true} {
		status := &v1alpha1.PoolRolloutStatus{}
		for i, digest := range strings.Split(history, "") {
			status.History = append(status.History, v1alpha1.Outcome{Number: len(history) - i, Revision: v1alpha1.Revision{Digest: digest}})
		}
		status.LastGood = &v1alpha1.LastGood{Revision: status.History[0].Revision}
		assert.Equal(t, want, wentBack(status), history)
	}
}
