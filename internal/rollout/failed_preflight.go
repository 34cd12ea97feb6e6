package rollout

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// keepFailedPodFor is how long a failed preflight's Pod stays. Its log is copied nowhere, so the API server decides who reads it.
const keepFailedPodFor = time.Hour

// keepFailedPreflight keeps the throwaway objects of a preflight whose container has failed with something in its log.
func (p *pool) keepFailedPreflight() {
	rollout := p.record.Rollout
	if rollout == nil || rollout.Failure == nil {
		return
	}
	failure := *rollout.Failure
	failure.Log = ""
	rollout.Failure = &failure
	if p.state != Failed {
		return
	}
	name := p.preflightName()
	objects := p.Preflights[name]
	if objects.Sandbox == nil || !objects.complete(p.Entry.Preflight.Claim != nil) {
		return
	}
	if failure.KeptUntil == nil && p.hasLogged(objects.Sandbox) {
		failure.KeptUntil = new(metav1.NewTime(p.stamp().Add(keepFailedPodFor)))
	}
	if failure.KeptUntil != nil && !p.reached(failure.KeptUntil.Time) && !p.lacksRoomSince(failure.KeptUntil.Add(-keepFailedPodFor)) {
		p.preflightWanted, p.preflightOf = name, p.target
	}
}

// hasLogged reports whether the sandbox that this decision has found unready has anything in its log.
func (p *pool) hasLogged(sandbox *snapshot.Sandbox) bool {
	cause := p.Diagnosis.Cause
	return p.unready == sandbox && p.Diagnosis.UID == sandbox.UID && cause != nil && cause.Log != ""
}

// lacksRoomSince reports whether the live revision, or another pool, may be waiting for the room that a kept Pod takes.
func (p *pool) lacksRoomSince(since time.Time) bool {
	refillWaits := slices.ContainsFunc(p.Members, func(m Member) bool { return m.Lent || m.Troubled })
	coldClaimWaits := slices.ContainsFunc(p.Claimed, func(claimed *snapshot.Sandbox) bool {
		return claimed.Broken && claimed.Troubled && claimed.Created >= since.Unix()
	})
	return refillWaits || coldClaimWaits || p.Share.Contended
}

// keptPod names the Pod that keepFailedPreflight keeps, if it keeps one. A Pod has its Sandbox's name.
func (p *pool) keptPod() string {
	if sandbox := p.Preflights[p.preflightWanted].Sandbox; p.state == Failed && sandbox != nil {
		return sandbox.Name
	}
	return ""
}
