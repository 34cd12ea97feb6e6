package controller

import (
	"context"
	"fmt"
	"unique"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// admission is what a dry run has said of a Sandbox of the live template.
type admission struct {
	// live is the template's fingerprint, and stored the Sandbox's.
	live, stored string
	// askedFor holds the kinds of member that there were. A new one may be the work of a new webhook.
	askedFor sets.Set[string]
}

// liveTemplate returns the one that a pool points at, or nil.
func (c *Controller) liveTemplate(pool key) *snapshot.Template {
	if row := c.cache.Pools.Get(pool); row != nil {
		return c.cache.Templates.Get(sibling(pool, row.Template))
	}
	return nil
}

func (c *Controller) judgeOf(pool key, t *tracked) (judge revision.Judge, askedFor sets.Set[string]) {
	judge.Earlier = c.recordOf(pool, t).Kinds
	if template := c.liveTemplate(pool); template != nil {
		judge.Live = &template.Revision
	}
	if judge.Live != nil && t.admission.live == judge.Live.Fingerprint {
		judge.Admitted = t.admission.stored
		askedFor = t.admission.askedFor
	}
	return judge, askedFor
}

// members finds each one's revision. That of one which only admission can tell is left empty until it has been asked.
func (p *pass) members() []rollout.Member {
	sandboxes := p.cache.Sandboxes.Members(p.key, p.listed)
	judge, askedFor := p.judgeOf(p.key, p.tracked)
	verdicts := map[unique.Handle[revision.Built]]rollout.Member{}
	members := make([]rollout.Member, len(sandboxes))
	for i, sandbox := range sandboxes {
		verdict, ok := verdicts[sandbox.Built]
		if !ok {
			built := sandbox.Built.Value()
			verdict.Kind = built.Kind()
			if fingerprint, certain := judge.Fingerprint(built); certain || askedFor.Has(verdict.Kind) {
				verdict.Fingerprint = fingerprint
			}
			verdicts[sandbox.Built] = verdict
		}
		verdict.Sandbox = sandbox
		members[i] = verdict
	}
	return members
}

func (c *Controller) isCurrent(pool key, member *snapshot.Sandbox) bool {
	judge, _ := c.judgeOf(pool, c.tracked[pool])
	fingerprint, _ := judge.Fingerprint(member.Built.Value())
	return judge.Live != nil && fingerprint == judge.Live.Fingerprint
}

// askAdmission finds out by a dry run what a Sandbox of the live template is stored as.
// A refusal matches no member. Any other error says nothing about them, and is tried again.
func (p *pass) askAdmission(ctx context.Context) error {
	var judge revision.Judge
	var sample *snapshot.Sandbox
	next := admission{askedFor: sets.New[string]()}
	p.locked(func() {
		judge, _ = p.judgeOf(p.key, p.tracked)
		for _, member := range p.members() {
			next.askedFor.Insert(member.Kind)
			if member.Fingerprint == "" && !member.Deleting && !member.Lent {
				sample = member.Sandbox
			}
		}
	})
	if sample == nil {
		return nil
	}
	member, err := p.Client.Find(ctx, agentsandbox.Sandbox, sample.Namespace, sample.Name)
	if err != nil {
		return err
	}
	var labels map[string]string
	if member != nil {
		labels = member.GetLabels()
	}
	sandbox := judge.Live.Sandbox(p.key.Namespace, labels)
	err = p.Client.Create(ctx, sandbox, client.DryRunAll, kube.Owner)
	switch {
	case err == nil:
		next.stored = revision.BuiltOf(sandbox).Fingerprint
	case !kube.Refused(err) || kube.LacksRight(err):
		return fmt.Errorf("asking by a dry run what admission makes of a Sandbox of pool %s: %w", p.key, err)
	}
	next.live = judge.Live.Fingerprint
	p.locked(func() { p.tracked.admission = next })
	return nil
}
