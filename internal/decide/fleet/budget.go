package fleet

import (
	"maps"
	"slices"
)

// Budget keeps the replacements of all pools within maxConcurrentReplacements.
//
// A share is reserved before the pool uses it, and given back only by that pool, after its writes. So a share
// that shrinks in the meantime is not given to another pool too. Each method returns the pools whose share changed.
type Budget struct {
	limit  int
	pools  map[Key]reservation
	shares map[Key]Share
}

// NewBudget starts from the replacements that are found under way.
func NewBudget(inFlight map[Key]int) *Budget {
	b := &Budget{pools: map[Key]reservation{}, shares: map[Key]Share{}}
	for pool, n := range inFlight {
		b.pools[pool] = underWay(n)
	}
	return b
}

func underWay(n int) reservation {
	return reservation{Request{InFlight: n, Want: n, Priority: PriorityRollout}, n}
}

// Share returns a pool's share.
func (b *Budget) Share(pool Key) Share { return b.shares[pool] }

// Total returns the request of some pools together, and what they may have started.
func (b *Budget) Total(of func(Key) bool) (request Request, reserved int) {
	for key, pool := range b.pools {
		if !of(key) {
			continue
		}
		moreUrgent := pool.Want > 0 && pool.Priority < request.Priority
		if request.Want == 0 || moreUrgent {
			request.Priority = pool.Priority
		}
		request.Want += pool.Want
		reserved += pool.Reserved
	}
	return request, reserved
}

// Found counts the replacements of a pool that another operator has handed over. With 0, it forgets one that we have.
func (b *Budget) Found(pool Key, inFlight int) []Key {
	return b.set(pool, underWay(inFlight))
}

// SetLimit changes maxConcurrentReplacements.
func (b *Budget) SetLimit(limit int) []Key {
	b.limit = limit
	return b.divide()
}

// Ask takes a pool's request before its writes.
func (b *Budget) Ask(pool Key, request Request) []Key {
	return b.set(pool, reservation{request, b.pools[pool].Reserved})
}

// Settle takes a pool's request after its writes, and frees what it does not use.
func (b *Budget) Settle(pool Key, request Request) []Key {
	return b.set(pool, reservation{request, max(request.InFlight, min(b.shares[pool].Size, request.Want))})
}

func (b *Budget) set(pool Key, next reservation) []Key {
	last, known := b.pools[pool]
	switch idle := next.Want == 0 && next.Reserved == 0; {
	case next == last || (idle && !known):
		return nil
	case idle:
		delete(b.pools, pool)
		delete(b.shares, pool)
	default:
		b.pools[pool] = next
	}
	return b.divide()
}

func (b *Budget) divide() (changed []Key) {
	keys := slices.SortedFunc(maps.Keys(b.pools), compareKeys)
	pools := make([]reservation, len(keys))
	for i, key := range keys {
		pools[i] = b.pools[key]
	}
	shares, reserved := divide(b.limit, pools)
	for i, key := range keys {
		if b.shares[key] != shares[i] {
			changed = append(changed, key)
		}
		b.shares[key] = shares[i]
		b.pools[key] = reservation{pools[i].Request, reserved[i]}
	}
	return changed
}
