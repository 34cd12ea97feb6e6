package controller

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/config"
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
		{rollout.ReadObjects, p.readObjects},
		{rollout.ReadLock, p.readLock},
		{rollout.ReadSeed, p.readSeed},
		{rollout.ReadConfig, p.readConfig},
		{rollout.ReadImages, p.readImages},
		{rollout.ReadCheck, p.check},
		{rollout.ReadAdmission, p.askAdmission},
		{rollout.ReadCause, p.diagnose},
		{rollout.ReadOutage, p.diagnoseOutage},
		{rollout.ReadRestarts, p.readRestarts},
		{rollout.ReadMembers, p.readMembers},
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
		p.locked(func() { p.tracked.pendingReads &^= read.is })
	}
	return nil
}

func (p *pass) at(name string) key { return sibling(p.key, name) }

func (p *pass) readObjects(ctx context.Context) error {
	if err := p.cache.Rollouts.Refresh(ctx, p.key); err != nil || p.observed.Unavailable != "" {
		return err
	}
	if err := p.cache.Pools.Refresh(ctx, p.key); err != nil {
		return err
	}
	// A release may have brought new checks with its template.
	if entry := p.observed.Entry; entry != nil && !entry.Managed() {
		if err := p.cache.Policies.Refresh(ctx, p.key); err != nil {
			return err
		}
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
	version, err := p.Client.Members(ctx, p.key, slots, func(_ *unstructured.Unstructured, member *snapshot.Sandbox) {
		listed[member.UID] = member
	})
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

// check puts a managed or guarded entry to the API server as a strict dry run. What comes
// back, with the CRD's defaults and any webhook's changes, is the target.
func (p *pass) check(ctx context.Context) error {
	entry, source, pins := p.observed.Entry, p.decision.Source, p.decision.Pins
	content := entry.Content()
	if source.ID != entry.Source.ID {
		passed, err := p.content(ctx, source.Content)
		if err != nil {
			return err
		}
		content.Template = passed.Template
		if !entry.Managed() {
			content = passed
		}
	}
	existing, err := p.Client.Find(ctx, agentsandbox.Template, p.key.Namespace, entry.TemplateName)
	if err != nil {
		return err
	}
	pool := p.cache.Pools.Get(p.key)
	object, err := managed.DryRun(ctx, p.Client, entry, content, pins, existing, pool)
	if err == nil {
		err = steps.DryRun(ctx, p.Client, entry)
	}
	spec, _ := content.Render() // The dry run has the same error.
	checked := rollout.Checked{At: time.Now(), Checked: record.Checked{
		Checksum: rollout.CheckedChecksum(entry, source), Content: content.ID(),
		Reads: revision.References(spec), Tags: revision.Tags(spec), Pins: rollout.PinsChecksum(pins),
	}}
	switch {
	case managed.Refused(err):
		checked.Refusal = clip.To(entry.Path+": "+err.Error(), 2000)
	case err != nil:
		return err
	default:
		checked.Target = new(revision.Of(object).Revision)
		checked.Target.Content = content.ID()
		checked.Target.Source = source.ID
		checked.RefusesClaims, err = p.claimsRefusedBy(ctx, object)
		if good := p.observed.Stored.Good(); good != nil && err == nil {
			checked.Target.Changes, err = config.Changes(ctx, p.Client, p.key.Namespace, good.Pins, checked.Target.Pins)
		}
		if err != nil {
			return err
		}
	}
	p.locked(func() {
		p.tracked.checked = checked
		p.tracked.contents[content.ID()] = content
	})
	return nil
}

// diagnose finds out why a sandbox is not Ready, or is not built. Where it cannot, the last cause stands.
func (p *pass) diagnose(ctx context.Context) error {
	found := p.causeOf(ctx, p.decision.Unready, p.decision.Unbuilt)
	p.locked(func() { p.tracked.diagnosis = found })
	return nil
}

func (p *pass) diagnoseOutage(ctx context.Context) error {
	found := p.causeOf(ctx, p.decision.Idle, p.seen[p.observed.LiveName()])
	p.locked(func() { p.tracked.outage = found })
	return nil
}

func (p *pass) causeOf(ctx context.Context, row *snapshot.Sandbox, unbuilt *snapshot.Template) rollout.Diagnosis {
	found := rollout.Diagnosis{At: time.Now()}
	if row != nil {
		// A preflight's Pod is deleted with the verdict, before anyone can read its log.
		found.UID = row.UID
		found.Cause = diagnose.NotReady(ctx, p.Client, row, row.Pool != p.key.Name)
	} else {
		found.UID = unbuilt.UID
		found.Cause = diagnose.NotBuilt(ctx, p.Client, unbuilt, p.key.Name)
	}
	return found
}

func (p *pass) claimsRefusedBy(ctx context.Context, next *unstructured.Unstructured) (string, error) {
	live := p.liveTemplate(p.key)
	if live == nil || len(p.cache.Claims.Of(p.key)) == 0 {
		return "", nil
	}
	return managed.RefusedClaims(ctx, p.Client, p.key, live.Content.Template.Spec, tree.Object(next.Object, "spec"))
}
