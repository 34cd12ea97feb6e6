// Package trial runs one preflight with its caller's rights, and without an operator.
package trial

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/diagnose"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/managed"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/diagnosis"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/internal/steps"
)

// Verdict is how a template did.
type Verdict struct {
	Namespace string `json:"namespace"`
	Template  string `json:"template"`
	Revision  string `json:"revision"`
	// Result is Successful or Failed.
	Result  v1alpha1.Result `json:"result"`
	Message string          `json:"message"`
	// Log is the end of that of a container which failed.
	Log   string                `json:"log,omitempty"`
	Steps []v1alpha1.StepStatus `json:"steps,omitempty"`
}

// ErrLeftBehind is a clean-up that failed.
var ErrLeftBehind = errors.New("the preflight's objects are left behind")

type trial struct {
	client *kube.Client
	entry  *settings.Pool
	// name is that of all its objects.
	name    string
	objects managed.Throwaway
	// config holds the throwaway ConfigMaps and Secrets.
	config  []*unstructured.Unstructured
	verdict Verdict
}

// Run boots a template, runs the entry's preflight steps, and cleans up, also when the context has ended.
// Those of the other objects that the template reads are used in place of the cluster's.
func Run(
	ctx context.Context, c *kube.Client, entry *settings.Pool,
	template *unstructured.Unstructured, others []*unstructured.Unstructured, timeout time.Duration,
) (_ Verdict, err error) {
	t := &trial{client: c, entry: entry, name: checksum.Name(entry.Name, "preflight-", rand.Text())}
	t.verdict = Verdict{Namespace: entry.Namespace, Template: template.GetName(), Revision: revision.Of(template).Name}
	spec := runtime.DeepCopyJSON(tree.Object(template.Object, "spec"))
	pool, refused, err := t.compareWithClaims(ctx, spec)
	if refused != "" {
		t.fail("it would refuse %s", refused)
	}
	if refused != "" || err != nil {
		return t.verdict, err
	}
	inheritance := managed.InheritanceOf(entry, pool, snapshot.TemplateOf(template))
	t.config = throwawayConfig(spec, others, entry.Namespace, t.name, inheritance.ForOthers())
	side := managed.Side{Entry: entry, Pool: pool, Inheritance: inheritance, Name: t.name}
	if t.objects, err = side.NewThrowaway(ctx, c, spec); err != nil {
		return t.verdict, err
	}
	defer func() { err = errors.Join(err, t.cleanUp(ctx)) }()
	err = t.create(ctx)
	if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		t.fail("the API server refuses it: %v", err)
		return t.verdict, nil
	}
	var sandbox *snapshot.Sandbox
	if err == nil {
		sandbox, err = t.boot(ctx, timeout)
	}
	if sandbox != nil {
		t.verdict.Result, t.verdict.Message = v1alpha1.ResultSuccessful, "the sandbox booted"
		err = t.runSteps(ctx, sandbox.Name)
	}
	return t.verdict, err
}

func (t *trial) fail(format string, args ...any) {
	t.verdict.Result, t.verdict.Message = v1alpha1.ResultFailed, revision.TeamsNames(fmt.Sprintf(format, args...))
}

// compareWithClaims returns the pool, if it is in the cluster, and says which of its claims a spec would refuse.
func (t *trial) compareWithClaims(ctx context.Context, spec tree.Map) (pool *snapshot.Pool, refused string, err error) {
	object, err := t.client.Find(ctx, agentsandbox.Pool, t.entry.Namespace, t.entry.Name)
	if object == nil {
		return nil, "", err
	}
	pool = snapshot.PoolOf(object)
	live, err := t.client.Find(ctx, agentsandbox.Template, t.entry.Namespace, pool.Template)
	if live != nil {
		refused, err = managed.RefusedClaims(ctx, t.client, t.entry.Key(), tree.Object(live.Object, "spec"), spec)
	}
	return pool, refused, err
}

// create makes the template the owner of the rest. A request that has been sent is not given up, so that the clean-up finds its object.
func (t *trial) create(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	err := kube.Put(ctx, t.client, t.objects.Template)
	for _, object := range append(t.config, t.objects.Pool, t.objects.Claim) {
		if object != nil && err == nil {
			object.SetOwnerReferences(kube.OwnedBy(agentsandbox.Template, t.name, string(t.objects.Template.GetUID())))
			err = kube.Put(ctx, t.client, object)
		}
	}
	return err
}

// boot returns nil for a sandbox that has failed.
func (t *trial) boot(ctx context.Context, timeout time.Duration) (booted *snapshot.Sandbox, err error) {
	template := snapshot.TemplateOf(t.objects.Template)
	start := time.Now()
	settle := t.entry.Strategy.MinReady()
	if template.Revision.Unprobed {
		settle = max(settle, diagnosis.ProbationTime)
	}
	last := &record.Cause{Message: "agent-sandbox has built no sandbox: check that its controller runs, with its extensions"}
	kept := false
	err = wait.PollUntilContextCancel(ctx, 500*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		sandbox, cause, err := t.observe(ctx, template)
		last = cmp.Or(cause, last)
		switch patience, final := diagnosis.Patience(last); {
		case err != nil:
			return false, err
		case sandbox != nil && sandbox.Ready:
			if !kept && snapshot.HasPreflightGate(template.Content.Template.Spec) {
				// Without the right to patch, only a preflight that outlasts the grace period loses its sandbox.
				kept = managed.KeepBooted(ctx, t.client, sandbox) == nil
			}
			if settle == 0 || time.Since(time.Unix(sandbox.ReadySince+1, 0)) >= settle {
				booted = sandbox
			}
			return booted != nil, nil
		case final && time.Since(start) >= patience:
			t.fail("%s", last.Message)
		case time.Since(start) > timeout:
			t.fail("it is not Ready after %s: %s", timeout, last.Message)
		default:
			return false, nil
		}
		t.verdict.Log = last.Log
		return true, nil
	})
	return booted, err
}

// observe returns the sandbox, if there is one, and what is known to keep it from being Ready.
func (t *trial) observe(ctx context.Context, template *snapshot.Template) (*snapshot.Sandbox, *record.Cause, error) {
	all, err := t.client.All(ctx, agentsandbox.Sandbox, client.InNamespace(t.entry.Namespace),
		client.MatchingLabels{agentsandbox.TemplateRefHashLabel: agentsandbox.Hash(t.name)})
	if len(all) > 0 {
		sandbox := snapshot.SandboxOf(&all[0])
		if snapshot.HasPreflightGate(template.Content.Template.Spec) {
			bootedAt, err := t.client.BootedAt(ctx, sandbox)
			if err != nil {
				return nil, nil, fmt.Errorf("reading the Pod of Sandbox %s: %w", sandbox.Key(), err)
			}
			sandbox = sandbox.WithoutPreflightGate(bootedAt)
		}
		if sandbox.Ready {
			return sandbox, nil, nil
		}
		return sandbox, diagnose.NotReady(ctx, t.client, sandbox, true), nil
	}
	if t.objects.Claim != nil && err == nil {
		var claim *unstructured.Unstructured
		claim, err = t.client.Find(ctx, agentsandbox.Claim, t.entry.Namespace, t.name)
		if claim != nil && snapshot.ClaimOf(claim).Refusal != "" {
			message := "agent-sandbox refuses the preflight's claim: " + snapshot.ClaimOf(claim).Refusal
			return nil, &record.Cause{Reason: diagnosis.InvalidPod, Message: message}, nil
		}
	}
	return nil, diagnose.NotBuilt(ctx, t.client, template, t.name), err
}

func (t *trial) runSteps(ctx context.Context, sandbox string) error {
	ended := make(chan record.StepReport, 1)
	runner := &steps.Runner{Client: t.client, Report: func(_ types.NamespacedName, report record.StepReport) {
		if report.Result != v1alpha1.ResultRunning {
			ended <- report
		}
	}}
	defer runner.Stop(t.entry.Key())
	for _, step := range t.entry.Preflight.Steps {
		if step.Apply != nil {
			t.addStep(step.Name, v1alpha1.ResultPending, "not run, because it would change the pool's objects")
			continue
		}
		attempt := record.Step{
			ID: checksum.Of(t.name, step.Name), StartedAt: metav1.Now(), Revision: t.verdict.Revision, Sandbox: sandbox, Preflight: t.name,
		}
		runner.Set(ctx, steps.Order{
			RunningStep: rollout.RunningStep{Step: attempt, Definition: step}, Pool: t.entry.Key(),
			Inherited: snapshot.TemplateOf(t.objects.Template).Inherited,
		})
		select {
		case <-ctx.Done():
			return ctx.Err()
		case report := <-ended:
			t.addStep(step.Name, report.Result, report.Message)
			if report.Result != v1alpha1.ResultSuccessful {
				t.fail("step %q is %s", step.Name, report.Result)
				return nil
			}
		}
	}
	return nil
}

func (t *trial) addStep(name string, result v1alpha1.Result, message string) {
	step := v1alpha1.StepStatus{Stage: v1alpha1.StagePreflight, Name: name, Result: result, Message: message}
	t.verdict.Steps = append(t.verdict.Steps, step)
}

// cleanUp deletes the template last, because the sandbox's NetworkPolicy goes with it.
func (t *trial) cleanUp(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	for _, object := range append(t.config, t.objects.Claim, t.objects.Pool, t.objects.Template) {
		if object != nil && object.GetUID() != "" {
			err = errors.Join(err, t.client.Remove(ctx, object.GroupVersionKind(), t.entry.Namespace, object.GetName()))
		}
	}
	if err != nil {
		return fmt.Errorf("%w (%w): run `kubectl delete sandboxtemplate %s -n %s`", ErrLeftBehind, err, t.name, t.entry.Namespace)
	}
	return nil
}
