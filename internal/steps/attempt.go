package steps

import (
	"context"
	"fmt"
	"slices"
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
	// maxOutput is how much of a command's output a report keeps.
	maxOutput      = 1024
	maxMessage     = maxOutput + 200
	requestTimeout = 15 * time.Second
	pollInterval   = time.Second
)

// attempt is one try of one step. It keeps the order's Passes and ObjectUID up to date.
type attempt struct {
	Order
	client        *kube.Client
	step          settings.Step
	kind          kind
	sandboxObject *unstructured.Unstructured
	variables     expr.Variables
	uptime        *uptime
	// lost says how the step's Job, AnalysisRun or DaemonSet was taken away, if it was.
	lost error
}

func newAttempt(c *kube.Client, order Order, last record.StepReport, uptime *uptime) *attempt {
	a := &attempt{Order: order, client: c, step: order.Definition, uptime: uptime}
	a.Passes = last.Passes
	a.ObjectUID = last.ObjectUID
	all := kinds(a)
	a.kind = all[slices.IndexFunc(all, kind.matches)]
	return a
}

func (a *attempt) overdue(now time.Time) bool {
	return now.Sub(a.uptime.beat(now)) > a.step.Timeout+time.Second
}

func (a *attempt) report(found verdict, now time.Time) record.StepReport {
	report := record.StepReport{ID: a.ID, Result: found.result, Message: found.message, Passes: a.Passes, ObjectUID: a.ObjectUID}
	hasObject := a.ObjectUID != ""
	switch {
	case found.final:
		mayRunOn := hasObject && found.result == v1alpha1.ResultError && a.kind.outlastsError()
		report.LeftRunning = found.leftRunning || mayRunOn
	case a.overdue(now):
		report.Message += fmt.Sprintf(", at the step's timeout of %s", a.step.Timeout)
		report.LeftRunning = hasObject
	default:
		report.Result = v1alpha1.ResultRunning
		if found.wait > 0 {
			report.NextAt = new(metav1.NewMicroTime(now.Add(found.wait).Truncate(time.Microsecond)))
		}
	}
	if len(report.Message) > maxMessage {
		report.Message = report.Message[:maxMessage] + "…"
	}
	report.Message = strings.ToValidUTF8(report.Message, "")
	return report
}

// try makes one attempt. A step whose object, or whose preflight sandbox's Pod, was taken away is Aborted, and starts again.
func (a *attempt) try(ctx context.Context) verdict {
	found := a.evaluate(ctx)
	switch {
	case a.lost != nil:
		return startAgain(ctx, a.lost.Error())
	case a.inPreflight() && found.result != v1alpha1.ResultSuccessful && a.podIsLost(ctx):
		return startAgain(ctx, "the sandbox's Pod was evicted or deleted")
	}
	return found
}

func (a *attempt) podIsLost(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	pod, err := a.sandboxPod(ctx)
	if err != nil {
		return kube.Absent(err)
	}
	return diagnose.Disrupted(pod) || pod.CreationTimestamp.After(a.StartedAt.Time)
}

func (a *attempt) sandboxPod(ctx context.Context) (*corev1.Pod, error) {
	pod := &corev1.Pod{}
	return pod, a.client.Get(ctx, types.NamespacedName{Namespace: a.Pool.Namespace, Name: a.Sandbox}, pod)
}

// startAgain waits first. The Sandbox may still say Ready, and the next attempt would start at once.
func startAgain(ctx context.Context, why string) verdict {
	select {
	case <-ctx.Done():
	case <-time.After(pollInterval):
	}
	return final(v1alpha1.ResultAborted, "%s, so the step starts again", why)
}

// evaluate reads the step's Sandbox, sets the variables, and has the step's kind probe.
func (a *attempt) evaluate(ctx context.Context) (found verdict) {
	defer func() {
		if cause := recover(); cause != nil {
			found = final(v1alpha1.ResultError, "the step cannot be evaluated: %v", cause)
		}
	}()
	ctx, cancel := a.uptime.withTimeout(ctx, a.kind.probeTimeout())
	defer cancel()

	a.variables = expr.Variables{
		Namespace: a.Pool.Namespace, Pool: a.Pool.Name, Revision: a.Revision, CanaryPool: a.SidePool, StableRevision: a.LastRevision,
	}
	if a.Sandbox != "" {
		var err error
		a.sandboxObject, err = a.client.Find(ctx, agentsandbox.Sandbox, a.Pool.Namespace, a.Sandbox)
		if err != nil {
			return verdictOf(err)
		}
	}
	if a.inPreflight() {
		// A claim's sandbox has the preflight's name, and any other is in the preflight's pool.
		isOurs := a.sandboxObject != nil && (a.Sandbox == a.Preflight || snapshot.SandboxOf(a.sandboxObject).Pool == a.Preflight)
		if !isOurs {
			return soFar(v1alpha1.ResultError, "the preflight sandbox %s is gone", a.Sandbox)
		}
		a.variables.Sandbox = a.Sandbox
		if addresses := tree.Get[[]any](a.sandboxObject.Object, "status", "podIPs"); len(addresses) > 0 {
			a.variables.Address = tree.Text(addresses[0])
		}
	}
	return a.kind.probe(ctx)
}
