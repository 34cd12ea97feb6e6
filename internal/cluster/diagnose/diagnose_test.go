package diagnose

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/diagnosis"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

func TestSandbox(t *testing.T) {
	waiting := func(reason, message string) string {
		return "containerStatuses: [{name: a, state: {waiting: {reason: " + reason + ", message: " + message + "}}}]"
	}
	// A case without a status has no Pod, and an event is its reason and message.
	for name, c := range map[string]struct{ upstream, status, event, reason, says string }{
		"quota":          {`pods "a" is forbidden: exceeded quota: q`, "", "", diagnosis.Quota, "strategy.maxUnavailable"},
		"RuntimeClass":   {`pods "a" is forbidden: pod rejected: RuntimeClass "x" not found`, "", "", diagnosis.MissingObject, "runtimeClassName"},
		"admission":      {`admission webhook "w" denied the request: no`, "", "", diagnosis.Refused, "denied the request: no"},
		"invalid":        {`Pod "a" is invalid: spec`, "", "", diagnosis.InvalidPod, "correct the template"},
		"no such image":  {"", waiting("ImagePullBackOff", "Back-off"), "Failed Failed to pull image: not found", diagnosis.BadImage, `cannot pull image "x:1" (Failed to pull`},
		"registry down":  {"", waiting("ErrImagePull", "i/o timeout"), "", diagnosis.PullFailing, "i/o timeout"},
		"missing Secret": {"", waiting("CreateContainerConfigError", "secret x not found"), "", diagnosis.MissingObject, "secret x not found"},
		"missing volume": {"", waiting("ContainerCreating", "''"), "FailedMount configmap x not found", diagnosis.MissingObject, "configmap x not found"},
		"a first crash":  {"", "containerStatuses: [{name: a, restartCount: 1, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}}]", "", diagnosis.Crashing, "code 137 (OOMKilled)"},
		"a crash loop":   {"", "initContainerStatuses: [{name: i, restartCount: 3, lastState: {terminated: {exitCode: 1}}}]", "", diagnosis.CrashLoop, `container "i"`},
		"probe":          {"", "phase: Running", "Unhealthy Readiness probe failed: 500", diagnosis.ProbeFailing, "failed: 500"},
		"unschedulable":  {"", "conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: 0/3 nodes}]", "", diagnosis.Unschedulable, "0/3 nodes"},
		"evicted":        {"", "phase: Failed, reason: Evicted, containerStatuses: [{state: {terminated: {exitCode: 137}}}]", "", diagnosis.PodLost, "Evicted"},
		"preempted":      {"", "conditions: [{type: DisruptionTarget, status: 'True', reason: PreemptionByScheduler}], containerStatuses: [{state: {terminated: {exitCode: 137}}}]", "", diagnosis.Disrupted, "PreemptionByScheduler"},
		"a sysctl":       {"", "phase: Failed, reason: SysctlForbidden", "", diagnosis.Refused, "correct the template"},
		"no attachment":  {"", waiting("ContainerCreating", "''"), "FailedAttachVolume Multi-Attach error", diagnosis.Crashing, "Multi-Attach"},
		"volume quota":   {`persistentvolumeclaims "a" is forbidden: exceeded quota: q`, "", "", diagnosis.Quota, "one more PersistentVolumeClaim"},
		"init is done":   {"Pod is Pending", "containerStatuses: [{name: a}], initContainerStatuses: [{name: i, state: {terminated: {exitCode: 0}}}]", "", diagnosis.Starting, "Pod is Pending"},
		"a long message": {strings.Repeat("é", 9000), "", "", diagnosis.Starting, "é…)"},
	} {
		sandbox := &unstructured.Unstructured{Object: tree.Map{"status": tree.Map{"conditions": []any{tree.Map{"type": "Ready", "message": c.upstream}}}}}
		var pod *corev1.Pod
		if c.status != "" {
			require.NoError(t, yaml.Unmarshal([]byte("{spec: {nodeName: node, containers: [{name: a, image: 'x:1'}]}, status: {"+c.status+"}}"), &pod))
		}
		var event corev1.Event
		event.Reason, event.Message, _ = strings.Cut(c.event, " ")
		found := Sandbox(Evidence{Sandbox: sandbox, Pod: pod, Events: []corev1.Event{event}})
		assert.Equal(t, c.reason, found.Reason, name)
		assert.Contains(t, found.Message, c.says, name)
	}
}

func TestAContainerThatHasExited(t *testing.T) {
	const exited = "containerStatuses: [{name: a, state: {terminated: {exitCode: 3, reason: Error, message: its last words}}}]"
	podOf := func(spec, status string) (pod *corev1.Pod) {
		require.NoError(t, yaml.Unmarshal([]byte("{metadata: {uid: one}, spec: {"+spec+"}, status: {"+status+"}}"), &pod))
		return pod
	}
	never, fromLog := "restartPolicy: Never", "containers: [{name: a, terminationMessagePolicy: FallbackToLogsOnError}]"
	for name, c := range map[string]struct {
		evidence     Evidence
		reason, says string
	}{
		"and is restarted":    {Evidence{Pod: podOf("", exited)}, diagnosis.Crashing, "keeps exiting with code 3 (Error: its last words)"},
		"and ended its Pod":   {Evidence{Pod: podOf(never, "phase: Failed, "+exited)}, diagnosis.Exited, "has exited with code 3"},
		"while another runs":  {Evidence{Pod: podOf(never, "phase: Running, "+exited)}, diagnosis.Exited, "has exited with code 3"},
		"with its log in tow": {Evidence{Pod: podOf(fromLog, exited)}, diagnosis.Crashing, "code 3 (Error):"},
		"in a deleted Pod":    {Evidence{Recreated: &Recreated{Pod: podOf(never, "phase: Failed, "+exited)}}, diagnosis.Recreated, "code 3"},
		"in one that is past": {Evidence{Recreated: &Recreated{}}, diagnosis.Recreated, "set failedPodPolicy to Retain"},
		"because of its node": {Evidence{Recreated: &Recreated{Pod: podOf(never, "phase: Failed, reason: Evicted")}}, diagnosis.Disrupted, "Evicted"},
	} {
		c.evidence.Sandbox = &unstructured.Unstructured{}
		found := Sandbox(c.evidence)
		assert.Equal(t, c.reason, found.Reason, name)
		assert.Contains(t, found.Message, c.says, name)
		assert.NotNil(t, found.Pod, name)
	}
}
