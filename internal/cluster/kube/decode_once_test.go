package kube

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
)

func TestDecodingOnceGivesWhatTheUsualClientGives(t *testing.T) {
	kind := agentsandbox.Sandbox
	object := fmt.Sprintf(`{"apiVersion": %q, "kind": "Sandbox", "metadata": {"name": "a"}, "spec": {"whole": 9007199254740993, "part": 0.5}}`, kind.GroupVersion())
	const expired = `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Expired", "message": "too old", "code": 410}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.FormValue("continue") != "":
			w.WriteHeader(http.StatusGone)
			_, _ = fmt.Fprint(w, expired)
		case r.FormValue("watch") == "true":
			_, _ = fmt.Fprintf(w, `{"type": "ADDED", "object": %s}`+"\n"+`{"type": "ERROR", "object": %s}`, object, expired)
		default:
			_, _ = fmt.Fprintf(w, `{"apiVersion": %q, "kind": "SandboxList", "metadata": {"continue": %q}, "items": [%s]}`, kind.GroupVersion(), r.RequestURI, object)
		}
	}))
	defer server.Close()
	mapper, config := meta.NewDefaultRESTMapper(nil), &rest.Config{Host: server.URL}
	mapper.Add(kind, meta.RESTScopeNamespace)
	usual, err := client.NewWithWatch(config, client.Options{Mapper: mapper})
	require.NoError(t, err)
	once, err := decodingOnce(usual, config, server.Client())
	require.NoError(t, err)

	for _, options := range [][]client.ListOption{nil, {client.InNamespace("team"), client.Limit(5), client.MatchingLabels{"a": "b"}}} {
		want, got := List(kind), List(kind)
		require.NoError(t, usual.List(t.Context(), want, options...))
		require.NoError(t, once.List(t.Context(), got, options...))
		assert.Equal(t, want, got)
	}
	assert.Equal(t, usual.List(t.Context(), List(kind), client.Continue("old")).Error(), once.List(t.Context(), List(kind), client.Continue("old")).Error())

	stream, err := once.Watch(t.Context(), List(kind))
	require.NoError(t, err)
	defer stream.Stop()
	want := List(kind)
	require.NoError(t, usual.List(t.Context(), want))
	assert.Equal(t, watch.Event{Type: watch.Added, Object: &want.Items[0]}, <-stream.ResultChan())
	assert.True(t, apierrors.IsResourceExpired(apierrors.FromObject((<-stream.ResultChan()).Object)))
	_, open := <-stream.ResultChan()
	assert.False(t, open)
}
