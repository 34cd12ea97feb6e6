package preview

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/managed"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

const (
	managedEntry = "{namespace: agents, name: pool, template: agent, replicas: 2}"
	teamsEntry   = "{namespace: agents, name: pool}"
)

// world is a cluster with the namespace agents.
type world struct {
	t      *testing.T
	client *kube.Client
}

func newWorld(t *testing.T) world {
	scheme := runtime.NewScheme()
	require.NoError(t, v1alpha1.AddToScheme(scheme))
	inner := fake.NewClientBuilder().WithScheme(scheme).WithObjects(kube.Object(snapshot.NamespaceKind, "", "agents")).Build()
	return world{t, &kube.Client{WithWatch: inner}}
}

func (w world) parse(format string, args ...any) *unstructured.Unstructured {
	objects, err := kube.Objects(fmt.Appendf(nil, format, args...))
	require.NoError(w.t, err)
	return objects[0]
}

// config has one template, agent, whose revision is also its image's tag.
func (w world) config(revision, entries string) (*unstructured.Unstructured, *settings.Settings) {
	config := w.parse(`
apiVersion: deckhouse.io/v1alpha1
kind: ModuleConfig
metadata: {name: sandbox-rollout}
spec:
  version: 1
  settings:
    templates:
      agent: {revision: %s, spec: {podTemplate: {spec: {containers: [{name: agent, image: "agent:%[1]s"}]}}}}
    pools: [%s]`, revision, entries)
	verdict := moduleconfig.Validate(config)
	require.Empty(w.t, verdict.Problems)
	return config, verdict.Settings
}

// install leaves the cluster as an operator would that has rolled out v1.
func (w world) install(entries string) {
	ctx := w.t.Context()
	config, parsed := w.config("v1", entries)
	require.NoError(w.t, w.client.Create(ctx, config))
	for _, entry := range parsed.Pools {
		object := &v1alpha1.PoolRollout{Status: v1alpha1.PoolRolloutStatus{Phase: v1alpha1.PhaseSteady}}
		object.Namespace, object.Name = entry.Namespace, entry.Name
		if entry.Managed() {
			writer := managed.Writer{Client: w.client, Entry: entry}
			_, err := writer.PutTemplate(ctx, entry.TemplateName, nil, entry.Content(), v1alpha1.Revision{})
			require.NoError(w.t, err)
			_, err = writer.PutPool(ctx, nil, rollout.WritePool{Template: entry.TemplateName, Replicas: entry.Replicas})
			require.NoError(w.t, err)
			object.Status.DeletionPolicy = entry.DeletionPolicyAfter("")
		}
		require.NoError(w.t, w.client.Create(ctx, object))
	}
}

// addTeamsPool makes a pool that points at the template live, and a template named source.
func (w world) addTeamsPool(annotations string) {
	version := agentsandbox.Pool.GroupVersion()
	require.NoError(w.t, w.client.Create(w.t.Context(), w.parse(`
apiVersion: %s
kind: SandboxWarmPool
metadata: {namespace: agents, name: pool, annotations: {%s}}
spec: {replicas: 2, sandboxTemplateRef: {name: live}}`, version, annotations)))
	require.NoError(w.t, w.client.Create(w.t.Context(), w.parse(`
apiVersion: %s
kind: SandboxTemplate
metadata: {namespace: agents, name: source, annotations: {%s: theirs}}
spec: {podTemplate: {spec: {containers: [{name: agent, image: theirs}]}}}`, version, v1alpha1.RevisionAnnotation)))
}

func (w world) failCreates(err error) {
	w.client.WithWatch = interceptor.NewClient(w.client.WithWatch, interceptor.Funcs{
		Create: func(context.Context, client.WithWatch, client.Object, ...client.CreateOption) error { return err },
	})
}

func (w world) plan(revision, entries string) []Change {
	_, next := w.config(revision, entries)
	changes, err := Changes(w.t.Context(), w.client, "operator", next, true)
	require.NoError(w.t, err)
	return changes
}

// only is a plan in which agents/pool alone changes, and has no revision to show.
func only(action Action, note string) []Change {
	return []Change{{Namespace: "agents", Pool: "pool", Order: 1, Action: action, Notes: []string{note}}}
}

func TestANewPoolIsPlannedAndNotMade(t *testing.T) {
	w := newWorld(t)
	changes := w.plan("v1", managedEntry)
	require.Len(t, changes, 1)
	assert.Equal(t, []any{Create, "", "v1", false}, []any{changes[0].Action, changes[0].From, changes[0].To, changes[0].ReplacesMembers})
	pools, err := w.client.All(t.Context(), agentsandbox.Pool)
	require.NoError(t, err)
	assert.Empty(t, pools)
}

func TestTheSettingsInForceChangeNothing(t *testing.T) {
	w := newWorld(t)
	w.install(managedEntry)
	assert.Empty(t, w.plan("v1", managedEntry))
}

func TestAChangedRevisionRollsAfterAPreflight(t *testing.T) {
	w := newWorld(t)
	w.install(managedEntry)
	changes := w.plan("v2", managedEntry)
	require.Len(t, changes, 1)
	assert.Regexp(t, `\n- +image: agent:v1\n(?s:.*)\+ +image: agent:v2\n`, changes[0].Diff)
	changes[0].Diff = ""
	assert.Equal(t, Change{
		Namespace: "agents", Pool: "pool", Order: 1, Action: Roll, From: "v1", To: "v2", ReplacesMembers: true, Preflight: true,
	}, changes[0])
}

func TestALaterStageIsListedAfterThePoolThatItWaitsFor(t *testing.T) {
	const entries = managedEntry + ", {namespace: agents, name: later, template: agent, templateName: later, replicas: 2," +
		" after: {pools: [agents/pool], approval: true}}"
	w := newWorld(t)
	w.install(entries)
	changes := w.plan("v2", entries)
	require.Len(t, changes, 2)
	assert.Equal(t, []any{"later", 2}, []any{changes[1].Pool, changes[1].Order})
	assert.Equal(t, []string{"It waits for agents/pool.", "It waits for approval."}, changes[1].Notes)
}

func TestSomeoneElsesPoolIsRefused(t *testing.T) {
	w := newWorld(t)
	w.addTeamsPool("")
	assert.Equal(t, only(Refuse, "pools[0]: SandboxWarmPool agents/pool is someone else's: "+
		"set `adopt: true` to take it over, or drop `template` to watch the pool"), w.plan("v1", managedEntry))
}

func TestATemplateThatTheAPIServerRefusesIsRefused(t *testing.T) {
	w := newWorld(t)
	w.failCreates(apierrors.NewBadRequest("unknown field"))
	assert.Equal(t, only(Refuse, "the API server refuses SandboxTemplate agents/agent: unknown field"), w.plan("v1", managedEntry))
}

func TestARightThatTheUserLacksIsAnErrorAndNoRefusal(t *testing.T) {
	w := newWorld(t)
	w.failCreates(apierrors.NewForbidden(agentsandbox.Template.GroupVersion().WithResource("sandboxtemplates").GroupResource(), "",
		errors.New(`User "ann" cannot create resource "sandboxtemplates"`)))
	_, next := w.config("v1", managedEntry)
	_, err := Changes(t.Context(), w.client, "operator", next, true)
	assert.ErrorContains(t, err, `User "ann" cannot create`)
}

func TestAGuardedPoolKeepsItsTeamsRevision(t *testing.T) {
	w := newWorld(t)
	w.addTeamsPool(v1alpha1.SourceAnnotation + ": source")
	want := only(Watch, "It is guarded: SandboxTemplate source is copied to live once it has passed the checks.")
	want[0].From, want[0].To, want[0].Preflight = "theirs", "theirs", true
	assert.Equal(t, want, w.plan("v1", teamsEntry))
}

func TestAPlanSaysWhatWillBeWrittenToGit(t *testing.T) {
	const entries = "{namespace: agents, name: staging, template: agent}, {namespace: agents, name: pool, after: {pools: [staging]}," +
		" git: {repo: 'https://example.com/deploy.git', updates: [{file: prod.yaml, key: image.tag, value: Tag}]}}"
	w := newWorld(t)
	w.addTeamsPool("")
	w.install(entries)
	changes := w.plan("v2", entries)
	require.Len(t, changes, 2)
	assert.Contains(t, changes[1].Notes, "Once staging has passed agent:v2, the operator pushes a commit to main of "+
		"https://example.com/deploy.git, which writes it into prod.yaml (image.tag).")
}

func TestAGuardWithoutItsSourceIsRefused(t *testing.T) {
	w := newWorld(t)
	w.addTeamsPool(v1alpha1.SourceAnnotation + ": absent")
	changes := w.plan("v1", teamsEntry)
	require.Len(t, changes, 1)
	assert.Equal(t, Refuse, changes[0].Action)
	assert.Contains(t, changes[0].Notes[0], "names SandboxTemplate absent, which does not exist")
}

func TestAManagedPoolThatLeavesIsDeleted(t *testing.T) {
	w := newWorld(t)
	w.install("{namespace: agents, name: pool, template: agent, replicas: 2, deletionDelay: 1h}")
	assert.Equal(t, only(Delete, "The pool and its unclaimed sandboxes are deleted after its deletionDelay, 1h0m0s."), w.plan("v1", ""))
}

func TestAPoolWithThePolicyKeepIsHandedBack(t *testing.T) {
	w := newWorld(t)
	w.install("{namespace: agents, name: pool, template: agent, replicas: 2, deletionDelay: 1h, deletionPolicy: Keep}")
	assert.Equal(t, only(Release, "It keeps running. Its lock and history are removed after its deletionDelay, 1h0m0s."), w.plan("v1", ""))
}

func TestAPoolIsKeptWhenItsEntryLooksMistyped(t *testing.T) {
	w := newWorld(t)
	w.install(managedEntry)
	kept := only(Keep, `It has no entry, and is kept until this is corrected: pools[0] names namespace "agnets", which does not exist.`)
	refused := Change{Namespace: "agnets", Pool: "pool", Order: 1, Action: Refuse, Notes: []string{"Namespace agnets does not exist."}}
	assert.Equal(t, append(kept, refused), w.plan("v1", "{namespace: agnets, name: pool, template: agent, replicas: 2}"))
}

func TestDisablingTheModuleDeletesAManagedPoolAtOnce(t *testing.T) {
	w := newWorld(t)
	w.install(managedEntry)
	_, next := w.config("v1", managedEntry)
	changes, err := Changes(t.Context(), w.client, "operator", next, false)
	require.NoError(t, err)
	assert.Equal(t, only(Delete, "The module is disabled, so the pool and its unclaimed sandboxes are deleted at once."), changes)
}
