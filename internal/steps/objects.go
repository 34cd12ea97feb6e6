package steps

import (
	"cmp"
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// keepSeconds is how long a finished Job or AnalysisRun stays for its logs.
const keepSeconds = int64(7 * 24 * 60 * 60)

// objectName follows from the step's ID, so a restart finds what it made before.
func objectName(pool, id string) string { return checksum.Name(pool, "step-", id) }

func (a *attempt) name() string { return objectName(a.Pool.Name, a.ID) }

// objectMaker is a kind of step that works through a Job, an AnalysisRun or a DaemonSet. *attempt has defaults for all but build.
type objectMaker interface {
	build(context.Context) (*unstructured.Unstructured, error)
	create(context.Context, *unstructured.Unstructured) error
	// adopt is for an object whose UID was not stored, as when the operator was killed just after creating it.
	adopt(ctx context.Context, found, ours *unstructured.Unstructured) error
}

// ensure returns the step's object, and makes it if the step has none yet.
// Only the one that we made counts. If that is gone, the step starts again under another name.
func (a *attempt) ensure(ctx context.Context, kind schema.GroupVersionKind, maker objectMaker) (*unstructured.Unstructured, error) {
	found, err := a.client.Find(ctx, kind, a.Pool.Namespace, a.name())
	if err != nil {
		return nil, err
	}
	if a.ObjectUID != "" {
		deleted := found == nil || string(found.GetUID()) != a.ObjectUID || found.GetDeletionTimestamp() != nil
		if deleted {
			return nil, a.lose("someone deleted %s %s/%s", kind.Kind, a.Pool.Namespace, a.name())
		}
		return found, nil
	}

	object, err := maker.build(ctx)
	if err != nil {
		return nil, err
	}
	if found == nil {
		found = object
		err = maker.create(ctx, object)
	} else {
		err = maker.adopt(ctx, found, object)
	}
	if err == nil {
		a.ObjectUID = string(found.GetUID())
	}
	return found, err
}

func (a *attempt) lose(format string, args ...any) error {
	a.lost = fmt.Errorf(format, args...)
	return a.lost
}

// adopt refuses by default: the object is simply made again.
func (a *attempt) adopt(_ context.Context, found, _ *unstructured.Unstructured) error {
	return a.lose("%s may be someone else's", nameOf(found))
}

// newObject returns an object with the pool's labels and annotations, which admission may require.
func (a *attempt) newObject(ctx context.Context, kind schema.GroupVersionKind, spec tree.Map) (*unstructured.Unstructured, error) {
	inherited, err := a.client.Inherited(ctx, a.Pool)
	object := kube.Object(kind, a.Pool.Namespace, a.name())
	object.Object["spec"] = spec
	inherited.Or(a.Inherited).AddTo(object)
	return object, err
}

// own marks an object as the step's. In a preflight it goes with the throwaway template, unless it is kept for its logs.
func (a *attempt) own(ctx context.Context, object *unstructured.Unstructured, keep bool) error {
	kube.AddLabels(object, v1alpha1.ModuleLabels(v1alpha1.StepLabel, a.ID))
	if keep || !a.inPreflight() {
		object.SetOwnerReferences(kube.OwnedBy(v1alpha1.PoolRolloutKind, a.Pool.Name, a.RolloutUID))
		return nil
	}
	template, err := a.client.Find(ctx, agentsandbox.Template, a.Pool.Namespace, a.Preflight)
	if template == nil {
		return cmp.Or(err, fmt.Errorf("the preflight's template %s is gone", a.Preflight))
	}
	object.SetOwnerReferences(kube.OwnedBy(agentsandbox.Template, a.Preflight, string(template.GetUID())))
	return nil
}

func (a *attempt) create(ctx context.Context, object *unstructured.Unstructured) error {
	if err := a.client.Create(ctx, object, kube.Owner, kube.Strict); err != nil {
		return fmt.Errorf("creating %s: %w", nameOf(object), err)
	}
	return nil
}

// removeOwn deletes an object of the step, unless another has taken its name. The UID is empty if it is not known.
func (a *attempt) removeOwn(ctx context.Context, kind schema.GroupVersionKind, name, uid string) error {
	object, err := a.client.Find(ctx, kind, a.Pool.Namespace, name)
	if kube.Absent(err) {
		return nil
	}
	if object == nil {
		return err
	}
	replaced := uid != "" && uid != string(object.GetUID())
	if replaced || object.GetLabels()[v1alpha1.StepLabel] != a.ID {
		return nil
	}
	return remove(ctx, a.client, object)
}

// remove deletes an object that has just been read, with what it owns.
func remove(ctx context.Context, c *kube.Client, object *unstructured.Unstructured) error {
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	withDependents := client.PropagationPolicy(metav1.DeletePropagationBackground)
	err := c.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())}, withDependents)
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %s: %w", nameOf(object), err)
	}
	return nil
}

func nameOf(object *unstructured.Unstructured) string {
	return object.GetKind() + " " + object.GetNamespace() + "/" + object.GetName()
}

func setDefault(object tree.Map, key string, value any) {
	if object[key] == nil {
		object[key] = value
	}
}
