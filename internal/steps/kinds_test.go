package steps

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/httpstream"
	"k8s.io/apimachinery/pkg/util/httpstream/spdy"
	"k8s.io/apimachinery/pkg/util/httpstream/wsstream"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

func TestEveryKindOfStepInTheSettingsHasAKindOfItsOwnHere(t *testing.T) {
	seen := map[string]string{"steps.unknownStep": "no field"}
	for field := range reflect.TypeFor[settings.Step]().Fields() {
		var order Order
		value := reflect.ValueOf(&order.Definition).Elem().FieldByName(field.Name)
		switch value.Kind() {
		case reflect.Pointer:
			value.Set(reflect.New(field.Type.Elem()))
		case reflect.Slice:
			value.Set(reflect.MakeSlice(field.Type, 1, 1))
		default:
			continue
		}
		name := fmt.Sprintf("%T", newAttempt(nil, order, record.StepReport{}, nil).kind)
		assert.NotContains(t, seen, name, "list %s in kinds", field.Name)
		seen[name] = field.Name
	}
	newCluster(t, "name: empty").expect(v1alpha1.ResultError, "does not know the step's kind")
}

func TestFieldsPassAtOnceAndFailOnlyAtTheTimeout(t *testing.T) {
	for field, want := range map[string]struct {
		result v1alpha1.Result
		says   string
	}{
		"{of: Pool, path: .spec.replicas, value: 3}":                {v1alpha1.ResultSuccessful, "every comparison holds"},
		"{of: Pool, path: .spec.replicas, operator: '>', value: 3}": {v1alpha1.ResultFailed, "is 3, and should be > 3, at the step's timeout"},
		"{of: Pool, path: .spec.absent, value: 3}":                  {v1alpha1.ResultFailed, "has no default, at the step's timeout"},
		"{of: Pool, path: .spec.absent, default: 3, value: 3}":      {v1alpha1.ResultSuccessful, "every comparison holds"},
		"{path: .spec, value: 3}":                                   {v1alpha1.ResultInconclusive, "a Ready sandbox of v2 does not exist"},
	} {
		synctest.Test(t, func(t *testing.T) {
			report := newCluster(t, "fields: ["+field+"]").runToEnd()
			assert.Equal(t, want.result, report.Result, field)
			assert.Contains(t, report.Message, want.says)
		})
	}
}

func TestAPreflightsStepStartsAgainWhenItsPodIsDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "fields: [{path: .status.phase, value: Done}]")
		c.inPreflight()
		c.expect(v1alpha1.ResultRunning, "has no .status.phase")
		require.NoError(t, c.Delete(t.Context(), c.only(podKind)))
		c.expect(v1alpha1.ResultAborted, "evicted or deleted")
	})
}

// execCluster has an API server on which every command prints a secret, and ends with a status.
func execCluster(t *testing.T, status string) *cluster {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/api/v1/namespaces/team/pods/trial/exec", r.URL.Path)
		assert.Equal(t, []string{"check", "v2"}, r.URL.Query()["command"])
		// client-go's WebSocket drops what arrives before it has set up its streams. With SPDY the client opens them.
		if wsstream.IsWebSocketRequest(r) {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		_, err := httpstream.Handshake(r, w, []string{"v4.channel.k8s.io"})
		assert.NoError(t, err)
		says := map[string]string{corev1.StreamTypeStdout: "a secret", corev1.StreamTypeError: status}
		conn := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
			go func() {
				<-replied
				_, _ = io.WriteString(stream, says[stream.Headers().Get(corev1.StreamType)])
				_ = stream.Close()
			}()
			return nil
		})
		<-conn.CloseChan()
	}))
	t.Cleanup(server.Close)
	c := newCluster(t, "exec: {command: [check, '${revision}']}")
	c.Config = &rest.Config{Host: server.URL}
	c.inPreflight()
	return c
}

func TestACommandIsJudgedByItsExitCodeAndOnlyThePluginShowsItsOutput(t *testing.T) {
	for status, want := range map[string]v1alpha1.Result{
		`{"status": "Success"}`: v1alpha1.ResultSuccessful,
		`{"status": "Failure", "reason": "NonZeroExitCode", "details": {"causes": [{"reason": "ExitCode", "message": "3"}]}}`: v1alpha1.ResultFailed,
	} {
		c := execCluster(t, status)
		c.expect(want, "the command exited with")
		assert.NotContains(t, c.last.Message, "a secret")
		c.order.RolloutUID = ""
		c.expect(want, ": a secret")
	}
}

func TestACommandThatCannotBeRunIsTriedAgainUnlessItDoesNotExist(t *testing.T) {
	execCluster(t, `{"status": "Failure", "message": "container is starting"}`).expect(v1alpha1.ResultRunning, "cannot be run")
	execCluster(t, `{"status": "Failure", "message": "executable file not found"}`).expect(v1alpha1.ResultError, "cannot be run")
}

func TestPrometheusNeedsGoodMeasurementsInARowAndOneBadOneFails(t *testing.T) {
	values := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// As kube-rbac-proxy does.
		if r.Method != http.MethodGet || r.Header.Get("Authorization") != "Bearer token" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		assert.Equal(t, `errors{pool="agents"}`, r.FormValue("query"))
		value, warnings, _ := strings.Cut(<-values, " ")
		_, _ = fmt.Fprintf(w, `{"status": "success", "warnings": [%s], "data": {"resultType": "vector", "result": [{"value": [1, %q]}]}}`, warnings, value)
	}))
	defer server.Close()
	c := newCluster(t, `prometheus: {address: "`+server.URL+`", query: 'errors{pool="${pool}"}', condition: "< 1", count: 2, secretName: access}`)
	c.add(snapshot.SecretKind, "access", "data: {token: dG9rZW4K}")
	measure := func(value string, result v1alpha1.Result, says string) {
		values <- value
		c.expect(result, says)
	}
	measure("0", v1alpha1.ResultRunning, "measurement 1 of 2")
	measure("NaN", v1alpha1.ResultRunning, "returns NaN")
	measure("0", v1alpha1.ResultRunning, "measurement 1 of 2")
	measure(`0 "remote_read: connection refused"`, v1alpha1.ResultRunning, "only part of the data")
	measure(`0 "PromQL info: metric might not be a counter"`, v1alpha1.ResultRunning, "measurement 1 of 2")
	measure("0", v1alpha1.ResultSuccessful, "measurement 2 of 2")
	measure("5", v1alpha1.ResultFailed, "is 5, and should be < 1")
}

func TestAnAnalysisRunHasItsTemplatesMetricsAndGivesTheResult(t *testing.T) {
	for _, phase := range []v1alpha1.Result{v1alpha1.ResultSuccessful, v1alpha1.ResultFailed, v1alpha1.ResultError} {
		c := newCluster(t, "analysisTemplate: {name: outer, args: {pool: '${pool}'}, labels: {argo: second}}")
		c.add(argo.WithKind("AnalysisTemplate"), "outer", "spec: {metrics: [{name: a}], templates: [{templateName: inner}]}")
		c.add(argo.WithKind("AnalysisTemplate"), "inner", "spec: {metrics: [{name: b}], args: [{name: pool}], templates: [{templateName: outer}]}")
		c.expect(v1alpha1.ResultRunning, "has not been picked up")
		run := c.only(analysisRunKind)
		assert.Len(t, tree.Objects(run.Object, "spec", "metrics"), 2)
		assert.Equal(t, []tree.Map{{"name": "pool", "value": "agents"}}, tree.Objects(run.Object, "spec", "args"))
		assert.Equal(t, v1alpha1.ModuleLabels(v1alpha1.StepLabel, "first", "team", "a", "argo", "second"), run.GetLabels())

		c.setStatus(analysisRunKind, "phase: "+string(phase))
		c.expect(phase, "AnalysisRun team/")
		assert.False(t, c.last.LeftRunning)
		c.drop()
		assert.Empty(t, c.all(analysisRunKind))
	}
}

func TestAnAnalysisTemplateThatCannotBeRunIsAnErrorAtOnce(t *testing.T) {
	c := newCluster(t, "analysisTemplate: {name: outer}")
	c.expect(v1alpha1.ResultError, `no AnalysisRun can be made: AnalysisTemplate "outer" does not exist`)
	c.add(argo.WithKind("AnalysisTemplate"), "outer", "spec: {args: [{name: pool}]}")
	c.expect(v1alpha1.ResultError, `argument "pool" of outer has no value`)
}

func prePullCluster(t *testing.T) *cluster {
	c := newCluster(t, "{}")
	c.order.Definition.PrePull = &settings.PrePull{}
	c.order.LastImages = "agent:1 proxy:1"
	template := decode[tree.Map](t, "podTemplate: {spec: {containers: [{name: a, image: 'agent:2'}, {name: b, image: 'proxy:1'}]}}")
	c.order.Template = func(context.Context) (tree.Map, error) { return template, nil }
	return c
}

func TestPrePullPullsOnlyTheNewImagesAndThenDeletesItsDaemonSet(t *testing.T) {
	c := prePullCluster(t)
	c.expect(v1alpha1.ResultRunning, "has not started")
	containers := tree.Objects(c.only(daemonSetKind).Object, "spec", "template", "spec", "containers")
	require.Len(t, containers, 1)
	assert.Equal(t, "agent:2", containers[0]["image"])

	c.setStatus(daemonSetKind, "{observedGeneration: 1, desiredNumberScheduled: 1}")
	c.add(podKind, "puller", fmt.Sprintf(`{metadata: {labels: {%s: first}, ownerReferences: [{controller: true, uid: %q}]},
  spec: {nodeName: node-1, containers: [{name: a}]}}`, v1alpha1.StepLabel, c.last.ObjectUID))
	c.setStatus(podKind, "containerStatuses: [{state: {waiting: {reason: ImagePullBackOff}}}]")
	c.expect(v1alpha1.ResultRunning, "0 of 1 nodes have the new images; left: node-1")
	c.setStatus(podKind, "containerStatuses: [{state: {waiting: {reason: RunContainerError}}}]")
	c.expect(v1alpha1.ResultSuccessful, "1 of 1 nodes")
	assert.Empty(t, c.all(daemonSetKind))
}

func TestPrePullNeverFailsARolloutOrLeavesItsDaemonSet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := prePullCluster(t)
		report := slow.runToEnd()
		assert.Equal(t, v1alpha1.ResultSuccessful, report.Result)
		assert.Contains(t, report.Message, "going on after 1m0s")
		assert.Empty(t, slow.all(daemonSetKind))

		refused := prePullCluster(t)
		refused.refuses = func(client.Object) string { return "against policy" }
		refused.expect(v1alpha1.ResultSuccessful, "no image was pulled")

		dropped := prePullCluster(t)
		dropped.expect(v1alpha1.ResultRunning, "has not started")
		dropped.drop()
		assert.Empty(t, dropped.all(daemonSetKind))
	})
}
