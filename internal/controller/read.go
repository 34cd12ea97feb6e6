package controller

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/diagnose"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/managed"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/internal/steps"
)

// readLive makes the reads that the decision asks for. Members come last, so that they are the newest thing that an unlock rests on.
func (p *pass) readLive() error {
	for _, read := range []struct {
		is rollout.Reads
		do func(context.Context) error
	}{
		{rollout.ReadObjects, p.readObjects}, {rollout.ReadLock, p.readLock}, {rollout.ReadSeed, p.readSeed}, {rollout.ReadCheck, p.check},
		{rollout.ReadAdmission, p.askAdmission}, {rollout.ReadCause, p.diagnose}, {rollout.ReadRestarts, p.readRestarts}, {rollout.ReadMembers, p.readMembers},
	} {
		if p.decision.Reads&read.is == 0 {
			continue
		}
		ctx, cancel := context.WithTimeout(p.ctx, requestTimeout)
		err := read.do(ctx)
		cancel()
		if kube.Raced(err) {
			// A dry run has met a newer object. It is read, and tried, again.
			p.read &^= rollout.ReadObjects
			return err
		}
		if err != nil {
			p.locked(func() { p.noteFailure(err) })
			return err
		}
		p.read |= read.is
		p.locked(func() { p.tracked.owed &^= read.is })
	}
	return nil
}

func (p *pass) at(name string) key { return key{Namespace: p.key.Namespace, Name: name} }

func (p *pass) readObjects(ctx context.Context) error {
	if err := p.cache.Rollouts.Refresh(ctx, p.key); err != nil || p.observed.Unavailable != "" {
		return err
	}
	if err := p.cache.Pools.Refresh(ctx, p.key); err != nil {
		return err
	}
	var names []string
	p.locked(func() { names = p.groups.Templates(p.key) })
	for _, name := range names {
		if err := p.cache.Templates.Refresh(ctx, p.at(name)); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) readMembers(ctx context.Context) error {
	if p.observed.Unavailable != "" {
		return nil
	}
	var slots []string
	for _, member := range p.observed.Members {
		slots = append(slots, member.Slot)
	}
	listed := map[string]*snapshot.Sandbox{}
	version, err := p.Client.Members(ctx, p.key, slots, func(_ *unstructured.Unstructured, member *snapshot.Sandbox) { listed[member.UID] = member })
	if err != nil {
		return err
	}
	p.listed = slices.Collect(maps.Values(listed))
	p.locked(func() {
		p.tracked.listedAt = version
		p.cache.Sandboxes.NoteList(p.key, listed, version)
	})
	return nil
}

// askAdmission finds out by a dry run what a Sandbox of the live template is stored as.
// A refusal matches no member. Any other error says nothing about them, and is tried again.
func (p *pass) askAdmission(ctx context.Context) error {
	var judge revision.Judge
	var sample *snapshot.Sandbox
	next := admission{askedFor: sets.New[string]()}
	p.locked(func() {
		judge, _ = p.judgeOf(p.key)
		for _, member := range p.judge(p.key, p.cache.Sandboxes.Members(p.key, p.listed)) {
			if next.askedFor.Insert(member.Kind); member.Fingerprint == "" && !member.Deleting && !member.Lent {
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

// check puts a managed or guarded entry to the API server as a strict dry run. What comes
// back, with the CRD's defaults and any webhook's changes, is the target.
func (p *pass) check(ctx context.Context) error {
	entry, source := p.observed.Entry, p.decision.Source
	content := entry.Content()
	if source.ID != entry.Source.ID {
		passed, err := p.content(ctx, source.Content)
		if err != nil {
			return err
		}
		if content.Template = passed.Template; !entry.Managed() {
			content = passed
		}
	}
	existing, err := p.Client.Find(ctx, agentsandbox.Template, p.key.Namespace, entry.TemplateName)
	if err != nil {
		return err
	}
	var pool *snapshot.Pool
	p.locked(func() { pool = p.cache.Pools.Get(p.key) })

	object, err := managed.DryRun(ctx, p.Client, entry, content, existing, pool)
	if err == nil {
		err = steps.DryRun(ctx, p.Client, entry)
	}
	checked := rollout.Checked{Checked: record.Checked{Checksum: rollout.CheckedChecksum(entry, source)}, At: time.Now()}
	switch {
	case managed.Refused(err):
		checked.Refusal = clip.To(entry.Path+": "+err.Error(), 2000)
	case err != nil:
		return err
	default:
		checked.Target = new(revision.Of(object).Revision)
		checked.Target.Content, checked.Target.Source = content.ID(), source.ID
		if checked.RefusesClaims, err = p.claimsRefusedBy(ctx, pool, object); err != nil {
			return err
		}
	}
	p.locked(func() { p.tracked.checked, p.tracked.contents[content.ID()] = checked, content })
	return nil
}

// diagnose finds out why a sandbox is not Ready, or is not built. Where it cannot, the last cause stands.
func (p *pass) diagnose(ctx context.Context) error {
	found := rollout.Diagnosis{At: time.Now()}
	if row := p.decision.Unready; row != nil {
		// A preflight's Pod is deleted with the verdict, before anyone can read its log.
		found.UID, found.Cause = row.UID, diagnose.NotReady(ctx, p.Client, row, row.Pool != p.key.Name)
	} else {
		found.UID, found.Cause = p.decision.Unbuilt.UID, diagnose.NotBuilt(ctx, p.Client, p.decision.Unbuilt, p.key.Name)
	}
	p.locked(func() { p.tracked.diagnosis = found })
	return nil
}

func (p *pass) claimsRefusedBy(ctx context.Context, pool *snapshot.Pool, next *unstructured.Unstructured) (string, error) {
	var live *snapshot.Template
	p.locked(func() {
		if pool != nil && len(p.cache.Claims.Of(p.key)) > 0 {
			live = p.cache.Templates.Get(p.at(pool.Template))
		}
	})
	if live == nil {
		return "", nil
	}
	return managed.RefusedClaims(ctx, p.Client, p.key, live.Content.Template.Spec, tree.Object(next.Object, "spec"))
}
