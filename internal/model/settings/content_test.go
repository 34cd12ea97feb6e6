package settings

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/flant/addon-operator/pkg/utils"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// render returns the pod that a template and overrides make, or what is wrong with them.
func render(t *testing.T, template, pod, overrides string) (tree.Map, string) {
	s, err := parseYAML(t, fmt.Sprintf("{templates: {t: {spec: {podTemplate: {spec: {%s}}}, %s}}, pools: [{%s overrides: {%s}}]}", pod, template, managed, overrides))
	require.NoError(t, err)
	pool := s.Pools[0]
	if pool.Invalid != "" {
		return nil, pool.Invalid
	}
	spec, err := Content{Template: pool.Source.Template, Overrides: pool.Overrides}.Render()
	require.NoError(t, err)
	return tree.Object(spec, "podTemplate", "spec"), ""
}

func expectPod(t *testing.T, want string, got tree.Map) {
	t.Helper()
	text, err := yaml.Marshal(got)
	require.NoError(t, err)
	assert.YAMLEq(t, "{"+want+"}", string(text))
}

func TestImage(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	for _, c := range []struct{ from, image, want string }{
		{"busybox", "tag: '1.10'", "busybox:1.10"},
		{"example.com:5000/a/b", "tag: v2", "example.com:5000/a/b:v2"},
		{"example.com:5000/a/b:v1@" + digest, "tag: v2", "example.com:5000/a/b:v2"},
		{"a:v1", "tag: v2, digest: '" + digest + "'", "a:v2@" + digest},
		{"a:v1", "repository: 'example.com:5000/b'", "example.com:5000/b:v1"},
		{"", "repository: b, tag: v1", "b:v1"},
		{"a", "tag: 1.10", "templates.t.image.tag: YAML read this as 1.1"},
		{"a", "tag: 22", "put the tag in quotes"},
		{"a", "tag: 'v1@" + digest + "'", "is not an image"},
		{"a", "digest: abc", "a digest is sha256:"},
		{"a", "repository: 'b:v1'", "without a tag or digest"},
		{"a", "container: agnet, tag: v1", "did you mean agent?"},
	} {
		pod, fault := render(t, "image: {"+c.image+"}", fmt.Sprintf("containers: [{name: agent, image: %q}]", c.from), "")
		if fault != "" {
			assert.Contains(t, fault, c.want)
		} else {
			assert.Equal(t, c.want, tree.Objects(pod, "containers")[0]["image"])
		}
	}
}

func TestAnImageChangesInEveryContainerOfItsRepository(t *testing.T) {
	pod, _ := render(t, "image: {container: b, tag: v2, pullPolicy: always}",
		"containers: [{name: a, image: 'x:v1'}, {name: b, image: 'z:v1'}], initContainers: [{name: c, image: library/z}]", "")
	expectPod(t, `containers: [{name: a, image: 'x:v1'}, {name: b, image: 'z:v2', imagePullPolicy: Always}],
		initContainers: [{name: c, image: 'library/z:v2', imagePullPolicy: Always}]`, pod)
}

func TestTheRevisionIsSetAsTextInTheFirstContainerAndAnyThatDeclaresIt(t *testing.T) {
	pod, _ := render(t, "revision: '$(HOME)'", "containers: [{name: a, env: [{name: A}]}, {name: b}, {name: c, env: [{name: TEMPLATE_REVISION, valueFrom: {}}]}]", "")
	const marker = "{name: TEMPLATE_REVISION, value: '$$(HOME)'}"
	expectPod(t, "containers: [{name: a, env: ["+marker+", {name: A}]}, {name: b}, {name: c, env: ["+marker+"]}]", pod)
}

func TestOverridesMergeByName(t *testing.T) {
	pod, fault := render(t, "", `containers: [{name: a, env: [{name: A, value: a}, {name: B, value: b}]}, {name: b, tty: true}],
		volumes: [{name: v, emptyDir: {}}], nodeName: node, newer: {kept: 1, list: [1]}`,
		`podTemplate: {spec: {containers: [{name: b, tty: null, resources: {limits: {cpu: 0.5}}}, {name: a, env: [{name: C, value: c}, {name: B, $patch: delete}]}],
		volumes: [{name: v, emptyDir: {medium: Memory}}], nodeName: {$patch: delete}, newer: {added: 2, list: [2]}}}`)
	require.Empty(t, fault)
	expectPod(t, `containers: [{name: a, env: [{name: A, value: a}, {name: C, value: c}]}, {name: b, resources: {limits: {cpu: "0.5"}}}],
		volumes: [{name: v, emptyDir: {medium: Memory}}], newer: {kept: 1, added: 2, list: [2]}`, pod)
}

func TestAWholeSandboxTemplateIsTakenForItsSpec(t *testing.T) {
	s, err := parseYAML(t, "{templates: {t: {spec: {kind: SandboxTemplate, metadata: {name: a}, "+podSpec+"}}}, pools: [{"+managed+"}]}")
	require.NoError(t, err)
	assert.Equal(t, withEntries(t, managed).Pools[0].Source, s.Pools[0].Source)
}

// Clusters hold this JSON in ControllerRevisions, and its ID in statuses.
func TestStoredContentKeepsItsFormAndItsID(t *testing.T) {
	const stored = `{"template":{"revision":"rev-1","image":{"tag":"1"},"spec":{"podTemplate":{"spec":{"containers":[{"image":"a","name":"a"}]}}}},"overrides":{"service":true}}`
	var content Content
	require.NoError(t, json.Unmarshal([]byte(stored), &content))
	text, err := json.Marshal(content)
	require.NoError(t, err)
	assert.Equal(t, stored, string(text))
	assert.Equal(t, "4d2e6c305273730883b1b4ca5ad7805f", content.ID())
}

func TestSettingsWithoutNullsPassThroughTheRuntimeUnchanged(t *testing.T) {
	var typed tree.Map
	require.NoError(t, yaml.Unmarshal([]byte("{templates: null, pools: [{name: a, verify: null, overrides: {a: null, b: [{c: null}]}}]}"), &typed))
	passed := WithoutNulls(typed)
	assert.Equal(t, utils.Values(passed), utils.Values(passed).Copy())
	assert.Equal(t, []bool{true, false}, []bool{HasNullRemovals(typed), HasNullRemovals(passed)})
	assert.NotEqual(t, passed["pools"], utils.Values(typed).Copy()["pools"])
}

func TestAMapInPlaceOfAQuantityIsLeftForTheAPIServerToRefuse(t *testing.T) {
	const containers = "containers: [{name: c, image: agent, resources: {limits: {cpu: {cores: 1}}}}]"
	pod, invalid := render(t, "", containers, "")
	assert.Empty(t, invalid)
	expectPod(t, containers, pod)
}
