package steps

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
)

// verdict is what an attempt found. A function that cannot go on may return one as its error.
type verdict struct {
	result  v1alpha1.Result
	message string
	// final is false where time may change it. It then stands only if the step times out.
	final bool
	wait  time.Duration
	// leftRunning is true where the step has its result, and its Job still has a Pod that runs.
	leftRunning bool
}

func (v verdict) Error() string { return v.message }

func final(result v1alpha1.Result, format string, args ...any) verdict {
	return verdict{result: result, message: fmt.Sprintf(format, args...), final: true}
}

func soFar(result v1alpha1.Result, format string, args ...any) verdict {
	return verdict{result: result, message: fmt.Sprintf(format, args...)}
}

// verdictOf returns the verdict in an error. Any other error is final only where the API server refuses the request itself.
func verdictOf(err error) verdict {
	if found, ok := errors.AsType[verdict](err); ok {
		return found
	}
	return verdict{result: v1alpha1.ResultError, message: err.Error(), final: kube.Refused(err) && !awaitsQuota(err)}
}

// awaitsQuota reports whether a quota has refused a request for now: it is full, or has not been counted yet.
func awaitsQuota(err error) bool {
	return says(err, "exceeded quota") || says(err, "status unknown for quota")
}

func says(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }
