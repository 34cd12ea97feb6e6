package cache

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// heldLists answers one list for each value that it is sent.
type heldLists struct {
	client.WithWatch
	begun  atomic.Int32
	answer chan struct{}
}

func (h *heldLists) List(context.Context, client.ObjectList, ...client.ListOption) error {
	h.begun.Add(1)
	<-h.answer
	return nil
}

func TestNamespacesAreListedInTurnAndOneThatHangsGivesUpItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lists := &heldLists{answer: make(chan struct{})}
		defer close(lists.answer)
		c := New(t.Context(), Options{Client: &kube.Client{WithWatch: lists}, Mutex: &sync.Mutex{}})
		for i := range 10 {
			go func() {
				_, err := list(context.Background(), c, &informer{kind: agentsandbox.Sandbox, only: fmt.Sprint("team-", i)}, snapshot.SandboxOf)
				assert.NoError(t, err)
			}()
		}
		begun := func() int32 {
			synctest.Wait()
			return lists.begun.Load()
		}
		assert.EqualValues(t, 2, begun())
		lists.answer <- struct{}{}
		assert.EqualValues(t, 3, begun(), "after one has ended")
		time.Sleep(requestTimeout)
		assert.EqualValues(t, 5, begun(), "after two have hung")
	})
}
