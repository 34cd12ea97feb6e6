package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/config"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/store"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

func (p *plugin) diffCommand() *cobra.Command {
	var member string
	command := p.poolCommand("diff POOL [FROM] [TO]", "Show the waiting revision, a stale member, or two revisions",
		func(ctx context.Context, pool types.NamespacedName, names []string) error {
			return p.diff(ctx, pool, member, names)
		})
	command.Flags().StringVar(&member, "member", "",
		"a member, claimed Sandbox or claim to compare with the live template, in place of the first stale member")
	return command
}

func (p *plugin) diff(ctx context.Context, pool types.NamespacedName, member string, names []string) error {
	if member != "" && len(names) > 0 {
		return errors.New("--member is compared with the live template: drop it, or the revisions")
	}
	// A member can be compared without a PoolRollout.
	rollout, noRollout := p.rollout(ctx, pool)
	if noRollout != nil {
		rollout = &v1alpha1.PoolRollout{}
	}
	switch pending := rollout.Status.Pending; {
	case len(names) > 0:
	case member != "" || pending == nil:
		shown, err := p.diffMember(ctx, pool, member, rollout.Status.Members)
		if shown || err != nil {
			return err
		}
	case pending.Content == "":
		p.say("Only an image waits, to be written to Git or Argo CD: %s\nThe pool has: %s",
			pending.Revision, cmp.Or(target(&rollout.Status), &v1alpha1.Revision{}).Images)
		return nil
	}
	if noRollout != nil {
		return noRollout
	}
	return p.diffRevisions(ctx, pool, rollout, names)
}

// diffMember needs no operator. It reports whether it found a member to show.
func (p *plugin) diffMember(ctx context.Context, pool types.NamespacedName, name string, earlier []v1alpha1.MemberKind) (bool, error) {
	_, object, err := p.poolAndTemplate(ctx, pool)
	if object == nil {
		return false, err
	}
	template := revision.Of(object)
	judge := revision.Judge{Live: &template, Earlier: earlier}
	var found *revision.Side
	_, err = p.client.Members(ctx, pool, nil, func(sandbox *unstructured.Unstructured, member *snapshot.Sandbox) {
		fingerprint, _ := judge.Fingerprint(member.Built.Value())
		stale := !member.Deleting && fingerprint != template.Fingerprint
		if found == nil && (member.Name == name || (name == "" && stale)) {
			spec := revision.Comparable(tree.Object(sandbox.Object, "spec"))
			found = &revision.Side{Title: "Sandbox " + member.Name, Template: member.Template, Spec: spec}
		}
	})
	if err != nil {
		return false, err
	}
	if found != nil {
		return true, p.printDiff(*found, revision.Side{
			Title: "what " + template.Name + " builds", Template: template.Template, Spec: revision.Comparable(template.Builds),
		})
	}
	if name != "" {
		return true, p.diffClaimed(ctx, pool, name, object)
	}
	return false, nil
}

// diffClaimed takes the name of a claim or of its sandbox, and compares that with what the claim would get today.
func (p *plugin) diffClaimed(ctx context.Context, pool types.NamespacedName, name string, template *unstructured.Unstructured) error {
	var claim, sandbox *unstructured.Unstructured
	err := p.client.Each(ctx, agentsandbox.Claim, func(object *unstructured.Unstructured) {
		if row := snapshot.ClaimOf(object); row.Pool == pool.Name && (row.Name == name || row.Sandbox == name) {
			claim = object
		}
	}, client.InNamespace(pool.Namespace))
	if claim != nil && err == nil {
		sandbox, err = p.client.Find(ctx, agentsandbox.Sandbox, pool.Namespace, snapshot.ClaimOf(claim).Sandbox)
	}
	if sandbox == nil {
		return cmp.Or(err, fmt.Errorf("pool %s has no member %q, and no claimed sandbox of that name: see `kubectl get sandboxes -n %s`",
			pool, name, pool.Namespace))
	}
	next, refusal := revision.ForClaim(tree.Object(template.Object, "spec"), tree.Object(claim.Object, "spec"))
	if refusal != nil {
		p.note("warning: this claim would be refused today: %v", refusal)
	}
	side := func(title string, spec tree.Map) revision.Side {
		spec = revision.Comparable(spec)
		// agent-sandbox keeps the Pod's metadata up to date by itself.
		delete(tree.Object(spec, "podTemplate"), "metadata")
		return revision.Side{
			Title: title, Template: template.GetName(), Spec: spec}
	}
	return p.printDiff(side("Sandbox "+sandbox.GetName(), tree.Object(sandbox.Object, "spec")),
		side("what "+revision.Of(template).Name+" builds for claim "+claim.GetName(), next))
}

func (p *plugin) diffRevisions(ctx context.Context, pool types.NamespacedName, rollout *v1alpha1.PoolRollout, names []string) (err error) {
	next := pendingRevision(&rollout.Status)
	pair := [2]*v1alpha1.Revision{target(&rollout.Status), cmp.Or(next, target(&rollout.Status))}
	if len(names) == 0 && next == nil {
		pair[0], err = previous(rollout)
	}
	for i := 0; i < len(names) && err == nil; i++ {
		pair[i] = next
		if next == nil || next.Name != names[i] {
			pair[i], err = findRevision(rollout, names[i])
		}
	}
	if err != nil {
		return err
	}
	var sides [2]revision.Side
	for i, wanted := range pair {
		if wanted == nil {
			return fmt.Errorf("pool %s has no revision yet to compare with", pool)
		}
		sides[i], err = p.sideOf(ctx, pool, wanted)
		if err != nil {
			return err
		}
	}
	return p.printDiff(sides[0], sides[1])
}

// sideOf shows a revision with its digests, the team's names, and the data of its ConfigMaps as far as the user may read that.
func (p *plugin) sideOf(ctx context.Context, pool types.NamespacedName, of *v1alpha1.Revision) (revision.Side, error) {
	side, pins := revision.Side{Title: of.Name, Template: of.Template, ConfigMaps: map[string]any{}}, revision.Pins(of.Pins).Usual()
	content, err := store.LoadContent(ctx, p.client, pool, of.Content)
	if err == nil {
		side.Spec, err = content.RenderPinned(pins.Of(v1alpha1.KindImage))
	}
	if err != nil {
		return side, err
	}
	for _, read := range revision.References(side.Spec) {
		pin, pinned := pins.Find(v1alpha1.KindConfigMap, read.Name)
		if read.Kind != v1alpha1.KindConfigMap || !pinned {
			continue
		}
		pin.Keys = read.Keys
		data, err := config.PinnedData(ctx, p.client, pool.Namespace, pin)
		side.ConfigMaps[read.Name] = data
		if apierrors.IsForbidden(err) || (data == nil && err == nil) {
			side.ConfigMaps[read.Name] = "(the data is gone, or you may not read it) " + pin.To[strings.LastIndexByte(pin.To, '-')+1:]
		} else if err != nil {
			return side, err
		}
	}
	return side, nil
}

// pendingRevision is the one that waits to become the target, or nil.
func pendingRevision(status *v1alpha1.PoolRolloutStatus) *v1alpha1.Revision {
	if status.Pending == nil {
		return nil
	}
	template := cmp.Or(target(status), &v1alpha1.Revision{}).Template
	return &v1alpha1.Revision{Name: status.Pending.Revision, Content: status.Pending.Content, Template: template, Pins: status.Pending.Pins}
}

func (p *plugin) printDiff(from, to revision.Side) error {
	text, err := revision.Diff(from, to)
	if text == "" && err == nil {
		p.note("%s and %s do not differ.", from.Title, to.Title)
	}
	_, _ = fmt.Fprint(p.Out, clip.Lines(revision.WithDataIDs(text)))
	return err
}
