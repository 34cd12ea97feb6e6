// Package steps runs the steps of rollouts, each in a goroutine of its own, so that nothing which waits on the
// network can delay a lock. A step's definition comes from the settings, and its report goes to a function.
//
// To add a kind of step:
//  1. In model/settings, give Step a field with omitempty (steps.go), and count and check it in checkStep (check_steps.go).
//  2. Describe it in openapi/config-values.yaml and, in Russian, in tools/reference/russian.yaml.
//     Both, and checkStep, list the kinds that a step needs exactly one of.
//  3. Here, write a file with a type that embeds *attempt and has matches and probe, as fields.go does, and cleanUp if
//     it makes objects. probe returns final, or soFar to be called again. List the type in kinds, before unknownStep.
//  4. If it needs an RBAC permission, add that to templates/rbac-for-us.yaml.
//  5. Explain it in docs/checks.md and CHANGELOG.md, and run `make generate`.
//
// A preflight's step always has a sandbox. To give the kind one in later stages too, see readsSandbox in decide/rollout.
package steps

import (
	"context"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// kind is a kind of step. Each embeds *attempt, which has defaults for the last three methods.
type kind interface {
	// matches reports whether the step is of this kind.
	matches() bool
	// probe tries the step once. It is called again until its verdict is final, or the step times out.
	probe(context.Context) verdict
	// probeTimeout bounds one call of probe.
	probeTimeout() time.Duration
	// outlastsError reports whether the step's object may still be running after the result Error.
	outlastsError() bool
	// cleanUp deletes what a step of this kind has made. The step's definition may be gone, so it is called on every kind.
	cleanUp(context.Context) error
}

// kinds lists every kind of step. The first that matches runs it.
func kinds(a *attempt) []kind {
	return []kind{
		execStep{a},
		jobStep{a},
		prometheusStep{a},
		analysisStep{a},
		applyStep{a},
		prePullStep{attempt: a},
		fieldsStep{a},
		unknownStep{a},
	}
}

func (*attempt) probeTimeout() time.Duration   { return requestTimeout }
func (*attempt) outlastsError() bool           { return false }
func (*attempt) cleanUp(context.Context) error { return nil }

type unknownStep struct{ *attempt }

func (unknownStep) matches() bool { return true }

func (unknownStep) probe(context.Context) verdict {
	return final(v1alpha1.ResultError, "this release does not know the step's kind")
}
