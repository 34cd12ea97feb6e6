package cluster

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

//go:embed rules.yaml
var rules []byte

// writeStaticUsers gives the administrator and each part of the control plane a name of its own, and a kubeconfig.
func (c *Cluster) writeStaticUsers(server string) (err error) {
	var tokens []byte
	for _, user := range []struct{ file, name, groups string }{
		{"admin", "admin", "system:masters"},
		{"kube-controller-manager", "system:kube-controller-manager", "system:masters"},
		{"kube-scheduler", "system:kube-scheduler", "system:authenticated"},
		{"node", "system:node:" + NodeName, "system:nodes,system:masters"},
	} {
		token := rand.Text()
		tokens = fmt.Appendf(tokens, "%s,%s,%[2]s,%q\n", token, user.name, user.groups)
		err = errors.Join(err, c.WriteKubeconfig(c.File(user.file+".kubeconfig"), server, token))
	}
	return errors.Join(err, c.write("tokens.csv", tokens))
}

// installRules adds Deckhouse's `heritage` rule, and the person.
func (c *Cluster) installRules(ctx context.Context) (err error) {
	if err = c.Apply(ctx, rules); err != nil {
		return err
	}
	if c.PersonKubeconfig, err = c.kubeconfigOf(ctx, "people", "person"); err != nil {
		return err
	}
	config, err := clientcmd.BuildConfigFromFlags("", c.PersonKubeconfig)
	if err == nil {
		c.Person, err = kube.New(config)
	}
	return err
}

// PersonMaySteer reports whether the chart's role has been aggregated into the person's.
func (c *Cluster) PersonMaySteer(ctx context.Context) bool {
	review, err := c.Clientset.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               "system:serviceaccount:people:person",
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "patch", Group: v1alpha1.GroupVersion.Group, Resource: "poolrollouts"},
	}}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed
}

// InstallAccount gives a program the ServiceAccount and the roles of its own manifests, and returns a kubeconfig for it.
func (c *Cluster) InstallAccount(ctx context.Context, namespace, account, pattern string) (string, error) {
	files, err := filepath.Glob(pattern)
	for _, file := range files {
		text, readErr := os.ReadFile(file)
		err = errors.Join(err, readErr, c.applyAccounts(ctx, namespace, text))
	}
	if err != nil {
		return "", err
	}
	return c.kubeconfigOf(ctx, namespace, account)
}

// applyAccounts applies an install without what would run in a Pod.
func (c *Cluster) applyAccounts(ctx context.Context, namespace string, manifests []byte) error {
	objects, err := kube.Objects(manifests)
	err = errors.Join(err, client.IgnoreAlreadyExists(c.Client.Create(ctx, kube.Object(snapshot.NamespaceKind, "", namespace))))
	for _, object := range objects {
		if object.GetKind() == "ServiceAccount" {
			object.SetNamespace(namespace)
		}
		if err == nil && slices.Contains([]string{"Namespace", "ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"}, object.GetKind()) {
			err = c.ApplyObjects(ctx, object)
		}
	}
	return err
}

func (c *Cluster) kubeconfigOf(ctx context.Context, namespace, account string) (string, error) {
	token, err := c.token(ctx, namespace, account)
	config, file := c.Client.Config, c.File(account+".kubeconfig")
	cluster := &clientcmdapi.Cluster{Server: config.Host, CertificateAuthority: config.CAFile, CertificateAuthorityData: config.CAData}
	return file, errors.Join(err, writeKubeconfig(file, cluster, token))
}

func (c *Cluster) token(ctx context.Context, namespace, account string) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(30 * 24 * 3600))}}
	request, err := c.Clientset.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, account, request, metav1.CreateOptions{})
	return request.Status.Token, err
}
