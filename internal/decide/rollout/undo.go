package rollout

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// undo takes a pool back to an earlier revision while its source stays as it is. The target counts as failed, so the pool
// goes back as after any failure, and stays there until the next edit or a retry.
// The request names that revision by its digest. One that names a content is for an edit of the settings (requests.go).
func (l lifecycle) undo() {
	request := l.record.Requests.Undo
	if !l.ownsTemplate() || !isNew(request.Value, l.record.Requests.Undone) {
		return
	}
	digest, _, _ := strings.Cut(request.Value, "@")
	back := l.passedRevision(digest)
	if back == nil {
		return
	}
	l.record.Requests.Undone = request.Value
	if l.sameRevision(back, l.target) {
		return
	}
	if l.restarting() {
		l.endRestart()
	}
	if rollout := l.record.Rollout; rollout == nil || rollout.Failure != nil || !l.sameRevision(&rollout.Target, l.target) {
		l.open(&record.Rollout{})
		moveTo(l.record.Rollout, record.Waiting)
	}
	l.record.Rollout.Kind, l.record.Rollout.Start = record.Update, record.Started
	if !l.sameRevision(back, l.record.Good()) {
		l.record.LastGood, l.record.Previous = &record.Passed{Revision: *back, At: *l.stamp()}, nil
	}
	l.takeFailure(&record.Failure{
		Reason: v1alpha1.ReasonUndone, RollbackTo: l.record.Good(), Message: cmp.Or(request.By, "someone") + " ran undo",
	})
}

// passedRevision returns nil unless a revision of that digest has passed on the pool's template.
func (l lifecycle) passedRevision(digest string) *v1alpha1.Revision {
	known := []*v1alpha1.Revision{l.record.Good(), l.record.Previous}
	for i, past := range l.record.History {
		if past.Outcome == v1alpha1.OutcomeSucceeded {
			known = append(known, &l.record.History[i].Revision)
		}
	}
	i := slices.IndexFunc(known, func(r *v1alpha1.Revision) bool {
		return r != nil && r.Digest == digest && r.Template == l.Entry.TemplateName
	})
	if i < 0 {
		return nil
	}
	return known[i]
}
