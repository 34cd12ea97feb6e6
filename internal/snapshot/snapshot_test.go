package snapshot

import (
	"encoding/json"
	"os"
	"slices"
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

func TestShrunkObjectsGiveTheRowsOfWholeOnes(t *testing.T) {
	for _, binding := range slices.Concat(Own, Upstream, []Binding{Steps}) {
		tried := 0
		for _, object := range objects(t) {
			if object.GroupVersionKind() != binding.Kind {
				continue
			}
			tried++
			want := binding.Filter(object)
			text, err := json.Marshal(Shrink(object))
			require.NoError(t, err)
			if binding.Name != ConfigMaps.Name {
				assert.Equal(t, want, binding.Filter(&unstructured.Unstructured{Object: Shrink(object)}), "shrunk %s", object.GetName())
			}
			assert.NotContains(t, string(text), "cHJpdmF0ZQ==", "a user's data")
		}
		assert.GreaterOrEqual(t, tried, 2, binding.Name)
	}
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
