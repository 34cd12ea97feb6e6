package controller

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/store"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// saveRecord stores the record after the contents that it refers to, and then drops those that it no longer does.
func (p *pass) saveRecord(ctx context.Context, save rollout.SaveRecord) error {
	if save.Change == rollout.ChangedCounts && !p.reserveRecount() {
		return nil
	}
	record := save.Record
	had, has := p.observed.Stored.Contents(), record.Contents()
	for _, id := range has {
		var err error
		if !slices.Contains(had, id) {
			err = p.saveContent(ctx, id, record.Rollouts)
		} else if !p.observed.RecordStored {
			err = p.keepContent(ctx, id, record.Rollouts)
		}
		if err != nil {
			return err
		}
	}
	var name string
	p.locked(func() {
		// A name is tried again after a request that may have been served all the same.
		name = cmp.Or(p.tracked.recordName, snapshot.RecordName(p.key.Name, time.Now()))
		p.tracked.recordName = name
	})
	stored, err := store.SaveRecord(ctx, p.Client, p.key, name, p.storedRecord, record)
	if kube.Raced(err) {
		p.locked(func() { p.tracked.recordName = "" })
		if p.storedRecord != nil {
			name = p.storedRecord.Name
		}
		return cmp.Or(p.cache.Records.Refresh(ctx, p.at(name)), err)
	}
	if err != nil {
		return err
	}
	p.cache.Records.Put(stored)
	if err := p.deleteRecords(ctx, stored.Name); err != nil {
		return err
	}

	inUse := record.ContentsInUse()
	p.locked(func() {
		maps.DeleteFunc(p.tracked.contents, func(id string, _ settings.Content) bool { return !slices.Contains(inUse, id) })
	})
	for _, id := range had {
		if !slices.Contains(has, id) {
			// One that is missed goes when the pool leaves.
			_ = store.ForgetContent(ctx, p.Client, p.key, id)
		}
	}
	return nil
}

// deleteRecords deletes those of the pool whose names sort after one. They were begun later.
func (p *pass) deleteRecords(ctx context.Context, after string) error {
	for _, row := range slices.Backward(p.cache.Records.Of(p.key)) {
		if row.Name <= after {
			break
		}
		if err := p.cache.Records.Delete(ctx, row); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) saveContent(ctx context.Context, id string, number int) error {
	content, err := p.content(ctx, id)
	if err != nil {
		return err
	}
	return store.SaveContent(ctx, p.Client, p.key, content, number)
}

// keepContent is for a record that was migrated or lost. Content that is gone, and is not at hand, cannot be helped.
func (p *pass) keepContent(ctx context.Context, id string, number int) error {
	found, err := store.KeepContent(ctx, p.Client, p.key, id)
	if content, ok := p.contentAtHand(id); ok && !found && err == nil {
		return store.SaveContent(ctx, p.Client, p.key, content, number)
	}
	return err
}

func (p *pass) contentAtHand(id string) (content settings.Content, ok bool) {
	p.locked(func() { content, ok = p.tracked.contents[id] })
	if ok {
		return content, true
	}
	for _, template := range p.seen {
		if template.Revision.Content == id {
			return template.Content, true
		}
	}
	if entry := p.observed.Entry; entry != nil && entry.Source != nil {
		content = entry.Content()
		return content, content.ID() == id
	}
	return content, false
}

// content returns a revision's content, from what is at hand or from the store.
func (p *pass) content(ctx context.Context, id string) (content settings.Content, err error) {
	content, ok := p.contentAtHand(id)
	if !ok {
		content, err = store.LoadContent(ctx, p.Client, p.key, id)
	}
	if err == nil {
		p.locked(func() { p.tracked.contents[id] = content })
	}
	return content, err
}

func (p *pass) forget(ctx context.Context) error {
	if err := store.ForgetContents(ctx, p.Client, p.key); err != nil {
		return err
	}
	if err := p.deleteRecords(ctx, ""); err != nil {
		return err
	}
	p.locked(func() { p.untrack(p.key) })
	p.Log.Info("pool has left the settings", "pool", p.key.String())
	return nil
}

// spec returns the SandboxTemplate's spec for a revision's content and pins.
func (p *pass) spec(ctx context.Context, id string, pins revision.Pins) (tree.Map, error) {
	content, err := p.content(ctx, id)
	if err != nil {
		return nil, err
	}
	return content.RenderPinned(pins)
}
