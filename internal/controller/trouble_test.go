package controller

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/cache"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/shard"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
)

const twoPools = "pools: [{namespace: a, name: pool}, {namespace: b, name: pool}]"

// failing fails the requests that match. An empty verb matches all.
func failing(pattern request, fail func() error) func(request) error {
	return func(r request) error {
		if r.namespace == pattern.namespace && r.kind == pattern.kind && (pattern.verb == "" || r.verb == pattern.verb) {
			return fail()
		}
		return nil
	}
}

func TestAPanicLocksItsPoolAndNoOther(t *testing.T) {
	for where, cause := range map[string]func(*rig){
		"in the decision": func(r *rig) {
			r.set(twoPools)
			// No parsed entry has a template without its source.
			r.entries.Pools[0].Template, r.entries.Pools[0].Adopt = "absent", true
		},
		"in a read": func(r *rig) {
			r.fail(failing(request{"dry run", "Sandbox", "a"}, func() error { panic("a bug") }))
			r.addMemberOfUnknownKind("a")
		},
	} {
		t.Run(where, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, "a", "b")
				r.set(twoPools)
				r.run(Options{})
				r.pass(5 * time.Second)
				r.expectLocked("a", false)

				cause(r)
				r.pass(5 * time.Second)
				for range 60 {
					r.pass(time.Second)
					r.expectLocked("a", true)
					r.expectLocked("b", false)
				}
				assert.Contains(t, r.status("a").Message, "bug in the operator")

				r.fail(nil)
				r.set(twoPools)
				require.NoError(t, r.server.DeleteAllOf(t.Context(), kube.Object(agentsandbox.Sandbox, "", ""), client.InNamespace("a")))
				r.pass(time.Minute)
				r.expectLocked("a", false)
			})
		})
	}
}

// addMemberOfUnknownKind adds one whose revision only admission can tell.
func (r *rig) addMemberOfUnknownKind(namespace string) {
	r.create(agentsandbox.Sandbox, namespace, "member", fmt.Sprintf(`metadata: {labels: {%s: "%s", %s: "%s"},
		ownerReferences: [{apiVersion: %s, kind: SandboxWarmPool, name: pool, uid: %s/pool, controller: true}]},
		spec: {podTemplate: {spec: {containers: [{name: c, image: mirror.example.com/agent}]}}}`,
		agentsandbox.PoolLabel, agentsandbox.Hash("pool"), agentsandbox.TemplateRefHashLabel, agentsandbox.Hash("agent"),
		agentsandbox.Pool.GroupVersion(), namespace))
}

func TestADryRunThatGetsNoAnswerIsNoVerdict(t *testing.T) {
	const managed = `{templates: {t: {spec: {podTemplate: {spec: {containers: [{name: c, image: agent}]}}}}},
		pools: [{namespace: a, name: pool, template: t, templateName: new, adopt: true}]}`
	for _, err := range []error{
		context.DeadlineExceeded,
		apierrors.NewInternalError(errors.New("failed calling webhook")),
		apierrors.NewTooManyRequests("slow down", 1),
	} {
		for kind, entries := range map[string]string{"Sandbox": twoPools, "SandboxTemplate": managed} {
			t.Run(kind+": "+err.Error(), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r := newRig(t, "a", "b")
					r.addMemberOfUnknownKind("a")
					r.fail(failing(request{"dry run", kind, "a"}, func() error { return err }))
					r.set(entries)
					r.run(Options{})
					r.pass(time.Minute)

					status := r.status("a")
					assert.Contains(t, status.Message, err.Error())
					assert.Equal(t, []any{v1alpha1.PhaseWaiting, 0}, []any{status.Phase, status.StaleReplicas})
					assert.NoError(t, r.server.Get(t.Context(), key{Namespace: "a", Name: "member"}, kube.Object(agentsandbox.Sandbox, "", "")))
					r.fail(nil)
					r.pass(time.Minute)
					assert.NotContains(t, r.status("a").Message, err.Error())
				})
			})
		}
	}
}

func TestANamespaceThatCannotBeWatchedLocksOnlyItsOwnPools(t *testing.T) {
	forbidden := func() error { return apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no role")) }
	for _, kind := range []string{"Sandbox", "SandboxClaim", "ControllerRevision"} {
		for _, fromTheStart := range []bool{false, true} {
			t.Run(fmt.Sprint(kind, ", from the start: ", fromTheStart), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r := newRig(t, "a", "b")
					r.set(twoPools)
					broken := failing(request{"", kind, "a"}, forbidden)
					if fromTheStart {
						r.fail(broken)
					}
					r.run(Options{Scope: fleet.Scope{"a", "b"}})
					r.pass(5 * time.Second)
					r.expectLocked("b", false)

					r.fail(broken)
					r.pass(2 * cache.UnreadableAfter)
					r.expectLocked("b", false)
					assert.True(t, r.status("a").Locked)
					assert.Contains(t, r.status("a").Message, "cannot watch "+kind)
					assert.ErrorContains(t, r.Ready(), "cannot watch "+kind)

					r.fail(nil)
					r.pass(time.Minute)
					r.expectLocked("a", false)
				})
			})
		}
	}
}

func TestANamespaceThatLeavesAShardLeavesNoInformerBehind(t *testing.T) {
	for _, operator := range []string{"east", fleet.DefaultShard} {
		t.Run("operator "+operator, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t)
				namespace := func(labels map[string]string) *corev1.Namespace {
					return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: labels}}
				}
				agree := func(shards fleet.Shards) {
					c := &kube.Client{WithWatch: r.server}
					stored, err := shard.Load(t.Context(), c, v1alpha1.DefaultNamespace)
					require.NoError(t, err)
					require.NoError(t, stored.Save(t.Context(), c, shards))
				}
				require.NoError(t, r.server.Create(t.Context(), namespace(map[string]string{v1alpha1.ShardLabel: "east"})))
				agree(fleet.Shards{Owners: map[string]string{"a": "east"}, Operators: map[string]fleet.Operator{"east": {}}})
				r.run(Options{Shard: operator})
				r.pass(5 * time.Second)
				require.Equal(t, operator == "east", r.watching("a") > 0)

				require.NoError(t, r.server.Delete(t.Context(), namespace(nil)))
				r.pass(5 * time.Second)
				agree(fleet.Shards{})
				r.pass(5 * time.Second)
				require.Zero(t, r.watching("a"))

				require.NoError(t, r.server.Create(t.Context(), namespace(nil)))
				r.pass(5 * time.Second)
				r.addMemberOfUnknownKind("a")
				r.pass(time.Second)
				seen := r.cache.Sandboxes.Get(key{Namespace: "a", Name: "member"}) != nil
				assert.Equal(t, operator == fleet.DefaultShard, seen, "a new namespace of that name is the default operator's")
			})
		})
	}
}
