package record

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

// Format 1 was the PoolRollout's status.memory alone. Format 2 was a record, and left what is now Seen in status.memory.

// Decode reads a stored record. One of format 2 keeps that format until Migrate has completed it.
func Decode(text string) (*Record, error) {
	record := &Record{}
	err := json.Unmarshal([]byte(text), record)
	switch {
	case record.Format > Format:
		return nil, fmt.Errorf("it has format %d, from a newer release than this one", record.Format)
	case err != nil:
		return nil, err
	case record.Format < 2, record.Rollout != nil && !record.Rollout.valid():
		return nil, errors.New("it is damaged")
	case record.Format == 2:
		var flags format2
		err = json.Unmarshal([]byte(text), &flags)
		flags.addTo(record)
	}
	return record, err
}

// Migrate returns a pool's record in today's format, given the stored one and the status. Either may be nil.
func Migrate(stored *Record, status *v1alpha1.PoolRolloutStatus) *Record {
	if stored != nil && stored.Format == Format {
		return stored
	}
	var old memory
	status = cmp.Or(status, &v1alpha1.PoolRolloutStatus{})
	hasMemory := status.Memory != nil && json.Unmarshal(status.Memory.Raw, &old) == nil
	var record *Record
	switch {
	case stored != nil:
		record = stored.Clone()
	case hasMemory:
		record = old.format1(status)
	default:
		return New()
	}
	record.Format, record.Parts = Format, []string{settings.FromEntry}
	record.TargetRevision = status.TargetRevision
	record.Previous = previousIn(record.History)
	record.Seen = Seen{Checked: old.Checked, Kinds: KindsOf(status.Members), Entry: old.Settings, Template: old.Live.Revision.Template}
	if old.answers(record.Rollout) {
		record.Progress = old.Progress
	}
	if deletion := &record.Deletion; !deletion.Allowed && deletion.Delay == 0 {
		deletion.Delay = settings.DefaultDeletionDelay
	}
	return record
}

// KindsOf keeps of the members' kinds what Seen has.
func KindsOf(members []v1alpha1.MemberKind) (kinds []v1alpha1.MemberKind) {
	for _, kind := range members {
		kinds = append(kinds, v1alpha1.MemberKind{Kind: kind.Kind, Fingerprint: kind.Fingerprint, Revision: kind.Revision})
	}
	return kinds
}

// previousIn works out Record.Previous from a history.
func previousIn(history []v1alpha1.Outcome) (previous *v1alpha1.Revision) {
	var good *v1alpha1.Revision
	for _, past := range slices.Backward(history) {
		isPrevious := previous != nil && previous.Digest == past.Revision.Digest
		switch past.Outcome {
		case v1alpha1.OutcomeFailed, v1alpha1.OutcomeAborted:
			if isPrevious {
				previous = nil
			}
		case v1alpha1.OutcomeSucceeded:
			if isPrevious || past.UndoneBy != "" {
				previous = nil
			} else if good != nil && good.Digest != past.Revision.Digest {
				previous = good
			}
			good = &past.Revision
		}
	}
	return previous
}

// format2 has the booleans that have become named values.
type format2 struct {
	Rollout   rolloutFlags
	Promotion struct{ Held, Arrived, Done, Failed, Closed bool }
}

type rolloutFlags struct{ Repair, Recreates, Held bool }

func (f format2) addTo(record *Record) {
	if record.Rollout != nil {
		f.Rollout.addTo(record.Rollout)
	}
	promotion := &record.Promotion
	switch {
	case f.Promotion.Arrived:
		promotion.State = PromotionArrived
	case f.Promotion.Held:
		promotion.State = PromotionHeld
	}
	switch {
	case f.Promotion.Closed:
		promotion.Result = WriteClosed
	case f.Promotion.Done:
		promotion.Result = WriteDone
	case f.Promotion.Failed:
		promotion.Result = WriteFailed
	}
}

func (f rolloutFlags) addTo(rollout *Rollout) {
	switch {
	case rollout.RestartBefore != nil:
		rollout.Kind = Restart
	case f.Recreates:
		rollout.Kind = Recreate
	case f.Repair:
		rollout.Kind = Repair
	}
	if f.Held {
		rollout.Start = Held
	}
}

// memory is status.memory.
type memory struct {
	Settings, PoolUID, DeletionPolicy string
	Live                              struct {
		Version  string
		Revision v1alpha1.Revision
	}
	Checked  *Checked
	Granted  *Source
	Applied  *v1alpha1.Revision
	Passed   *Passed
	Rollout  *memoryRollout
	Progress *Progress
	Step     *Step
	DoneOnce []string
	Requests Requests
	Rollouts int
	Totals   map[string]int
}

type memoryRollout struct {
	rolloutFlags
	Number, Probes                                                     int
	Target                                                             v1alpha1.Revision
	StartedAt                                                          metav1.Time
	LiveAt                                                             *metav1.Time
	Rules                                                              string
	Restart, CheckingRollback, NeedsPreflight, Booted, Cleared, Proven bool
	Failure                                                            *Failure
}

// answers reports whether the status was written after the record's last change of course.
func (m *memory) answers(rollout *Rollout) bool {
	if m.Rollout == nil || rollout == nil {
		return m.Rollout == nil && rollout == nil
	}
	sameStage := (m.Rollout.LiveAt == nil) == (rollout.LiveAt == nil) && (m.Rollout.Failure == nil) == (rollout.Failure == nil)
	return m.Rollout.Number == rollout.Number && sameStage
}

func (m *memory) format1(status *v1alpha1.PoolRolloutStatus) *Record {
	record := &Record{
		Locked: status.Locked, Revision: status.Revision, Steps: status.Steps, History: status.History,
		LastGood: m.Passed, Desired: m.Granted, Applied: m.Applied, Step: m.Step,
		Requests: m.Requests, Rollouts: m.Rollouts, Totals: m.Totals, Deletion: Deletion{Policy: m.DeletionPolicy},
	}
	if m.DeletionPolicy == settings.Delete && status.Reason != v1alpha1.ReasonInvalidSettings {
		record.Deletion.Allowed, record.Deletion.Delay = true, settings.DefaultDeletionDelay
	}
	// A restart was no rollout then. One that is under way starts again as one.
	if m.Rollout != nil || m.Progress == nil {
		record.Restarted = m.Requests.RestartedAt
	}
	if len(m.DoneOnce) > 0 {
		record.DoneOnce, record.DoneFor = m.DoneOnce, m.PoolUID
	}
	old := m.Rollout
	if old == nil {
		return record
	}
	record.Rollout = &Rollout{
		Number: old.Number, State: old.state(), Target: old.Target, StartedAt: old.StartedAt, Rules: old.Rules,
		Booted: old.Booted, LiveAt: old.LiveAt, Probes: old.Probes, Failure: old.Failure,
		RollbackChecked: old.Failure != nil && !old.CheckingRollback,
	}
	if old.Restart {
		record.Rollout.RestartBefore = m.Requests.RestartedAt
	}
	if old.LiveAt != nil {
		record.Rollout.Edition = m.Live.Version
	}
	old.addTo(record.Rollout)
	return record
}

func (r *memoryRollout) state() State {
	switch {
	case r.Failure != nil:
		return Failed
	case r.NeedsPreflight:
		return Preflight
	case !r.Cleared:
		return Waiting
	case r.LiveAt == nil:
		return Applying
	case r.Proven:
		return Verifying
	}
	return Rolling
}
