package steps

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

func decode[T any](t *testing.T, text string) (value T) {
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &value), text)
	return value
}

func TestAJobIsJudgedByItsOwnContainersInItsOwnPods(t *testing.T) {
	const (
		running = "{running: {}}"
		passed  = "{terminated: {exitCode: 0}}"
		failed  = "{terminated: {exitCode: 3, message: it said no}}"
		gaveUp  = "conditions: [{type: Failed, status: 'True', reason: BackoffLimitExceeded}]"
	)
	meshed := func(own, phase, metadata string) string {
		return "{metadata: {" + metadata + "}, spec: {restartPolicy: Never, containers: [{name: proxy}, {name: check}]}, status: {phase: " + phase +
			", containerStatuses: [{name: proxy, state: " + running + "}, {name: check, state: " + own + "}]}}"
	}
	byHand := "managedFields: [{manager: kubectl, fieldsV1: {'f:spec': {'f:containers': {}}}}]"
	for name, test := range map[string]struct {
		spec, status, pods string
		// result is empty while the Job has none.
		result      v1alpha1.Result
		says        string
		leftRunning bool
		toStop      int
	}{
		"its container runs":     {pods: meshed(running, "Running", "")},
		"its container succeeds": {pods: meshed(passed, "Running", ""), result: v1alpha1.ResultSuccessful, leftRunning: true},
		"its container fails":    {pods: meshed(failed, "Running", ""), toStop: 1},
		"it has been stopped":    {status: gaveUp, pods: meshed(failed, "Failed", ""), result: v1alpha1.ResultFailed, says: "exited with 3; see kubectl logs"},
		"only the injected one fails": {
			status: gaveUp, pods: meshed(passed, "Failed", ""), result: v1alpha1.ResultSuccessful, leftRunning: true,
		},
		"it needs another completion": {spec: "completions: 2", pods: meshed(passed, "Running", "")},
		"its Pod is being deleted":    {pods: meshed(failed, "Running", "deletionTimestamp: '2026-01-01T00:00:00Z'")},
		"its Pod was deleted":         {status: gaveUp, result: v1alpha1.ResultAborted, says: "someone deleted the Pod"},
		"it has adopted a Pod": {
			status: "conditions: [{type: Complete, status: 'True'}]", pods: meshed(passed, "Succeeded", byHand), result: v1alpha1.ResultAborted, says: "kubectl wrote",
		},
	} {
		t.Run(name, func(t *testing.T) {
			job := decode[batchv1.Job](t, "{metadata: {managedFields: [{manager: controller, subresource: status}]}, status: {"+test.status+"}, "+
				"spec: {template: {spec: {restartPolicy: Never, containers: [{name: check}]}}, "+test.spec+"}}")
			run := runOf(&job, decode[[]corev1.Pod](t, "["+test.pods+"]"))
			found := run.verdict(false)
			if why := run.disturbance(); why != "" {
				found = final(v1alpha1.ResultAborted, "%s", why)
			}
			if !found.final {
				found.result = ""
			}
			assert.Equal(t, []any{test.result, test.leftRunning}, []any{found.result, found.leftRunning})
			assert.Contains(t, found.message, test.says)
			assert.NotContains(t, found.message, "it said no")
			assert.Len(t, run.heldFailed, test.toStop)
		})
	}
}
