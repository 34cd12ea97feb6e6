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

// move makes the writes to Sandboxes. Each carries the UID and resourceVersion
// that were read, so it is refused if a claim has taken the Sandbox since.
func (l *look) move(ctx context.Context, moves plan.Moves) error {
	slot := func(value string) func(*unstructured.Unstructured) error {
		return func(sandbox *unstructured.Unstructured) error {
			return l.Client.PatchExactly(ctx, sandbox, kube.Metadata{Labels: map[string]*string{agentsandbox.PoolLabel: &value}})
		}
	}
	left := maxMoves
	var raced error
	// write reports whether the member was written. A lost race is no reason to stop with the others of its kind.
	write := func(verb string, member plan.Member, do func(*unstructured.Unstructured) error) (bool, error) {
		if left--; left < 0 {
			return false, kube.ErrUnfinished
		}
		switch err := do(l.sandboxes[member.Name]); {
		case kube.Raced(err):
			raced = err
			return false, nil
		case err != nil:
			return false, fmt.Errorf("%s Sandbox %s: %w", verb, member.Key(), err)
		}
		return true, nil
	}
	for _, kind := range []struct {
		verb    string
		members *[]plan.Member
		do      func(*unstructured.Unstructured) error
	}{
		{"putting back", &moves.Restore, slot(agentsandbox.Hash(l.key.Name))},
		{"releasing", &moves.Release, func(s *unstructured.Unstructured) error { return l.releaseLent(ctx, s) }},
		{"deleting", &moves.Delete, func(s *unstructured.Unstructured) error { return l.Client.DeleteExactly(ctx, s) }},
		{"setting aside", &moves.SetAside, slot(v1alpha1.SetAsideValue)},
		{"lending", &moves.Lend, func(s *unstructured.Unstructured) error { return l.lend(ctx, s) }},
	} {
		for _, member := range *kind.members {
			written, err := write(kind.verb, member, kind.do)
			// The next replacement starts as soon as there is room for it, not after the last deletion.
			if written && kind.members == &moves.Delete && member.SetAside() && len(moves.SetAside) > 0 {
				_, err = write("setting aside", moves.SetAside[0], slot(v1alpha1.SetAsideValue))
				moves.SetAside = moves.SetAside[1:]
			}
			if err != nil {
				return err
			}
		}
		// The later kinds count on this one.
		if raced != nil {
			return raced
		}
	}
	return nil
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
