package managed

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

var errPolicy = apierrors.NewForbidden(schema.GroupResource{}, "agents", errors.New("against policy"))

func parse(t *testing.T, text string) (parsed tree.Map) {
	require.NoError(t, yaml.Unmarshal([]byte(text), &parsed))
	return parsed
}

func newCluster(admission interceptor.Funcs) *kube.Client {
	return &kube.Client{WithWatch: fake.NewClientBuilder().WithScheme(runtime.NewScheme()).WithInterceptorFuncs(admission).Build()}
}

func add(t *testing.T, c *kube.Client, kind schema.GroupVersionKind, text string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: parse(t, text)}
	object.SetGroupVersionKind(kind)
	object.SetNamespace("team")
	object.SetName("agents")
	require.NoError(t, c.Create(t.Context(), object))
	return object
}

func read(t *testing.T, c *kube.Client, kind schema.GroupVersionKind) *unstructured.Unstructured {
	object, err := c.Find(t.Context(), kind, "team", "agents")
	require.NoError(t, err)
	return object
}

func newEntry() *settings.Pool {
	return &settings.Pool{Namespace: "team", Name: "agents", TemplateName: "agents", Template: "agent"}
}

func someContent(t *testing.T) settings.Content {
	return settings.Content{Template: settings.Template{Spec: parse(t, "podTemplate: {spec: {containers: [{name: a, image: new}]}}")}}
}

const marked = `metadata:
  labels: {module: sandbox-rollout, sandbox.deckhouse.io/role: managed, app.kubernetes.io/instance: SandboxRollout, team: a}
  annotations:
    sandbox.deckhouse.io/digest: sum
    sandbox.deckhouse.io/revision: v1
    argocd.argoproj.io/compare-options: IgnoreExtraneous
  managedFields:
  - manager: sandbox-rollout
    fieldsV1:
      f:metadata:
        f:labels: {f:module: {}, f:sandbox.deckhouse.io/role: {}, f:app.kubernetes.io/instance: {}}
        f:annotations: {f:sandbox.deckhouse.io/digest: {}, f:sandbox.deckhouse.io/revision: {}, f:argocd.argoproj.io/compare-options: {}}
`

func TestWhatIsHandedBackCarriesNoMarkOfOurs(t *testing.T) {
	c := newCluster(interceptor.Funcs{})
	require.NoError(t, HandBack(t.Context(), c, add(t, c, agentsandbox.Template, marked)))
	template := read(t, c, agentsandbox.Template)
	assert.Equal(t, map[string]string{"team": "a"}, template.GetLabels())
	assert.Empty(t, template.GetAnnotations())
	require.Len(t, template.GetManagedFields(), 1)
	assert.Equal(t, "unknown", template.GetManagedFields()[0].Manager)
}

func TestAKeyThatSomeoneElseWroteTooStaysOnWhatIsHandedBack(t *testing.T) {
	c := newCluster(interceptor.Funcs{})
	require.NoError(t, HandBack(t.Context(), c, add(t, c, agentsandbox.Template, marked+`  - manager: helm
    fieldsV1:
      f:metadata:
        f:labels: {f:module: {}, f:sandbox.deckhouse.io/role: {}}
        f:annotations: {f:sandbox.deckhouse.io/revision: {}, f:argocd.argoproj.io/compare-options: {}}`)))
	template := read(t, c, agentsandbox.Template)
	assert.Equal(t, v1alpha1.ModuleLabels("team", "a"), template.GetLabels())
	assert.Equal(t, map[string]string{v1alpha1.RevisionAnnotation: "v1", "argocd.argoproj.io/compare-options": "IgnoreExtraneous"},
		template.GetAnnotations())
	require.Len(t, template.GetManagedFields(), 1)
	assert.Equal(t, "helm", template.GetManagedFields()[0].Manager)
}

func TestALabelThatAdmissionRequiresStaysOnWhatIsHandedBack(t *testing.T) {
	c := newCluster(interceptor.Funcs{
		Patch: func(ctx context.Context, server client.WithWatch, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
			if text, _ := patch.Data(object); strings.Contains(string(text), `instance":null`) {
				return errPolicy
			}
			return server.Patch(ctx, object, patch)
		},
	})
	require.NoError(t, HandBack(t.Context(), c, add(t, c, agentsandbox.Template, marked)))
	assert.Equal(t, map[string]string{"team": "a", "app.kubernetes.io/instance": "SandboxRollout"}, read(t, c, agentsandbox.Template).GetLabels())
}

func TestATemplateThatHasChangedSinceItWasReadIsNeitherHandedBackNorReplaced(t *testing.T) {
	c := newCluster(interceptor.Funcs{})
	stale := add(t, c, agentsandbox.Template, marked)
	require.NoError(t, c.Update(t.Context(), stale.DeepCopy()))
	assert.True(t, kube.Raced(HandBack(t.Context(), c, stale.DeepCopy())))
	_, err := Writer{Client: c, Entry: newEntry()}.PutTemplate(t.Context(), "agents", stale, someContent(t), v1alpha1.Revision{})
	assert.True(t, kube.Raced(err), err)
}

func TestATemplateLosesAFieldThatWasAddedByHandAndKeepsItsLabels(t *testing.T) {
	c := newCluster(interceptor.Funcs{})
	existing := add(t, c, agentsandbox.Template, "{metadata: {labels: {team: a}}, spec: {byHand: true}}")
	_, err := Writer{Client: c, Entry: newEntry()}.PutTemplate(t.Context(), "agents", existing, someContent(t), v1alpha1.Revision{Digest: "sum"})
	require.NoError(t, err)
	template := read(t, c, agentsandbox.Template)
	assert.Equal(t, someContent(t).Template.Spec, template.Object["spec"])
	assert.Equal(t, v1alpha1.ModuleLabels(v1alpha1.RoleLabel, v1alpha1.RoleManaged, "team", "a"), template.GetLabels())
}

func TestAPoolKeepsTheReplicasThatAnAutoscalerGaveIt(t *testing.T) {
	c := newCluster(interceptor.Funcs{})
	existing := add(t, c, agentsandbox.Pool, "spec: {replicas: 7, sandboxTemplateRef: {name: old}}")
	_, err := Writer{Client: c, Entry: newEntry()}.PutPool(t.Context(), snapshot.PoolOf(existing), rollout.WritePool{Template: "new"})
	require.NoError(t, err)
	pool := read(t, c, agentsandbox.Pool)
	assert.EqualValues(t, 7, tree.Object(pool.Object, "spec")["replicas"])
	assert.Equal(t, "new", tree.Text(pool.Object, "spec", "sandboxTemplateRef", "name"))
}

func TestADryRunWritesNothingAndTellsTheEntrysFaultFromTheClusters(t *testing.T) {
	c := newCluster(interceptor.Funcs{})
	entry := newEntry()
	_, err := DryRun(t.Context(), c, entry, someContent(t), nil, nil, nil)
	require.NoError(t, err)
	assert.Nil(t, read(t, c, agentsandbox.Template))
	assert.Nil(t, read(t, c, agentsandbox.Pool))

	entry.TemplateName = strings.Repeat("a", maxTemplateName+1)
	_, err = DryRun(t.Context(), c, entry, someContent(t), nil, nil, nil)
	assert.True(t, Refused(err), err)

	for answer, refused := range map[error]bool{errPolicy: true, apierrors.NewServiceUnavailable("busy"): false} {
		c := newCluster(interceptor.Funcs{Create: func(context.Context, client.WithWatch, client.Object, ...client.CreateOption) error { return answer }})
		_, err := DryRun(t.Context(), c, newEntry(), someContent(t), nil, nil, nil)
		require.ErrorIs(t, err, answer)
		assert.Equal(t, refused, Refused(err))
	}
}
