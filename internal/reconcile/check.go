package reconcile

import (
	"context"
	"errors"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plan"
	"github.com/sandbox-rollout/sandbox-rollout/internal/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/steps"
)

func checkedChecksum(in *plan.Input) string {
	return checksum.Of(in.Entry.Checksum, in.Turn.Grant.Source)
}

// check puts a managed entry to the API server as a strict dry run. What comes
// back, with the CRD's defaults and any webhook's changes, is the target.
func (l *look) check(ctx context.Context) error {
	entry, grant := l.in.Entry, l.in.Turn.Grant
	if grant == nil {
		return nil
	}
	checked := &v1alpha1.Checked{Checksum: checkedChecksum(&l.in)}
	status := &l.in.Rollout.Status
	if stored := status.Memory.Checked; stored != nil && stored.Checksum == checked.Checksum && stored.Target != nil {
		l.in.Checked = stored
		// Members are judged against the live template. Only one that is yet to go live must be read for that.
		if live := l.in.Templates[l.in.LiveName()]; status.Memory.JudgedAgainst == l.in.JudgedAgainst() ||
			(live != nil && live.Revision.Fingerprint == stored.Target.Fingerprint) {
			return nil
		}
	}

	content := settings.Content{Template: entry.Source.Template, Overrides: entry.Overrides}
	if grant.Source != entry.Source.ID {
		passed, err := l.content(ctx, grant.Content)
		if err != nil {
			return err
		}
		content.Template = passed.Template
	}
	object, err := l.putTemplate(ctx, entry.TemplateName, content, "", true)
	if err == nil {
		err = l.writePool(ctx, &plan.PoolSpec{Template: entry.TemplateName, Replicas: entry.Replicas, GracePeriod: entry.ReadinessGracePeriodSeconds}, true)
	}
	if err == nil {
		err = steps.Check(ctx, l.Client, entry)
	}
	switch {
	case kube.Refused(err) || errors.Is(err, errRender):
		checked.Refusal = clip.To(entry.Path+": "+err.Error(), 2000)
	case err != nil:
		return err
	default:
		target := revision.Of(object)
		target.Content, target.Source = content.ID(), grant.Source
		checked.Target = &target.Revision
		l.contents[target.Content] = content
		l.judge.Templates = append(l.judge.Templates, target)
	}
	l.in.Checked = checked
	return nil
}
