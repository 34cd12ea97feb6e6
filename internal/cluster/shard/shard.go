// Package shard stores what the operators of a cluster agree on. Package fleet decides what that is.
package shard

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/lease"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
)

const dataKey = "shards.json"

// Stored is the ConfigMap as it was read.
type Stored struct {
	fleet.Shards
	object corev1.ConfigMap
}

// Load reads it from the API server. Where there is none, the default operator serves everything.
func Load(ctx context.Context, c *kube.Client, namespace string) (*Stored, error) {
	s := &Stored{}
	s.object.ObjectMeta = metav1.ObjectMeta{Namespace: namespace, Name: v1alpha1.ShardsName, Labels: v1alpha1.ModuleLabels()}
	err := client.IgnoreNotFound(c.Get(ctx, client.ObjectKeyFromObject(&s.object), &s.object))
	if text := s.object.Data[dataKey]; err == nil && text != "" {
		err = json.Unmarshal([]byte(text), &s.Shards)
		if err != nil {
			err = fmt.Errorf("%w: stop the shards, and delete it", err)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("reading ConfigMap %s/%s: %w", namespace, v1alpha1.ShardsName, err)
	}
	return s, nil
}

// Save writes it if it differs, unless another operator has written since the Load.
func (s *Stored) Save(ctx context.Context, c *kube.Client, next fleet.Shards) (err error) {
	if checksum.Of(next) == checksum.Of(s.Shards) {
		return nil
	}
	text, _ := json.Marshal(next) // It holds only text and numbers.
	s.object.Data = map[string]string{dataKey: string(text)}
	if s.object.ResourceVersion == "" {
		err = c.Create(ctx, &s.object, kube.Owner)
	} else {
		err = c.Update(ctx, &s.object, kube.Owner)
	}
	if err != nil {
		return fmt.Errorf("writing ConfigMap %s/%s: %w", s.object.Namespace, s.object.Name, err)
	}
	s.Shards = next
	return nil
}

// Down returns the other operators that do not hold their lease.
// One whose lease cannot be read may be at work, and so may a default one that has none.
func Down(ctx context.Context, c *kube.Client, namespace, self string, shards fleet.Shards) sets.Set[string] {
	down := sets.New[string]()
	var mutex sync.Mutex
	var all sync.WaitGroup
	operators := sets.KeySet(shards.Operators).Insert(slices.Collect(maps.Values(shards.Owners))...)
	for name := range operators.Insert(fleet.DefaultShard).Delete(self) {
		all.Go(func() {
			leads, known, err := lease.Leads(ctx, c, namespace, name)
			if !leads && err == nil && (known || name != fleet.DefaultShard) {
				mutex.Lock()
				defer mutex.Unlock()
				down.Insert(name)
			}
		})
	}
	all.Wait()
	return down
}

// stopLimit bounds the wait for a shard that does not notice a disable.
const stopLimit = 30 * time.Second

// SayStopped tells the default operator that a shard writes nothing more.
func SayStopped(ctx context.Context, c *kube.Client, namespace, self string) error {
	return retry.OnError(retry.DefaultBackoff, kube.Raced, func() error {
		stored, err := Load(ctx, c, namespace)
		if err != nil || stored.Operators[self].Run == "" {
			return err
		}
		next := fleet.Shards{Owners: stored.Owners, Operators: maps.Clone(stored.Operators)}
		next.Operators[self] = fleet.Operator{}
		return stored.Save(ctx, c, next)
	})
}

// AwaitStopped returns once each shard has said so, or is down.
func AwaitStopped(ctx context.Context, c *kube.Client, namespace string) error {
	return wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, stopLimit, true, func(ctx context.Context) (bool, error) {
		stored, err := Load(ctx, c, namespace)
		if err != nil {
			return false, err
		}
		down := Down(ctx, c, namespace, fleet.DefaultShard, stored.Shards)
		maps.DeleteFunc(stored.Operators, func(name string, o fleet.Operator) bool {
			return name == fleet.DefaultShard || o.Run == "" || down.Has(name)
		})
		return len(stored.Operators) == 0, nil
	})
}
