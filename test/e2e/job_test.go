package e2e

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/store"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

func (s *story) stepPods() []corev1.Pod {
	var pods corev1.PodList
	s.must(s.Client.List(s.ctx, &pods, client.InNamespace(s.ns), client.HasLabels{v1alpha1.StepLabel}))
	return pods.Items
}

// awaitNewStepPod waits for a Pod of another attempt than the given one, and returns it with its Job.
func (s *story) awaitNewStepPod(earlier *corev1.Pod) (pod *corev1.Pod, job *unstructured.Unstructured) {
	s.Helper()
	s.poll("a new Job of the step, or its end", func() bool {
		st := s.status("pool")
		if (!st.Locked && st.Revision == "rev-2") || st.Phase == v1alpha1.PhaseFailed {
			s.Fatalf("the step has ended: %s", st.Message)
		}
		pods, running := s.stepPods(), s.runningStep("pool").ID
		i := slices.IndexFunc(pods, func(pod corev1.Pod) bool {
			id := pod.Labels[v1alpha1.StepLabel]
			return id == running && id != earlier.Labels[v1alpha1.StepLabel]
		})
		if i >= 0 {
			pod = &pods[i]
		}
		return i >= 0
	})
	job, err := s.Client.Find(s.ctx, jobKind, s.ns, pod.OwnerReferences[0].Name)
	s.must(err)
	return pod, job
}

// endPod reports a Pod's end, as a kubelet would.
func (s *story) endPod(pod *corev1.Pod, phase corev1.PodPhase) {
	s.must(client.IgnoreNotFound(s.Client.Status().Patch(s.ctx, pod, kube.MergePatch(scene.YAML("status: {phase: %s}", phase)))))
}

// logOfFailedStep runs the command that the message of the pool's first step gives.
func (s *story) logOfFailedStep(pool string) string {
	kubectl, err := s.Path(s.ctx, "kubectl")
	s.must(err)
	_, arguments, _ := strings.Cut(s.status(pool).Steps[0].Message, "see kubectl ")
	result := s.run(s.command(kubectl, strings.Fields(arguments)...))
	assert.Zero(s, result.code, result.err)
	return result.out
}

// injectSidecars has a real admission webhook add a container that never exits to each Pod of a step.
func (s *story) injectSidecars() {
	patch := fmt.Sprintf(`[{"op": "add", "path": "/spec/containers/0", "value": {"name": "proxy", "image": "%s:%s", "command": ["sleep", "infinity"]}}]`,
		scene.Image, scene.Tag)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if assert.NoError(s, json.NewDecoder(r.Body).Decode(&review)) {
			review.Response = &admissionv1.AdmissionResponse{
				UID: review.Request.UID, Allowed: true, Patch: []byte(patch), PatchType: new(admissionv1.PatchTypeJSONPatch),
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
		namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}, objectSelector: {matchExpressions: [{key: %[4]s, operator: Exists}]},
		rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}]}`,
		s.ns, server.URL, base64.StdEncoding.EncodeToString(s.Cert), v1alpha1.StepLabel)
	s.Cleanup(func() {
		s.must(s.Client.Delete(s.ctx, webhook))
		server.Close()
	})
	s.poll("the webhook to take effect", func() bool {
		probe := &unstructured.Unstructured{Object: scene.YAML(
			"{apiVersion: v1, kind: Pod, metadata: {name: probe, namespace: %s, labels: {%s: x}}, spec: {containers: [{name: c, image: c}]}}", s.ns, v1alpha1.StepLabel)}
		return s.dryRun(probe) == nil && len(tree.Objects(probe.Object, "spec", "containers")) == 2
	})
}

func TestKubeletAJobEndsWithItsOwnContainersBesideAnInjectedOne(t *testing.T) {
	s := onKubelet(t)
	s.injectSidecars()
	step := func(script, more string) string {
		return fmt.Sprintf(`timeout: 90s, job: {spec: {template: {spec: {terminationGracePeriodSeconds: 1,
			containers: [{name: check, image: "%s:%s", command: [sh, -c, %q]}]}}, %s}}`, scene.Image, scene.Tag, script, more)
	}
	s.expectVerdicts("beforeRoll",
		verdict{step("true", ""), v1alpha1.ResultSuccessful, "completed"},
		verdict{step("true", "completions: 2"), v1alpha1.ResultSuccessful, "completed"},
		verdict{step("echo it said no; exit 3", ""), v1alpha1.ResultFailed, `container "check" exited with 3`},
		verdict{step("exit 4", "backoffLimit: 1"), v1alpha1.ResultFailed, `container "check" exited with 4`})
	s.poll("no Pod to be left running", func() bool {
		return !slices.ContainsFunc(s.stepPods(), func(pod corev1.Pod) bool { return pod.Status.Phase != corev1.PodFailed })
	})
	assert.Len(t, s.stepPods(), 3, "the failed ones stay for their logs")
	assert.Equal(t, "it said no\n", s.logOfFailedStep("p2"))
	assert.Equal(t, 4, s.created("jobs"))
}

func TestOnlyTheJobThatWeMadeCounts(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 1")
	editor := s.as("edit")
	s.manage(revision("rev-2", nil), "replicas: 1, verify: [{name: smoke, "+job(scene.Tag, "1h", "")+"}]")
	pod, ours := s.awaitNewStepPod(&corev1.Pod{})

	t.Log("it is replaced by one that succeeds")
	s.must(editor.Delete(s.ctx, ours, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	theirs := &unstructured.Unstructured{Object: scene.YAML(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s, namespace: %s},
		spec: {template: {spec: {restartPolicy: Never, containers: [{name: check, image: "%s:%s"}]}}}}`, ours.GetName(), s.ns, scene.Image, scene.Tag)}
	s.must(editor.Create(s.ctx, theirs))
	pod, _ = s.awaitNewStepPod(pod)
	s.must(s.Client.Get(s.ctx, client.ObjectKeyFromObject(theirs), theirs))

	t.Log("a Pod of someone else's has its labels, and succeeds")
	copied := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "copied", Namespace: s.ns, Labels: pod.Labels}, Spec: pod.Spec}
	s.must(editor.Create(s.ctx, copied))
	pod, _ = s.awaitNewStepPod(pod)

	t.Log("its Pod is deleted")
	s.must(editor.Delete(s.ctx, pod))
	s.endPod(pod, corev1.PodFailed)
	pod, ours = s.awaitNewStepPod(pod)

	t.Log("it is deleted")
	s.must(editor.Delete(s.ctx, ours, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	pod, _ = s.awaitNewStepPod(pod)

	s.endPod(pod, corev1.PodSucceeded)
	assert.Len(t, s.awaitOpen("pool", "rev-2").History, 2)
}

func TestAJobThatTimesOutIsDeletedAndSaysWhatKeptIt(t *testing.T) {
	s := together(t)
	s.create(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: none}, spec: {hard: {pods: "0"}}}`)
	s.manage(revision("rev-1", nil), "replicas: 0, preflight: {enabled: false}, beforeRoll: [{name: smoke, timeout: 15s, "+job(scene.Tag, "1h", "")+"}]")
	assert.Contains(t, s.awaitPhase("pool", v1alpha1.PhaseFailed, "at the step's timeout").Message, "quota")
	s.poll("the Job to be deleted", func() bool {
		jobs, err := s.Client.All(s.ctx, jobKind, client.InNamespace(s.ns))
		return err == nil && len(jobs) == 0
	})
}

func TestOurFinishedJobsDoNotKeepAQuotaFull(t *testing.T) {
	s := together(t)
	s.create(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: jobs}, spec: {hard: {count/jobs.batch: "1"}}}`)
	entry := "replicas: 1, verify: [{name: smoke, " + job(scene.Tag, "0s", "") + "}]"
	s.givenManaged(entry)
	s.manage(revision("rev-2", nil), entry)
	s.awaitOpen("pool", "rev-2")
}

func TestAStepsObjectsHaveThePoolsLabelsAndOpenOnlyWhatIsClosed(t *testing.T) {
	s := together(t)
	const unisolated = "{networkPolicyManagement: Unmanaged, podTemplate: {spec: {dnsPolicy: ClusterFirst}}}"
	s.givenWatched(scene.NewSpec("rev-1").With(unisolated), 1,
		"preflight: {steps: [{name: smoke, "+job(scene.Tag, "1h", "")+"}]}")
	s.patch(agentsandbox.Pool, "pool", "metadata: {labels: {team: a, app: agent}}")
	s.create("{apiVersion: v1, kind: Service, metadata: {name: agent}, spec: {clusterIP: None, selector: {app: agent}}}")
	s.putTemplate("agent", scene.NewSpec("rev-2").With(unisolated))
	pod, ours := s.awaitNewStepPod(&corev1.Pod{})
	assert.Subset(t, ours.GetLabels(), map[string]string{"team": "a", "app": "agent"})
	assert.Equal(t, []string{"a", ""}, []string{pod.Labels["team"], pod.Labels["app"]})
	assert.Zero(t, s.policies(), "nothing isolates the sandbox, and a policy of ours would")

	s.create("{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}, policyTypes: [Ingress, Egress]}}")
	s.remove(jobKind, ours.GetName())
	s.awaitNewStepPod(pod)
	var policies networkingv1.NetworkPolicyList
	s.must(s.Client.List(s.ctx, &policies, client.InNamespace(s.ns), client.MatchingLabels{"team": "a"}))
	assert.Len(t, policies.Items, 2)

	s.putTemplate("agent", scene.NewSpec("rev-1").With(unisolated))
	s.awaitOpen("pool", "rev-1")
	s.poll("only the team's policy to be left", func() bool { return s.policies() == 1 })
}

func TestTheOutputOfExecIsOnlyForThoseWhoMayExec(t *testing.T) {
	s := together(t)
	const step = `exec: {command: [seq, "5000"]}`
	s.expectVerdicts("preflight", verdict{step, v1alpha1.ResultSuccessful, "exited with 0"})
	viewer := s.as("view")
	assert.ErrorContains(t, viewer.SubResource("exec").Create(s.ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.ns, Name: "any"}}, &corev1.Pod{}), "forbidden")
	for _, kind := range []schema.GroupVersionKind{v1alpha1.PoolRolloutKind, store.Kind} {
		objects, err := viewer.All(s.ctx, kind, client.InNamespace(s.ns))
		s.must(err)
		assert.NotContains(t, fmt.Sprint(objects), "4999 5000", kind.Kind)
	}

	command := s.command(filepath.Join(s.Root, "bin", "kubectl-sandbox_rollout"), "-n", s.ns, "preflight", "-f", "-", "--pool", "p0")
	command.Stdin = strings.NewReader(fmt.Sprintf(`{apiVersion: deckhouse.io/v1alpha1, kind: ModuleConfig, metadata: {name: sandbox-rollout},
  spec: {enabled: true, version: 1, settings: {pools: [{namespace: %s, name: p0, preflight: {steps: [{name: count, %s}]}}]}}}
---
{apiVersion: %s, kind: SandboxTemplate, metadata: {name: agent}, spec: {podTemplate: {metadata: {annotations: {%s: 0s}},
  spec: {containers: [{name: c, image: "%s:%s"}]}}}}`, s.ns, step, agentsandbox.Template.GroupVersion(), cluster.BootAnnotation, scene.Image, scene.Tag))
	result := s.run(command)
	assert.Contains(t, result.out, "4999 5000", result.err)
	assert.NotContains(t, result.out, " 1000 ", "only the end is kept")
}
