package plugin

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// The exit codes of --detailed-exit-code. Without it, all but the findings of `check` and `images` are exitError.
const (
	exitError            = 1
	exitFindings         = 2
	exitFailed           = 3
	exitTimedOut         = 4
	exitAwaitingApproval = 5
	exitForbidden        = 6
	exitInterrupted      = 130
)

// The findings of `check`.
var (
	errStale   = errors.New("some pools hand out stale sandboxes")
	errNotLive = errors.New("some guarded pools do not serve their source")
)

// codedError has a detailed exit code.
type codedError struct {
	error
	code int
}

func withCode(code int, format string, args ...any) error {
	return codedError{fmt.Errorf(format, args...), code}
}

func exitCode(err error, detailed bool) int {
	coded, hasCode := errors.AsType[codedError](err)
	switch {
	case errors.Is(err, errStale), errors.Is(err, errNotLive), errors.Is(err, errImageInUse):
		return exitFindings
	case detailed && hasCode:
		return coded.code
	case detailed && (apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err)):
		return exitForbidden
	}
	return exitError
}
