package settings

import "time"

// BlueGreen holds the options of that strategy.
type BlueGreen struct {
	Approval     bool          `json:"approval,omitempty"`
	KeepPrevious time.Duration `json:"keepPrevious,omitempty"`
}

// IsBlueGreen reports whether a whole set of a new revision takes the place of the members.
func (s Strategy) IsBlueGreen() bool { return s.Type == "BlueGreen" }

// checkBlueGreen lets a default give way to a pool's own key. Any other conflict is refused.
func (ps *problems) checkBlueGreen(pool *Pool) {
	strategy, at := &pool.Strategy, pool.Path+".strategy"
	conflict := func(key string, set bool, why string) {
		switch {
		case !set || !strategy.IsBlueGreen():
		case pool.From("strategy.type") == FromDefaults && pool.From(key) != FromDefaults:
			strategy.Type, strategy.BlueGreen = "", BlueGreen{}
		default:
			ps.add(at+".type", "is BlueGreen, and %s: drop one of the two", why)
		}
	}
	conflict("canary", len(pool.Canary) > 0, "`canary` mixes the revisions that it keeps apart")
	conflict("lock.blockClaims", pool.Lock.BlockClaims, "lock.blockClaims would refuse claims while the pool serves one revision")
	conflict("mode", pool.Mode == Observe, "the mode Observe replaces no member")

	switch {
	case strategy.IsBlueGreen():
	case pool.From("strategy.blueGreen") == FromDefaults:
		strategy.BlueGreen = BlueGreen{}
	case strategy.BlueGreen != BlueGreen{}:
		ps.add(at+".blueGreen", "has no effect on a roll: add `type: BlueGreen` beside it, or drop it")
	}
	if strategy.BlueGreen.Approval && pool.After != nil && pool.After.Approval {
		ps.add(at+".blueGreen.approval", "would be passed by the same `approve` as after.approval: drop one of the two")
	}
}
