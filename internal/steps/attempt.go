package steps

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/diagnose"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/expr"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

const (
	// MaxOutput is how much of a command's output, or of any other message, a report keeps.
	MaxOutput = 1024
	// probeTimeout bounds one attempt. Only exec runs for longer.
	probeTimeout = 15 * time.Second
	pollInterval = time.Second
)

// attempt is one try of one step.
type attempt struct {
	client    *kube.Client
	order     *Order
	step      settings.Step
	sandbox   *unstructured.Unstructured
	variables expr.Variables
	// passes counts the good measurements so far.
	passes int
	// began is when the step first did.
	began  time.Time
	uptime *uptime
	// objectUID is that of the step's Job, AnalysisRun or DaemonSet, once it has one.
	objectUID string
	// lost says how that object was taken away, if it was.
	lost error
}

func newAttempt(c *kube.Client, order Order, last record.StepReport, uptime *uptime) *attempt {
	a := &attempt{
		client: c, order: &order, step: order.Definition, passes: last.Passes,
		began: order.StartedAt.Time, uptime: uptime, objectUID: last.ObjectUID,
	}
	return a
}

// verdict is what an attempt found.
type verdict struct {
	result  v1alpha1.Result
	message string
	// final is false where time may change it. It then stands only if the step times out.
	final bool
	wait  time.Duration
	// leftRunning is true where the step has its result, and its Job still has a Pod that runs.
	leftRunning bool
}

func final(result v1alpha1.Result, format string, args ...any) verdict {
	return verdict{result: result, message: fmt.Sprintf(format, args...), final: true}
}

func soFar(result v1alpha1.Result, format string, args ...any) verdict {
	return verdict{result: result, message: fmt.Sprintf(format, args...)}
}

// trouble is final only where the API server refuses the request itself.
func trouble(err error) verdict {
	return verdict{result: v1alpha1.ResultError, message: err.Error(), final: kube.Refused(err) && !awaitsQuota(err)}
}

// awaitsQuota reports whether a quota has refused a request for now: it is full, or has not been counted yet.
func awaitsQuota(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "exceeded quota") || strings.Contains(err.Error(), "status unknown for quota"))
}

func (a *attempt) overdue(now time.Time) bool {
	return now.Sub(a.uptime.start(now)) > a.step.Timeout+time.Second
}

func (a *attempt) report(found verdict, now time.Time) record.StepReport {
	report := record.StepReport{ID: a.order.ID, Result: found.result, Message: found.message, Passes: a.passes, ObjectUID: a.objectUID}
	switch {
	case found.final:
		// An Error says nothing about the Job's Pods, which may well run on.
		report.LeftRunning = found.leftRunning || (a.step.Job != nil && a.objectUID != "" && found.result == v1alpha1.ResultError)
	case a.overdue(now):
		report.Message = fmt.Sprintf("%s, at the step's timeout of %s", found.message, a.step.Timeout)
		report.LeftRunning = a.objectUID != ""
	default:
		report.Result = v1alpha1.ResultRunning
		if found.wait > 0 {
			report.NextAt = new(metav1.NewMicroTime(now.Add(found.wait).Truncate(time.Microsecond)))
		}
	}
	if limit := MaxOutput + 200; len(report.Message) > limit {
		report.Message = report.Message[:limit] + "…"
	}
	report.Message = strings.ToValidUTF8(report.Message, "")
	return report
}

// try makes one attempt. A step whose object, or whose preflight sandbox's Pod, was taken away is Aborted, and starts again.
func (a *attempt) try(ctx context.Context) verdict {
	found := a.probe(ctx)
	if a.lost != nil {
		return startAgain(ctx, a.lost.Error())
	}
	if a.order.Preflight == "" || found.result == v1alpha1.ResultSuccessful {
		return found
	}
	read, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var pod corev1.Pod
	err := a.client.Get(read, types.NamespacedName{Namespace: a.order.Pool.Namespace, Name: a.order.Sandbox}, &pod)
	if kube.Absent(err) || (err == nil && (diagnose.Disrupted(&pod) || pod.CreationTimestamp.After(a.began))) {
		return startAgain(ctx, "the sandbox's Pod was evicted or deleted")
	}
	return found
}

// startAgain waits first. The Sandbox may still say Ready, and the next attempt would start at once.
func startAgain(ctx context.Context, why string) verdict {
	select {
	case <-ctx.Done():
	case <-time.After(pollInterval):
	}
	return final(v1alpha1.ResultAborted, "%s, so the step starts again", why)
}

func (a *attempt) probe(ctx context.Context) (found verdict) {
	defer func() {
		if cause := recover(); cause != nil {
			found = final(v1alpha1.ResultError, "the step cannot be evaluated: %v", cause)
		}
	}()
	timeout := probeTimeout
	if a.step.Exec != nil {
		timeout = a.step.Timeout
	}
	ctx, cancel := a.uptime.withTimeout(ctx, timeout)
	defer cancel()

	a.variables = expr.Variables{Namespace: a.order.Pool.Namespace, Pool: a.order.Pool.Name, Revision: a.order.Revision, CanaryPool: a.order.SidePool, StableRevision: a.order.LastRevision}
	if a.order.Sandbox != "" {
		var err error
		if a.sandbox, err = a.client.Find(ctx, agentsandbox.Sandbox, a.order.Pool.Namespace, a.order.Sandbox); err != nil {
			return trouble(err)
		}
	}
	if a.order.Preflight != "" {
		if a.sandbox == nil || (snapshot.SandboxOf(a.sandbox).Pool != a.order.Preflight && a.order.Sandbox != a.order.Preflight) {
			return soFar(v1alpha1.ResultError, "the preflight sandbox %s is gone", a.order.Sandbox)
		}
		a.variables.Sandbox = a.order.Sandbox
		if addresses := tree.Get[[]any](a.sandbox.Object, "status", "podIPs"); len(addresses) > 0 {
			a.variables.Address, _ = addresses[0].(string)
		}
	}

	switch {
	case a.step.Exec != nil:
		return a.exec(ctx)
	case a.step.Job != nil:
		return a.job(ctx)
	case a.step.Prometheus != nil:
		return a.prometheus(ctx)
	case a.step.AnalysisTemplate != nil:
		return a.analysis(ctx)
	case a.step.Apply != nil:
		return a.apply(ctx)
	case a.step.PrePull != nil:
		return a.prePull(ctx)
	case len(a.step.Fields) > 0:
		return a.fields(ctx)
	}
	return final(v1alpha1.ResultError, "this release does not know the step's kind")
}
