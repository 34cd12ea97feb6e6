package preview

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// TeamRelease is a team's objects, as `helm template` prints them. It needs only the rights that applying them does.
type TeamRelease struct {
	Client *kube.Client
	// Objects have their namespaces set.
	Objects []*unstructured.Unstructured
	// Settings is nil where the user may not read them.
	Settings *settings.Settings
}

// versions is one object before and after the release. Either is nil where it does not exist.
type versions struct{ now, next *unstructured.Unstructured }

func (v versions) differ() bool {
	return v.now == nil || !reflect.DeepEqual(tree.Object(v.now.Object, "spec"), tree.Object(v.next.Object, "spec"))
}

// refusedError is the API server's objection to an object of the release.
type refusedError struct{ error }

// Changes lists what the release does to some pools.
func (r TeamRelease) Changes(ctx context.Context, pools []fleet.Key) ([]Change, error) {
	changes := map[fleet.Key]*Change{}
	for _, pool := range pools {
		change, err := r.change(ctx, pool)
		if _, refused := errors.AsType[refusedError](err); refused {
			change = refusal(err.Error())
		} else if err != nil {
			return nil, err
		}
		changes[pool] = change
	}
	return inOrder(changes), nil
}

// versionsOf has the API server try the release's own object, which fills in its defaults and asks admission.
func (r TeamRelease) versionsOf(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (v versions, err error) {
	if v.now, err = r.Client.Find(ctx, kind, namespace, name); err != nil {
		return v, err
	}
	v.next = v.now
	for _, object := range r.Objects {
		if object.GetKind() != kind.Kind || object.GetNamespace() != namespace || object.GetName() != name {
			continue
		}
		v.next = object.DeepCopy()
		if v.now == nil {
			err = r.Client.Create(ctx, v.next, client.DryRunAll, kube.Strict)
		} else {
			v.next.SetResourceVersion(v.now.GetResourceVersion())
			err = r.Client.Update(ctx, v.next, client.DryRunAll, kube.Strict)
		}
	}
	if kube.Refused(err) && !kube.LacksRight(err) {
		return v, refusedError{err}
	}
	return v, err
}

func (r TeamRelease) change(ctx context.Context, key fleet.Key) (*Change, error) {
	policy, err := r.versionsOf(ctx, v1alpha1.PoolPolicyKind, key.Namespace, key.Name)
	if err != nil {
		return nil, err
	}
	pool, err := r.versionsOf(ctx, agentsandbox.Pool, key.Namespace, key.Name)
	if err != nil {
		return nil, err
	} else if pool.next == nil {
		return refusal("SandboxWarmPool " + key.String() +
			" is neither in the files nor in the cluster: give the policy its pool's name."), nil
	}
	o := catalog.Observed{Key: key, Pool: snapshot.PoolOf(pool.next), Namespace: &snapshot.Namespace{}}
	template, err := r.versionsOf(ctx, agentsandbox.Template, key.Namespace, cmp.Or(o.Pool.Source, o.Pool.Template))
	if err != nil {
		return nil, err
	} else if template.next == nil {
		return refusal("SandboxTemplate " + cmp.Or(o.Pool.Source, o.Pool.Template) + " is neither in the files nor in the cluster."), nil
	}
	o.Source, o.Limits = snapshot.TemplateOf(template.next), settings.Policy{Admitted: true, AnyPrometheus: r.Settings == nil}
	if policy.next != nil {
		o.Policy = snapshot.PolicyOf(policy.next)
	}
	if namespace, err := r.Client.Find(ctx, snapshot.NamespaceKind, "", key.Namespace); namespace != nil {
		o.Namespace = snapshot.NamespaceOf(namespace)
	} else if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	found := catalog.New(r.Settings).Find(o)
	if why := cmp.Or(found.Ignored, cmp.Or(found.Entry, &settings.Pool{}).Invalid); why != "" {
		return refusal(why), nil
	}

	change := &Change{}
	if err := change.compare(template.now, template.next); err != nil {
		return nil, err
	}
	newlyGuarded := o.Pool.Source != "" && (pool.now == nil || snapshot.PoolOf(pool.now).Template != o.Pool.Template)
	switch {
	case newlyGuarded:
		change.Action, change.ReplacesMembers = Watch, pool.now != nil
		change.note("It is guarded: SandboxTemplate %s is copied to %s once it has passed the checks.", o.Pool.Source, o.Pool.Template)
		if pool.now != nil && o.Pool.UpdateStrategy == agentsandbox.Recreate {
			change.note("Its updateStrategy is Recreate, so agent-sandbox empties it: set OnReplenish.")
		}
	case policy.next != nil && policy.differ():
		change.note("Its PoolPolicy changes.")
	case !template.differ() && change.From == change.To:
		return nil, nil
	}
	r.noteChecks(change, found.Entry)
	return change, nil
}

func (r TeamRelease) noteChecks(change *Change, entry *settings.Pool) {
	change.Preflight = entry.RunsPreflight(false)
	if entry.Guard == "" && change.ReplacesMembers {
		change.note("No preflight protects it: a watched pool's template is live at once.")
	}
	if entry.Revision != "" && entry.Revision != change.To {
		change.note("It is locked until its template is at %s.", entry.Revision)
	}
	for _, check := range entry.Checks() {
		change.note("It has to pass %s/%s (%s).", check.Stage, check.Name, check.From)
	}
	if r.Settings == nil {
		change.note("The platform's rules are not shown, because you may not read the ModuleConfig.")
	}
	change.noteAfter(entry.After)
}
