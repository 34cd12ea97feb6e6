package claimed

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// Pair is a claim and its sandbox, which may be nil.
type Pair struct {
	Claim   *snapshot.Claim
	Sandbox *snapshot.Sandbox
}

// Skip is a write that could not be made. It is not tried again until a time, or until the revision or the sandbox changes.
type Skip struct {
	Digest string
	// Why is empty for a sandbox that turned out to need no update.
	Why   string
	Until time.Time
	// Sum is that of the sandbox, and 0 for a label.
	Sum revision.Sum
}

// Observed is all that is known about one pool's claims.
type Observed struct {
	Now time.Time
	// Entry is nil once the pool has left the settings, and Live where its template is gone.
	Entry   *settings.Pool
	Live    *revision.Template
	Status  *v1alpha1.PoolRolloutStatus
	Paused  bool
	Members []*snapshot.Sandbox
	Claims  []Pair
	// Skipped is by the UID of the claim that could not be labelled, or of the sandbox that could not be updated.
	Skipped map[string]Skip
}

// Mark sets a claim's label or, with no value, removes it.
type Mark struct {
	Claim *snapshot.Claim
	Value string
}

// Decision is what to report, and what to write.
type Decision struct {
	rollout.ClaimedReport
	Marks []Mark
	// Updates are suspended sandboxes that are to get the live template's Pod spec.
	Updates []Update
	// Next is when a write that was skipped is due again, if one is.
	Next time.Time
}

// Decide judges each claim. Nothing is marked or updated for a revision that has yet to pass.
func Decide(o *Observed) (d Decision) {
	entry := cmp.Or(o.Entry, &settings.Pool{})
	asked := entry.Claimed
	valid := entry.Invalid == ""
	mayUpdate := valid && asked.UpdateSuspended && o.passed() && !o.Paused
	judge := NewJudge(o.Live, o.Status, o.Members)
	for _, pair := range o.Claims {
		claim, sandbox := pair.Claim, pair.Sandbox
		verdict := Verdict{State: Current}
		if Runs(claim, sandbox) {
			verdict = judge.Of(claim, sandbox)
		}
		if mark := o.mark(claim, verdict, asked); valid && mark != claim.Mark {
			if skip := o.Skipped[claim.UID]; o.stands(skip, 0) {
				d.report(skip)
			} else {
				d.Marks = append(d.Marks, Mark{claim, mark})
			}
		}
		if !verdict.Behind() {
			continue
		}
		d.count(o, sandbox, verdict, asked.AlertAfter)
		if !mayUpdate || !sandbox.Suspended {
			continue
		}
		if skip := o.Skipped[sandbox.UID]; o.stands(skip, sandbox.Sum) {
			d.report(skip)
			if skip.Why != "" {
				d.Status.NotUpdated++
			}
		} else {
			d.Updates = append(d.Updates, Update{Pair: pair, AsBuilt: judge.Recognizes(claim, sandbox), Mutated: judge.mutated()})
		}
	}
	return d
}

// passed reports whether the live template is the last good revision.
func (o *Observed) passed() bool {
	good := o.Status.LastGood
	return o.Live != nil && good != nil && good.Revision.Fingerprint == o.Live.Fingerprint
}

// mark returns the label's value. An application may end a session for it, so a sandbox that is unknown gets none.
func (o *Observed) mark(claim *snapshot.Claim, verdict Verdict, asked settings.Claimed) string {
	switch {
	case !asked.Mark || verdict.State != Outdated:
		return ""
	case o.passed():
		return checksum.Short(o.Live.Fingerprint)
	}
	return claim.Mark
}

// stands reports whether a write is still to be skipped.
func (o *Observed) stands(skip Skip, sum revision.Sum) bool {
	sameRevision := o.Live == nil || skip.Digest == o.Live.Digest
	return o.Now.Before(skip.Until) && skip.Sum == sum && sameRevision
}

func (d *Decision) report(skip Skip) {
	// The same example is named each time.
	if skip.Why != "" && (d.Status.Message == "" || skip.Why < d.Status.Message) {
		d.Status.Message = skip.Why
	}
	if d.Next.IsZero() || skip.Until.Before(d.Next) {
		d.Next = skip.Until
	}
}

func (d *Decision) count(o *Observed, sandbox *snapshot.Sandbox, verdict Verdict, alertAfter time.Duration) {
	d.Outdated++
	if verdict.State == Unknown {
		d.Status.Unknown++
	}
	since := outdatedSince(o.Status, sandbox, verdict)
	if alertAfter <= 0 || since.IsZero() {
		return
	}
	at := metav1.NewTime(since.Add(alertAfter).Truncate(time.Second))
	if d.Status.AlertAt == nil || at.Before(d.Status.AlertAt) {
		d.Status.AlertAt = &at
	}
}

// outdatedSince returns when the first revision after the sandbox's passed, or the zero time if none has.
// So a new rollout does not start the clock again.
func outdatedSince(status *v1alpha1.PoolRolloutStatus, sandbox *snapshot.Sandbox, verdict Verdict) time.Time {
	good := status.LastGood
	created := time.Unix(sandbox.Created, 0)
	if good == nil || (status.Rollout != nil && good.Revision.Name == verdict.Revision) {
		return time.Time{}
	}
	since := good.At.Time
	for _, past := range status.History {
		if past.Outcome != v1alpha1.OutcomeSucceeded || past.Restart {
			continue
		}
		if past.Revision.Name == verdict.Revision || past.FinishedAt.Time.Before(created) {
			break
		}
		since = past.FinishedAt.Time
	}
	if since.Before(created) {
		return created
	}
	return since
}
