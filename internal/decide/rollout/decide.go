// Package rollout decides what to do about one group of pools. It uses no client, no hook runtime and no clock.
//
// Start with state.go, which has the table of states; each state has a file of its own. lock.go says when a pool is
// locked, deletion.go when it is deleted, gates.go what holds a rollout back, and order.go in which order we write.
//
// A decision keeps three things apart: the facts that were observed (facts.go), which never change; the next record
// (pool.go); and the output (output.go), which is the writes to make and what to say.
package rollout

import "github.com/sandbox-rollout/sandbox-rollout/internal/model/record"

// Decide returns a decision for each pool of the group, in the group's order.
func Decide(group Group) []Decision {
	peers, machines := make([]*facts, len(group.Pools)), make([]*machine, len(group.Pools))
	for i, observed := range group.Pools {
		peers[i] = newFacts(&group, observed, peers)
		machines[i] = newMachine(peers[i])
	}
	// Managed and guarded pools say what their templates must be. The others must then answer what that changes for them.
	for _, m := range machines {
		if m.ownsTemplate() {
			m.run()
		}
	}
	decideTemplates(machines)
	for _, m := range machines {
		if !m.ownsTemplate() {
			m.run()
		}
	}

	for _, m := range machines {
		m.finish()
	}
	decisions := make([]Decision, len(machines))
	for i, m := range machines {
		decisions[i] = m.decision(machines)
	}
	return decisions
}

// machine takes one pool through its states. It has every part, and gives each state those that it needs.
type machine struct {
	*pool
	out *output
	// hold is what keeps the pool from its target, or a newer revision from becoming that.
	hold

	deadline  deadline
	members   replacer
	causes    diagnoser
	throwaway throwaway
	sides     sidePools
	steps     stepRunner
	template  templateKeeper
	pins      pinner
	copies    copier
	rollouts  lifecycle
}

func newMachine(seen *facts) *machine {
	p, out := newPool(seen), &output{}
	m := &machine{pool: p, out: out, deadline: deadline{p}, template: templateKeeper{p, out}}
	m.members = replacer{p, out, m.deadline}
	m.causes = diagnoser{p, out}
	m.throwaway = throwaway{p, out, m.causes}
	m.sides = sidePools{p, out, m.deadline, m.members, m.causes}
	m.steps = stepRunner{p, out, m.deadline}
	m.pins, m.copies = pinner{p, configReader{seen, out}}, copier{p, out, configReader{seen, out}}
	m.rollouts = lifecycle{p, m.deadline, m.steps, m.pins}
	return m
}

// finish does what follows from any state, and completes the record.
func (m *machine) finish() {
	if m.state == record.Unknown {
		return
	}
	if m.Entry != nil {
		noteParts(m.pool)
	}
	m.throwaway.keepFailed()
	m.sides.finish()
	m.sides.removeUnwanted(m.lock().wanted())
	m.copies.finish()
	m.members.withdrawCanaries()
	m.steps.stopLeftover()
	appliedObjects{m.pool, m.out}.settle()
	noteNotices(m.pool, m.hold)
	m.out.outage = health{m.pool, m.out}.outage()
	m.lock().note()
	m.noteSeen()
}

// noteSeen stores what was observed, and would be lost in a restart.
func (m *machine) noteSeen() {
	seen := &m.record.Seen
	seen.Checked, seen.Entry, seen.Kinds = nil, "", record.KindsOf(memberKinds(m.pool))
	if m.ownsTemplate() && m.Checked.Checksum != "" {
		seen.Checked = new(m.Checked.Checked)
	}
	if m.Entry != nil {
		seen.Entry = m.Entry.Checksum
	}
	if m.live != nil {
		seen.Template = m.live.Revision.Template
	}
}
