// Package managed writes the SandboxTemplates and SandboxWarmPools that are ours. The operator
// and the plugin's `plan` share it, so that a preview is refused for the same reasons.
package managed

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// errRender is content that cannot be made into a template.
var errRender = errors.New("overrides")

// maxTemplateName leaves room for the suffix in the name of the NetworkPolicy that agent-sandbox makes for a template.
const maxTemplateName = validation.DNS1123SubdomainMaxLength - len("-network-policy")

var errLongName = fmt.Errorf("agent-sandbox could not name its NetworkPolicy, so its sandboxes would have none: "+
	"give it a name of at most %d characters", maxTemplateName)

// DryRun puts an entry with some content to the API server. The template that comes back has the CRD's
// defaults and any webhook's changes. The existing template and pool may be nil.
func DryRun(
	ctx context.Context, c *kube.Client, entry *settings.Pool, content settings.Content, pins revision.Pins,
	template *unstructured.Unstructured, pool *snapshot.Pool,
) (*unstructured.Unstructured, error) {
	inheritance, err := readInheritance(ctx, c, entry, pool)
	if err != nil {
		return nil, err
	}
	isNew := template == nil
	dryRun := Writer{Client: client.NewDryRunClient(c), Entry: entry, Inheritance: inheritance}
	template, err = dryRun.PutTemplate(ctx, entry.TemplateName, template.DeepCopy(), content, v1alpha1.Revision{Pins: pins})
	if err == nil && isNew && getsNoNetworkPolicy(template) {
		return nil, fmt.Errorf("SandboxTemplate %s/%s has too long a name: %w", entry.Namespace, entry.TemplateName, errLongName)
	}
	if err == nil && entry.Managed() {
		want := rollout.WritePool{Template: entry.TemplateName, Replicas: entry.Replicas, GracePeriod: entry.ReadinessGracePeriodSeconds}
		_, err = dryRun.PutPool(ctx, pool, want)
	}
	return template, err
}

func getsNoNetworkPolicy(template *unstructured.Unstructured) bool {
	return len(template.GetName()) > maxTemplateName && tree.Text(template.Object, "spec", "networkPolicyManagement") != "Unmanaged"
}

// Refused reports whether an error of DryRun is the entry's fault.
func Refused(err error) bool {
	return kube.Refused(err) || errors.Is(err, errRender) || errors.Is(err, errLongName)
}

// Writer writes the template and the pool of one entry.
type Writer struct {
	Client      client.Writer
	Entry       *settings.Pool
	Inheritance Inheritance
}

// PutTemplate replaces the whole spec with a content and a revision's pins.
// A server-side apply would leave a field that someone added by hand.
func (w Writer) PutTemplate(
	ctx context.Context, name string, existing *unstructured.Unstructured, content settings.Content, as v1alpha1.Revision,
) (*unstructured.Unstructured, error) {
	spec, err := content.RenderPinned(as.Pins)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errRender, err)
	}
	object := cmp.Or(existing, kube.Object(agentsandbox.Template, w.Entry.Namespace, name))
	object.Object["spec"] = spec
	inherit(object, w.Entry, w.Inheritance)
	kube.AddLabels(object, v1alpha1.ModuleLabels(v1alpha1.RoleLabel, rollout.RoleOf(w.Entry)))
	kube.SetAnnotation(object, v1alpha1.CopyOfAnnotation, w.Entry.Guard)
	kube.SetAnnotation(object, v1alpha1.RevisionAnnotation, cmp.Or(content.Template.Revision, content.Annotation))
	kube.SetAnnotation(object, v1alpha1.DigestAnnotation, as.Digest)
	kube.SetAnnotation(object, v1alpha1.PinsAnnotation, revision.Pins(as.Pins).Annotation())
	if err := kube.Put(ctx, w.Client, object); err != nil {
		return nil, fmt.Errorf("the API server refuses SandboxTemplate %s/%s: %w", w.Entry.Namespace, name, err)
	}
	return object, nil
}

// Repin gives a template other pins, unless it has changed since its row was made.
func Repin(ctx context.Context, c *kube.Client, row *snapshot.Template, pins revision.Pins) (*unstructured.Unstructured, error) {
	object, err := c.Find(ctx, agentsandbox.Template, row.Namespace, row.Name)
	if object == nil || snapshot.TemplateOf(object).Edition() != row.Edition() {
		return kube.ObjectOf(agentsandbox.Template, &row.Meta), cmp.Or(err, kube.ErrChanged)
	}
	object.Object["spec"] = pins.Apply(revision.PinsOf(object).Remove(tree.Object(object.Object, "spec")))
	kube.SetAnnotation(object, v1alpha1.PinsAnnotation, pins.Annotation())
	if err := kube.Put(ctx, c, object); err != nil {
		return object, fmt.Errorf("pinning what SandboxTemplate %s reads: %w", row.Key(), err)
	}
	if !record.Same(revision.PinsOf(object), pins) {
		return object, fmt.Errorf("the API server stores SandboxTemplate %s without our pins: "+
			"check the webhooks that change it, or turn `pin` off", row.Key())
	}
	return object, nil
}

// PutPool patches only the fields that the entry sets, so it never touches what an autoscaler has.
func (w Writer) PutPool(ctx context.Context, existing *snapshot.Pool, want rollout.WritePool) (*unstructured.Unstructured, error) {
	at := w.Entry.Key()
	spec := poolSpec(want)
	object := kube.Object(agentsandbox.Pool, at.Namespace, at.Name)
	object.SetLabels(v1alpha1.ModuleLabels(v1alpha1.RoleLabel, v1alpha1.RoleManaged))
	object.Object["spec"] = spec
	var err error
	if existing == nil {
		w.Inheritance.ForOthers().AddTo(object)
		err = kube.Put(ctx, w.Client, object)
	} else {
		if want.GracePeriod == 0 && existing.GracePeriod != 0 {
			spec["readinessGracePeriodSeconds"] = nil
		}
		declared(w.Entry).AddTo(object)
		object.SetUID(types.UID(existing.UID))
		err = w.Client.Patch(ctx, object, kube.MergePatch(object.Object), kube.Owner, kube.Strict)
	}
	if err != nil {
		return object, fmt.Errorf("the API server refuses SandboxWarmPool %s: %w", at, err)
	}
	return object, nil
}

// poolSpec returns the fields that we set.
func poolSpec(want rollout.WritePool) tree.Map {
	spec := tree.Map{
		"sandboxTemplateRef": tree.Map{"name": want.Template},
		"updateStrategy":     tree.Map{"type": agentsandbox.OnReplenish},
	}
	if want.Replicas != nil {
		spec["replicas"] = int64(*want.Replicas)
	}
	if want.GracePeriod != 0 {
		spec["readinessGracePeriodSeconds"] = int64(want.GracePeriod)
	}
	return spec
}
