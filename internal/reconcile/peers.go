package reconcile

import (
	"context"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plan"
)

// peerLists reads a namespace's PoolRollouts at most once a run. That is fresh
// enough: a peer that awaits a template change stays locked until it has happened.
type peerLists struct {
	mutex sync.Mutex
	read  map[string]func() (map[string]*v1alpha1.PoolRolloutStatus, error)
}

func (l *look) refreshPeers(ctx context.Context) error {
	lists, namespace := &l.peerLists, l.key.Namespace
	lists.mutex.Lock()
	if lists.read == nil {
		lists.read = map[string]func() (map[string]*v1alpha1.PoolRolloutStatus, error){}
	}
	if lists.read[namespace] == nil {
		lists.read[namespace] = sync.OnceValues(func() (map[string]*v1alpha1.PoolRolloutStatus, error) {
			var list v1alpha1.PoolRolloutList
			err := l.Client.List(ctx, &list, client.InNamespace(namespace))
			statuses := map[string]*v1alpha1.PoolRolloutStatus{}
			for i := range list.Items {
				statuses[list.Items[i].Name] = &list.Items[i].Status
			}
			return statuses, err
		})
	}
	read := lists.read[namespace]
	lists.mutex.Unlock()

	statuses, err := read()
	fresh := make([]plan.Peer, len(l.in.Peers))
	for i, peer := range l.in.Peers {
		fresh[i] = plan.Peer{Name: peer.Name, Status: statuses[peer.Name]}
		if fresh[i].Status == nil {
			fresh[i].Status = &v1alpha1.PoolRolloutStatus{}
		}
	}
	l.in.Peers = fresh
	return err
}
