package settings

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

const (
	maxCanaryStages       = 10
	defaultMinClaims      = 10
	defaultCanaryDuration = 5 * time.Minute
	// defaultCanaryPatience is added to a stage's duration, for its timeout.
	defaultCanaryPatience = time.Hour
)

// Percent is written as 10% or 10.
type Percent int

// CanaryStage is an item of `canary`. Its pointers are not nil once the defaults are set.
type CanaryStage struct {
	Weight    Percent        `json:"weight"`
	MinClaims *int           `json:"minClaims,omitempty"`
	Duration  *time.Duration `json:"duration,omitempty"`
	Timeout   time.Duration  `json:"timeout,omitempty"`
	Steps     []Step         `json:"steps,omitempty"`
}

// CanaryStep names the stage of the steps of canary[i].
func CanaryStep(i int) v1alpha1.Stage { return v1alpha1.Stage(fmt.Sprint(canaryPrefix, i+1)) }

const canaryPrefix = "canary-"

// IsCanary reports whether a stage is one of those.
func IsCanary(stage v1alpha1.Stage) bool { return strings.HasPrefix(string(stage), canaryPrefix) }

func (ps *problems) checkCanary(pool *Pool) {
	path := pool.Path + ".canary"
	if len(pool.Canary) > 0 && pool.Lock.BlockClaims {
		ps.add(path, "needs claims, and lock.blockClaims refuses them during a rollout: drop one of the two")
	}
	pool.Canary = checkLength(ps, path, pool.Canary, maxCanaryStages)
	for i := range pool.Canary {
		stage := &pool.Canary[i]
		at := index(path, i)
		stage.MinClaims = cmp.Or(stage.MinClaims, new(defaultMinClaims))
		stage.Duration = cmp.Or(stage.Duration, new(defaultCanaryDuration))
		stage.Timeout = cmp.Or(stage.Timeout, *stage.Duration+defaultCanaryPatience)
		if stage.Weight < 1 || stage.Weight > 100 {
			ps.add(at+".weight", "must be a whole percentage from 1%% to 100%%, such as 10%%")
		}
		if *stage.MinClaims == 0 {
			ps.add(at+".minClaims", "must be at least 1, because a stage that no claim has reached proves nothing")
		}
		if stage.Timeout < *stage.Duration {
			ps.add(at+".timeout", "is shorter than the stage's duration of %s: raise it", *stage.Duration)
		}
	}
}
