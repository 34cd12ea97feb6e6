package plan

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/clip"
)

// SetbackAfter is what follows a look that failed. One lost request costs the pool only a moment.
// A pool that fails again rests for several times as long as it took, so it cannot use up the hook's time.
func SetbackAfter(earlier *v1alpha1.Setback, failure error, start, now time.Time) *v1alpha1.Setback {
	rest := 2 * time.Second
	if earlier != nil {
		rest += 5 * now.Sub(start)
	}
	return &v1alpha1.Setback{Message: clip.To(failure.Error(), 1000), RetryAt: metav1.NewTime(now.Add(rest))}
}

// Resting reports whether a setback still holds its pool back.
func Resting(setback *v1alpha1.Setback, now time.Time) bool {
	return setback != nil && now.Before(setback.RetryAt.Time)
}
