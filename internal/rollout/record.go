package rollout

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// RecordFormat is the version of a record's JSON. Format 1 was the PoolRollout's status.memory.
const RecordFormat = 3

// Record holds what has been decided about a pool, and nothing that can be worked out again.
// It has no UID but for telling a new object from an old one, so it is as good after a restore.
//
// A decision changes a clone. That shares all but the rollout, the steps and their objects, so the rest is replaced and never edited.
type Record struct {
	Format int `json:"format"`
	// Locked is true from when the lock closes until a rollout has succeeded.
	Locked bool `json:"locked,omitempty"`
	// Revision names the last one that the lock opened at.
	Revision string           `json:"revision,omitempty"`
	LastGood *v1alpha1.Passed `json:"lastGood,omitempty"`
	// Previous is the good revision that LastGood replaced, unless that was itself a way back or Previous has failed since.
	Previous *v1alpha1.Revision `json:"previous,omitempty"`
	// Granted is the template of the settings that a managed pool is due to be on.
	Granted *v1alpha1.Grant `json:"granted,omitempty"`
	// Applied is what we last wrote to the template. Edits by hand are undone to it.
	Applied *v1alpha1.Revision `json:"applied,omitempty"`

	// Rollout is the one in flight, or Failed.
	Rollout *Rollout              `json:"rollout,omitempty"`
	Steps   []v1alpha1.StepStatus `json:"steps,omitempty"`
	Step    *Step                 `json:"step,omitempty"`
	// Leftover is a step that has ended, and whose Job or AnalysisRun has yet to be deleted.
	Leftover *Step `json:"leftover,omitempty"`
	// Objects lists what the `apply` steps may have written.
	Objects []AppliedObject `json:"objects,omitempty"`
	// DoneOnce lists the `once` Jobs that have completed for the SandboxWarmPool whose UID is DoneFor.
	DoneOnce []string `json:"doneOnce,omitempty"`
	DoneFor  string   `json:"doneFor,omitempty"`

	Requests v1alpha1.Requests `json:"requests,omitzero"`
	Pause    *Pause            `json:"pause,omitempty"`
	// Restarted is the last Requests.RestartedAt that has been acted on.
	Restarted *metav1.Time `json:"restarted,omitempty"`
	// RestartCause says what trackConfig saw, if that asked for the last restart.
	RestartCause string `json:"restartCause,omitempty"`
	// Config is what trackConfig last saw.
	Config Config `json:"config,omitzero"`
	// Pending is the content of the revision that waits for its turn, which is stored for `diff`.
	Pending string `json:"pending,omitempty"`
	// RequestsOn is the UID of the last PoolRollout with a request that names a revision.
	RequestsOn string   `json:"requestsOn,omitempty"`
	Deletion   Deletion `json:"deletion,omitzero"`

	// Notices wait to be sent. Announced is the source whose wait for approval has had one.
	Notices   []Notice `json:"notices,omitempty"`
	Announced string   `json:"announced,omitempty"`
	// Promotion is the last image whose turn has come, for a pool with `git` or `argoCD`.
	Promotion Promotion `json:"promotion,omitzero"`

	// Rollouts counts those begun, and Totals those ended, by outcome.
	Rollouts int                `json:"rollouts,omitempty"`
	Totals   map[string]int     `json:"totals,omitempty"`
	History  []v1alpha1.Outcome `json:"history,omitempty"`
}

// Rollout is one attempt to bring a pool to a target.
type Rollout struct {
	Number    int               `json:"number"`
	State     State             `json:"state"`
	Target    v1alpha1.Revision `json:"target"`
	StartedAt metav1.Time       `json:"startedAt"`
	// Entry and Rules are the entry's checksums.
	Entry string `json:"entry,omitempty"`
	Rules string `json:"rules"`
	// Repair is a return to the last good revision, which needs no checks.
	Repair bool `json:"repair,omitempty"`
	// Recreates is a repair of a managed pool that someone has deleted.
	Recreates bool `json:"recreates,omitempty"`
	// Restart is set for one that replaces the members created before that time with the same revision, while the lock is open.
	Restart *metav1.Time `json:"restart,omitempty"`
	// Notified is true once the receivers have been told that it started.
	Notified bool `json:"notified,omitempty"`
	// Held is true while one that has not touched the pool needs a window to go on.
	Held   bool       `json:"held,omitempty"`
	Canary *CanaryRun `json:"canary,omitempty"`
	// RollbackChecked is true once the last good revision has been seen to boot again.
	RollbackChecked bool `json:"rollbackChecked,omitempty"`
	// Booted is true once a sandbox of the target has been seen to work.
	Booted bool `json:"booted,omitempty"`
	// LiveAt is since when the template, in that edition, has built the target.
	LiveAt  *metav1.Time `json:"liveAt,omitempty"`
	Edition string       `json:"edition,omitempty"`
	// Probes counts the new members that looked stale and were replaced to make sure.
	Probes  int               `json:"probes,omitempty"`
	Failure *v1alpha1.Failure `json:"failure,omitempty"`
}

// Step is the attempt at the step that is running. Its definition is in the settings.
type Step struct {
	// ID is new for each attempt, and names the step's Job or AnalysisRun.
	ID        string      `json:"id"`
	StartedAt metav1.Time `json:"startedAt"`
	Revision  string      `json:"revision"`
	// Sandbox is the preflight sandbox or, in verify, one of the target.
	Sandbox string `json:"sandbox,omitempty"`
	// Preflight names the throwaway template, in that stage.
	Preflight string `json:"preflight,omitempty"`
	// Passes counts the measurements that met their condition, and NextAt is when the next is due.
	Passes int               `json:"passes,omitempty"`
	NextAt *metav1.MicroTime `json:"nextAt,omitempty"`
	// ObjectUID is that of the Job, AnalysisRun or DaemonSet, once the step has made it. No other of that name counts.
	ObjectUID string `json:"objectUID,omitempty"`
}

// Deletion is what becomes of the pool when its entry is gone.
type Deletion struct {
	// Policy is set while the pool is managed.
	Policy string `json:"policy,omitempty"`
	// Allowed is true if the pool's last entry was valid and managed, with the policy Delete.
	Allowed bool          `json:"allowed,omitempty"`
	Delay   time.Duration `json:"delay,omitempty"`
	// At is when the pool is deleted, and KeepAt when it loses our marks instead.
	At     *metav1.Time `json:"at,omitempty"`
	KeepAt *metav1.Time `json:"keepAt,omitempty"`
}

// NewRecord returns the record of a pool that nothing has been decided about.
func NewRecord() *Record { return &Record{Format: RecordFormat} }

// DecodeRecord reads a stored record.
func DecodeRecord(text string) (*Record, error) {
	record := &Record{}
	switch err := json.Unmarshal([]byte(text), record); {
	case record.Format > RecordFormat:
		return nil, fmt.Errorf("it has format %d, from a newer release than this one", record.Format)
	case err != nil:
		return nil, err
	case record.Format < 2 || (record.Rollout != nil && !record.Rollout.valid()):
		return nil, errors.New("it is damaged")
	case record.Format == 2:
		record.migrateFormat2()
	}
	return record, nil
}

func (r *Rollout) valid() bool {
	switch r.State {
	case Preflight, Waiting, BeforeRoll, Canary, Applying:
		return r.Failure == nil
	case Rolling, Verifying:
		return r.Failure == nil && r.LiveAt != nil
	case CheckingRollback, RollingBack, Failed:
		return r.Failure != nil
	}
	return false
}

func (r *Record) clone() *Record {
	clone := *r
	clone.Steps, clone.Objects = slices.Clone(r.Steps), slices.Clone(r.Objects)
	if r.Rollout != nil {
		clone.Rollout = new(*r.Rollout)
		if r.Rollout.Canary != nil {
			clone.Rollout.Canary = new(*r.Rollout.Canary)
		}
	}
	if r.Step != nil {
		clone.Step = new(*r.Step)
	}
	return &clone
}

func same[T any](a, b T) bool { return reflect.DeepEqual(a, b) || equality.Semantic.DeepEqual(a, b) }

// Contents returns the IDs of the contents that the record refers to.
func (r *Record) Contents() []string {
	var ids []string
	for _, revision := range Revisions(&v1alpha1.PoolRolloutStatus{Memory: r.memory(), History: r.History}) {
		ids = append(ids, revision.Content)
	}
	if r.Granted != nil {
		ids = append(ids, r.Granted.Content)
	}
	if r.Pending != "" {
		ids = append(ids, r.Pending)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// ContentsInUse leaves out those that only the history refers to.
func (r *Record) ContentsInUse() []string {
	current := *r
	current.History = nil
	return current.Contents()
}
