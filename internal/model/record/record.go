// Package record is the operator's only memory of a pool. It is stored as JSON, so a key's meaning never changes
// without a new format and a migration (migrate.go).
package record

import (
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
)

// Format is the version of a record's JSON.
const Format = 3

// Record holds what has been decided about a pool. It has no UID but for telling a new object from an old one,
// so it is as good after a restore.
type Record struct {
	Format int `json:"format"`
	// Locked is true from when the lock closes until a rollout has succeeded.
	Locked bool `json:"locked,omitempty"`
	// Revision and TargetRevision are the names in the lock.
	Revision       string `json:"revision,omitempty"`
	TargetRevision string `json:"targetRevision,omitempty"`

	LastGood *Passed `json:"lastGood,omitempty"`
	// Previous is the good revision that LastGood replaced, unless that was itself a way back or Previous has failed since.
	Previous *v1alpha1.Revision `json:"previous,omitempty"`
	// Kept and Offered are about blue-green's side pools.
	Kept    *Kept     `json:"kept,omitempty"`
	Offered []Offered `json:"offered,omitempty"`
	// Desired is the source that a managed or guarded pool is due to be on.
	Desired *Source `json:"granted,omitempty"`
	// Pending is the content of the revision that waits to become that. It is stored for `diff`.
	Pending string `json:"pending,omitempty"`
	// Pins complete the newest content that the pool has been given.
	Pins Pins `json:"pins,omitzero"`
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

	Requests Requests `json:"requests,omitzero"`
	// RequestsOn is the UID of the last PoolRollout with a request that names a revision.
	RequestsOn string `json:"requestsOn,omitempty"`
	Pause      *Pause `json:"pause,omitempty"`
	// Restarted is the last Requests.RestartedAt that has been acted on.
	Restarted *metav1.Time `json:"restarted,omitempty"`
	// RestartCause says what trackConfig saw, if that asked for the last restart.
	RestartCause string `json:"restartCause,omitempty"`
	// RestartNow is true where that restart needs no window.
	RestartNow bool `json:"restartNow,omitempty"`
	// Config is what trackConfig last saw.
	Config   Config   `json:"config,omitzero"`
	Deletion Deletion `json:"deletion,omitzero"`
	// Parts names what the pool's rules are made of, and PartsUntil is when one that has gone stops counting.
	// The rules themselves are not here: they act with our rights, and the pool's team may be able to write this.
	Parts      []string     `json:"parts,omitempty"`
	PartsUntil *metav1.Time `json:"partsUntil,omitempty"`

	// Notices wait to be sent. Announced is the source whose wait for approval has had one.
	Notices   []Notice `json:"notices,omitempty"`
	Announced string   `json:"announced,omitempty"`
	// Promotion is the last image that was due to be written, for a pool with `git` or `argoCD`.
	Promotion Promotion `json:"promotion,omitzero"`

	// Rollouts counts those begun, and Totals those ended, by outcome.
	Rollouts int                `json:"rollouts,omitempty"`
	Totals   map[string]int     `json:"totals,omitempty"`
	History  []v1alpha1.Outcome `json:"history,omitempty"`

	Seen
}

// Seen is the part of a record that decides nothing. No write rests on it, so it is stored without a live read first.
type Seen struct {
	// Progress is the clock of a rollout or a renewal.
	Progress *Progress `json:"progress,omitempty"`
	// Checked is the last dry run of a managed or guarded entry.
	Checked *Checked `json:"checked,omitempty"`
	// Empty is set while no member is Ready, once that is more than a boot.
	Empty *Empty `json:"empty,omitempty"`
	// Kinds holds the revision that each kind of member was found to be of, without counts.
	Kinds []v1alpha1.MemberKind `json:"kinds,omitempty"`
	// Entry is the checksum of the last entry, and Template the last live one that existed. They tell an edit by hand from ours.
	Entry    string `json:"entry,omitempty"`
	Template string `json:"template,omitempty"`
}

// Empty is a time in which a pool has no Ready member.
type Empty struct {
	Since metav1.Time `json:"since"`
	// Lost is true where members have stopped being Ready.
	Lost bool `json:"lost,omitempty"`
	// Cause is set once none is on its way to being Ready.
	Cause string `json:"cause,omitempty"`
}

// Source is a template of the settings, or of a guarded pool's team, on its way through a chain of pools.
type Source struct {
	ID   string `json:"source"`
	Name string `json:"name"`
	// Content is a ControllerRevision that holds it, should the settings have moved on.
	Content string `json:"content"`
	// Since is when the first pool was given it. A pool never follows the previous stage to an older one.
	Since metav1.MicroTime `json:"since"`
}

// Passed is a revision that the lock opened at.
type Passed struct {
	Revision v1alpha1.Revision `json:"revision"`
	At       metav1.Time       `json:"at"`
	Source   *Source           `json:"grant,omitempty"`
}

// Checked is the result of a strict dry run of an entry.
type Checked struct {
	// Checksum covers the entry and the source.
	Checksum string             `json:"checksum"`
	Target   *v1alpha1.Revision `json:"target,omitempty"`
	Refusal  string             `json:"refusal,omitempty"`
	// RefusesClaims says which of the pool's claims the target would refuse.
	RefusesClaims string `json:"refusesClaims,omitempty"`
	// Content is the ID of what was checked. Reads and Tags are what that names, and Pins is a checksum of the pins that it was given.
	Content string               `json:"content,omitempty"`
	Reads   []revision.Reference `json:"reads,omitempty"`
	Tags    []string             `json:"tags,omitempty"`
	Pins    string               `json:"pins,omitempty"`
}

// Config is the state of the Secrets and ConfigMaps that a pool's template reads.
type Config struct {
	// Key identifies the secret key that the digests were made with. It is empty until all of them are known.
	Key string `json:"key,omitempty"`
	// Digests is by revision.Reference.String. An object that does not exist has an empty one.
	Digests map[string]string `json:"digests,omitempty"`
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

// Notice is an event that has yet to reach some receivers. It is stored with the decision that caused it, so a restart loses none.
type Notice struct {
	ID       string      `json:"id"`
	Event    string      `json:"event"`
	Revision string      `json:"revision"`
	Message  string      `json:"message,omitempty"`
	At       metav1.Time `json:"at"`
	// For names the receivers' Secrets.
	For []string `json:"for"`
}

// New returns the record of a pool that nothing has been decided about.
func New() *Record { return &Record{Format: Format} }

// Clone returns a copy for a decision to change. It has its own rollout, progress, steps and objects.
// The rest is shared, so that is replaced and never edited.
func (r *Record) Clone() *Record {
	clone := *r
	clone.Steps, clone.Objects = slices.Clone(r.Steps), slices.Clone(r.Objects)
	clone.Rollout, clone.Step, clone.Progress = shallow(r.Rollout), shallow(r.Step), shallow(r.Progress)
	if r.Rollout != nil {
		clone.Rollout.Canary = shallow(r.Rollout.Canary)
	}
	return &clone
}

func shallow[T any](value *T) *T {
	if value == nil {
		return nil
	}
	return new(*value)
}

// Same compares two values as they would be stored.
func Same[T any](a, b T) bool { return reflect.DeepEqual(a, b) || equality.Semantic.DeepEqual(a, b) }

// Good returns the last revision that has passed, or nil.
func (r *Record) Good() *v1alpha1.Revision {
	if r.LastGood == nil {
		return nil
	}
	return &r.LastGood.Revision
}

// Revisions returns every revision whose content the record keeps, those of the history last.
func (r *Record) Revisions() []*v1alpha1.Revision {
	all := []*v1alpha1.Revision{r.Applied, r.Good()}
	if rollout := r.Rollout; rollout != nil {
		all = append(all, &rollout.Target, rollout.RollbackTo())
	}
	if r.Kept != nil {
		all = append(all, &r.Kept.Revision)
	}
	for i := range r.History {
		all = append(all, &r.History[i].Revision)
	}
	return slices.DeleteFunc(all, func(revision *v1alpha1.Revision) bool { return revision == nil })
}

// Contents returns the IDs of the contents that the record refers to.
func (r *Record) Contents() []string {
	var ids []string
	for _, revision := range r.Revisions() {
		ids = append(ids, revision.Content)
	}
	if r.Desired != nil {
		ids = append(ids, r.Desired.Content)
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
