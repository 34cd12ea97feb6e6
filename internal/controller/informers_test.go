package controller

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sync/semaphore"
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
		c := &Controller{Options: Options{Client: &kube.Client{WithWatch: lists}}, listing: semaphore.NewWeighted(2)}
		for i := range 10 {
			go func() {
				_, err := list(context.Background(), c, &source{kind: agentsandbox.Sandbox, only: fmt.Sprint("team-", i)}, snapshot.SandboxOf, nil)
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
