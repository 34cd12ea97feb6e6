package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plan"
)

// maxMoves keeps one big pool from holding up a run, and its list of members from growing old.
const maxMoves = 50

// write is one change of one member.
type write struct {
	verb   string
	member plan.Member
	do     func(context.Context, *unstructured.Unstructured) error
	// next follows at once if this one succeeds.
	next *write
}

// move makes the writes to Sandboxes. Each carries the UID and resourceVersion
// that were read, so it is refused if a claim has taken the Sandbox since.
func (l *look) move(ctx context.Context, moves plan.Moves) error {
	left := maxMoves
	for _, writes := range l.writesFor(moves) {
		// A lost race is no reason to stop with the others of its kind, but the later kinds count on this one.
		var raced error
		for i := range writes {
			for w := &writes[i]; w != nil; w = w.next {
				if left--; left < 0 {
					return kube.ErrUnfinished
				}
				err := w.do(ctx, l.sandboxes[w.member.Name])
				if kube.Raced(err) {
					raced = err
					break
				}
				if err != nil {
					return fmt.Errorf("%s Sandbox %s: %w", w.verb, w.member.Key(), err)
				}
			}
		}
		if raced != nil {
			return raced
		}
	}
	return nil
}

// writesFor returns the writes of each kind, in the order in which the kinds must be made.
func (l *look) writesFor(moves plan.Moves) [][]write {
	each := func(verb string, members []plan.Member, do func(context.Context, *unstructured.Unstructured) error) []write {
		writes := make([]write, len(members))
		for i, member := range members {
			writes[i] = write{verb: verb, member: member, do: do}
		}
		return writes
	}
	deletions := each("deleting", moves.Delete, func(ctx context.Context, sandbox *unstructured.Unstructured) error {
		return l.Client.DeleteExactly(ctx, sandbox)
	})
	aside := each("setting aside", moves.SetAside, l.toSlot(v1alpha1.SetAsideValue))
	// The next replacement starts as soon as there is room for it, not after the last deletion.
	for i := range deletions {
		if deletions[i].member.SetAside() && len(aside) > 0 {
			deletions[i].next, aside = &aside[0], aside[1:]
		}
	}
	return [][]write{
		each("putting back", moves.Restore, l.toSlot(agentsandbox.Hash(l.key.Name))),
		each("releasing", moves.Release, l.releaseLent),
		deletions,
		aside,
		each("lending", moves.Lend, l.lend),
	}
}

func (l *look) toSlot(value string) func(context.Context, *unstructured.Unstructured) error {
	return func(ctx context.Context, sandbox *unstructured.Unstructured) error {
		return l.Client.PatchExactly(ctx, sandbox, kube.Metadata{Labels: map[string]*string{agentsandbox.PoolLabel: &value}})
	}
}

// lend deletes a member's Pod while the Sandbox, held by a finalizer, keeps its slot.
// The same write that adds the finalizer takes away a label that claims insist on.
func (l *look) lend(ctx context.Context, sandbox *unstructured.Unstructured) error {
	if finalizers := sandbox.GetFinalizers(); !slices.Contains(finalizers, v1alpha1.LentFinalizer) {
		err := l.Client.PatchExactly(ctx, sandbox, kube.Metadata{
			Finalizers: new(append(finalizers, v1alpha1.LentFinalizer)),
			Labels:     map[string]*string{agentsandbox.TemplateRefHashLabel: nil},
		})
		if err != nil {
			return err
		}
	}
	return l.Client.DeleteExactly(ctx, sandbox, client.PropagationPolicy(metav1.DeletePropagationForeground))
}

func (l *look) releaseLent(ctx context.Context, sandbox *unstructured.Unstructured) error {
	if sandbox.GetDeletionTimestamp() == nil {
		return errors.Join(l.Client.DeleteExactly(ctx, sandbox), kube.ErrUnfinished)
	}
	finalizers := slices.DeleteFunc(sandbox.GetFinalizers(), func(name string) bool { return name == v1alpha1.LentFinalizer })
	return l.Client.PatchExactly(ctx, sandbox, kube.Metadata{Finalizers: &finalizers})
}
