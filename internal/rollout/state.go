package rollout

import (
	"fmt"
	"slices"
)

// State is where a pool stands. Those from Preflight to Failed are a rollout's, and are stored in the record.
type State string

// The states.
const (
	// Unknown: something could not be read or written. Nothing changes, but the lock may close.
	Unknown State = "Unknown"
	// Blocked: the entry is invalid, or something that the pool needs is missing.
	Blocked State = "Blocked"
	// Finalizing: the pool has left the settings.
	Finalizing State = "Finalizing"

	// Steady: every member is on the target.
	Steady State = "Steady"
	// Renewing: so they are, but some have reached maxAge.
	Renewing State = "Renewing"

	// Preflight: a throwaway sandbox of the target boots, and is checked.
	Preflight State = "Preflight"
	// Waiting: the rollout began outside its window or in a freeze, and waits for that to end.
	Waiting State = "Waiting"
	// BeforeRoll: the beforeRoll steps run.
	BeforeRoll State = "BeforeRoll"
	// Canary: a share of the claims gets the target, if the entry asks for that.
	Canary State = "Canary"
	// Applying: the template and the pool are written.
	Applying State = "Applying"
	// Rolling: stale members are replaced.
	Rolling State = "Rolling"
	// Verifying: the verify steps run.
	Verifying State = "Verifying"
	// CheckingRollback: the rollout has failed, and a throwaway sandbox shows that the last good revision still boots.
	CheckingRollback State = "CheckingRollback"
	// RollingBack: the pool goes back to that revision.
	RollingBack State = "RollingBack"
	// Failed: it has gone back, or has halted.
	Failed State = "Failed"
)

// transitions lists where each state can lead by itself. Besides these, enter can interrupt any state:
// see there for the first three, and resume for a new target, a retry, an abort and a peer's failure.
var transitions = map[State][]State{
	Steady:           {Renewing},
	Preflight:        {Waiting, Failed},
	Waiting:          {BeforeRoll},
	BeforeRoll:       {Canary, Failed},
	Canary:           {Applying, Failed},
	Applying:         {Rolling},
	Rolling:          {Verifying, Preflight, Applying, Failed},
	Verifying:        {Steady, Rolling, Failed},
	Failed:           {CheckingRollback, RollingBack, Rolling},
	CheckingRollback: {Failed},
	RollingBack:      {Failed},
}

// run takes the pool from state to state, until one has to wait.
func (p *pool) run() {
	for next := p.enter(); next != p.state; next = p.step() {
		if p.state != "" && !slices.Contains(transitions[p.state], next) {
			panic(fmt.Sprintf("%s cannot lead to %s", p.state, next))
		}
		p.state = next
		if rollout := p.record.Rollout; rollout != nil && transitions[next] != nil {
			rollout.State = next
		}
	}
}

// enter finds the state that the pool is in now.
func (p *pool) enter() State {
	if !p.known() {
		return Unknown
	}
	if p.Entry == nil {
		return Finalizing
	}
	var found bool
	if p.blocked, found = p.findTarget(); !found {
		return Unknown
	}
	p.noteEntry()
	if p.blocked != nil {
		return Blocked
	}
	return p.resume()
}

// step does the work of the state, and returns the next one or the same.
func (p *pool) step() State {
	switch p.state {
	case Blocked:
		return p.wait()
	case Finalizing:
		return p.finalize()
	case Steady:
		return p.steady()
	case Renewing:
		return p.renew()
	case Preflight:
		return p.preflight()
	case Waiting:
		return p.awaitWindow()
	case BeforeRoll:
		return p.beforeRoll()
	case Canary:
		return p.tryCanary()
	case Applying:
		return p.apply()
	case Rolling:
		return p.roll()
	case Verifying:
		return p.verify()
	case CheckingRollback:
		return p.checkRollback()
	case RollingBack:
		return p.rollBack()
	case Failed:
		return p.halt()
	}
	return p.unknown()
}
