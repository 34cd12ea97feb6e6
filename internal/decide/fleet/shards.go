package fleet

import (
	"maps"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// DefaultShard is the name of the operator that has no --shard.
const DefaultShard = ""

// Shards is what the operators of a cluster agree on. Each changes it by compare-and-swap, and acts only on what is stored.
//
// A namespace changes hands in three steps. The shard that its label names loads it, and says that it is Ready.
// The owner stops writing, and names that shard in Owners. The shard starts writing.
type Shards struct {
	// Owners has the namespaces that the default operator does not serve.
	Owners    map[string]string   `json:"owners,omitempty"`
	Operators map[string]Operator `json:"operators,omitempty"`
}

// Operator is one's own part of Shards.
type Operator struct {
	// Run is new at each start. Writing it makes a takeover fail that was decided while the operator was down.
	Run string `json:"run,omitempty"`
	// Ready lists the namespaces that it waits to be given.
	Ready []string `json:"ready,omitempty"`
	// Want and Priority are its request for a part of maxConcurrentReplacements, and Quota is that part.
	Want     int      `json:"want,omitempty"`
	Priority Priority `json:"priority,omitempty"`
	Quota    int      `json:"quota,omitempty"`
}

// View is what one operator knows besides.
type View struct {
	Self, Run string
	// Labels has the namespaces whose label names a shard.
	Labels map[string]string
	// Down has the operators that do not hold their lease.
	Down sets.Set[string]
	// Loaded reports whether it has a namespace's Sandboxes in memory.
	Loaded func(namespace string) bool
	// Released has the namespaces that it has stopped writing, with their replacements in flight.
	Released map[string]int

	// Limit is maxConcurrentReplacements, or 0 until the operator has counted what is in flight.
	Limit int
	// Request is that of all its pools together, and Reserved what they may have started.
	Request  Request
	Reserved int
}

// Namespaces lists those that are labelled, or are not the default operator's.
func (s Shards) Namespaces(v View) []string {
	return sets.List(sets.KeySet(s.Owners).Union(sets.KeySet(v.Labels)))
}

// Gives reports whether the operator should stop writing a namespace, because the next one is ready for it.
func (s Shards) Gives(v View, namespace string) bool {
	next := v.Labels[namespace]
	return s.Owners[namespace] == v.Self && next != v.Self && !v.Down.Has(next) && slices.Contains(s.Operators[next].Ready, namespace)
}

// Unserved counts, for each shard, the namespaces that bear its label and that it does not serve.
func (s Shards) Unserved(v View) map[string]int {
	unserved := map[string]int{}
	for namespace, shard := range v.Labels {
		if s.Owners[namespace] != shard || v.Down.Has(shard) {
			unserved[shard]++
		}
	}
	return unserved
}

// Quota returns an operator's. The default one has all until it has heard of the others.
func (s Shards) Quota(operator string, limit int) int {
	if own, ok := s.Operators[operator]; ok || operator != DefaultShard {
		return min(own.Quota, limit)
	}
	return limit
}

// Fair returns the quota that the operator should have. It must keep within that before it calls Next.
//
// Take a cap of 10, and operators that want 0, 2 and 20: they get 0, 2 and 8. If the last wants 2 too,
// the 6 that are left are spread, so that any of them can start a rollout without asking.
func (s Shards) Fair(v View) int {
	names := sets.List(sets.KeySet(s.Operators).Insert(DefaultShard).Difference(v.Down).Insert(v.Self))
	requests := make([]reservation, len(names))
	for i, name := range names {
		request := &requests[i]
		request.Want, request.Priority = s.Operators[name].Want, s.Operators[name].Priority
		if name == v.Self {
			request.Want, request.Priority = v.Request.Want, v.Request.Priority
		}
	}
	shares, _ := divide(v.Limit, requests)
	left := v.Limit
	for _, share := range shares {
		left -= share.Size
	}
	return shares[slices.Index(names, v.Self)].Size + left/len(names)
}

// RestsOnDown reports whether Next would take anything from an operator because that is down.
func (s Shards) RestsOnDown(v View) bool {
	takesQuota := slices.ContainsFunc(v.Down.UnsortedList(), func(name string) bool { return s.Operators[name].Run != "" })
	return takesQuota || (len(v.Down) > 0 && !maps.Equal(s.Next(v).Owners, s.Owners))
}

// Next returns what the operator should store.
func (s Shards) Next(v View) Shards {
	if v.Self == DefaultShard && len(s.Operators) == 0 {
		return s
	}
	next := Shards{Owners: map[string]string{}, Operators: map[string]Operator{}}
	maps.Copy(next.Owners, s.Owners)
	maps.Copy(next.Operators, s.Operators)
	// One that is down gives up its quota, or it could hold up the others for ever.
	for name := range v.Down {
		delete(next.Operators, name)
	}
	if v.Down.Has(DefaultShard) {
		next.Operators[DefaultShard] = Operator{}
	}
	own := next.Operators[v.Self]
	own.Run = v.Run
	own.Ready = nil
	if v.Limit > 0 {
		free := v.Limit
		for name := range sets.KeySet(next.Operators).Insert(DefaultShard).Delete(v.Self) {
			free -= next.Quota(name, v.Limit)
		}
		had := s.Quota(v.Self, v.Limit)
		own.Want, own.Priority = v.Request.Want, v.Request.Priority
		own.Quota = max(min(s.Fair(v), max(free, had)), v.Reserved)
	} else if _, known := s.Operators[v.Self]; !known && v.Self == DefaultShard {
		// It cannot say yet what it needs, so it keeps all.
		own.Quota = math.MaxInt32
	}

	for _, namespace := range s.Namespaces(v) {
		owner, labelled := s.Owners[namespace], v.Labels[namespace]
		inFlight, released := v.Released[namespace]
		switch {
		case released && s.Gives(v, namespace):
			// The replacements that are under way go with it.
			receiver := next.Operators[labelled]
			moved := min(inFlight, own.Quota)
			own.Quota -= moved
			receiver.Quota += moved
			receiver.Want += inFlight
			next.Operators[labelled] = receiver
			next.Owners[namespace] = labelled
		case labelled != v.Self || owner == v.Self || !v.Loaded(namespace):
			// It is not this operator's to take, or not yet.
		case v.Down.Has(owner) && s.Operators[v.Self].Run == v.Run:
			next.Owners[namespace] = v.Self
		default:
			own.Ready = append(own.Ready, namespace)
		}
	}
	maps.DeleteFunc(next.Owners, func(_, owner string) bool { return owner == DefaultShard })
	next.Operators[v.Self] = own
	alone := len(next.Owners) == 0 && len(next.Operators) == 1
	if alone && v.Self == DefaultShard {
		return Shards{}
	}
	return next
}
