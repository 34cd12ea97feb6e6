package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

// onKubelet begins a story that needs containers to really run.
func onKubelet(t *testing.T) *story {
	if shared.Simulated() {
		t.Skip("needs a real node: run with -cluster KUBECONFIG")
	}
	t.Parallel()
	return begin(t, shared)
}

func (s *story) bootedAs(sandbox *unstructured.Unstructured) string {
	return s.shell(sandbox.GetName(), "cat /tmp/template-revision")
}

func (s *story) shell(sandbox, script string) string {
	kubectl, err := s.Path(s.ctx, "kubectl")
	s.must(err)
	result := s.run(s.command(kubectl, "exec", "-n", s.ns, sandbox, "--", "sh", "-c", script))
	assert.Zero(s, result.code, result.err)
	return result.out
}

func TestKubeletAClaimAfterTheUnlockBootedTheNewRevision(t *testing.T) {
	s := onKubelet(t)
	s.givenManaged("replicas: 2")
	before := s.claim("pool")
	s.awaitReady("pool", 2)
	s.expectRoll("pool", func() { s.manage(revision("rev-2", nil), "replicas: 2") })
	assert.Equal(t, "rev-2", s.bootedAs(s.claim("pool").Sandbox))
	assert.Equal(t, "rev-1", s.bootedAs(before.Sandbox))
}

func TestKubeletExecRunsInThePreflightSandbox(t *testing.T) {
	onKubelet(t).expectVerdicts("preflight",
		verdict{`exec: {command: [grep, -Fx, "${revision}", /tmp/template-revision]}`, v1alpha1.ResultSuccessful, "exited with 0"},
		verdict{`exec: {command: [cat, /absent]}`, v1alpha1.ResultFailed, "exited with 1"},
		verdict{`exec: {command: [absent]}`, v1alpha1.ResultError, "executable file not found"})
}

func TestKubeletAJobReachesThePreflightSandbox(t *testing.T) {
	s := onKubelet(t)
	serves := plain().WithContainer(`{command: [sh, -c, 'echo -n "$TEMPLATE_REVISION" >/tmp/revision && httpd -f -p 8080 -h /tmp'], readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}}`)
	fetch := func(page string) string {
		return fmt.Sprintf(`replicas: 0, preflight: {steps: [{name: smoke, job: {spec: {template: {spec: {containers: [{name: check, image: "%s:%s",
			command: [sh, -c, 'test "$(wget -qO- http://$SANDBOX_ADDRESS:8080/%s)" = "$TARGET_REVISION"']}]}}}}}]}`, scene.Image, scene.Tag, page)
	}
	s.manage(revision("rev-1", serves), fetch("revision"))
	assert.Equal(t, v1alpha1.ResultSuccessful, s.awaitOpen("pool", "rev-1").Steps[0].Result)
	s.manage(revision("rev-2", serves), fetch("absent"))
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "see kubectl logs")
	s.awaitNoPreflight()
	assert.Contains(t, s.logOfFailedStep("pool"), "404 Not Found")
}

func TestKubeletTheMessageQuotesTheCause(t *testing.T) {
	for says, spec := range map[string]scene.Spec{
		`cannot pull image "` + scene.Image + `:missing"`: plain().Tag(cluster.TagMissing),
		"keeps exiting with code 3":                       plain().Unprobed().WithContainer("command: [sh, -c, 'sleep 1; exit 3']"),
		`persistentvolumeclaim "absent" not found`:        plain().With("podTemplate: {spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: absent}}]}}"),
		"hostPath type check failed":                      plain().With("podTemplate: {spec: {volumes: [{name: v, hostPath: {path: /absent, type: Directory}}]}}").WithContainer("volumeMounts: [{name: v, mountPath: /v}]"),
		"executable file not found":                       plain().WithContainer("command: [absent]"),
		"runAsNonRoot":                                    plain().WithContainer("securityContext: {runAsNonRoot: true}"),
		"forbidden sysctl":                                plain().With("podTemplate: {spec: {securityContext: {sysctls: [{name: net.core.somaxconn, value: '9'}]}}}"),
		"Readiness probe failed":                          plain().WithContainer("readinessProbe: {exec: {command: ['false']}, periodSeconds: 1}"),
		`secret "absent" not found`:                       plain().WithContainer("envFrom: [{secretRef: {name: absent}}]"),
		`configmap "absent" not found`:                    plain().With("podTemplate: {spec: {volumes: [{name: v, configMap: {name: absent}}]}}").WithContainer("volumeMounts: [{name: v, mountPath: /v}]"),
	} {
		t.Run(says, func(t *testing.T) {
			s := onKubelet(t)
			s.givenManaged("replicas: 1")
			members := s.memberNames("pool")
			s.manage(revision("rev-2", spec), "replicas: 1, strategy: {progressDeadlineSeconds: 30}")
			t.Log(s.awaitPhase("pool", v1alpha1.PhaseFailed, says).Message)
			assert.Equal(t, members, s.memberNames("pool"))
		})
	}
}

func TestKubeletAnEvictedPreflightIsRunAgain(t *testing.T) {
	s := onKubelet(t)
	s.givenManaged("replicas: 1")
	slow := plain().WithContainer("readinessProbe: {exec: {command: ['true']}, initialDelaySeconds: 8, periodSeconds: 1}").With("podTemplate: {spec: {terminationGracePeriodSeconds: 2}}")
	s.manage(revision("rev-2", slow), "replicas: 1")
	s.evict(s.awaitPreflightPod(func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning }))
	assert.Len(t, s.awaitOpen("pool", "rev-2").History, 2)
}

func TestKubeletARollbackNamesTheConfigMapThatWasPruned(t *testing.T) {
	s := onKubelet(t)
	s.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: pruned, annotations: {%s: 'false'}}}", v1alpha1.PinAnnotation)
	s.manage(revision("rev-1", plain().WithContainer("envFrom: [{configMapRef: {name: pruned}}]")), "replicas: 1")
	s.awaitOpen("pool", "rev-1")
	s.remove(configMapKind, "pruned")
	s.manage(revision("rev-2", nil), "replicas: 1, verify: [{name: smoke, timeout: 1s, "+gate+"}]")
	t.Log(s.awaitPhase("pool", v1alpha1.PhaseFailed, `configmap "pruned" not found`).Message)
}

func TestKubeletPrePullNeedsNoShellAndPassesTheRestrictedStandard(t *testing.T) {
	s := onKubelet(t)
	s.patch(snapshot.NamespaceKind, "/"+s.ns, "metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}")
	s.terms.SkipsPreflight = true
	const entry = "replicas: 0, preflight: {enabled: false}, prePull: {timeout: 20s}"
	s.manage(revision("rev-1", nil), entry)
	assert.Regexp(t, `^([1-9]\d*) of \d+ nodes have the new images$`, s.awaitOpen("pool", "rev-1").Steps[0].Message)
	s.manage(revision("rev-2", plain().Tag(cluster.TagMissing)), entry)
	assert.Regexp(t, `going on after 20s: 0 of \d+ nodes have the new images; left: \w`, s.awaitOpen("pool", "rev-2").Steps[0].Message)
	s.awaitNoPods()
}

func TestKubeletTrackConfigRenewsThePoolAndSparesItABadSecret(t *testing.T) {
	s := onKubelet(t)
	s.putPassword("first")
	spec := readingConfig("rev-1").WithContainer(`command: [sh, -c, 'echo -n "$PASSWORD" >/tmp/template-revision && sleep infinity']`)
	s.givenWatched(spec, 1, `trackConfig: true, preflight: {steps: [{name: valid, exec: {command: [sh, -c, 'test "$PASSWORD" != bad']}}]}`)
	s.awaitTracked()
	s.expectRenewal(func() { s.putPassword("second") })
	s.putPassword("bad")
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "the restart failed")
	assert.Equal(t, "second", s.bootedAs(s.members("pool")[0]))
}

func TestKubeletASuspendedSandboxResumesOnTheNewRevisionWithItsFilesAndNoToken(t *testing.T) {
	s := onKubelet(t)
	s.terms.UpdatesSuspended = true
	for _, name := range []string{"asleep", "awake"} {
		volume := s.create(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[1]s-%[2]s}, spec: {storageClassName: %[1]s, accessModes: [ReadWriteOnce],
			capacity: {storage: 1Mi}, hostPath: {path: /tmp/%[1]s-%[2]s, type: DirectoryOrCreate}}}`, s.ns, name)
		t.Cleanup(func() { s.must(s.Client.Delete(s.ctx, volume)) })
	}
	spec := takingVariables("").WithContainer("volumeMounts: [{name: v, mountPath: /v}]").
		With("volumeClaimTemplates: [{metadata: {name: v}, spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}]", s.ns)
	// A preflight would use up one of the two volumes.
	const entry = "replicas: 0, preflight: {enabled: false}, claimed: {updateSuspended: true}"
	s.manage(revision("rev-1", spec), entry)
	s.awaitOpen("pool", "rev-1")
	for _, name := range []string{"asleep", "awake"} {
		s.claimWith(name, withVariable)
		s.awaitClaimed(name)
	}
	s.shell("asleep", "echo -n kept >/v/file")
	s.suspend("asleep")

	s.manage(revision("rev-2", spec), entry)
	s.awaitUpdated("asleep", "rev-2")
	s.patch(agentsandbox.Sandbox, "asleep", "spec: {operatingMode: Running}")
	s.awaitClaimed("asleep")
	assert.Equal(t, "rev-2 one kept no token\n", s.shell("asleep", "echo $TEMPLATE_REVISION $SESSION $(cat /v/file) $(ls /var/run/secrets/kubernetes.io || echo no token)"))
	assert.Equal(t, "rev-1", s.bootedAs(s.get(agentsandbox.Sandbox, "awake")))
	assert.Regexp(t, "awake pool .* Running Outdated rev-1 .*sha256:", s.plugin("claims pool"))
}
