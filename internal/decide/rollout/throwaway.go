package rollout

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// keepFailedPodFor is how long a failed preflight's Pod stays. Its log is copied nowhere, so the API server decides who reads it.
const keepFailedPodFor = time.Hour

// throwaway boots a sandbox of a revision in a template and pool of its own, which no claim names.
type throwaway struct {
	*pool
	out    *output
	causes diagnoser
}

// preflightName names the throwaway objects of a rollout's preflight, or of its check before a rollback.
func preflightName(p *pool) string {
	rollout := p.record.Rollout
	fingerprint, digest := rollout.Target.Fingerprint, rollout.Target.Digest
	if p.state == record.CheckingRollback {
		fingerprint, digest = rollout.RollbackTo().Fingerprint, rollout.RollbackTo().Digest
	} else if len(rollout.Tags) > 0 {
		// The sandbox stays when the target gets the digests that it has booted.
		others := slices.DeleteFunc(revision.Pins(rollout.Target.Pins).Usual(), p.bootsTagOf)
		fingerprint, digest = checksum.Of(rollout.Target.Content, rollout.Tags, PinsChecksum(others)), ""
	}
	identity := fingerprint + strconv.Itoa(rollout.Number)
	if claim := p.Entry.Preflight.Claim; claim != nil {
		// A policy, which is no part of the fingerprint, decides whether the claim is served.
		identity += checksum.Of(claim, digest)
	}
	return checksum.Name(p.Key.Name, "preflight-", identity)
}

// keep asks for the objects to exist, and for another sandbox if the Pod of this one is lost.
func (t throwaway) keep(name string, revision *v1alpha1.Revision) {
	t.out.throwaway = CreatePreflight{Name: name, Revision: *revision}
	t.causes.replaceLostPod()
}

func (t throwaway) booted(name string) bool {
	return t.available(t.Preflights[name].Sandbox, t.Preflights[name].Template)
}

// claimRefusal says why agent-sandbox refuses the claim of `preflight.claim`, if it does.
func (t throwaway) claimRefusal(name string) string {
	return cmp.Or(t.Preflights[name].Claim, &snapshot.Claim{}).Refusal
}

func (t throwaway) diagnose(name string) *record.Failure {
	switch objects := t.Preflights[name]; {
	case objects.Sandbox == nil:
		return t.causes.of(nil, objects.Template)
	case !objects.Sandbox.Ready:
		return t.causes.of(objects.Sandbox, nil)
	}
	return t.causes.of(nil, nil)
}

// keepFailed keeps the objects of a preflight whose container has failed with something in its log.
func (t throwaway) keepFailed() {
	if t.state != record.Failed {
		return
	}
	rollout, name := t.record.Rollout, preflightName(t.pool)
	objects := t.Preflights[name]
	if objects.Sandbox == nil || !objects.complete(t.Entry.Preflight.Claim != nil) {
		return
	}
	cause := t.causes.found()
	hasLogged := t.out.unready == objects.Sandbox && cause != nil && cause.Log != ""
	if rollout.Failure.KeptUntil == nil && hasLogged {
		rollout.Failure = new(*rollout.Failure)
		rollout.Failure.KeptUntil = stored(t.now.Add(keepFailedPodFor))
	}
	until := rollout.Failure.KeptUntil
	if until != nil && !t.reached(until.Time) && !t.lacksRoomSince(until.Add(-keepFailedPodFor)) {
		t.out.throwaway = CreatePreflight{Name: name, Revision: *t.target}
	}
}

// lacksRoomSince reports whether the live revision, or another pool, may be waiting for the room that a kept Pod takes.
func (t throwaway) lacksRoomSince(since time.Time) bool {
	refillWaits := slices.ContainsFunc(t.Members, func(m Member) bool { return m.Lent || m.Troubled })
	coldClaimWaits := slices.ContainsFunc(t.Claimed, func(claimed *snapshot.Sandbox) bool {
		return claimed.Broken && claimed.Troubled && claimed.Created >= since.Unix()
	})
	return refillWaits || coldClaimWaits || t.Share.Contended
}
