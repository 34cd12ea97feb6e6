package rollout

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/diagnosis"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

const (
	maxMessage = 4096
	maxKinds   = 32
)

// view makes the PoolRollout's status from what was decided. It decides nothing itself.
type view struct {
	*pool
	hold
	out  *output
	lock snapshot.LockState
	// shown is the status as it stands. Only the next status is made from it, and no decision.
	shown *v1alpha1.PoolRolloutStatus
}

func newView(m *machine, lock snapshot.LockState) view {
	return view{m.pool, m.hold, m.out, lock, &cmp.Or(m.PoolRollout, &snapshot.Rollout{}).Status}
}

func (v view) hasStatus() bool { return v.shown.Phase != "" }

func (v view) status() *v1alpha1.PoolRolloutStatus {
	status := &v1alpha1.PoolRolloutStatus{
		ObservedGeneration: cmp.Or(v.PoolRollout, &snapshot.Rollout{Generation: 1}).Generation,
		Observed:           v.inputs(), Shard: v.Shard, LastError: v.LastError, Conditions: slices.Clone(v.shown.Conditions),
		Locked: v.lock.Locked, Revision: v.lock.Revision, TargetRevision: v.lock.TargetRevision, ServingRevision: v.lock.ServingRevision,
		Rollout: v.rollout(), Applying: v.isApplying(), Pending: v.pending(), Canary: v.canary(), Requests: v.requests(),
		DeletionPolicy: v.record.Deletion.Policy, DeleteAt: v.record.Deletion.At,
		Steps: v.record.Steps, History: v.record.History, Rollouts: v.record.Rollouts, Totals: v.record.Totals,
		OperatorNamespace: v.OperatorNamespace,
	}
	if v.lock.PreviewPool != "" {
		status.Preview = &v1alpha1.SidePool{Name: v.lock.PreviewPool, Revision: v.lock.PreviewRevision}
	}
	if v.lock.PreviousPool != "" {
		status.Previous = &v1alpha1.SidePool{Name: v.lock.PreviousPool, Revision: v.lock.PreviousRevision}
	}
	if v.validEntry() {
		status.Checks = v.Entry.Checks()
	}
	if good := v.record.LastGood; good != nil {
		status.LastGood = &v1alpha1.LastGood{Revision: good.Revision, At: good.At}
	}
	if checked := v.record.Checked; checked != nil && checked.RefusesClaims != "" && v.isInvalid() {
		status.RefusesClaims = &v1alpha1.RevisionRef{Revision: checked.Target.Name, ID: checked.Target.Source}
	}
	if current := v.record.Promotion; current.ID != "" {
		status.Promotion = &v1alpha1.Promotion{
			Image: current.Image, Commit: current.Commit, PullRequest: current.URL, Arrived: current.State == record.PromotionArrived,
		}
	}
	// A Pod has its Sandbox's name.
	if kept := v.Preflights[v.out.throwaway.Name].Sandbox; v.state == record.Failed && kept != nil {
		status.PreflightPod = kept.Name
	}
	v.countMembers(status)
	claimed := cmp.Or(v.ClaimedReport, &ClaimedReport{v.shown.OutdatedClaims, v.shown.Claimed})
	status.OutdatedClaims, status.Claimed = claimed.Outdated, claimed.Status
	v.describe(status)
	v.describeHealth(status)
	status.BlockClaimsUntil = v.claimGate(status)
	v.setConditions(status)
	v.setAvailable(status)
	return status
}

func (v view) inputs() (inputs v1alpha1.Inputs) {
	inputs.Entry, inputs.Policy = v.record.Entry, v.Policy
	if v.guarded() {
		inputs.Source = v.Entry.Source.ID
	}
	if next := v.Catalog.Next; next != nil {
		inputs.Entry, inputs.Source = next.Checksum, cmp.Or(next.Source, &settings.Source{}).ID
	}
	for _, read := range v.Checked.Reads {
		config, known := v.Config[read.String()]
		if _, asked := v.out.config[read.String()]; asked && known && read.Kind == v1alpha1.KindConfigMap && !config.Exempt {
			inputs.ConfigMaps = labels.Merge(inputs.ConfigMaps, labels.Set{read.Name: config.Version})
		}
	}
	if v.Pool != nil {
		inputs.PoolUID = v.Pool.UID
	}
	if v.live != nil {
		inputs.Template = v.live.Edition()
	}
	return inputs
}

func (v view) rollout() *v1alpha1.RolloutStatus {
	rollout := v.record.Rollout
	if rollout == nil {
		return nil
	}
	status := &v1alpha1.RolloutStatus{
		Target: rollout.Target, StartedAt: rollout.StartedAt,
		Restart: v.restarting(), Held: rollout.Start != record.Started, Failed: rollout.Failure != nil,
	}
	isFinal := rollout.State == record.Preview || rollout.State == record.Waiting || rollout.State == record.BeforeRoll
	status.NeedsApproval = isFinal && v.state == rollout.State && v.needsApproval()
	if status.Held && v.validEntry() && rollout.Failure == nil {
		status.StartsAt = cmp.Or(gates{v.pool}.onStart(&rollout.Target), &gate{}).until
	}
	if progress := v.record.Progress; progress != nil && !progress.Stopped {
		status.ProgressAt = new(progress.At)
	}
	if rollout.State == record.CheckingRollback && v.trouble() != nil {
		status.NotBooting = v1alpha1.NotBootingRollback
	} else if rollout.Target.Source == "" && v.refillsAreBroken() {
		status.NotBooting = v1alpha1.NotBootingLiveTemplate
	}
	return status
}

// refillsAreBroken is for a watched pool. It does not wait for a verdict, because its template is live already.
func (v view) refillsAreBroken() bool {
	rollout := v.record.Rollout
	if failed := rollout.Failure; failed != nil {
		return failed.Reason == v1alpha1.ReasonDoesNotBoot || (failed.Reason == v1alpha1.ReasonDeadlineExceeded && !rollout.Booted)
	}
	mayPass := v.troubledBy(diagnosis.ProbeFailing, diagnosis.NoReplacement, diagnosis.Gated, diagnosis.Disrupted, diagnosis.PodLost)
	return v.trouble() != nil && !rollout.Booted && !mayPass
}

// isApplying counts a change that is held back too.
func (v view) isApplying() bool {
	awaited := cmp.Or(v.out.incoming, v.out.goal)
	if v.ownsTemplate() && (v.state == record.Steady || v.state == record.Renewing || v.state == record.Applying) {
		awaited = v.target
	}
	return awaited != nil && (v.Pool == nil || v.live == nil || v.live.Revision.Digest != awaited.Digest)
}

func (v view) pending() *v1alpha1.Pending {
	gate := v.waiting
	if gate == nil {
		return nil
	}
	passedBefore := gate.reason == gateSoak || gate.reason == gateApproval
	// One that waits for the previous stage has not been pinned yet, and starts from the pins that the pool has.
	pins, changes := v.record.Pins.List.Usual(), ""
	if checked := v.Checked.Target; gate.onCalendar() && checked != nil && checked.Source == gate.source.ID {
		changes = checked.Changes
	}
	return &v1alpha1.Pending{
		Revision: gate.source.Name, ID: gate.source.ID, Content: v.record.Pending, Pins: pins, Changes: changes, Until: gate.until,
		NeedsApproval: passedBefore && v.Entry.After.Approval && v.record.Requests.Approve.ID != gate.source.ID,
	}
}

func (v view) requests() v1alpha1.RequestsStatus {
	requests := v.record.Requests
	status := v1alpha1.RequestsStatus{Approved: requests.Approve.ID}
	if !requests.Undo.Spent {
		status.Undo = requests.Undo.Value
	}
	if requests.Promote.Spent {
		status.Spent = append(status.Spent, "replaceNow="+requests.Promote.Value)
	}
	if v.restartWaits() {
		status.WaitingRestart = requests.RestartID()
	}
	if requests.SkipAfter.Spent {
		status.Spent = append(status.Spent, "skipAfter="+requests.SkipAfter.Value)
	}
	return status
}

func (v view) canary() *v1alpha1.CanaryStatus {
	rollout := v.record.Rollout
	if rollout == nil || rollout.Canary == nil || v.Entry == nil || len(v.Entry.Canary) == 0 {
		return nil
	}
	run, stages := rollout.Canary, v.Entry.Canary
	at := min(run.Stage, len(stages)-1)
	status := &v1alpha1.CanaryStatus{
		Stage: at + 1, Stages: len(stages), Weight: int(stages[at].Weight),
		Members: len(v.canaries), Canary: run.Canary, Stable: run.Stable,
	}
	if v.state == record.Canary && run.ClockAt != nil {
		status.DueAt = stored(run.ClockAt.Add(*stages[at].Duration))
	}
	return status
}

func (v view) countMembers(status *v1alpha1.PoolRolloutStatus) {
	status.Replicas, status.Floor, status.Members = v.replicas, v.replicas, memberKinds(v.pool)
	if v.Entry != nil {
		_, unavailable := v.Entry.Strategy.Window(v.replicas)
		status.Floor -= unavailable
	}
	status.StaleReplicas, status.SetAsideReplicas = v.count(staleFor(v.target)), v.count(Member.SetAside)
	status.UpdatedReplicas = len(v.claimable) - status.StaleReplicas
	status.ReadyReplicas = v.count(func(m Member) bool { return m.Ready })
}

// memberKinds counts the members by what they were built from.
func memberKinds(p *pool) (kinds []v1alpha1.MemberKind) {
	stale, index := staleFor(p.target), map[string]int{}
	for _, member := range p.claimable {
		i, ok := index[member.Kind]
		if !ok {
			i, index[member.Kind] = len(kinds), len(kinds)
			kinds = append(kinds, v1alpha1.MemberKind{
				Kind: member.Kind, Fingerprint: member.Fingerprint, Revision: revisionOfMember(p, member), Stale: stale(member),
			})
		}
		kinds[i].Count++
		if member.Ready {
			kinds[i].Ready++
		}
	}
	// A pool that claims have emptied should not need its kind judged again.
	for _, kind := range p.Stored.Kinds {
		if len(p.claimable) == 0 && p.target != nil && kind.Fingerprint == p.target.Fingerprint {
			kinds = append(kinds, kind)
		}
	}
	slices.SortFunc(kinds, func(a, b v1alpha1.MemberKind) int { return cmp.Compare(a.Kind, b.Kind) })
	return kinds[:min(len(kinds), maxKinds)]
}

func revisionOfMember(p *pool, member Member) string {
	for _, known := range slices.Concat([]*v1alpha1.Revision{p.target, p.Checked.Target}, p.record.Revisions()) {
		if known != nil && known.Fingerprint == member.Fingerprint {
			return known.Name
		}
	}
	return revision.Name("", member.Marker, member.Fingerprint)
}
