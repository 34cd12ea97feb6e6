package install

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	sandboxrollout "github.com/sandbox-rollout/sandbox-rollout"
	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

var deploymentKind = appsv1.SchemeGroupVersion.WithKind("Deployment")

// Prepare checks that the operator can run here, and creates its namespace and CRDs.
func Prepare(ctx context.Context, c *kube.Client, namespace string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := checkReachable(ctx, c); err != nil {
		return err
	}
	if err := checkRights(ctx, c, namespace); err != nil {
		return err
	}
	if err := checkAlone(ctx, c, namespace); err != nil {
		return err
	}

	existing, err := c.Find(ctx, snapshot.NamespaceKind, "", namespace)
	if existing == nil && err == nil {
		err = client.IgnoreAlreadyExists(c.Create(ctx, agentsandbox.Object(snapshot.NamespaceKind, "", namespace), kube.Owner))
	}
	if err != nil {
		return fmt.Errorf("namespace %s cannot be created: create it yourself (%w)", namespace, err)
	}
	if err := ensureCRD(ctx, c, moduleconfig.CRD, false); err != nil {
		return err
	}
	return ensureCRD(ctx, c, sandboxrollout.PoolRolloutCRD, true)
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

// checkRights asks for everything in the shipped roles, but for what only an optional neighbour needs.
func checkRights(ctx context.Context, c *kube.Client, namespace string) error {
	clientset, err := kubernetes.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	wanted, err := rights(namespace)
	if err != nil {
		return err
	}
	var missing []string
	var mutex sync.Mutex
	var group errgroup.Group
	group.SetLimit(8)
	for _, right := range wanted {
		group.Go(func() error {
			review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right}}
			review, err := clientset.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
			if err == nil && !review.Status.Allowed {
				mutex.Lock()
				defer mutex.Unlock()
				missing = append(missing, strings.TrimSuffix(right.Verb+" "+right.Resource+"/"+right.Subresource, "/"))
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("asking the API server for our rights: %w", err)
	}
	if slices.Sort(missing); len(missing) > 0 {
		list := strings.Join(missing[:min(len(missing), 8)], ", ")
		if len(missing) > 8 {
			list += fmt.Sprintf(" and %d more", len(missing)-8)
		}
		return fmt.Errorf("this account may not %s: bind it to the ClusterRole and the Role that `sandbox-rollout manifests` prints", list)
	}
	return nil
}

func rights(namespace string) ([]authorizationv1.ResourceAttributes, error) {
	objects, err := installed(namespace)
	var all []authorizationv1.ResourceAttributes
	for _, object := range objects {
		var role rbacv1.Role
		if !strings.HasSuffix(object.GetKind(), "Role") || runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &role) != nil {
			continue
		}
		for _, rule := range role.Rules {
			if group := rule.APIGroups[0]; group == "argoproj.io" || group == "monitoring.coreos.com" {
				continue
			}
			for _, resource := range rule.Resources {
				right := authorizationv1.ResourceAttributes{Namespace: role.Namespace, Group: rule.APIGroups[0]}
				right.Resource, right.Subresource, _ = strings.Cut(resource, "/")
				if len(rule.ResourceNames) > 0 {
					right.Name = rule.ResourceNames[0]
				}
				for _, right.Verb = range rule.Verbs {
					all = append(all, right)
				}
			}
		}
	}
	return all, err
}

// checkAlone refuses a cluster where another writer would fight us, and a namespace where the runtime would do harm.
func checkAlone(ctx context.Context, c *kube.Client, namespace string) error {
	deckhouse, err := c.Find(ctx, deploymentKind, "d8-system", "deckhouse")
	if err != nil {
		return err
	}
	if deckhouse != nil {
		return fmt.Errorf("this cluster runs Deckhouse (Deployment d8-system/deckhouse), which would run the module too: enable it from a ModuleSource instead")
	}
	releases := &metav1.PartialObjectMetadataList{}
	releases.SetGroupVersionKind(snapshot.SecretKind)
	if err := c.List(ctx, releases, client.InNamespace(namespace), client.MatchingLabels{"owner": "helm"}); err != nil {
		return fmt.Errorf("listing the Helm releases in %s: %w", namespace, err)
	}
	for _, release := range releases.Items {
		if name := release.Labels["name"]; name != v1alpha1.ModuleName {
			return fmt.Errorf("namespace %s holds the Helm release %q, which addon-operator would uninstall: choose a namespace of its own with --namespace", namespace, name)
		}
	}
	return nil
}

// ensureCRD creates a CRD and waits for it. One that is ours is also brought up to date.
func ensureCRD(ctx context.Context, c *kube.Client, text []byte, ours bool) error {
	objects, err := Objects(text)
	if err != nil {
		return err
	}
	crd := objects[0]
	err = c.Create(ctx, crd.DeepCopy(), kube.Owner)
	if apierrors.IsAlreadyExists(err) {
		if err = nil; ours {
			err = c.Patch(ctx, crd.DeepCopy(), kube.MergePatch(map[string]any{"spec": crd.Object["spec"]}), kube.Owner)
		}
	}
	if err == nil {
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
