package operator

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

const secret = `{"metadata": {"name": "a", "resourceVersion": "7", "labels": {"sandbox.deckhouse.io/lock": "shared"}}, "data": {"key": "private"}}`

func TestAListIsShrunkWholeOrNotAtAll(t *testing.T) {
	const whole = `{"kind": "SecretList", "apiVersion": "v1", "items": [` + secret + `,` + secret + `], "metadata": {"resourceVersion": "9"}}`
	var out bytes.Buffer
	require.NoError(t, shrinkList(json.NewDecoder(strings.NewReader(whole)), &out, snapshot.SecretKind))
	assert.NotContains(t, out.String(), "private")
	var list unstructured.UnstructuredList
	require.NoError(t, list.UnmarshalJSON(out.Bytes()))
	assert.Equal(t, []any{"9", 2, "shared"}, []any{list.GetResourceVersion(), len(list.Items), snapshot.Locks.Filter(&list.Items[1]).(*snapshot.Lock).Label})

	for cut := range len(whole) {
		out.Reset()
		assert.Error(t, shrinkList(json.NewDecoder(strings.NewReader(whole[:cut])), &out, snapshot.SecretKind), cut)
		assert.Zero(t, out.Len())
	}
}

func TestAWatchKeepsItsBookmarksAndErrors(t *testing.T) {
	const others = `{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"8"}}}` + "\n" + `{"type":"ERROR","object":{"code":410}}` + "\n"
	var out bytes.Buffer
	assert.ErrorIs(t, shrinkEvents(json.NewDecoder(strings.NewReader(`{"type": "ADDED", "object": `+secret+"}\n"+others)), &out, snapshot.SecretKind), io.EOF)
	assert.NotContains(t, out.String(), "private")
	assert.Contains(t, out.String(), `"resourceVersion":"7"`)
	assert.True(t, strings.HasSuffix(out.String(), others))
}
