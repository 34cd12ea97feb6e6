package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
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
	promote := p.steeringCommand("promote", "Skip staging, soak, approval, windows and the canary", s.promote)
	promote.Flags().BoolVar(&s.now, "now", false, "also delete the old members at once, so claims may start cold")
	for _, command := range []*cobra.Command{approve, promote} {
		command.Flags().StringVar(&s.revision, "revision", "", "the revision's name (default: the one that is next)")
	}
	return []*cobra.Command{approve, promote,
		p.steeringCommand("abort", "Stop the current rollout, and mark it Failed", p.abort),
		p.steeringCommand("retry", "Try a failed revision again", p.retry),
		p.steeringCommand("restart", "Replace every member with a new one of the same revision", p.restart),
	}
}

// action makes a request for a pool, and returns what to tell the user.
type action func(context.Context, *observation) (done string, err error)

func (p *plugin) steeringCommand(name, short string, do action) *cobra.Command {
	return p.poolCommand(name+" POOL", short, func(ctx context.Context, pool types.NamespacedName, _ []string) error {
		o, err := p.currentStatus(ctx, pool)
		if err != nil {
			return err
		}
		done, err := do(ctx, o)
		if err != nil {
			return err
		}
		return p.report(ctx, pool, done)
	})
}

// report waits for the operator's answer to a request, and prints it.
func (p *plugin) report(ctx context.Context, pool types.NamespacedName, done string) error {
	o, err := p.currentStatus(ctx, pool)
	if err == nil {
		p.say("%s %s. %s", pool, done, summary(o))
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

// candidate is a revision that a request can name. Requests use the ID, so that an edit which keeps the name cannot slip in.
type candidate struct{ name, id string }

// waiting returns the revisions that have yet to become the pool's target, the next one first.
func waiting(o *observation) (candidates []candidate) {
	pending := o.rollout.Status.Pending
	if pending == nil {
		return nil
	}
	candidates = append(candidates, candidate{pending.Revision, pending.ID})
	if wanted(o.entry) != "" && o.entry.Source.ID != pending.ID {
		candidates = append(candidates, candidate{o.entry.Source.Name, o.entry.Source.ID})
	}
	return candidates
}

// choose finds the candidate of a name or ID, or the first if the name is empty.
func choose(verb string, o *observation, candidates []candidate, name string) (candidate, error) {
	if len(candidates) == 0 {
		return candidate{}, nothingTo(verb, o)
	}
	var names []string
	for _, c := range candidates {
		if name == "" || name == c.name || name == c.id {
			return c, nil
		}
		names = append(names, c.name)
	}
	return candidate{}, fmt.Errorf("pool %s is not waiting for a revision %q: you can %s %s",
		o.key(), name, verb, strings.Join(slices.Compact(names), " or "))
}

func (s *steering) approve(ctx context.Context, o *observation) (string, error) {
	name := s.revision
	if s.allowRefused {
		return s.allowRefusedClaims(ctx, o, name)
	}
	status := &o.rollout.Status
	candidates := waiting(o)
	isWaiting := slices.ContainsFunc(candidates, func(c candidate) bool { return c.name == name })
	if name != "" && name == status.TargetRevision && !isWaiting {
		return "already has " + name + ", so nothing was changed", nil
	}
	if o.entry != nil && (o.entry.After == nil || !o.entry.After.Approval) {
		return "", fmt.Errorf("pool %s has nothing to approve, because %s does not set after.approval. %s",
			o.key(), o.entry.Path, summary(o))
	}
	chosen, err := choose("approve", o, candidates, name)
	switch {
	case err != nil:
		return "", err
	case status.Requests.Approved == chosen.id:
		return "already has approval for " + chosen.name, nil
	}
	return "may take " + chosen.name, s.askInOwnName(ctx, o.key(), "approve", chosen.id)
}

func (p *plugin) allowRefusedClaims(ctx context.Context, o *observation, name string) (string, error) {
	var stopped []candidate
	if refuses := o.rollout.Status.RefusesClaims; refuses != nil {
		stopped = append(stopped, candidate{refuses.Revision, refuses.ID})
	}
	chosen, err := choose("approve", o, stopped, name)
	if err != nil {
		return "", err
	}
	return "may take " + chosen.name + ", and refuse those claims", p.askInOwnName(ctx, o.key(), "allowRefusedClaims", chosen.id)
}

func (s *steering) promote(ctx context.Context, o *observation) (string, error) {
	name := s.revision
	status := &o.rollout.Status
	candidates := waiting(o)
	field, done := "skipAfter", "takes %s without waiting, and stays full"
	if s.now {
		field, done = "promote", "takes %s at once"
	}
	if rollout := status.Rollout; rollout != nil && !rollout.Failed && !rollout.Restart {
		target := candidate{rollout.Target.Name, cmp.Or(rollout.Target.Source, rollout.Target.Fingerprint)}
		if rollout.Held || status.Phase == v1alpha1.PhaseCanary {
			candidates = slices.Insert(candidates, 0, target)
		} else if s.now {
			candidates = append(candidates, target)
		}
	}
	chosen, err := choose("promote", o, candidates, name)
	if err != nil && s.now && name != "" && name != status.TargetRevision {
		// An urgent fix may be announced before its edit arrives.
		chosen, err = candidate{name, name}, nil
		done = "has no revision %s yet, and will take it at once if it arrives"
	}
	if err := cmp.Or(refuseIfPaused("move", o), err); err != nil {
		return "", err
	}
	if slices.Contains(status.Requests.Spent, field+"="+chosen.id) {
		// The operator must see the request go before it takes the same one again.
		if err := s.ask(ctx, o.key(), tree.Map{field: nil}); err != nil {
			return "", err
		}
		if _, err := s.currentStatus(ctx, o.key()); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf(done, chosen.name), s.askInOwnName(ctx, o.key(), field, chosen.id)
}

func (p *plugin) abort(ctx context.Context, o *observation) (string, error) {
	status := &o.rollout.Status
	rollout := status.Rollout
	if rollout == nil ||
		(status.Phase == v1alpha1.PhaseFailed && !rollout.Restart) ||
		(status.Phase == v1alpha1.PhaseWaiting && !rollout.Held) {
		return "", nothingTo("abort", o)
	}
	return "is aborted", p.ask(ctx, o.key(), tree.Map{"abort": token()})
}

// retry asks every pool that failed on the same template, because they can only move together.
func (p *plugin) retry(ctx context.Context, o *observation) (string, error) {
	status := &o.rollout.Status
	if status.Reason == v1alpha1.ReasonPromotionFailed {
		return "promotes " + status.Pending.Revision + " again", p.ask(ctx, o.key(), tree.Map{"retry": token()})
	}
	ours := status.Rollout
	if ours == nil || !ours.Failed || status.Reason == v1alpha1.ReasonInvalidSettings {
		return "", nothingTo("retry", o)
	}
	var list v1alpha1.PoolRolloutList
	if err := p.client.List(ctx, &list, client.InNamespace(o.rollout.Namespace)); err != nil {
		return "", err
	}
	for _, other := range list.Items {
		theirs := other.Status.Rollout
		peer := ours.Target.Source != "" && theirs != nil && theirs.Failed && theirs.Target.Fingerprint == ours.Target.Fingerprint
		if peer || other.Name == o.rollout.Name {
			if err := p.ask(ctx, client.ObjectKeyFromObject(&other), tree.Map{"retry": token()}); err != nil {
				return "", err
			}
		}
	}
	if paused(&o.rollout.Spec) {
		return "will try " + ours.Target.Name + " again once it is resumed", nil
	}
	return "tries " + ours.Target.Name + " again", nil
}

func (p *plugin) restart(ctx context.Context, o *observation) (string, error) {
	status := &o.rollout.Status
	switch rollout := status.Rollout; {
	case o.entry != nil && o.entry.Mode == settings.Observe:
		return "", fmt.Errorf("%s has the mode Observe, which replaces no member: set it to Roll first", o.entry.Path)
	case paused(&o.rollout.Spec):
		return "", refuseIfPaused("restart", o)
	case status.Phase == v1alpha1.PhaseFailed && (rollout == nil || !rollout.Restart):
		return "", fmt.Errorf("pool %s would not restart while it is Failed: use retry or undo first. %s", o.key(), summary(o))
	case status.Replicas == 0:
		return "", fmt.Errorf("pool %s has no members to restart", o.key())
	}
	return "is restarting", p.ask(ctx, o.key(), tree.Map{"restart": token()})
}
