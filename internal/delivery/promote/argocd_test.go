package promote

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

func argoObject(t *testing.T, kind, text string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte("{apiVersion: argoproj.io/v1alpha1, kind: "+kind+", "+digests.Replace(text)+"}"), object))
	object.SetNamespace("argocd")
	object.SetName("prod")
	kube.SetAnnotation(object, v1alpha1.AuthorizedPoolsAnnotation, "prod/pool")
	return object
}

// synced returns the Application, which is the first object, after an order.
func synced(t *testing.T, updates []settings.ApplicationUpdate, objects ...*unstructured.Unstructured) (tree.Map, error) {
	builder := fake.NewClientBuilder()
	for _, object := range objects {
		builder.WithObjects(object)
	}
	p, o := &Promoter{Client: &kube.Client{WithWatch: builder.Build()}}, promoting("r.example.com/agent:1.36", "NEW")
	o.Pool, o.ID, o.ArgoCD = fleet.Key{Namespace: "prod", Name: "pool"}, "id", &settings.ArgoCD{Namespace: "argocd", Name: "prod", Updates: updates}
	_, failed := p.sync(t.Context(), o)
	application, err := p.application(t.Context(), o)
	require.NoError(t, err)
	return application.Object, failed
}

func TestASyncFollowsTheApplicationsPolicyAndInheritsNothing(t *testing.T) {
	const last = "operationState: {phase: Succeeded, operation: {sync: {revision: old, resources: [{name: one}]}}}"
	for text, want := range map[string]string{
		"spec: {}, status: {" + last + "}":                               "{sync: {prune: false}, retry: {limit: 5}}",
		"spec: {syncPolicy: {retry: {limit: 2}, syncOptions: [A=b]}}":    "{sync: {prune: false, syncOptions: [A=b]}, retry: {limit: 2}}",
		"spec: {syncPolicy: {automated: {prune: true, enabled: false}}}": "{sync: {prune: false}, retry: {limit: 5}}",
		"operation: {initiatedBy: {username: sandbox-rollout}}, status: {operationState: {message: Sync operation blocked by sync window}}": "{retry: {limit: 5}}",
	} {
		application, err := synced(t, nil, argoObject(t, "Application", text))
		require.NoError(t, err)
		assert.Subset(t, application["operation"], argoObject(t, "A", "want: "+want).Object["want"], text)
		assert.True(t, tree.Get[bool](application, "operation", "initiatedBy", "automated"), "a deny window may let a manual sync through")
		assert.Nil(t, tree.Object(application, "status", "operationState"))
	}
}

func TestAnApplicationThatSyncsItselfIsOnlyRefreshed(t *testing.T) {
	application, err := synced(t, nil, argoObject(t, "Application", "spec: {syncPolicy: {automated: {}}}"))
	require.NoError(t, err)
	assert.Nil(t, application["operation"])
	assert.Equal(t, "hard", tree.Text(application, "metadata", "annotations", "argocd.argoproj.io/refresh"))
}

func TestAMirrorAndAPinThatOnlyThePoolShowsAreKept(t *testing.T) {
	o, source := promoting("r.example.com/agent:1.36", "NEW"), tree.Map{}
	o.Replaces, o.ArgoCD = digests.Replace("mirror.example.com/agent:1.35@OLD"), &settings.ArgoCD{}
	require.NoError(t, o.setImage(source, settings.ApplicationUpdate{Update: settings.Update{KustomizeImage: "app"}}))
	assert.Equal(t, []any{digests.Replace("app=mirror.example.com/agent:1.36@NEW")}, tree.Get[[]any](source, "kustomize", "images"))
	assert.ErrorContains(t, o.setImage(source, settings.ApplicationUpdate{HelmParameter: "tag", Update: settings.Update{Value: "Tag"}}), "pinned by digest")
}

func TestAnApplicationKeepsItsPinAndItsMirror(t *testing.T) {
	updates := []settings.ApplicationUpdate{{Update: settings.Update{KustomizeImage: "app"}}, {HelmParameter: "tag", Update: settings.Update{Value: "Tag"}}}
	application, err := synced(t, updates, argoObject(t, "Application",
		"spec: {source: {}, sources: [{kustomize: {images: ['app=mirror/agent:1@OLD']}, helm: {parameters: [{name: tag, value: 1@OLD}]}}]}"))
	require.NoError(t, err)
	assert.Equal(t, argoObject(t, "A", "spec: {source: {}, sources: [{kustomize: {images: ['app=mirror/agent:1.36@NEW']}, "+
		"helm: {parameters: [{name: tag, value: 1.36@NEW, forceString: true}]}}]}").Object["spec"], application["spec"])
}

func TestAnImageThatAnApplicationSetWouldTakeBackIsNotSet(t *testing.T) {
	const owned = "metadata: {ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: prod, uid: u, controller: true}]}, spec: {source: {}}"
	for set, stays := range map[string]bool{
		"": false,
		"syncPolicy: {applicationsSync: create-only}":                                                                     true,
		"ignoreApplicationDifferences: [{jsonPointers: [/spec/source/kustomize/images]}]":                                 true,
		"ignoreApplicationDifferences: [{jqPathExpressions: [.spec.source]}]":                                             true,
		"ignoreApplicationDifferences: [{jsonPointers: [/spec/source/targetRevision]}]":                                   false,
		`ignoreApplicationDifferences: [{jqPathExpressions: ['.spec.sources[] | select(.chart == "a").targetRevision']}]`: false,
		`ignoreApplicationDifferences: [{jqPathExpressions: ['.spec.sources[] | select(.chart == "a") | .kustomize']}]`:   true,
		"ignoreApplicationDifferences: [{jsonPointers: [/spec/source/kustomize/patches]}]":                                false,
		"ignoreApplicationDifferences: [{name: other, jsonPointers: [/spec/source/kustomize]}]":                           false,
	} {
		application, err := synced(t, []settings.ApplicationUpdate{{Update: settings.Update{KustomizeImage: "app"}}},
			argoObject(t, "Application", owned), argoObject(t, "ApplicationSet", "spec: {"+set+"}"))
		assert.Equal(t, []bool{stays, stays}, []bool{err == nil, application["operation"] != nil}, "%s: %v", set, err)
	}
}
