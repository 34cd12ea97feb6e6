package snapshot

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func objects(t *testing.T) []*unstructured.Unstructured {
	text, err := os.ReadFile("testdata/objects.yaml")
	require.NoError(t, err)
	var all []*unstructured.Unstructured
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		object := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte(document), &object.Object))
		all = append(all, object)
	}
	return all
}

func TestNoRowHoldsAUsersData(t *testing.T) {
	secrets := 0
	for _, object := range objects(t) {
		if row := LockOf(object); object.GetKind() == "Secret" && !row.Own {
			secrets++
			assert.Empty(t, row.Data, object.GetName())
			assert.Nil(t, row.Object, object.GetName())
		}
	}
	assert.NotZero(t, secrets)
}

func TestWhatIsAMemberAndWhichLockIsWhole(t *testing.T) {
	var members, whole []string
	for _, object := range objects(t) {
		if object.GetKind() == "Sandbox" && SandboxOf(object).Pool != "" {
			members = append(members, object.GetName())
		}
		if _, ok := LockOf(object).State("pool"); ok {
			whole = append(whole, object.GetName())
		}
	}
	assert.Equal(t, []string{"member", "empty-slot-no-hash", "lent"}, members)
	assert.Equal(t, []string{"locked", "shared"}, whole)
}

func TestAClaimIsRefusedOnlyForWhatLiesInItOrTheTemplate(t *testing.T) {
	for _, c := range []struct {
		reason, message string
		refused         bool
	}{
		{"EnvVarsInjectionRejected", `environment variable injection rejected: container "agent" uses EnvFrom sources`, true},
		{"ReconcilerError", "Error seen: environment variable injection is not allowed by the template policy", true},
		{"ReconcilerError", `Error seen: environment variable override is not allowed by the template policy for variable "A"`, true},
		{"ReconcilerError", `Error seen: target container "side" not found in template for environment variable "A"`, true},
		{"ReconcilerError", "Error seen: metadata override conflict", true},
		{"ReconcilerError", "Error seen: etcdserver: request timed out", false},
		{"TemplateNotFound", `SandboxTemplate "agent" not found`, false},
	} {
		ready := map[string]any{"type": "Ready", "status": "False", "reason": c.reason, "message": c.message}
		claim := &unstructured.Unstructured{Object: map[string]any{"status": map[string]any{"conditions": []any{ready}}}}
		assert.Equal(t, c.refused, ClaimOf(claim).Refusal != "", c.message)
	}
}
