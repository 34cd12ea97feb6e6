package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// steeringCommands are those that write a PoolRollout's spec.
func (p *plugin) steeringCommands() []*cobra.Command {
	steer := func(name, short string, do func(context.Context, *observation) (string, error)) *cobra.Command {
		return p.poolCommand(name+" POOL", short, func(ctx context.Context, pool types.NamespacedName, _ []string) error {
			o, err := p.currentStatus(ctx, pool)
			if err != nil {
				return err
			}
			done, err := do(ctx, o)
			if err == nil {
				o, err = p.currentStatus(ctx, pool)
			}
			if err == nil {
				p.say("%s %s. %s", pool, done, summary(o))
			}
			return err
		})
	}
	var revision string
	var now bool
	approve := steer("approve", "Let the revision that waits for approval in", func(ctx context.Context, o *observation) (string, error) {
		return p.approve(ctx, o, revision)
	})
	promote := steer("promote", "Roll one revision out at once, past after and below the floor", func(ctx context.Context, o *observation) (string, error) {
		if !now {
			return "", errors.New("promote skips `after` and may empty the pool: add --now if you mean that, or use approve")
		}
		return p.promote(ctx, o, revision)
	})
	promote.Flags().BoolVar(&now, "now", false, "confirm that claims may start cold meanwhile")
	for _, command := range []*cobra.Command{approve, promote} {
		command.Flags().StringVar(&revision, "revision", "", "the revision's name, in place of the one that is next")
	}
	return []*cobra.Command{approve, promote,
		steer("pause", "Stop replacing members and changing the template", func(ctx context.Context, o *observation) (string, error) {
			return "is paused", p.ask(ctx, &o.rollout, "pause", true)
		}),
		steer("resume", "Go on after a pause", func(ctx context.Context, o *observation) (string, error) {
			return "is resumed", p.ask(ctx, &o.rollout, "pause", nil)
		}),
		steer("abort", "Fail the rollout in flight", p.abort),
		steer("retry", "Try a failed revision again", p.retry),
		steer("restart", "Renew every member, with the lock open", p.restart),
	}
}

// ask sets one field of the spec, or removes it if the value is nil.
func (p *plugin) ask(ctx context.Context, rollout *v1alpha1.PoolRollout, field string, value any) error {
	object := kube.Object(v1alpha1.PoolRolloutKind, rollout.Namespace, rollout.Name)
	return p.client.Patch(ctx, object, kube.MergePatch(tree.Map{"spec": tree.Map{field: value}}))
}

func token() string { return time.Now().UTC().Format(time.RFC3339Nano) }

func nothingTo(verb string, o *observation) error {
	return fmt.Errorf("pool %s/%s has nothing to %s. %s", o.rollout.Namespace, o.rollout.Name, verb, summary(o))
}

// approve names the content by its ID, so that an edit which keeps the name cannot slip in.
func (p *plugin) approve(ctx context.Context, o *observation, name string) (string, error) {
	value, pending := name, o.rollout.Status.Pending
	if pending != nil && (name == "" || name == pending.Revision) {
		name, value = pending.Revision, pending.ID
	}
	if value == "" {
		return "", nothingTo("approve", o)
	}
	return "may take " + name, p.ask(ctx, &o.rollout, "approve", value)
}

func (p *plugin) promote(ctx context.Context, o *observation, name string) (string, error) {
	status, value := &o.rollout.Status, name
	switch rollout := status.Memory.Rollout; {
	case name != "":
	case status.Pending != nil:
		name, value = status.Pending.Revision, status.Pending.ID
	case rollout != nil && rollout.Failure == nil:
		name, value = rollout.Target.Name, cmp.Or(rollout.Target.Source, rollout.Target.Fingerprint)
	default:
		return "", nothingTo("promote", o)
	}
	if value == o.rollout.Spec.Promote && status.Memory.Requests.Promote.Spent {
		// The operator must see the request go before it takes the same one again.
		err := p.ask(ctx, &o.rollout, "promote", nil)
		if err == nil {
			_, err = p.currentStatus(ctx, client.ObjectKeyFromObject(&o.rollout))
		}
		if err != nil {
			return "", err
		}
	}
	return "takes " + name + " at once", p.ask(ctx, &o.rollout, "promote", value)
}

func (p *plugin) abort(ctx context.Context, o *observation) (string, error) {
	status := &o.rollout.Status
	if status.Memory.Rollout == nil || status.Phase == v1alpha1.PhaseFailed || status.Phase == v1alpha1.PhaseWaiting {
		return "", nothingTo("abort", o)
	}
	return "is aborted", p.ask(ctx, &o.rollout, "abort", token())
}

// retry asks every pool that failed on the same template, because they can only move together.
func (p *plugin) retry(ctx context.Context, o *observation) (string, error) {
	ours := o.rollout.Status.Memory.Rollout
	if ours == nil || ours.Failure == nil || o.rollout.Status.Reason == v1alpha1.ReasonInvalidSettings {
		return "", nothingTo("retry", o)
	}
	var list v1alpha1.PoolRolloutList
	if err := p.client.List(ctx, &list, client.InNamespace(o.rollout.Namespace)); err != nil {
		return "", err
	}
	for _, other := range list.Items {
		theirs := other.Status.Memory.Rollout
		peer := ours.Target.Source != "" && theirs != nil && theirs.Failure != nil && theirs.Target.Fingerprint == ours.Target.Fingerprint
		if peer || other.Name == o.rollout.Name {
			if err := p.ask(ctx, &other, "retry", token()); err != nil {
				return "", err
			}
		}
	}
	return "tries " + ours.Target.Name + " again", nil
}

func (p *plugin) restart(ctx context.Context, o *observation) (string, error) {
	if o.entry != nil && o.entry.Mode == settings.Observe {
		return "", fmt.Errorf("%s has the mode Observe, which replaces no member: set it to Roll first", o.entry.Path)
	}
	return "is restarted", p.ask(ctx, &o.rollout, "restart", token())
}
