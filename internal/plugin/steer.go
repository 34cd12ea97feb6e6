package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// steering is a run of one of the commands that write a PoolRollout's spec.
type steering struct {
	*plugin
	revision          string
	now, allowRefused bool
}

func (p *plugin) steeringCommands() []*cobra.Command {
	s := &steering{plugin: p}
	approve := p.steeringCommand("approve", "Approve the revision that is waiting", s.approve)
	approve.Flags().BoolVar(&s.allowRefused, "allow-refused-claims", false,
		"let a revision go live that was stopped because it would refuse some claims")
	promote := p.bulkCommand("promote", "Start what is waiting: skip earlier stages, approval, freezes and the canary", s.promote)
	promote.Flags().BoolVar(&s.now, "now", false, "also delete the old members at once, so claims may start cold")
	for _, command := range []*cobra.Command{approve, promote} {
		command.Flags().StringVar(&s.revision, "revision", "", "the revision's name (default: the one that is next)")
	}
	return []*cobra.Command{approve, promote,
		p.steeringCommand("abort", "Stop the current rollout, and mark it Failed", p.abort),
		p.bulkCommand("retry", "Try a failed revision again", p.retry),
		p.bulkCommand("restart", "Replace every member, to pick up a changed Secret or a moved tag", p.restart),
	}
}

// request is what a command is about to ask of a pool.
type request struct {
	// says completes a sentence that begins with the pool's name.
	says string
	// send is nil where there is nothing to write.
	send func(context.Context) error
}

// action works out a request, and writes nothing.
type action func(*observation) (request, error)

// setting is the request that sets one field. The history records who has set those that name a revision.
func (p *plugin) setting(o *observation, field, value, says string) request {
	return request{says, func(ctx context.Context) error {
		if field == "abort" || field == "restart" || field == "retry" {
			return p.ask(ctx, o.key(), tree.Map{field: value})
		}
		return p.askInOwnName(ctx, o.key(), field, value)
	}}
}

func (p *plugin) steeringCommand(name, short string, do action) *cobra.Command {
	return p.poolCommand(name+" POOL", short, func(ctx context.Context, pool types.NamespacedName, _ []string) error {
		return p.steer(ctx, selection{pools: []types.NamespacedName{pool}}, do, nil)
	})
}

// bulkCommand is one that can change several pools. It then lists them, and asks first.
func (p *plugin) bulkCommand(name, short string, do action) *cobra.Command {
	var yes bool
	command := p.poolsCommand(name, short, func(ctx context.Context, chosen selection) error {
		return p.steer(ctx, chosen, do, func(n int) bool {
			return yes || p.confirm(ctx, fmt.Sprintf("Run %s on these pools (%d)?", name, n))
		})
	})
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return command
}

// steer writes to all pools before it waits for any. Among several, it leaves out those that have nothing to do.
func (p *plugin) steer(ctx context.Context, chosen selection, do action, agreed func(pools int) bool) (errs error) {
	var pools []types.NamespacedName
	requests := map[types.NamespacedName]request{}
	for _, pool := range chosen.pools {
		o, err := p.currentStatus(ctx, pool)
		if err != nil {
			return err
		}
		requests[pool], err = do(o)
		switch {
		case err != nil && !chosen.several:
			return err
		case err != nil:
			p.note("left out: %v", err)
			continue
		case chosen.several:
			p.note("%s %s", pool, requests[pool].says)
		}
		pools = append(pools, pool)
	}
	switch {
	case len(pools) == 0:
		return errors.New("no pool was changed, because all were left out")
	case chosen.several && !agreed(len(pools)):
		return errors.New("no pool was changed: answer y, or pass --yes")
	}
	pools = slices.DeleteFunc(pools, func(pool types.NamespacedName) bool {
		if requests[pool].send == nil {
			return false
		}
		err := requests[pool].send(ctx)
		if err != nil && chosen.several {
			err = fmt.Errorf("pool %s is unchanged: %w", pool, err)
		}
		errs = errors.Join(errs, err)
		return err != nil
	})
	for _, pool := range pools {
		if err := p.report(ctx, pool, requests[pool].says); err != nil {
			return errors.Join(errs, err)
		}
	}
	return errs
}

// report waits for the operator's answer to a request, and prints it.
func (p *plugin) report(ctx context.Context, pool types.NamespacedName, done string) error {
	o, err := p.currentStatus(ctx, pool)
	if err == nil {
		p.say("%s %s. %s", pool, done, summary(o))
		if o.rollout.Status.Requests.WaitingRestart != "" {
			p.note("A freeze or a window holds the restart back, so no member is replaced yet. To replace them now: "+
				"kubectl sandbox-rollout promote %s -n %s", pool.Name, pool.Namespace)
		}
	}
	return err
}

// ask merges fields into the spec. A nil value removes one.
func (p *plugin) ask(ctx context.Context, pool types.NamespacedName, fields tree.Map) error {
	return p.client.Patch(ctx, kube.Object(v1alpha1.PoolRolloutKind, pool.Namespace, pool.Name), kube.MergePatch(tree.Map{"spec": fields}))
}

// askInOwnName sets a field that the history records. Where the API server does not say who we are, it is recorded as unknown.
func (p *plugin) askInOwnName(ctx context.Context, pool types.NamespacedName, field, value string) error {
	fields := tree.Map{field: value, "requestedBy": nil, "requestedFor": nil}
	review := kube.Object(authenticationv1.SchemeGroupVersion.WithKind("SelfSubjectReview"), "", "")
	if err := p.client.Create(ctx, review); err == nil {
		fields["requestedBy"] = tree.Text(review.Object, "status", "userInfo", "username")
		fields["requestedFor"] = field + "=" + value
	}
	return p.ask(ctx, pool, fields)
}

// token makes a request differ from the one before.
func token() string { return time.Now().UTC().Format(time.RFC3339Nano) }

func nothingTo(verb string, o *observation) error {
	return fmt.Errorf("pool %s has nothing to %s. %s", o.key(), verb, summary(o))
}

func refuseIfPaused(verb string, o *observation) error {
	if !paused(&o.rollout.Spec) {
		return nil
	}
	return fmt.Errorf("pool %s is paused, so it would not %s: run `kubectl sandbox-rollout resume %s -n %s` first",
		o.key(), verb, o.rollout.Name, o.rollout.Namespace)
}
