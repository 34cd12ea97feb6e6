package rollout

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// A guarded pool rolls as a managed one does. Its source is its team's template in place of the settings', and its
// SandboxWarmPool is never written. When its guard is turned on, the live copy starts as what the pool was serving: the seed.

// needsSeed reports whether the pool's guard has just been turned on. Claims fail until its live copy exists.
func (t targetFinder) needsSeed() bool {
	applied := t.record.Applied
	if !t.guarded() || (applied != nil && applied.Template == t.Entry.TemplateName) {
		return false
	}
	return t.live == nil || t.live.Role != v1alpha1.RoleGuarded
}

// seedsFromPool reports whether only the pool itself can show what it was serving.
func (t targetFinder) seedsFromPool() bool {
	if !t.needsSeed() || t.record.LastGood != nil || t.live != nil {
		return false
	}
	return t.Repointed || len(t.Claims) > 0 || t.count(func(m Member) bool { return m.Ready }) > 0
}

// seed returns nil once the live copy has been made, and where nothing was being served.
func (t targetFinder) seed() *record.Source {
	if good := t.record.LastGood; good != nil && t.needsSeed() {
		content := good.Revision.Content
		return &record.Source{ID: content, Name: good.Revision.Name, Content: content, Since: metav1.NewMicroTime(good.At.Time)}
	}
	if content := t.Seed.Content; content != "" && t.seedsFromPool() {
		return &record.Source{ID: content, Name: t.Entry.Guard, Content: content, Since: metav1.NewMicroTime(t.stamp().Time)}
	}
	return nil
}

// forgetOtherTemplates keeps a guarded pool from ever going back to, and so writing, any template but its live copy.
func (t targetFinder) forgetOtherTemplates() {
	live := t.Entry.TemplateName
	if applied := t.record.Applied; applied != nil && applied.Template != live {
		t.template.leave(applied.Template)
		t.record.Applied, t.record.Desired = nil, nil
	}
	if good := t.record.Good(); good != nil && good.Template != live {
		t.record.LastGood = nil
	}
}

// takeSeed has the target, which is the seed under the live copy's name, written at once. The pool can go back to it,
// unless it is the source as it is now and nothing has shown that it boots: that gets its checks like any edit.
func (t targetFinder) takeSeed() {
	seed := t.record.Desired
	seed.Name, t.record.Applied = t.target.Name, t.target
	if t.Stored.LastGood != nil || t.Seed.Booted || seed.ID != t.Entry.Source.ID {
		t.record.LastGood = &record.Passed{Revision: *t.target, At: metav1.NewTime(seed.Since.Time), Source: seed}
	}
}
