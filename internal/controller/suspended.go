package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/store"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/claimed"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// errUpToDate is a sandbox that differs from the live template only by what admission has added.
var errUpToDate = errors.New("it needs no update")

// updater updates one batch of a pool's suspended sandboxes.
type updater struct {
	client    *kube.Client
	pool      key
	live      *snapshot.Template
	revisions []*v1alpha1.Revision
	// loaded holds the templates' specs by the ID of their content.
	loaded map[string]tree.Map
}

// update holds promise 2: the write carries the resourceVersion at which the sandbox was seen to be suspended.
func (u *updater) update(ctx context.Context, update claimed.Update) error {
	seen := update.Sandbox
	claim, err := u.client.Find(ctx, agentsandbox.Claim, seen.Namespace, update.Claim.Name)
	if claim == nil {
		return err
	}
	sandbox, err := u.client.Find(ctx, agentsandbox.Sandbox, seen.Namespace, seen.Name)
	if sandbox == nil || snapshot.VersionOf(sandbox) != seen.Version {
		return err
	}
	err = u.replacePodSpec(ctx, update, claim, sandbox)
	switch {
	case errors.Is(err, claimed.ErrNotUpdated):
		return fmt.Errorf("the suspended Sandbox %s %w", seen.Name, err)
	case err != nil:
		return fmt.Errorf("updating the suspended Sandbox %s: %w", seen.Name, err)
	}
	return nil
}

func (u *updater) replacePodSpec(ctx context.Context, update claimed.Update, claim, sandbox *unstructured.Unstructured) error {
	if !metav1.IsControlledBy(sandbox, claim) {
		return fmt.Errorf("%w: it does not belong to SandboxClaim %s", claimed.ErrNotUpdated, claim.GetName())
	}
	pod, err := update.PodSpec(claimed.Specs{
		Live: u.live.Spec, Claim: tree.Object(claim.Object, "spec"), Sandbox: tree.Object(sandbox.Object, "spec"),
		Earlier: func() ([]tree.Map, error) { return u.earlier(ctx) },
		Admit:   func(spec tree.Map) (tree.Map, error) { return u.admit(ctx, sandbox, spec) },
	})
	if err != nil {
		return err
	}
	if pod == nil {
		return errUpToDate
	}
	if err := u.client.ReplaceExactly(ctx, sandbox, "/spec/podTemplate/spec", pod); err != nil {
		return err
	}
	if snapshot.SandboxOf(sandbox).Sum == update.Sandbox.Sum {
		return fmt.Errorf("%w: the API server stores it as it was, so check the webhooks that change Sandboxes", claimed.ErrNotUpdated)
	}
	return nil
}

// earlier returns the templates that could be read, beside the error of any other.
func (u *updater) earlier(ctx context.Context) (specs []tree.Map, errs error) {
	listed := map[string]bool{u.live.Revision.Fingerprint: true}
	for _, known := range u.revisions {
		if listed[known.Fingerprint] {
			continue
		}
		listed[known.Fingerprint] = true
		spec, err := u.load(ctx, known.Content)
		errs = errors.Join(errs, err)
		if err == nil {
			pins := revision.Pins(known.Pins).Usual()
			specs = append(specs, pins.Apply(spec))
			if known.UnpinnedSum != "" {
				specs = append(specs, pins.Where(func(pin v1alpha1.Pin) bool { return !pin.AsFound }).Apply(spec))
			}
		}
	}
	return specs, errs
}

func (u *updater) load(ctx context.Context, id string) (tree.Map, error) {
	if spec := u.loaded[id]; spec != nil {
		return spec, nil
	}
	content, err := store.LoadContent(ctx, u.client, u.pool, id)
	if err != nil {
		return nil, err
	}
	u.loaded[id], err = content.Render()
	return u.loaded[id], err
}

// admit asks by a dry run what a new Sandbox would be stored as. A webhook may select by metadata, so it has that of the suspended one.
func (u *updater) admit(ctx context.Context, like *unstructured.Unstructured, spec tree.Map) (tree.Map, error) {
	spec = runtime.DeepCopyJSON(spec)
	metadata := tree.Map{}
	for _, field := range []string{"labels", "annotations"} {
		merged := tree.Map{}
		maps.Copy(merged, tree.Object(like.Object, "spec", "podTemplate", "metadata", field))
		maps.Copy(merged, tree.Object(spec, "podTemplate", "metadata", field))
		metadata[field] = merged
	}
	tree.Object(spec, "podTemplate")["metadata"] = metadata

	sandbox := kube.Object(agentsandbox.Sandbox, like.GetNamespace(), "")
	owner := metav1.GetControllerOf(like)
	// Blocking the claim's deletion would take a right to its finalizers.
	owner.BlockOwnerDeletion = nil
	sandbox.SetGenerateName("sandbox-rollout-")
	sandbox.SetLabels(like.GetLabels())
	sandbox.SetAnnotations(like.GetAnnotations())
	sandbox.SetOwnerReferences([]metav1.OwnerReference{*owner})
	sandbox.Object["spec"] = spec
	if err := u.client.Create(ctx, sandbox, client.DryRunAll, kube.Owner); err != nil {
		// The reason is quoted and not wrapped: no answer to a dry run is a lost race.
		return nil, errors.New("the dry run of a new Sandbox like it has failed: " + err.Error())
	}
	return tree.Object(sandbox.Object, "spec"), nil
}
