package chart

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

var monitoringKinds = []string{
	"monitoring.coreos.com/v1/PrometheusRule", "monitoring.coreos.com/v1/PodMonitor", "deckhouse.io/v1/GrafanaDashboardDefinition",
	"observability.deckhouse.io/v1alpha1/ClusterObservabilityMetricsRulesGroup", "observability.deckhouse.io/v1alpha1/ClusterObservabilityDashboard",
}

// rendered returns the objects by "Kind name".
func rendered(t *testing.T, values string) map[string]*unstructured.Unstructured {
	var decoded tree.Map
	require.NoError(t, yaml.Unmarshal([]byte(values), &decoded))
	files, err := render("ours", decoded, monitoringKinds...)
	require.NoError(t, err)
	named := map[string]*unstructured.Unstructured{}
	for _, text := range files {
		objects, err := kube.Objects([]byte(text))
		require.NoError(t, err, text)
		for _, object := range objects {
			named[object.GetKind()+" "+object.GetName()] = object
		}
	}
	return named
}

func onDeckhouse(t *testing.T, global, module string) map[string]*unstructured.Unstructured {
	return rendered(t, fmt.Sprintf(`{global: {modulesImages: {digests: {sandboxRollout: {sandboxRollout: "sha256:1"}}}, %s},
		sandboxRollout: {registry: {base: example.com/modules, dockercfg: e30=}, %s}}`, global, module))
}

func TestOnDeckhouseTheChartRunsTheOperatorWherePrometheusFindsIt(t *testing.T) {
	objects := onDeckhouse(t, `discovery: {d8SpecificNodeCountByRole: {system: 1}}, modules: {placement: {customTolerationKeys: ["a: b"]}}`, "")
	pod := tree.Object(objects["Deployment sandbox-rollout"].Object, "spec", "template", "spec")
	container := tree.Objects(pod, "containers")[0]
	assert.Equal(t, "example.com/modules/sandbox-rollout@sha256:1", container["image"])
	assert.Contains(t, container["args"], "--platform=deckhouse")
	assert.Contains(t, pod["nodeSelector"], "node-role.deckhouse.io/system")
	assert.Contains(t, pod["tolerations"], tree.Map{"key": "a: b", "operator": "Exists"})
	assert.Contains(t, objects, "Secret "+tree.Text(tree.Objects(pod, "imagePullSecrets")[0], "name"))
	assert.Contains(t, objects, "PodDisruptionBudget sandbox-rollout")

	assert.Subset(t, objects["Namespace d8-sandbox-rollout"].GetLabels(), map[string]string{
		"prometheus.deckhouse.io/monitor-watcher-enabled": "true", "prometheus.deckhouse.io/rules-watcher-enabled": "true",
	})
	assert.Equal(t, "main", objects["PodMonitor sandbox-rollout"].GetLabels()["prometheus"])
	assert.Subset(t, objects["PrometheusRule sandbox-rollout"].GetLabels(), map[string]string{"prometheus": "main", "component": "rules"})
	for name, object := range objects {
		assert.Equal(t, "deckhouse", object.GetLabels()["heritage"], name)
	}
	rights := fmt.Sprint(objects["ClusterRole d8:sandbox-rollout"].Object["rules"])
	for _, deckhouses := range []string{"moduleconfigs/status", "customresourcedefinitions", "clusterroles", "validatingadmissionpolicies"} {
		assert.NotContains(t, rights, deckhouses)
	}
}

func TestHighAvailabilityFollowsTheModuleThenDeckhouseThenTheControlPlane(t *testing.T) {
	const large = "discovery: {clusterControlPlaneIsHighlyAvailable: true}"
	for _, c := range []struct {
		global, module string
		replicas       int64
	}{
		{"", "", 1},
		{large, "", 2},
		{large + ", highAvailability: false", "", 1},
		{"highAvailability: true", "", 2},
		{"highAvailability: true", "highAvailability: false", 1},
		{"highAvailability: false", "highAvailability: true", 2},
	} {
		assert.Equal(t, c.replicas, tree.Get[int64](onDeckhouse(t, c.global, c.module)["Deployment sandbox-rollout"].Object, "spec", "replicas"), c)
	}
}

func TestDeckhousesOtherModulesGetTheirKinds(t *testing.T) {
	objects := onDeckhouse(t, "enabledModules: [observability, vertical-pod-autoscaler]", "")
	assert.NotEmpty(t, tree.Objects(objects["ClusterObservabilityMetricsRulesGroup sandbox-rollout"].Object, "spec", "rules"))
	assert.Subset(t, slices.Collect(maps.Keys(objects)), []string{"ClusterObservabilityDashboard d8-sandbox-rollout", "VerticalPodAutoscaler sandbox-rollout"})
	assert.NotContains(t, objects, "PrometheusRule sandbox-rollout")
}

func TestTheEmbeddedChartRendersNothingThatManifestsPrints(t *testing.T) {
	embedded := rendered(t, "sandboxRollout: {internal: {namespace: ours}}")
	require.Contains(t, embedded, "ClusterRole d8:sandbox-rollout:edit")
	printed, err := Operator(Install{Namespace: "ours"})
	require.NoError(t, err)
	var kinds []string
	for _, object := range printed {
		kinds = append(kinds, object.GetKind())
		assert.NotContains(t, embedded, object.GetKind()+" "+object.GetName())
	}
	assert.Equal(t, []string{"Namespace", "ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "Role", "RoleBinding", "Deployment", "PodDisruptionBudget"}, kinds)
	for _, object := range slices.AppendSeq(printed, maps.Values(embedded)) {
		assert.NotContains(t, object.GetLabels(), "heritage", object.GetName())
	}
}

func TestEachShardIsADeploymentOfItsOwn(t *testing.T) {
	objects := onDeckhouse(t, "enabledModules: [vertical-pod-autoscaler]", `shards: [east, "1", east]`)
	for _, shard := range []string{"east", "1"} {
		spec := tree.Object(objects["Deployment sandbox-rollout-shard-"+shard].Object, "spec")
		assert.Subset(t, tree.Objects(spec, "template", "spec", "containers")[0]["args"], []any{"--shard", shard, "--platform=deckhouse"})
		assert.Equal(t, shard, tree.Text(spec, "selector", "matchLabels", v1alpha1.ShardLabel))
		assert.Contains(t, objects, "VerticalPodAutoscaler sandbox-rollout-shard-"+shard)
	}
	assert.NotContains(t, fmt.Sprint(objects["Deployment sandbox-rollout"]), "shard")
	ofShard := tree.Object(objects["Deployment sandbox-rollout-shard-east"].Object, "spec", "template", "metadata", "labels")
	assert.NotEqual(t, tree.Text(objects["Deployment sandbox-rollout"].Object, "spec", "selector", "matchLabels", "app"), ofShard["app"])
	for _, all := range []string{"PodMonitor", "PodDisruptionBudget", "NetworkPolicy"} {
		assert.Contains(t, fmt.Sprint(objects[all+" sandbox-rollout"].Object["spec"]), "values:[sandbox-rollout "+tree.Text(ofShard["app"])+"]")
	}

	text, err := Manifests(Install{Namespace: "ours", Shard: "east"}, "image")
	require.NoError(t, err)
	printed, err := kube.Objects(text)
	require.NoError(t, err)
	require.Len(t, printed, 1, "deleting a shard's manifests must leave the rest")
	assert.Equal(t, "sandbox-rollout-shard-east", printed[0].GetName())
}

func TestANarrowInstallHasNoClusterWideRightsOnSecretsJobsOrExec(t *testing.T) {
	printed, err := Operator(Install{Namespace: "ours", WatchNamespaces: []string{"a", "true"}})
	require.NoError(t, err)
	var roles []string
	for _, object := range printed {
		if rules := fmt.Sprint(object.Object["rules"]); object.GetKind() == "ClusterRole" {
			assert.NotRegexp(t, "secrets|jobs|exec", rules)
		} else if strings.Contains(rules, "pods/exec") {
			roles = append(roles, object.GetNamespace())
		}
	}
	assert.Equal(t, []string{"a", "true"}, roles)
	assert.ErrorContains(t, Install{Namespace: "ours", Shard: "east", WatchNamespaces: roles}.Check(), "drop one of the two")
}

func TestOnDeckhouseTheOperatorGetsTheClustersProxyAndItsRegistrysAuthority(t *testing.T) {
	objects := rendered(t, `{global: {modulesImages: {digests: {sandboxRollout: {sandboxRollout: "sha256:1"}}}, clusterConfiguration:
		{clusterDomain: cluster.local, serviceSubnetCIDR: 10.0.0.0/16, proxy: {httpsProxy: "http://u:$(p)@proxy:3128", noProxy: [git.corp]}}},
		sandboxRollout: {registry: {base: example.com/modules, ca: "PEM\nTEXT"}}}`)
	pod := tree.Object(objects["Deployment sandbox-rollout"].Object, "spec", "template", "spec")
	env := tree.Objects(tree.Objects(pod, "containers")[0], "env")
	require.Len(t, env, 2)
	assert.Equal(t, tree.Map{"name": "HTTPS_PROXY", "value": "http://u:$$(p)@proxy:3128"}, env[0])
	assert.Contains(t, env[1]["value"], ",cluster.local,10.0.0.0/16,git.corp")
	assert.Equal(t, "PEM\nTEXT", tree.Text(objects["ConfigMap sandbox-rollout-registry-ca"].Object, "data", "deckhouse-registry.crt"))
	assert.Contains(t, fmt.Sprint(pod["volumes"]), "sandbox-rollout-registry-ca")
}

func TestEachOfDeckhousesRoleModelsGetsOnlyItsOwnRoles(t *testing.T) {
	const before, since = "ClusterRole d8:use:capability:module:sandbox-rollout:edit", "ClusterRole d8:namespace-capability:sandbox-rollout:edit"
	for version, want := range map[string]string{"v1.77.5": before, "v1.78.0-rc.1": since, "dev": since} {
		objects := onDeckhouse(t, "deckhouseVersion: "+version, "")
		assert.Equal(t, []bool{want == before, want == since}, []bool{objects[before] != nil, objects[since] != nil}, version)
		assert.Equal(t, objects["ClusterRole d8:sandbox-rollout:edit"].Object["rules"], objects[want].Object["rules"])
	}
	assert.Subset(t, onDeckhouse(t, "", "")["ClusterRole d8:system-capability:sandbox-rollout:view"].GetLabels(), map[string]string{
		"rbac.deckhouse.io/kind": "capability", "rbac.deckhouse.io/scope": "system", "rbac.deckhouse.io/aggregate-to-cluster-as": "viewer",
	})
}

func TestOnDeckhouseADisableKeepsTheNamespace(t *testing.T) {
	assert.Equal(t, "keep", onDeckhouse(t, "", "")["Namespace d8-sandbox-rollout"].GetAnnotations()["helm.sh/resource-policy"])
}

func TestOnDeckhouseOnlyItsMonitoringReachesTheMetrics(t *testing.T) {
	objects := onDeckhouse(t, "", "")
	require.Contains(t, objects, "NetworkPolicy sandbox-rollout")
	policy, pod := objects["NetworkPolicy sandbox-rollout"].Object, tree.Object(objects["Deployment sandbox-rollout"].Object, "spec", "template")
	assert.Contains(t, tree.Objects(policy, "spec", "podSelector", "matchExpressions")[0]["values"], tree.Text(pod, "metadata", "labels", "app"))
	rule, container := tree.Objects(policy, "spec", "ingress")[0], tree.Objects(pod, "spec", "containers")[0]
	assert.Contains(t, fmt.Sprint(rule["from"]), "d8-monitoring")
	assert.Equal(t, tree.Objects(container, "ports")[0]["containerPort"], tree.Objects(rule, "ports")[0]["port"])
}
