package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/diagnosis"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

const (
	// outageInterval is how often the Pod of a member is read while none is Ready.
	outageInterval = 10 * time.Second
	// lostPatience is how long a pool has to recover, where its members have stopped being Ready or a quota refuses them.
	lostPatience = 15 * time.Second
	// nodePatience is how long it may wait for a node.
	nodePatience = 2 * time.Minute
	// recentTime is how long a claim counts toward the pool's health, and minFailedClaims how many must have failed.
	recentTime      = 30 * time.Minute
	minFailedClaims = 3
	// troubledPatience is how long a claimed sandbox that shows trouble may take to start.
	troubledPatience = time.Minute
)

// health says whether claims are served, whatever the rollout is doing.
type health struct {
	*pool
	out *output
}

// outage is why a new claim would not be served. The zero value says that it would be.
type outage struct{ reason, message string }

func (h health) outage() outage {
	h.noteEmpty()
	switch refused := h.newestClaim(); {
	case !h.poolActive():
		return outage{v1alpha1.ReasonNoPool, fmt.Sprintf("SandboxWarmPool %s does not exist", h.Key)}
	case h.live == nil || h.live.Deleting:
		return outage{v1alpha1.ReasonNoTemplate, fmt.Sprintf("the pool's SandboxTemplate %s does not exist", h.Pool.Template)}
	case refused != nil && refused.Refusal != "":
		return outage{v1alpha1.ReasonClaimRefused,
			fmt.Sprintf("agent-sandbox refuses the newest claim, %s: %s", refused.Name, refused.Refusal)}
	case h.record.Empty != nil && h.record.Empty.Cause != "":
		return outage{v1alpha1.ReasonNoReadyMember, "no member is Ready: " + h.record.Empty.Cause}
	}
	return outage{}
}

// newestClaim prefers, among those of one second, a claim that was served. It returns nil if there is none.
func (h health) newestClaim() (newest *snapshot.Claim) {
	for _, claim := range h.Claims {
		if claim.Deleting {
			continue
		}
		if newest == nil || cmp.Or(cmp.Compare(claim.Created, newest.Created), cmp.Compare(newest.Refusal, claim.Refusal)) > 0 {
			newest = claim
		}
	}
	return newest
}

// noteEmpty keeps record.Empty. Once that has a cause, it stays until a sandbox gets Ready: agent-sandbox goes on
// replacing the members that are not, and each new one looks as if it were booting.
func (h health) noteEmpty() {
	isReady := func(m Member) bool { return m.Ready }
	if h.replicas == 0 || !h.builds(h.liveRevision()) || h.count(isReady) > 0 || slices.ContainsFunc(h.canaries, isReady) {
		h.record.Empty = nil
		return
	}
	var unready *snapshot.Sandbox
	for _, member := range h.claimable {
		unready = firstToDiagnose(unready, member.Sandbox)
	}
	lost := h.count(func(m Member) bool { return m.WasReady }) > 0
	empty := h.record.Empty
	if empty != nil && h.servedSince(empty.Since.Time) {
		// Claims keep it empty.
		empty = nil
	}
	if empty == nil {
		booting := unready != nil && !lost && !unready.Troubled && !h.olderThan(unready, quietStart)
		if booting {
			h.record.Empty = nil
			return
		}
		empty = &record.Empty{Since: *h.stamp()}
	}
	next := *empty
	next.Lost = next.Lost || lost
	next.Cause = cmp.Or(h.causeOfEmpty(next, unready), next.Cause)
	h.record.Empty = &next
}

// servedSince reports whether a claim has got a sandbox that came up after a time.
func (h health) servedSince(since time.Time) bool {
	return slices.ContainsFunc(h.Claimed, func(claimed *snapshot.Sandbox) bool {
		return claimed.Ready && claimed.ReadySince > since.Unix() && claimed.Created >= since.Unix()-h.deadlineSeconds()
	})
}

func (h health) patience() time.Duration {
	if h.Entry == nil {
		return settings.Strategy{}.Deadline()
	}
	return h.Entry.Strategy.Deadline()
}

func (h health) deadlineSeconds() int64 { return int64(h.patience() / time.Second) }

// causeOfEmpty is empty while a member may still be on its way. The waits are those of a rollout,
// but for a lack of room, which is no fault of a revision and still serves no claim. The sandbox may be nil.
func (h health) causeOfEmpty(empty record.Empty, unready *snapshot.Sandbox) string {
	uid, since := h.live.UID, empty.Since.Time
	if unready != nil {
		uid = unready.UID
	} else if !h.reached(since.Add(refillPatience)) {
		return ""
	}
	h.out.idle = unready
	if h.due(h.Outage.At, outageInterval) {
		h.out.reads |= ReadOutage
	}
	cause := h.Outage.Cause
	if h.Outage.UID != uid || (cause == nil && unready != nil) {
		return ""
	}
	cause = cmp.Or(cause,
		&record.Cause{Reason: diagnosis.NoReplacement, Message: "agent-sandbox builds none: check that its controller runs"})
	wait, final := diagnosis.Patience(cause)
	switch {
	case cause.Reason == diagnosis.Quota, empty.Lost && (cause.Reason != diagnosis.Starting || unready == nil || unready.WasReady):
		wait = lostPatience
	case cause.Reason == diagnosis.Unschedulable:
		wait = min(h.patience(), nodePatience)
	case cause.Reason == diagnosis.NoReplacement:
		wait = min(h.patience(), 3*refillPatience)
	case !final:
		wait = h.patience()
	}
	if !h.reached(since.Add(wait)) || (cause.Reason == diagnosis.Starting && empty.Cause != "") {
		return ""
	}
	return revision.TeamsNames(cause.Message)
}

// recentClaims counts those that have come up or failed, and the failed ones among them.
func (h health) recentClaims() (claims v1alpha1.Arm) {
	for _, served := range h.Recent {
		at := time.Unix(served.At, 0)
		stuck := served.Starting && (h.reached(at.Add(h.patience())) || (served.Troubled && h.reached(at.Add(troubledPatience))))
		switch {
		case h.reached(at.Add(recentTime)):
		case served.Failed || stuck:
			claims.Claims, claims.Failed = claims.Claims+1, claims.Failed+1
		case !served.Starting:
			claims.Claims++
		}
	}
	return claims
}

// describeHealth sets the health, and the counts that it rests on.
func (v view) describeHealth(status *v1alpha1.PoolRolloutStatus) {
	note := func(as v1alpha1.HealthStatus, issue string) {
		status.Health = v1alpha1.Health{Status: worse(status.Health.Status, as), Issues: append(status.Health.Issues, issue)}
	}
	status.Health.Status, status.RecentClaims = v1alpha1.Healthy, health{v.pool, v.out}.recentClaims()
	for _, claim := range v.Claims {
		if claim.Bound && !claim.Expired && !claim.Deleting {
			status.Claims++
			if claim.StartedCold() {
				status.ColdClaims++
			}
		}
	}
	if v.out.outage.message != "" {
		note(v1alpha1.Unhealthy, v.out.outage.message)
	} else if status.ReadyReplicas < status.Floor {
		note(v1alpha1.Progressing, fmt.Sprintf("%d of %d members are Ready", status.ReadyReplicas, status.Replicas))
	}
	if recent := status.RecentClaims; recent.Failed >= minFailedClaims && 2*recent.Failed >= recent.Claims {
		note(v1alpha1.Unhealthy,
			fmt.Sprintf("the sandboxes of %d of the last %d claims have restarted, exited with an error or not stayed Ready",
				recent.Failed, recent.Claims))
	}
	if v.LastError != "" {
		note(v1alpha1.Unknown, v.LastError)
	}
	for _, issue := range v.Promoted.Application.Issues {
		note(v.Promoted.Application.Status, issue)
	}
}

func worse(a, b v1alpha1.HealthStatus) v1alpha1.HealthStatus {
	order := []v1alpha1.HealthStatus{v1alpha1.Healthy, v1alpha1.Progressing, v1alpha1.Unknown, v1alpha1.Unhealthy}
	return order[max(0, slices.Index(order, a), slices.Index(order, b))]
}
