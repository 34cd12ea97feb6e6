package adopt

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
)

func TestAFieldManagerWithNoNameIsPutInWords(t *testing.T) {
	objects, err := kube.Objects([]byte(`{apiVersion: v1, kind: Pool, metadata: {name: pool, managedFields: [
		{manager: unknown, operation: Update, fieldsType: FieldsV1, fieldsV1: {"f:spec": {"f:sandboxTemplateRef": {}}}}]}}`))
	require.NoError(t, err)
	assert.Equal(t, []string{"a program that gave no name"}, owners(objects[0]))
}
