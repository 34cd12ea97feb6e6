// Package canary does the arithmetic of a canary: how many members may join a pool, how its two arms have fared,
// and whether one is worse. It uses no client and no clock. The state that uses it is in package rollout.
package canary

import (
	"math"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

func percentOf(weight, n int) int { return (weight*n + 99) / 100 }

// Allowed is how many canary members may have joined a pool in one stage. A canary claim needs one, so it bounds those too.
//
// Take 10% and 40 replicas. Four join at once, behind the 40 members in the pool's queue, and one more
// for each ten claims. After 1,000 claims 104 have joined, and about 100 of them have been claimed.
func Allowed(weight, served, replicas int) int { return percentOf(weight, served+replicas) }

// MostWaiting is how many may wait for a claim at once. With k of them among the members, they get k in
// k + replicas claims. Refills never stop, so no number would get them all: the limit is three in four.
func MostWaiting(weight, replicas int) int {
	weight = min(weight, 75)
	return (weight*replicas + 99 - weight) / (100 - weight)
}

// Replicas is the size of the side pool that builds them.
func Replicas(weight, replicas int) int { return max(1, percentOf(weight, replicas)) }

// The chances of bad luck at which the canary fails. The first is stricter, because it is tried after every claim.
const duringStage, atItsEnd = 0.001, 0.05

// Worse reports whether the canary has failed. One sandbox is never enough for that.
func Worse(canary, stable v1alpha1.Arm, stageIsOver bool) bool {
	switch {
	case canary.Failed < 2:
		return false
	case stageIsOver:
		return canary.Failed >= canary.Claims || luck(canary, stable) <= atItsEnd
	}
	return luck(canary, stable) <= duringStage
}

// luck is Fisher's exact test: the chance that so many of all failures, or more, fall on the canary if it is no worse.
func luck(canary, stable v1alpha1.Arm) (chance float64) {
	logChoose := func(n, k int) float64 {
		all, _ := math.Lgamma(float64(n + 1))
		chosen, _ := math.Lgamma(float64(k + 1))
		rest, _ := math.Lgamma(float64(n - k + 1))
		return all - chosen - rest
	}
	failed := canary.Failed + stable.Failed
	for k := canary.Failed; k <= min(failed, canary.Claims); k++ {
		ways := logChoose(canary.Claims, k) + logChoose(stable.Claims, failed-k)
		chance += math.Exp(ways - logChoose(canary.Claims+stable.Claims, failed))
	}
	return chance
}
