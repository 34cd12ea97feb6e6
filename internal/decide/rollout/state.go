package rollout

import (
	"fmt"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// A state does its work, and returns the next state or the same one. With record.Failed it returns the failure.
type state interface {
	run() (record.State, *record.Failure)
}

// begun is the state of a rollout that has just been made.
const begun record.State = ""

// transitions lists where each state can lead. A new state needs a line here, a case in machine.current and a file.
//
// Besides a state's own work, these lead somewhere (resume.go): an edit of the rules, back to Preflight or Waiting;
// a pause or an interruption, back from BeforeRoll or Preview to Waiting; an abort or a peer's failure, to Failed.
// Unknown, Blocked and Finalizing lead nowhere: they stand in for the rollout's state for as long as their cause lasts.
var transitions = map[record.State][]record.State{
	record.Steady:           {record.Renewing},
	begun:                   {record.Pinning, record.Preflight, record.Waiting},
	record.Pinning:          {record.Preflight, record.Waiting, record.Failed},
	record.Preflight:        {record.Waiting, record.Failed},
	record.Waiting:          {record.BeforeRoll, record.Preflight, record.Failed},
	record.BeforeRoll:       {record.Canary, record.Preflight, record.Waiting, record.Failed},
	record.Canary:           {record.Preview, record.Preflight, record.Waiting, record.Failed},
	record.Preview:          {record.Applying, record.Preflight, record.Waiting, record.Failed},
	record.Applying:         {record.Rolling, record.Failed},
	record.Rolling:          {record.Verifying, record.Preflight, record.Applying, record.Failed},
	record.Verifying:        {record.Steady, record.Rolling, record.Failed},
	record.Failed:           {record.CheckingRollback, record.RollingBack, record.Rolling},
	record.CheckingRollback: {record.Failed},
	record.RollingBack:      {record.Failed},
}

// current returns the pool's state, with the parts that it works with.
func (m *machine) current() state {
	p, out := m.pool, m.out
	switch m.state {
	case record.Blocked:
		return blocked{p, out, m.blocker, m.rollouts, m.members, m.causes}
	case record.Finalizing:
		return finalizing{p, out, m.rollouts, m.members, m.template}
	case record.Steady:
		return steady{p, out, m.waiting, m.rollouts, m.members, m.template}
	case record.Renewing:
		return renewing{p, out, m.deadline, m.members, m.causes}
	case record.Pinning:
		return pinning{p, out, m.deadline, m.rollouts, m.members, m.copies, m.template}
	case record.Preflight:
		return preflight{p, out, m.deadline, m.members, m.throwaway, m.steps, tags(m.pins), m.template}
	case record.Waiting:
		return waiting{p, out, m.deadline, m.rollouts, m.members, m.causes, m.template}
	case record.BeforeRoll:
		return beforeRoll{m.members, m.steps, m.template}
	case record.Canary:
		return canaryStage{p, out, m.deadline, m.members, m.causes, m.steps, m.template}
	case record.Preview:
		return preview{p, out, m.deadline, m.members, m.causes, m.sides, m.template}
	case record.Applying:
		return applying{p, out, m.deadline, m.members, m.template}
	case record.Rolling:
		return rolling{p, out, m.deadline, m.members, m.causes, tags(m.pins), m.template}
	case record.Verifying:
		return verifying{p, out, m.deadline, m.rollouts, m.members, m.throwaway, m.steps, m.template}
	case record.CheckingRollback:
		return checkingRollback{p, out, m.deadline, m.members, m.throwaway, m.sides, m.template}
	case record.RollingBack:
		return rollingBack{p, out, m.deadline, m.members, m.causes, m.template}
	case record.Failed:
		return failed{p, out, m.deadline, m.members, m.causes, m.steps, m.template}
	}
	return unknown{p.facts, out}
}

// run takes the pool from state to state, until one has to wait.
func (m *machine) run() {
	m.state = m.enter()
	for {
		next, failure := m.current().run()
		if next == m.state {
			return
		}
		mustLead(m.state, next)
		if failure != nil {
			m.rollouts.fail(*failure)
		} else if m.record.Rollout != nil {
			moveTo(m.record.Rollout, next)
		}
		m.state = next
	}
}

// enter finds the state that the pool is in now.
func (m *machine) enter() record.State {
	if !m.known() {
		return record.Unknown
	}
	if m.Entry == nil {
		return record.Finalizing
	}
	m.pins.pinLive(nil)
	finder := targetFinder{m.pool, m.out, m.template, m.pins}
	var found bool
	m.hold, found = finder.find()
	if !found || !m.pins.config.complete() {
		return record.Unknown
	}
	finder.noteEntry(m.hold)
	if m.blocker != nil {
		return record.Blocked
	}
	m.template.noteOwnWrite()
	return m.rollouts.resume(m.waiting)
}

// moveTo is the only writer of a rollout's state.
func moveTo(rollout *record.Rollout, next record.State) {
	if next != rollout.State {
		mustLead(rollout.State, next)
		rollout.State = next
	}
}

func mustLead(from, to record.State) {
	if !slices.Contains(transitions[from], to) {
		panic(fmt.Sprintf("%s cannot lead to %s", from, to))
	}
}
