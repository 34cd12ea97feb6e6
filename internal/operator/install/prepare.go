// Package install prepares a cluster for the operator, and takes the operator off again.
package install

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	sandboxrollout "github.com/sandbox-rollout/sandbox-rollout"
	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/internal/operator/chart"
)

var deploymentKind = appsv1.SchemeGroupVersion.WithKind("Deployment")

// Prepare checks that the operator can run here, and creates its namespace and CRDs where Deckhouse does not.
func Prepare(ctx context.Context, c *kube.Client, install chart.Install) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := checkReachable(ctx, c); err != nil {
		return err
	}
	if err := checkRights(ctx, c, install); err != nil || install.Platform == chart.Deckhouse {
		return err
	}
	if err := checkNoDeckhouse(ctx, c); err != nil {
		return err
	}
	if install.Platform != chart.Helm {
		if err := checkNoReleases(ctx, c, install.Namespace); err != nil {
			return err
		}
	}
	return ensure(ctx, c, install.Namespace)
}

// keepInterval is how often our namespace and CRDs are looked for. RBAC lets us get them, but not watch them.
const keepInterval = 5 * time.Second

// Keep makes our namespace and CRDs again if they are deleted, and then calls restored. It returns when the context ends.
func Keep(ctx context.Context, c *kube.Client, namespace string, log *slog.Logger, restored func()) {
	crd := schema.FromAPIVersionAndKind("apiextensions.k8s.io/v1", "CustomResourceDefinition")
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		for name, kind := range map[string]schema.GroupVersionKind{
			namespace: snapshot.NamespaceKind, "moduleconfigs.deckhouse.io": crd,
			"poolrollouts.sandbox.deckhouse.io": crd, "poolpolicies.sandbox.deckhouse.io": crd,
		} {
			object := &metav1.PartialObjectMetadata{}
			object.SetGroupVersionKind(kind)
			if !apierrors.IsNotFound(c.Get(ctx, client.ObjectKey{Name: name}, object)) {
				continue
			}
			log.Warn("it has been deleted, and is made again", "kind", kind.Kind, "name", name)
			if err := ensure(ctx, c, namespace); err != nil {
				log.Warn("will try again", "error", err.Error())
			}
			restored()
			return
		}
	}, keepInterval)
}

func ensure(ctx context.Context, c *kube.Client, namespace string) error {
	existing, err := c.Find(ctx, snapshot.NamespaceKind, "", namespace)
	if existing == nil && err == nil {
		err = client.IgnoreAlreadyExists(c.Create(ctx, kube.Object(snapshot.NamespaceKind, "", namespace), kube.Owner))
	}
	if err != nil {
		return fmt.Errorf("namespace %s cannot be created: create it yourself (%w)", namespace, err)
	}
	return errors.Join(ensureCRD(ctx, c, sandboxrollout.ModuleConfigCRD, false),
		ensureCRD(ctx, c, sandboxrollout.PoolRolloutCRD, true), ensureCRD(ctx, c, sandboxrollout.PoolPolicyCRD, true))
}

func checkReachable(ctx context.Context, c *kube.Client) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	clientset, err := kubernetes.NewForConfig(c.Config)
	if err == nil {
		err = clientset.RESTClient().Get().AbsPath("/api").Do(ctx).Error()
	}
	switch {
	case apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err):
		return fmt.Errorf("the API server at %s does not accept our credentials: check the user in KUBECONFIG (%w)", c.Config.Host, err)
	case err != nil:
		return fmt.Errorf("the API server at %s does not answer: check KUBECONFIG, and that the cluster is up (%w)", c.Config.Host, err)
	}
	return nil
}

// checkNoDeckhouse refuses a cluster where another writer would fight us.
func checkNoDeckhouse(ctx context.Context, c *kube.Client) error {
	deckhouse, err := c.Find(ctx, deploymentKind, "d8-system", "deckhouse")
	if err != nil {
		return err
	}
	if deckhouse != nil {
		return errors.New("this cluster runs Deckhouse (Deployment d8-system/deckhouse), which would run the module too: " +
			"enable it from a ModuleSource instead")
	}
	return nil
}

// checkNoReleases refuses a namespace where the runtime's Helm would do harm.
func checkNoReleases(ctx context.Context, c *kube.Client, namespace string) error {
	releases := &metav1.PartialObjectMetadataList{}
	releases.SetGroupVersionKind(snapshot.SecretKind)
	if err := c.List(ctx, releases, client.InNamespace(namespace), client.MatchingLabels{"owner": "helm"}); err != nil {
		return fmt.Errorf("listing the Helm releases in %s: %w", namespace, err)
	}
	for _, release := range releases.Items {
		if name := release.Labels["name"]; name != v1alpha1.ModuleName {
			return fmt.Errorf("namespace %s holds the Helm release %q, which addon-operator would uninstall: "+
				"choose a namespace of its own with --namespace, or install the chart with Helm", namespace, name)
		}
	}
	return nil
}

// asHelm spares a later `helm install`, which applies the chart's CRDs, a conflict with those that have outlived an uninstall.
const asHelm = client.FieldOwner("helm")

// ensureCRD creates a CRD and waits for it. One that is ours is also brought up to date.
func ensureCRD(ctx context.Context, c *kube.Client, text []byte, ours bool) error {
	objects, err := kube.Objects(text)
	if err != nil {
		return err
	}
	crd := objects[0]
	if !ours {
		err = c.Create(ctx, crd.DeepCopy(), kube.Owner)
	} else {
		err = errors.Join(c.Patch(ctx, crd.DeepCopy(), client.Apply, asHelm, client.ForceOwnership),
			c.Patch(ctx, crd.DeepCopy(), kube.MergePatch(tree.Map{"metadata": withoutHeritage}), kube.Owner))
	}
	if client.IgnoreAlreadyExists(err) == nil {
		err = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			live, err := c.Find(ctx, crd.GroupVersionKind(), "", crd.GetName())
			return live != nil && snapshot.Condition(live, "Established")["status"] == "True", err
		})
	}
	if err != nil {
		return fmt.Errorf("installing the CRD %s: %w", crd.GetName(), err)
	}
	return nil
}
