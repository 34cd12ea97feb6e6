// Package steps runs the checks that the rollout hook orders in a PoolRollout's
// status, and answers in an annotation. It has a queue of its own, so that
// nothing which waits on the network can delay a lock.
package steps

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/expr"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

const (
	// MaxOutput is how much of a command's output, or of any other message, a report keeps.
	MaxOutput = 1024
	// probeTimeout bounds one look at a step. Only exec runs for longer.
	probeTimeout = 15 * time.Second
	pollInterval = time.Second
)

// Runner holds what the steps need from outside.
type Runner struct {
	Client *kube.Client
	Log    *slog.Logger
}

// Run takes one look at every step that is due, all at once. While a slow one
// keeps the run going, it lists the PoolRollouts itself, so that no other waits for it.
func (r *Runner) Run(ctx context.Context, rows []snapshot.Step) {
	running := map[string]context.CancelFunc{}
	finished := make(chan string)
	start := func(rows []snapshot.Step) {
		active := map[string]bool{}
		for _, row := range rows {
			active[row.ID] = true
			report := snapshot.ReportOn(row.ID, row.Report)
			if row.ID == "" || running[row.ID] != nil || !due(report) {
				continue
			}
			ctx, cancel := context.WithCancel(ctx)
			running[row.ID] = cancel
			go func() {
				defer func() { finished <- row.ID }()
				defer cancel()
				if err := r.visit(ctx, row.Key(), row.ID); err != nil && !kube.Raced(err) && ctx.Err() == nil {
					r.Log.Warn("will try a step again", "pool", row.Key().String(), "error", err.Error())
				}
			}()
		}
		for id, cancel := range running {
			if !active[id] {
				cancel()
			}
		}
	}

	start(rows)
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for len(running) > 0 {
		select {
		case id := <-finished:
			delete(running, id)
		case <-ticker.C:
			var fresh []snapshot.Step
			if r.Client.Each(ctx, v1alpha1.PoolRolloutKind, func(o *unstructured.Unstructured) { fresh = append(fresh, *snapshot.StepOf(o)) }) == nil {
				start(fresh)
			}
		}
	}
}

func due(report v1alpha1.StepReport) bool {
	return report.Result == v1alpha1.ResultRunning && (report.NextAt == nil || !time.Now().Before(report.NextAt.Time))
}

// attempt is one look at one step.
type attempt struct {
	client    *kube.Client
	rollout   *snapshot.Rollout
	order     *v1alpha1.ActiveStep
	step      settings.Step
	sandbox   *unstructured.Unstructured
	variables expr.Variables
	// passes counts the good measurements so far.
	passes int
}

// verdict is what a look found.
type verdict struct {
	result  v1alpha1.Result
	message string
	// final is false where time may change it. It then stands only if the step times out.
	final bool
	wait  time.Duration
}

func final(result v1alpha1.Result, format string, args ...any) verdict {
	return verdict{result: result, message: fmt.Sprintf(format, args...), final: true}
}

func soFar(result v1alpha1.Result, format string, args ...any) verdict {
	return verdict{result: result, message: fmt.Sprintf(format, args...)}
}

// trouble is final only where the API server refuses the request itself.
func trouble(err error) verdict {
	return verdict{result: v1alpha1.ResultError, message: err.Error(), final: kube.Refused(err) && !strings.Contains(err.Error(), "exceeded quota")}
}

func (r *Runner) visit(ctx context.Context, pool types.NamespacedName, id string) error {
	readCtx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	object, err := r.Client.Find(readCtx, v1alpha1.PoolRolloutKind, pool.Namespace, pool.Name)
	if object == nil {
		return err
	}
	a := &attempt{client: r.Client, rollout: snapshot.RolloutOf(object)}
	before := snapshot.ReportOn(id, a.rollout.Report)
	if a.order = a.rollout.Status.Memory.Step; a.order == nil || a.order.ID != id || !due(before) {
		return nil
	}
	a.passes = before.Passes

	found := a.probe(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	report := a.report(found, time.Now())
	if report == before {
		return nil
	}
	text, _ := json.Marshal(report) // It holds only text, numbers and a time.
	writeCtx, cancelWrite := context.WithTimeout(ctx, probeTimeout)
	defer cancelWrite()
	patch := kube.Metadata{UID: object.GetUID(), Annotations: map[string]*string{v1alpha1.StepReportAnnotation: new(string(text))}}
	return r.Client.Patch(writeCtx, object, kube.MergePatch(map[string]kube.Metadata{"metadata": patch}), kube.Owner)
}

func (a *attempt) report(found verdict, now time.Time) v1alpha1.StepReport {
	report := v1alpha1.StepReport{ID: a.order.ID, Result: found.result, Message: found.message, Passes: a.passes}
	switch {
	case found.final:
	case now.Sub(a.order.StartedAt.Time) > a.step.Timeout+time.Second:
		report.Message = fmt.Sprintf("%s, at the step's timeout of %s", found.message, a.step.Timeout)
	default:
		report.Result = v1alpha1.ResultRunning
		if found.wait > 0 {
			report.NextAt = new(metav1.NewMicroTime(now.Add(found.wait)))
		}
	}
	if limit := MaxOutput + 200; len(report.Message) > limit {
		report.Message = report.Message[:limit] + "…"
	}
	report.Message = strings.ToValidUTF8(report.Message, "")
	return report
}

func (a *attempt) probe(ctx context.Context) (found verdict) {
	defer func() {
		if cause := recover(); cause != nil {
			found = final(v1alpha1.ResultError, "the step cannot be evaluated: %v", cause)
		}
	}()
	if err := kjson.Unmarshal(a.order.Definition.Raw, &a.step); err != nil {
		return final(v1alpha1.ResultError, "the step's definition cannot be read: %v", err)
	}
	timeout := probeTimeout
	if a.step.Exec != nil {
		timeout = a.step.Timeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	a.variables = expr.Variables{Namespace: a.rollout.Namespace, Pool: a.rollout.Name, Revision: a.order.Revision}
	if a.order.Sandbox != "" {
		var err error
		if a.sandbox, err = a.client.Find(ctx, agentsandbox.Sandbox, a.rollout.Namespace, a.order.Sandbox); err != nil {
			return trouble(err)
		}
	}
	if a.order.Preflight != "" {
		if a.sandbox == nil || snapshot.SandboxOf(a.sandbox).Pool != a.order.Preflight {
			return final(v1alpha1.ResultError, "the preflight sandbox %s is gone", a.order.Sandbox)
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
	case len(a.step.Fields) > 0:
		return a.fields(ctx)
	}
	return final(v1alpha1.ResultError, "this release does not know the step's kind")
}
