package e2e

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/store"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

// requireLabels has admission refuse whatever the operator writes in the story's namespace, and any Pod, unless it has the
// label `team`. All but Pods also need the label app.kubernetes.io/instance and the annotation `owner`.
func (s *story) requireLabels() {
	s.create(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %[1]s}, spec: {
		matchConstraints: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}},
			resourceRules: [{apiGroups: ['*'], apiVersions: ['*'], operations: [CREATE, UPDATE], resources: ['*'], scope: Namespaced}],
			excludeResourceRules: [{apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: [events, sandboxes]}]},
		matchConditions: [{name: ours, expression: "object.kind == 'Pod' || request.userInfo.username.endsWith(':sandbox-rollout') ||
			object.metadata.?labels.?module.hasValue()"}],
		validations: [
			{message: it needs the label team, expression: "object.metadata.?labels.?team.hasValue()"},
			{message: it needs an instance and an owner, expression: "object.kind == 'Pod' ||
				('app.kubernetes.io/instance' in object.metadata.?labels.orValue({}) && object.metadata.?annotations.?owner.hasValue())"}]}}`, s.ns)
	binding := s.create(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s},
		spec: {policyName: %[1]s, validationActions: [Deny]}}`, s.ns)
	s.Cleanup(func() { s.must(s.Client.Delete(s.ctx, binding)) })
	s.poll("the policy to take effect", func() bool {
		probe := scene.Pool(s.ns, "probe", "probe", 0)
		probe.SetLabels(v1alpha1.ModuleLabels())
		return s.dryRun(probe) != nil
	})
}

// restricted meets the Pod Security Standard of that name, and has the label that requireLabels asks of a Pod.
func restricted(revision string) scene.Spec {
	return scene.NewSpec(revision).
		With("podTemplate: {metadata: {labels: {team: a}}}").
		With("podTemplate: {spec: {securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}}}").
		WithContainer("securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}")
}

// restrictedJob is a step's body. It has no label of its own.
func (s *story) restrictedJob() string {
	pod, err := json.Marshal(tree.Object(tree.Map(restricted("")), "podTemplate", "spec"))
	s.must(err)
	return fmt.Sprintf("job: {spec: {template: {spec: %s}}}", pod)
}

// joinMesh has a real admission webhook add a container to each new Pod of the story, as a mesh does.
func (s *story) joinMesh() {
	sidecar := restricted("").WithContainer("{name: mesh, resources: {limits: {cpu: 100m, memory: 64Mi}}}").Container()
	patch, err := json.Marshal([]tree.Map{{"op": "add", "path": "/spec/containers/-", "value": sidecar}})
	s.must(err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if assert.NoError(s, json.NewDecoder(r.Body).Decode(&review)) {
			review.Response = &admissionv1.AdmissionResponse{
				UID: review.Request.UID, Allowed: true, Patch: patch, PatchType: new(admissionv1.PatchTypeJSONPatch),
			}
			assert.NoError(s, json.NewEncoder(w).Encode(review))
		}
	}))
	pair, err := tls.X509KeyPair(s.Cert, s.Key)
	s.must(err)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	server.StartTLS()
	webhook := s.create(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: %[1]s}, webhooks: [{
		name: mesh.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: %[2]q, caBundle: %[3]s},
		namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}},
		rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}]}`,
		s.ns, server.URL, base64.StdEncoding.EncodeToString(s.Cert))
	s.Cleanup(func() {
		s.must(s.Client.Delete(s.ctx, webhook))
		server.Close()
	})
	s.poll("the webhook to take effect", func() bool {
		probe := scene.Object(corev1.SchemeGroupVersion.WithKind("Pod"), s.ns, "probe", tree.Object(tree.Map(plain()), "podTemplate", "spec"))
		return s.dryRun(probe) == nil && len(tree.Objects(probe.Object, "spec", "containers")) == 2
	})
}

// fromGit gives an object what a chart that Argo CD or Flux applies would.
func fromGit(object *unstructured.Unstructured) *unstructured.Unstructured {
	object.SetLabels(map[string]string{"team": "a", "app.kubernetes.io/instance": "agent", "helm.toolkit.fluxcd.io/name": "agent"})
	object.SetAnnotations(map[string]string{"owner": "ada", "argocd.argoproj.io/tracking-id": "agent", "meta.helm.sh/release-name": "agent"})
	return object
}

func (s *story) putTeamsPool(spec scene.Spec) {
	s.put(fromGit(scene.Object(agentsandbox.Template, s.ns, "agent", spec)))
	pool := fromGit(scene.Pool(s.ns, "pool", "agent-live", 1))
	tree.Object(pool.Object, "metadata", "annotations")[v1alpha1.SourceAnnotation] = "agent"
	s.put(pool)
}

func (s *story) allOurs(kind schema.GroupVersionKind) []unstructured.Unstructured {
	all, err := s.Client.All(s.ctx, kind, client.InNamespace(s.ns), client.MatchingLabels(v1alpha1.ModuleLabels()))
	s.must(err)
	require.NotEmpty(s, all, kind.Kind)
	return all
}

func TestAGuardedPoolRollsUnderThePoliciesOfARealCluster(t *testing.T) {
	s := together(t)
	s.terms.CanaryPercent = 100
	s.joinMesh()
	s.patch(snapshot.NamespaceKind, "/"+s.ns, "metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}")
	s.create(`{apiVersion: v1, kind: LimitRange, metadata: {name: sizes},
		spec: {limits: [{type: Container, min: {cpu: 50m, memory: 64Mi}, default: {cpu: 100m, memory: 128Mi}}]}}`)
	s.create("{apiVersion: v1, kind: ResourceQuota, metadata: {name: sizes}, spec: {hard: {limits.cpu: 10, limits.memory: 10Gi}}}")
	s.limitPods(20)
	s.requireLabels()

	s.putTeamsPool(restricted("rev-1"))
	s.settings(nil, `selector: {matchLabels: {team: a}}, prePull: {}, canary: [{weight: 100%, minClaims: 1}],
		preflight: {claim: {}, steps: [{name: job, `+s.restrictedJob()+`}, {name: held, timeout: 5m, `+gate+`}]}`)
	s.awaitPhase("pool", v1alpha1.PhasePreflight, `step "held"`)
	for _, kind := range []schema.GroupVersionKind{
		agentsandbox.Template, agentsandbox.Pool, agentsandbox.Claim, snapshot.SecretKind, v1alpha1.PoolRolloutKind, store.Kind,
	} {
		for _, ours := range s.allOurs(kind) {
			assert.NotRegexp(t, `fluxcd|helm\.sh|tracking-id|instance:agent|source-template:`, fmt.Sprint(ours.GetLabels(), ours.GetAnnotations()))
		}
	}
	assert.Len(t, s.allOurs(v1alpha1.PoolRolloutKind), 1, "the selector has picked the preflight's pool")
	s.openGate()
	s.awaitOpen("pool", "rev-1")

	s.putTemplate("agent", restricted("rev-2").Tag("1.37"))
	s.awaitCanaryMembers(1)
	s.plugin("promote pool")
	steps := fmt.Sprint(s.awaitOpen("pool", "rev-2").Steps)
	assert.Regexp(t, `[1-9]\d* of \d+ nodes have the new images`, steps)
}

func TestWhatWeHaveMadeFollowsAChangeOfTheTeamsLabels(t *testing.T) {
	s := together(t)
	s.putTemplate("agent", restricted("rev-1"))
	s.patch(agentsandbox.Template, "agent", "metadata: {labels: {dropped: soon}}")
	s.guardedPool("pool", "agent", "agent-live", 1)
	s.settings(nil, "name: pool")
	s.awaitOpen("pool", "rev-1")
	assert.Contains(t, s.get(agentsandbox.Template, "agent-live").GetLabels(), "dropped")
	for _, stored := range s.allOurs(store.Kind) {
		assert.NotContains(t, stored.GetLabels(), "dropped", "a StatefulSet that selects this label would adopt it")
	}

	s.patch(agentsandbox.Template, "agent", "metadata: {labels: {dropped: null, team: a, app.kubernetes.io/instance: agent}, annotations: {owner: ada}}")
	s.requireLabels()
	s.expectRoll("pool", func() { s.putTemplate("agent", restricted("rev-2")) })
	assert.NotContains(t, s.get(agentsandbox.Template, "agent-live").GetLabels(), "dropped")
	s.ask("pool", "pause: true")
	s.awaitPhase("pool", v1alpha1.PhasePaused, "")
}

func TestAManagedPoolHasTheLabelsOfTheWholeTemplateInItsSettings(t *testing.T) {
	s := together(t)
	s.requireLabels()
	whole := func(name string) tree.Map {
		return revision(name, fromGit(scene.Object(agentsandbox.Template, "", "agent", restricted(""))).Object)
	}
	entry := "replicas: 1, deletionPolicy: Keep, verify: [{name: job, " + s.restrictedJob() + "}]"
	s.manage(whole("rev-1"), entry)
	first := s.awaitStatus("pool", "to end", func(st status) bool { return st.Phase == v1alpha1.PhaseSteady || st.Phase == v1alpha1.PhaseFailed })
	assert.Equal(t, v1alpha1.PhaseSteady, first.Phase, first.Message)
	s.awaitOpen("pool", "rev-1")
	s.expectRoll("pool", func() { s.manage(whole("rev-2"), entry) })

	s.settings(nil)
	s.awaitLetGo("pool")
	for kind, name := range map[schema.GroupVersionKind]string{agentsandbox.Pool: "pool", agentsandbox.Template: "agent"} {
		s.expectNoMark(kind, name)
		assert.Equal(t, map[string]string{"owner": "ada"}, s.get(kind, name).GetAnnotations())
	}
}

func TestThePluginsPreflightMeetsThePoliciesThatItsTemplateMeets(t *testing.T) {
	s := together(t)
	s.requireLabels()
	text, err := fromGit(scene.Object(agentsandbox.Template, s.ns, "agent", restricted("rev-1"))).MarshalJSON()
	s.must(err)
	text = fmt.Appendf(text, `---
{apiVersion: extensions.agents.x-k8s.io/v1beta1, kind: SandboxWarmPool, metadata: {name: pool}, spec: {sandboxTemplateRef: {name: agent}}}
---
{apiVersion: deckhouse.io/v1alpha1, kind: ModuleConfig, metadata: {name: sandbox-rollout},
  spec: {enabled: true, version: 1, settings: {pools: [{selector: {}, preflight: {steps: [{name: job, %s}]}}]}}}`, s.restrictedJob())
	file := filepath.Join(t.TempDir(), "agent.yaml")
	s.must(os.WriteFile(file, append([]byte("---\n"), text...), 0o600))
	assert.Regexp(t, "the sandbox booted .*job.* completed", s.plugin("preflight -f "+file+" --as "+s.team()))
}

func TestPrePullTakesAMembersSizeWhereNothingSmallerIsAdmittedAndElseGoesOnAtOnce(t *testing.T) {
	s := together(t)
	s.create("{apiVersion: v1, kind: LimitRange, metadata: {name: sizes}, spec: {limits: [{type: Pod, min: {memory: 1Gi}}]}}")
	const entry = "replicas: 0, preflight: {enabled: false}, prePull: {}"
	s.manage(revision("rev-1", plain().WithContainer("resources: {limits: {memory: 1Gi}}")), entry)
	assert.Regexp(t, `^[1-9]\d* of \d+ nodes have the new images$`, s.awaitOpen("pool", "rev-1").Steps[0].Message)
	s.manage(revision("rev-2", plain().Tag("1.37")), entry)
	assert.Contains(t, s.awaitOpen("pool", "rev-2").Steps[0].Message, "minimum memory usage per Pod is 1Gi")
}

func TestAPreflightHasAsLongToBootAsTheTeamsPoolAllows(t *testing.T) {
	s := together(t)
	s.needsPinnedAgentSandbox("has no readinessGracePeriodSeconds")
	s.putTemplate("agent", endless())
	s.guardedPool("pool", "agent", "agent-live", 1)
	s.patch(agentsandbox.Pool, "pool", "spec: {readinessGracePeriodSeconds: 900}")
	s.settings(nil, "name: pool")
	s.terms.Unfinished = true
	s.awaitPreflightPod(func(*corev1.Pod) bool { return true })
	side := s.allOurs(agentsandbox.Pool)[0]
	assert.Equal(t, 900, snapshot.PoolOf(&side).GracePeriod)
}
