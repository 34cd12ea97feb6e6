package rollout

import (
	"fmt"
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// output is what the states ask for, besides the record. order.go makes a Decision of it.
type output struct {
	report
	questions
	writes
	// request is for a share of maxConcurrentReplacements.
	request fleet.Request
}

// report is what there is to say about the pool.
type report struct {
	phase           v1alpha1.Phase
	reason, message string
	outage          outage
	// stalled is true while a rollout waits for other pools.
	stalled bool
}

// questions are the live reads to make, with what they are about.
type questions struct {
	reads   Reads
	toCheck *record.Source
	pins    revision.Pins
	config  map[string]revision.Reference
	booted  *snapshot.Sandbox
	idle    *snapshot.Sandbox
	unready *snapshot.Sandbox
	unbuilt *snapshot.Template
}

type writes struct {
	// goal is what a managed or guarded pool needs its template to be now. The group then decides the next three.
	goal *v1alpha1.Revision
	// incoming is what the pool is about to build from, where we are changing that.
	incoming *v1alpha1.Revision
	template *v1alpha1.Revision
	pool     *WritePool

	// copies come before any template that names them. repins holds Repin and DeleteCopy.
	copies []SaveCopy
	repins []Action
	// retire holds the templates to delete, and leftTemplates those that the pool no longer writes.
	retire, leftTemplates []string
	handsBackPool         bool
	// throwaway is the one preflight or side pool that is wanted. Any other is deleted.
	throwaway   CreatePreflight
	awaitsGauge bool
	moves       []Action
	// preview is the size of a set that is being filled, and sides holds the writes that wantedSides and the others need.
	preview     *int
	wantedSides map[string]WriteSidePool
	sides       []Action
	switching   bool
	// stopped holds the steps whose objects are to be deleted.
	stopped []*record.Step
	// settles holds what the stored record has decided about applied objects.
	settles []Action
	// removal is EmptyPool or DeletePool.
	removal Action
	// lettingGo is true once nothing more will be said about the pool.
	lettingGo bool
}

func (w *writes) move(verb Verb, members ...Member) {
	for _, member := range members {
		w.moves = append(w.moves, MoveMember{verb, member.Sandbox})
	}
}

func (r *report) say(phase v1alpha1.Phase, format string, args ...any) {
	r.phase, r.message = phase, fmt.Sprintf(format, args...)
}

func (r *report) sayFailed(reason, format string, args ...any) {
	r.say(v1alpha1.PhaseFailed, format, args...)
	r.reason = reason
}

// add puts one more thing at the end of the message.
func (r *report) add(format string, args ...any) { r.message += "; " + fmt.Sprintf(format, args...) }

// counted is "1 member" or "2 members".
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// some lists the first few names.
func some(names []string) string {
	if len(names) > 3 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:3], ", "), len(names)-3)
	}
	return strings.Join(names, ", ")
}

// command spells one of the plugin's for a pool.
func command(verb string, pool fleet.Key) string {
	return fmt.Sprintf("kubectl sandbox-rollout %s %s -n %s", verb, pool.Name, pool.Namespace)
}
