package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

type verdict struct {
	step   string
	result v1alpha1.Result
	says   string
}

// expectVerdicts gives each step to a new pool of its own, at a stage, and checks how it ends.
func (s *story) expectVerdicts(stage string, verdicts ...verdict) {
	s.Helper()
	var entries []string
	for i, v := range verdicts {
		list := fmt.Sprintf("%s: [{name: check, %s}]", stage, v.step)
		replicas := 1
		if stage != "verify" {
			replicas = 0
		}
		if stage == "preflight" {
			list = fmt.Sprintf("preflight: {steps: [{name: check, %s}]}", v.step)
		}
		entries = append(entries, fmt.Sprintf("name: p%[1]d, template: agent, templateName: p%[1]d, replicas: %d, %s", i, replicas, list))
	}
	s.settings(templates{"agent": revision("rev-1", nil)}, entries...)
	for i, v := range verdicts {
		st := s.awaitStatus(fmt.Sprint("p", i), "to end", func(st status) bool { return st.Phase == v1alpha1.PhaseSteady || st.Phase == v1alpha1.PhaseFailed })
		require.Len(s, st.Steps, 1, st.Message)
		assert.Equal(s, v.result, st.Steps[0].Result, "%s: %s", v.step, st.Message)
		assert.Contains(s, st.Steps[0].Message, v.says, v.step)
		assert.Equal(s, v.result != v1alpha1.ResultSuccessful, st.Locked, v.step)
	}
}

func TestStepsRunInOrderAndAWaitingOneDelaysNoLock(t *testing.T) {
	s := together(t)
	s.putTemplate("theirs", scene.NewSpec("rev-1"))
	s.put(scene.Pool(s.ns, "other", "theirs", 1))
	s.givenManaged("replicas: 1")
	const passes = "fields: [{of: Pool, path: .spec.replicas, value: 1.0}]"
	s.settings(templates{"agent": revision("rev-2", nil)}, "name: other", "name: pool, template: agent, replicas: 1,"+
		"preflight: {steps: [{name: one, "+passes+"}]}, beforeRoll: [{name: two, timeout: 9m, "+gate+"}, {name: three, "+passes+"}], verify: [{name: four, "+passes+"}]")
	results := func(st status) (list []string) {
		for _, step := range st.Steps {
			list = append(list, step.Name+" "+string(step.Result))
		}
		return list
	}
	assert.Equal(t, []string{"one Successful", "two Running", "three Pending", "four Pending"}, results(s.awaitPhase("pool", v1alpha1.PhaseRolling, `step "two"`)))

	s.awaitOpen("other", "rev-1")
	s.expectRoll("other", func() { s.putTemplate("theirs", scene.NewSpec("rev-2")) })
	assert.Equal(t, "rev-1", witness.Marker(s.get(agentsandbox.Template, "agent")))
	s.openGate()
	assert.Equal(t, []string{"one Successful", "two Successful", "three Successful", "four Successful"}, results(s.awaitOpen("pool", "rev-2")))
}

func TestFieldsSteps(t *testing.T) {
	together(t).expectVerdicts("verify",
		verdict{`fields: [{path: '.status.conditions[?(@.type=="Ready")].status', value: "True"},
			{path: '.spec.podTemplate.spec.containers[0].env[0].value', value: "${revision}"}, {path: .spec.absent, default: 3, operator: ">", value: 2},
			{of: Pool, path: .status.readyReplicas, valueFrom: {of: Pool, path: .spec.replicas}}]`, v1alpha1.ResultSuccessful, "every comparison holds"},
		verdict{"timeout: 1s, fields: [{of: Pool, path: .spec.replicas, value: 2}]", v1alpha1.ResultFailed, ".spec.replicas is 1, and should be == 2"},
		verdict{"timeout: 1s, fields: [{path: .spec.absent, value: 2}]", v1alpha1.ResultFailed, "has no .spec.absent"})
}

func TestAFieldsStepSaysWhenWeMayNotReadItsObject(t *testing.T) {
	s := together(t)
	s.expectVerdicts("verify", verdict{"fields: [{object: {apiVersion: v1, kind: ServiceAccount, name: default}, path: .a, value: 2}]", v1alpha1.ResultError, "forbidden"})
}

// The simulated node runs these commands on this machine, and reports an exit code as its own
// error. kubelet_test.go runs them in a container.
func TestExecSteps(t *testing.T) {
	s := together(t)
	s.expectVerdicts("preflight",
		verdict{`exec: {command: [sh, -c, 'test "$0,$1" = "rev-1,a \${pool}"', "${revision}", "a ${pool}"]}`, v1alpha1.ResultSuccessful, "exited with 0"},
		verdict{`timeout: 3s, exec: {command: [sh, -c, "exit 3"]}`, v1alpha1.ResultError, "exit status 3"},
		verdict{`timeout: 2s, exec: {command: [sleep, "5"]}`, v1alpha1.ResultFailed, "still running"},
		verdict{`timeout: 2s, exec: {command: ["true"], container: absent}`, v1alpha1.ResultError, "absent"})
}

var jobKind = batchv1.SchemeGroupVersion.WithKind("Job")

func TestAJobThatFailsSaysWhy(t *testing.T) {
	s := together(t)
	s.expectVerdicts("preflight", verdict{job(cluster.TagCrash, "0s", ""), v1alpha1.ResultFailed, `container "check" exited with 1`})
	s.awaitNoPreflight()
	pods := s.stepPods()
	require.Len(t, pods, 1, "it outlasts the preflight, for its log")
	assert.Contains(t, s.status("p0").Message, "kubectl logs -n "+s.ns+" "+pods[0].Name)
	assert.NotContains(t, fmt.Sprint(s.status("p0")), "the check said no", "that is from its log")
}

func TestAJobIsLetInToldOfTheSandboxAndNotMadeTwice(t *testing.T) {
	s := alone(t)
	s.givenManaged("replicas: 1")
	entry := "replicas: 1, preflight: {steps: [{name: smoke, " + job(scene.Tag, "6s", "once: true") + "}]}"
	s.manage(revision("rev-2", nil), entry)
	s.poll("the Job", func() bool { return s.created("jobs") > 0 })

	jobs, err := s.Client.All(s.ctx, jobKind, client.InNamespace(s.ns))
	s.must(err)
	env := map[string]any{}
	for _, variable := range tree.Objects(tree.Objects(jobs[0].Object, "spec", "template", "spec", "containers")[0], "env") {
		env[tree.Text(variable, "name")] = variable["value"]
	}
	sandbox := s.get(agentsandbox.Sandbox, s.runningStep("pool").Sandbox)
	assert.Equal(t, map[string]any{"POOL_NAMESPACE": s.ns, "POOL_NAME": "pool", "TARGET_REVISION": "rev-2",
		"SANDBOX_NAME": sandbox.GetName(), "SANDBOX_ADDRESS": tree.Get[[]any](sandbox.Object, "status", "podIPs")[0]}, env)
	assert.Equal(t, 1, s.created("networkpolicies"))

	s.restartOperator()
	s.awaitOpen("pool", "rev-2")
	s.manage(revision("rev-3", nil), entry)
	s.awaitOpen("pool", "rev-3")
	assert.Equal(t, 1, s.created("jobs"))
	s.poll("only the pool's own policy to be left", func() bool { return s.policies() == 1 })
}

func TestPrometheusStepsNeverPassWithoutData(t *testing.T) {
	s := together(t)
	server := s.prometheus()
	target, err := url.Parse(server.URL)
	s.must(err)
	guarded := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer sesame" {
			http.Error(w, "who is it?", http.StatusUnauthorized)
			return
		}
		// kube-rbac-proxy takes a POST for `create`, which the token's role lacks.
		if r.Method != http.MethodGet {
			http.Error(w, "only get is allowed", http.StatusForbidden)
			return
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer guarded.Close()
	ca, err := certutil.EncodeCertificates(guarded.Certificate())
	s.must(err)
	s.create("{apiVersion: v1, kind: Secret, metadata: {name: prometheus}, stringData: {token: sesame, ca.crt: %q}}", ca)
	s.create("{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {token: sesame}}")

	step := func(address, query, more string) string {
		return fmt.Sprintf("prometheus: {address: %q, query: %q, condition: '== 1', interval: 1s, %s}", address, query, more)
	}
	s.expectVerdicts("beforeRoll",
		verdict{step(server.URL, `d8_sandbox_rollout_locked{namespace="${namespace}", pool="${pool}"}`, "count: 3"), v1alpha1.ResultSuccessful, "measurement 3 of 3"},
		verdict{step(guarded.URL, "vector(1)", "secretName: prometheus"), v1alpha1.ResultSuccessful, "is 1"},
		verdict{step(guarded.URL, "vector(1)", "secretName: token, insecureSkipVerify: true"), v1alpha1.ResultSuccessful, "is 1"},
		verdict{step(server.URL, "vector(2)", ""), v1alpha1.ResultFailed, "is 2, and should be == 1"},
		verdict{"timeout: 2s, " + step(server.URL, "no_such_series", ""), v1alpha1.ResultInconclusive, "no data"},
		verdict{"timeout: 2s, " + step(server.URL, "vector(0) / 0", ""), v1alpha1.ResultInconclusive, "NaN"},
		verdict{"timeout: 2s, " + step(guarded.URL, "vector(1)", ""), v1alpha1.ResultError, "certificate"},
		verdict{"timeout: 2s, " + step("http://127.0.0.1:"+cluster.FreePort(), "vector(1)", ""), v1alpha1.ResultError, "connection refused"})
}

func TestAnAnalysisStepSaysThatArgoRolloutsIsAbsent(t *testing.T) {
	if *slow {
		t.Skip("the slow tests install it")
	}
	together(t).expectVerdicts("beforeRoll", verdict{"analysisTemplate: {name: is}", v1alpha1.ResultError, "install Argo Rollouts"})
}

// runArgoRollouts runs its real controller until the story ends.
func (s *story) runArgoRollouts() {
	source, err := s.Source(s.ctx, "argo-rollouts", "github.com/argoproj/argo-rollouts")
	s.must(err)
	s.must(s.ApplyFiles(s.ctx, filepath.Join(source, "manifests", "crds", "*-crd.yaml")))
	kubeconfig, err := s.InstallAccount(s.ctx, "argo-rollouts", "argo-rollouts", filepath.Join(source, "manifests", "install.yaml"))
	s.must(err)
	argo, err := s.RunToolAs(s.ctx, kubeconfig, "argo-rollouts", "--controllers=analysis", "--leader-elect=false", "--metricsport="+cluster.FreePort(), "--healthzPort="+cluster.FreePort())
	s.must(err)
	s.Cleanup(func() { argo.Stop(sigkill) })
}

func TestAnalysisStepsRunOnArgoRollouts(t *testing.T) {
	needsSlow(t)
	s := together(t)
	s.runArgoRollouts()
	const template = `{apiVersion: argoproj.io/v1alpha1, kind: %s, metadata: {name: %s}, spec: {args: [{name: value}, {name: pool, value: none}],
		metrics: [{name: is, successCondition: 'result[0] == 1', provider: {prometheus: {address: %q, query: 'vector({{args.value}})'}}}]}}`
	s.create(template, "AnalysisTemplate", "is", s.prometheus().URL)
	s.create(template, "ClusterAnalysisTemplate", s.ns, s.prometheus().URL)
	s.expectVerdicts("beforeRoll",
		verdict{"analysisTemplate: {name: is, args: {value: 1, pool: '${pool}'}, labels: {team: a}, annotations: {note: b}}", v1alpha1.ResultSuccessful, "succeeded"},
		verdict{"analysisTemplate: {name: " + s.ns + ", clusterScope: true, args: {value: 2}}", v1alpha1.ResultFailed, `Metric "is" assessed Failed`},
		verdict{"analysisTemplate: {name: is}", v1alpha1.ResultError, `argument "value"`},
		verdict{"analysisTemplate: {name: absent}", v1alpha1.ResultError, "does not exist"})
	assert.Equal(t, 2, s.created("analysisruns"))
	runs, err := s.Client.All(s.ctx, schema.FromAPIVersionAndKind("argoproj.io/v1alpha1", "AnalysisRun"), client.InNamespace(s.ns))
	s.must(err)
	assert.Contains(t, fmt.Sprint(runs[0].Object["spec"]), "name:pool value:p0")
	assert.Equal(t, []string{"a", "b"}, []string{runs[0].GetLabels()["team"], runs[0].GetAnnotations()["note"]})
	assert.True(t, strings.HasPrefix(runs[0].GetName(), "p0-"))
}

func TestOnlyTheSettingsDefineAStepAndOnlyTheOperatorReportsOnIt(t *testing.T) {
	s := together(t)
	var queried atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { queried.Store(true) }))
	defer server.Close()
	s.givenManaged("replicas: 1")
	s.manage(revision("rev-2", nil), "replicas: 1, verify: [{name: go, timeout: 9m, "+gate+"}]")
	s.awaitPhase("pool", v1alpha1.PhaseVerifying, `step "go"`)
	id := s.runningStep("pool").ID

	object, editor := kube.Object(v1alpha1.PoolRolloutKind, s.ns, "pool"), s.as("edit")
	report := fmt.Sprintf(`{"id": %q, "result": "Successful"}`, id)
	s.must(editor.Patch(s.ctx, object, kube.MergePatch(scene.YAML("metadata: {annotations: {%s: %q}}", "sandbox.deckhouse.io/step-report", report))))
	assert.True(t, apierrors.IsForbidden(editor.Delete(s.ctx, s.storedRecord("pool"))))
	s.must(s.Client.Status().Patch(s.ctx, object, kube.MergePatch(scene.YAML(`status: {steps: [{stage: verify, name: go, result: Successful, checksum: x}],
		memory: {step: {id: other, definition: {name: q, timeout: 60000000000, prometheus: {address: %q, query: up, condition: "> 0"}}}}}`, server.URL))))
	s.leaveAlone(3)
	s.catchUp()
	st := s.status("pool")
	assert.Equal(t, []any{true, v1alpha1.ResultRunning, id}, []any{st.Locked, st.Steps[0].Result, s.runningStep("pool").ID})
	assert.False(t, queried.Load())
	s.openGate()
	s.awaitOpen("pool", "rev-2")
}
