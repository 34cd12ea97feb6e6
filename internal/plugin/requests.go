package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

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

func (s *steering) approve(o *observation) (request, error) {
	name, status := s.revision, &o.rollout.Status
	if s.allowRefused {
		return s.allowRefusedClaims(o, name)
	}
	if rollout := status.Rollout; rollout != nil && rollout.NeedsApproval {
		chosen, err := choose("approve", o, []candidate{{rollout.Target.Name, rollout.Target.Source}}, name)
		return s.setting(o, "approve", rollout.Target.Digest+"@"+token(), "may switch to "+chosen.name), err
	}
	if status.Phase == v1alpha1.PhasePreflight && o.entry != nil && o.entry.Strategy.BlueGreen.Approval {
		return request{}, fmt.Errorf("pool %s has no revision to approve before its preflight has passed: "+
			"`kubectl sandbox-rollout status %s -n %s --wait` waits for that", o.key(), o.rollout.Name, o.rollout.Namespace)
	}
	candidates := waiting(o)
	isWaiting := slices.ContainsFunc(candidates, func(c candidate) bool { return c.name == name })
	if name != "" && name == status.TargetRevision && !isWaiting {
		return request{says: "already has " + name + ", so nothing was changed"}, nil
	}
	if o.entry != nil && (o.entry.After == nil || !o.entry.After.Approval) && !o.entry.Strategy.BlueGreen.Approval {
		return request{}, fmt.Errorf("pool %s has nothing to approve, because %s does not set after.approval or blueGreen.approval. %s",
			o.key(), o.entry.Path, summary(o))
	}
	chosen, err := choose("approve", o, candidates, name)
	if err == nil && status.Requests.Approved == chosen.id {
		return request{says: "already has approval for " + chosen.name}, nil
	}
	return s.setting(o, "approve", chosen.id, "may take "+chosen.name), err
}

func (p *plugin) allowRefusedClaims(o *observation, name string) (request, error) {
	var stopped []candidate
	if refuses := o.rollout.Status.RefusesClaims; refuses != nil {
		stopped = append(stopped, candidate{refuses.Revision, refuses.ID})
	}
	chosen, err := choose("approve", o, stopped, name)
	return p.setting(o, "allowRefusedClaims", chosen.id, "may take "+chosen.name+", and refuse those claims"), err
}

// promote starts a restart that waits before any revision: whoever rotates a key in a freeze does not mean to ship as well.
func (s *steering) promote(o *observation) (request, error) {
	status := &o.rollout.Status
	if restart := status.Requests.WaitingRestart; restart != "" && s.revision == "" {
		if s.now {
			return request{}, fmt.Errorf("pool %s has a restart waiting, which always keeps the pool full: "+
				"drop --now, or name a revision with --revision", o.key())
		}
		return s.setting(o, "skipAfter", restart, "restarts without waiting, and stays full"), refuseIfPaused("move", o)
	}
	field, says := "skipAfter", "takes %s without waiting, and stays full"
	if s.now {
		field, says = "replaceNow", "takes %s at once"
	}
	chosen, err := choose("promote", o, s.promotable(o), s.revision)
	if err != nil && s.now && s.revision != "" && s.revision != status.TargetRevision {
		// An urgent fix may be announced before its edit arrives.
		chosen, err = candidate{s.revision, s.revision}, nil
		says = "has no revision %s yet, and will take it at once if it arrives"
	}
	next := s.setting(o, field, chosen.id, fmt.Sprintf(says, chosen.name))
	if send := next.send; slices.Contains(status.Requests.Spent, field+"="+chosen.id) {
		// The operator must see the request go before it takes the same one again.
		next.send = func(ctx context.Context) error {
			if err := s.ask(ctx, o.key(), tree.Map{field: nil, "promote": nil}); err != nil {
				return err
			}
			if _, err := s.currentStatus(ctx, o.key()); err != nil {
				return err
			}
			return send(ctx)
		}
	}
	return next, cmp.Or(refuseIfPaused("move", o), err)
}

func (s *steering) promotable(o *observation) []candidate {
	status, candidates := &o.rollout.Status, waiting(o)
	rollout := status.Rollout
	if rollout == nil || rollout.Failed || rollout.Restart {
		return candidates
	}
	target := candidate{rollout.Target.Name, cmp.Or(rollout.Target.Source, rollout.Target.Fingerprint)}
	switch {
	case rollout.Held || rollout.NeedsApproval || status.Phase == v1alpha1.PhaseCanary:
		return slices.Insert(candidates, 0, target)
	case s.now:
		return append(candidates, target)
	}
	return candidates
}

func (p *plugin) abort(o *observation) (request, error) {
	rollout := o.rollout.Status.Rollout
	if rollout == nil || (rollout.Failed && !rollout.Restart) {
		return request{}, nothingTo("abort", o)
	}
	return p.setting(o, "abort", token(), "is aborted"), nil
}

func (p *plugin) retry(o *observation) (request, error) {
	status := &o.rollout.Status
	if status.Reason == v1alpha1.ReasonPromotionFailed {
		return p.setting(o, "retry", token(), "writes "+status.Pending.Revision+" to Git or Argo CD again"), nil
	}
	ours := status.Rollout
	if ours == nil || !ours.Failed || status.Reason == v1alpha1.ReasonInvalidSettings {
		return request{}, nothingTo("retry", o)
	}
	says, value := "tries "+ours.Target.Name+" again", p.retryToken()
	if paused(&o.rollout.Spec) {
		says = "will try " + ours.Target.Name + " again once it is resumed"
	}
	// Every pool that has failed on the same template is asked, because they can only move together.
	return request{says, func(ctx context.Context) error {
		var list v1alpha1.PoolRolloutList
		if err := p.client.List(ctx, &list, client.InNamespace(o.rollout.Namespace)); err != nil {
			return err
		}
		for _, other := range list.Items {
			theirs := other.Status.Rollout
			peer := ours.Target.Source != "" && theirs != nil && theirs.Failed && theirs.Target.Fingerprint == ours.Target.Fingerprint
			if !peer && other.Name != o.rollout.Name {
				continue
			}
			if err := p.ask(ctx, client.ObjectKeyFromObject(&other), tree.Map{"retry": value}); err != nil {
				return err
			}
		}
		return nil
	}}, nil
}

func (p *plugin) restart(o *observation) (request, error) {
	status := &o.rollout.Status
	rollout, ownsTemplate := status.Rollout, status.DeletionPolicy != "" || status.Observed.Source != ""
	failed := status.Phase == v1alpha1.PhaseFailed && (rollout == nil || !rollout.Restart)
	onGood := ownsTemplate && status.LastGood != nil && status.ServingRevision == status.LastGood.Revision.Name
	switch {
	case o.entry != nil && o.entry.Mode == settings.Observe:
		return request{}, fmt.Errorf("%s has the mode Observe, which replaces no member: set it to Roll first", o.entry.Path)
	case paused(&o.rollout.Spec):
		return request{}, refuseIfPaused("restart", o)
	case failed && !onGood:
		return request{}, fmt.Errorf("pool %s would not restart while it is Failed: use retry or undo first. %s", o.key(), summary(o))
	case status.Replicas == 0 && (!ownsTemplate || failed):
		return request{}, fmt.Errorf("pool %s has no members to restart", o.key())
	}
	return p.setting(o, "restart", token(), "is asked to restart"), nil
}
