package e2e

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

func withVolume(spec scene.Spec) scene.Spec {
	return spec.With("volumeClaimTemplates: [{metadata: {name: work}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]")
}

func TestAChangeOfImageAloneRolls(t *testing.T) {
	s := together(t)
	s.givenWatched(plain(), 2, "")
	before := s.status("pool").Revision
	s.expectRoll("pool", func() { s.putTemplate("agent", plain().Tag("1.37")) })
	assert.NotEqual(t, before, s.status("pool").Revision)
}

func TestAChangeOfAPodAnnotationAloneRolls(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 2")
	s.expectRoll("pool", func() {
		s.manage(revision("rev-1", plain().With("podTemplate: {metadata: {annotations: {checksum/config: b}}}")), "replicas: 2")
	})
}

func TestAChangeOfVolumesAloneRolls(t *testing.T) {
	s := together(t)
	s.givenWatched(pinned(), 1, "")
	s.expectRoll("pool", func() { s.putTemplate("agent", withVolume(pinned())) })
}

func TestNewerPodFieldsThanOurTypesRoll(t *testing.T) {
	s := together(t)
	s.needsPinnedAgentSandbox("lacks the field")
	s.givenManaged("replicas: 1")
	s.expectRoll("pool", func() {
		s.manage(revision("rev-1", plain().With("podTemplate: {spec: {hostnameOverride: box}}")), "replicas: 1")
	})
}

func TestWhatChangesNoMemberRollsNothingButAFirstPolicyDoes(t *testing.T) {
	s := together(t)
	spec := func(cpu string) scene.Spec { return plain().WithContainer("resources: {requests: {cpu: %q}}", cpu) }
	policy := "networkPolicy: {ingress: [{ports: [{port: %d}]}]}"
	s.givenWatched(spec("0.5"), 2, "")
	s.expectNoRoll("pool", func() {
		s.putTemplate("agent", spec("500m"))
		s.patch(agentsandbox.Template, "agent", "metadata: {labels: {team: a}}")
	})
	s.expectRoll("pool", func() { s.putTemplate("agent", spec("500m").With(policy, 80)) })
	s.expectNoRoll("pool", func() { s.putTemplate("agent", spec("500m").With(policy, 443)) })
}

func TestAManagedPolicyIsAppliedWithNoMemberReplaced(t *testing.T) {
	s := together(t)
	set := func(port int) {
		s.manage(revision("rev-1", plain().With("networkPolicy: {ingress: [{ports: [{port: %d}]}]}", port)), "replicas: 1")
		s.await("the policy", func() bool {
			template := s.get(agentsandbox.Template, "agent")
			return template != nil && fmt.Sprint(tree.Objects(tree.Objects(template.Object, "spec", "networkPolicy", "ingress")[0], "ports")[0]["port"]) == fmt.Sprint(port)
		})
	}
	set(80)
	s.awaitOpen("pool", "rev-1")
	members := s.memberNames("pool")
	s.awaitRolled("pool", func() { set(443) })
	assert.Equal(t, members, s.memberNames("pool"))
}

func TestAPoolThatIsPointedAtAnotherTemplateRolls(t *testing.T) {
	s := together(t)
	s.givenWatched(plain(), 2, "")
	s.putTemplate("twin", plain())
	s.expectRoll("pool", func() { s.put(scene.Pool(s.ns, "pool", "twin", 2)) })
}

func TestNeitherOurArrivalNorNewHashesRollAnything(t *testing.T) {
	s := together(t)
	s.givenWatched(plain(), 2, "")
	assert.Zero(t, s.since(0, "pool").closed)
	s.expectNoRoll("pool", func() {
		for _, name := range s.memberNames("pool") {
			s.patch(agentsandbox.Sandbox, name, "metadata: {labels: {%s: 0ddba11}}", agentsandbox.TemplateHashLabel)
		}
	})
}

// mutateSandboxes has a real admission webhook patch each new Sandbox of the story.
func (s *story) mutateSandboxes(patch func(sandbox *unstructured.Unstructured) string) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		sandbox := &unstructured.Unstructured{}
		if assert.NoError(s, json.NewDecoder(r.Body).Decode(&review)) && assert.NoError(s, sandbox.UnmarshalJSON(review.Request.Object.Raw)) {
			review.Response = &admissionv1.AdmissionResponse{
				UID: review.Request.UID, Allowed: true, Patch: []byte(patch(sandbox)), PatchType: new(admissionv1.PatchTypeJSONPatch),
			}
			assert.NoError(s, json.NewEncoder(w).Encode(review))
		}
	}))
	pair, err := tls.X509KeyPair(s.Cert, s.Key)
	s.must(err)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	server.StartTLS()
	webhook := s.create(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: %[1]s}, webhooks: [{
		name: mirror.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: %[2]q, caBundle: %[3]s},
		namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}},
		rules: [{apiGroups: [agents.x-k8s.io], apiVersions: ["*"], operations: [CREATE], resources: [sandboxes]}]}]}`,
		s.ns, server.URL, base64.StdEncoding.EncodeToString(s.Cert))
	s.Cleanup(func() {
		s.must(s.Client.Delete(s.ctx, webhook))
		server.Close()
	})
	s.poll("the webhook to take effect", func() bool {
		probe := scene.Object(agentsandbox.Sandbox, s.ns, "probe", plain())
		return s.dryRun(probe) == nil && scene.Spec(tree.Object(probe.Object, "spec")).Container()["image"] != plain().Container()["image"]
	})
}

const replaceImage = `[{"op": "replace", "path": "/spec/podTemplate/spec/containers/0/image", "value": "%s/%s"}]`

func imageOf(sandbox *unstructured.Unstructured) string {
	return path.Base(tree.Text(scene.Spec(tree.Object(sandbox.Object, "spec")).Container(), "image"))
}

func TestAWebhookThatRewritesImagesCausesOneRollForEachEdit(t *testing.T) {
	s := together(t)
	s.mutateSandboxes(func(sandbox *unstructured.Unstructured) string {
		return fmt.Sprintf(replaceImage, "mirror.example.com", imageOf(sandbox))
	})
	s.givenWatched(plain(), 2, "")
	s.expectRoll("pool", func() { s.putTemplate("agent", plain().Tag("1.37")) })
	// With a field that our types lack, upstream's hash cannot be computed, and admission is asked.
	s.expectRoll("pool", func() { s.putTemplate("agent", plain().With("podTemplate: {spec: {hostnameOverride: box}}")) })
	s.expectNoRoll("pool", func() {})
}

func TestTheBreakerStopsARollThatWouldNeverEnd(t *testing.T) {
	s := together(t)
	s.givenWatched(plain(), 2, "")
	serial := make(chan int, 1)
	serial <- 0
	s.mutateSandboxes(func(sandbox *unstructured.Unstructured) string {
		n := <-serial
		serial <- n + 1
		return fmt.Sprintf(replaceImage, fmt.Sprintf("mirror-%d.example.com", n), imageOf(sandbox))
	})
	version := s.catchUp()
	s.putTemplate("agent", plain().With("podTemplate: {spec: {hostnameOverride: box}}"))

	assert.Equal(t, v1alpha1.ReasonBreaker, s.awaitPhase("pool", v1alpha1.PhaseFailed, "still looks stale").Reason)
	s.expectNoRoll("pool", func() {})
	assert.Equal(t, 2, s.since(version, "pool").fewestReady)
}
