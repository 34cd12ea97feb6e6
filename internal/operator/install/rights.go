package install

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/operator/chart"
)

// checkRights asks for everything in the shipped roles, but for what only an optional neighbour needs.
func checkRights(ctx context.Context, c *kube.Client, install chart.Install) error {
	clientset, err := kubernetes.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	wanted, err := rights(install)
	if err != nil {
		return err
	}
	var missing []string
	var mutex sync.Mutex
	var group errgroup.Group
	group.SetLimit(8)
	for _, right := range wanted {
		group.Go(func() error {
			review := &authorizationv1.SelfSubjectAccessReview{}
			review.Spec.ResourceAttributes = &right
			review, err := clientset.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
			if err == nil && !review.Status.Allowed {
				mutex.Lock()
				defer mutex.Unlock()
				action := strings.TrimSuffix(right.Verb+" "+right.Resource+"/"+right.Subresource, "/")
				missing = append(missing, action+strings.TrimSuffix(" in "+right.Namespace, " in "))
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("asking the API server for our rights: %w", err)
	}
	if len(missing) == 0 {
		return nil
	}
	slices.Sort(missing)
	list := strings.Join(missing[:min(len(missing), 8)], ", ")
	if len(missing) > 8 {
		list += fmt.Sprintf(" and %d more", len(missing)-8)
	}
	switch install.Platform {
	case chart.Helm:
		return fmt.Errorf("this account may not %s: the chart grants that, so upgrade the whole release and not only its image", list)
	case chart.Deckhouse:
		return fmt.Errorf("this account may not %s: the module's chart grants that, so see `kubectl get module sandbox-rollout`", list)
	}
	return fmt.Errorf("this account may not %s: bind it to the ClusterRole and the Role that `sandbox-rollout manifests` prints", list)
}

func rights(install chart.Install) ([]authorizationv1.ResourceAttributes, error) {
	objects, err := chart.Operator(install)
	var all []authorizationv1.ResourceAttributes
	for _, object := range objects {
		var role rbacv1.Role
		isRole := strings.HasSuffix(object.GetKind(), "Role")
		if !isRole || runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &role) != nil {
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
