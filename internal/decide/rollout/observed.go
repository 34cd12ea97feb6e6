package rollout

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/canary"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// Group is all that was observed of the pools that share templates. It is usually one pool.
type Group struct {
	Now time.Time
	// AwakeSince is since when the operator has been able to look after the group without a gap. No deadline counts the time before it.
	AwakeSince time.Time
	Pools      []*Observed
	// Templates holds those of the pools' templates that exist.
	Templates map[string]*snapshot.Template
}

// Observed is all that is known about one pool. A row is nil where its object does not exist.
type Observed struct {
	Key fleet.Key
	// Entry is nil once the pool has left the settings.
	Entry *settings.Pool
	// Catalog is what else was found with it, and Policy is the edition of the pool's PoolPolicy.
	Catalog catalog.Found
	Policy  string
	// LastEntry is the last one that the ModuleConfig had for the pool, even if it was refused. It may be nil.
	LastEntry *settings.Pool
	// Mistake is set where the entry may be missing by mistake.
	Mistake *catalog.Mistake
	Module  ModuleState
	Offer   fleet.Offer
	Share   fleet.Share

	// Stored is the pool's record, and is never nil. RecordStored is false where the cluster
	// does not have it as it is here, or has a second one that must go.
	Stored       *record.Record
	RecordStored bool
	PoolRollout  *snapshot.Rollout
	Namespace    *snapshot.Namespace
	Pool         *snapshot.Pool
	// Members includes those being deleted, which still hold their slots.
	Members []Member
	// Claimed holds the claimed sandboxes of the pool's template.
	Claimed []*snapshot.Sandbox
	// ClaimedCanaries holds those that the canary has served, and Tally how both arms have fared.
	ClaimedCanaries []*snapshot.Sandbox
	Tally           record.CanaryCounts
	// Receivers are those of all pools. Delivered is what they have taken of this one's notices.
	Receivers []*settings.Notification
	Delivered []Delivery
	// Claims holds those that name the pool.
	Claims []*snapshot.Claim
	Recent canary.Recent
	// ClaimedReport is nil until those have been judged.
	ClaimedReport *ClaimedReport
	// Promoted is for `git` and `argoCD`.
	Promoted PromotionReport
	// Shard and OperatorNamespace are those of this operator.
	Shard, OperatorNamespace string
	// Repointed is true if the operator has seen what a guarded pool pointed at before.
	Repointed bool
	// Refused says, by Kind/name, which copies the API server would not take.
	Refused map[string]Refusal
	// Preflights holds the pool's throwaway objects by name.
	Preflights map[string]PreflightObjects
	// Sides holds blue-green's side pools by name.
	Sides map[string]SidePool
	// Locks holds the Secrets that say something about the pool.
	Locks []*snapshot.Lock
	// GaugeRaised is true while a scrape would find the pool locked.
	GaugeRaised bool
	// Report is the last one of a step.
	Report record.StepReport

	// These answer Decision.Reads. Read lists the ones that were made just now.
	Read           Reads
	Checked        Checked
	LockCheck      LockCheck
	Diagnosis      Diagnosis
	Outage         Diagnosis
	RestartsReadAt time.Time
	Seed           Seed
	Config         map[string]snapshot.Config
	Booted         Booted

	// Unavailable says why agent-sandbox's kinds cannot be asked for at all.
	Unavailable string
	// Loading is true until the caches are filled. Unreadable says why they are not, once that has gone on for too long.
	Loading    bool
	Unreadable string
	// LastError is that of the pool's last request that failed, until a retry succeeds. BackingOff is true between the retries.
	LastError  string
	BackingOff bool
}

// LiveName returns the template whose content a claim on the pool gets now, or would once the pool exists.
func (o *Observed) LiveName() string {
	switch {
	case o.Pool != nil:
		return o.Pool.Template
	case o.Entry != nil:
		return o.Entry.TemplateName
	}
	return ""
}

// TemplateNames returns the templates that the pool uses, wants or may go back to.
func (o *Observed) TemplateNames() []string {
	names := []string{o.LiveName()}
	if o.Entry != nil && o.Entry.Invalid == "" {
		names = append(names, o.Entry.TemplateName)
	}
	if o.Entry != nil && o.Entry.Guard != "" && len(validation.IsDNS1123Subdomain(o.Entry.Guard)) == 0 {
		names = append(names, o.Entry.Guard)
	}
	if applied := o.Stored.Applied; applied != nil {
		names = append(names, applied.Template)
		if rollout := o.Stored.Rollout; rollout != nil {
			names = append(names, rollout.Target.Template)
			if rollout.Failure != nil && rollout.Failure.RollbackTo != nil {
				names = append(names, rollout.Failure.RollbackTo.Template)
			}
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// ClaimedReport is what package claimed has found out about the pool's claimed sandboxes.
type ClaimedReport struct {
	Outdated int
	Status   v1alpha1.ClaimedStatus
}

// ModuleState says whether the operator goes on, or is cleaning up.
type ModuleState int

// The module's states.
const (
	Running ModuleState = iota
	// Disabled is a clean-up after `enabled: false`, as read from the ModuleConfig just now.
	Disabled
	// Removed is any other clean-up.
	Removed
)

// Member is a Sandbox of the pool, with the revision that it was built from.
type Member struct {
	*snapshot.Sandbox
	Kind string
	// Fingerprint is empty until admission has been asked about a member that matches no template.
	Fingerprint string
}

// PreflightObjects are a throwaway template, pool and sandbox, and the claim that `preflight.claim` asks for.
type PreflightObjects struct {
	Template *snapshot.Template
	Pool     *snapshot.Pool
	Sandbox  *snapshot.Sandbox
	Claim    *snapshot.Claim
	// Members is for a canary's side pool, which has more than one.
	Members []*snapshot.Sandbox
}

func (o PreflightObjects) complete(withClaim bool) bool {
	return o.Template != nil && o.Pool != nil && (o.Claim != nil || !withClaim)
}

// Reads is a set of requests to the API server that a decision rests on.
type Reads uint

// The reads.
const (
	// ReadObjects gets the pool, its templates and its PoolRollout.
	ReadObjects Reads = 1 << iota
	// ReadMembers lists the pool's Sandboxes.
	ReadMembers
	// ReadAdmission asks by a dry run what a Sandbox of the live template is stored as.
	ReadAdmission
	// ReadCheck puts the entry, with the template that Decision.Source names, to a dry run.
	ReadCheck
	// ReadLock gets the Secret that should be the lock.
	ReadLock
	// ReadCause asks why Decision.Unready is not Ready, or why nothing is built from Decision.Unbuilt.
	ReadCause
	// ReadRestarts lists the Pods of the claimed sandboxes, and adds their restarts to the tally.
	ReadRestarts
	// ReadSeed finds out what a pool served before its guard was turned on.
	ReadSeed
	// ReadConfig gets those of Decision.Config that are not known, or have changed.
	ReadConfig
	// ReadImages gets the Pod of Decision.Booted.
	ReadImages
	// ReadOutage asks why Decision.Idle is not Ready, in a pool that has no Ready member.
	ReadOutage
)

// repeatable holds the reads that one answer can raise a new question for.
const repeatable = ReadCheck | ReadConfig

// Booted answers ReadImages.
type Booted struct {
	// UID is the Sandbox's.
	UID    string
	Images map[string]revision.Booted
}

// Refusal is a write that the API server has objected to.
type Refusal struct {
	Why string
	At  time.Time
	// Retry is that of SaveCopy. A rollout's start is cut to the second, so that alone cannot tell a refusal from before a retry.
	Retry string
}

// Seed answers ReadSeed.
type Seed struct {
	// Content is the ID of that template's content, or empty if it is not known.
	Content string
	// Booted is true if a Ready member was built from it.
	Booted bool
}

// Checked answers ReadCheck.
type Checked struct {
	record.Checked
	At time.Time
}

// CheckedChecksum identifies what a dry run was of.
func CheckedChecksum(entry *settings.Pool, source *record.Source) string {
	if entry.Guard != "" {
		return checksum.Of(entry.Checksum, source.ID, entry.TemplateName)
	}
	return checksum.Of(entry.Checksum, source.ID)
}

// LockCheck answers ReadLock.
type LockCheck struct {
	Secret LockSecret
	// Found is nil where there is no such Secret.
	Found *snapshot.Lock
	At    time.Time
}

// Diagnosis answers ReadCause.
type Diagnosis struct {
	// UID is that of the Sandbox or template that was asked about.
	UID string
	// Cause is nil where the Pod could not be read.
	Cause *record.Cause
	At    time.Time
}
