package cluster

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// Helm runs the real program as the administrator, in the repository's root.
func (c *Cluster) Helm(ctx context.Context, arguments ...string) (string, error) {
	program, err := c.Path(ctx, "helm")
	if err != nil {
		return "", err
	}
	command := exec.CommandContext(ctx, program, arguments...)
	command.Dir, command.Env = c.Root, []string{"KUBECONFIG=" + c.Kubeconfig, "HOME=" + c.Dir}
	output, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("helm %v: %w: %s", arguments, err, output)
	}
	return string(output), nil
}

// StartDeployed starts the operator that a release has put in a namespace.
// The simulated node runs no container, so it is a process with its Deployment's arguments and ServiceAccount.
func (c *Cluster) StartDeployed(ctx context.Context, namespace string, options OperatorOptions) (*Operator, error) {
	o, err := c.newOperator(options.Proxy)
	if err != nil {
		return nil, err
	}
	var deployment appsv1.Deployment
	if err := c.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: v1alpha1.ModuleName}, &deployment); err != nil {
		return nil, err
	}
	pod, binary := deployment.Spec.Template.Spec, cmp.Or(options.Binary, filepath.Join(c.Root, "bin", "sandbox-rollout"))
	// Of two --listen flags the last counts, and a test must stay on loopback.
	argv := slices.Concat([]string{binary}, pod.Containers[0].Args, []string{"--listen", o.Address})
	if err := c.startAs(ctx, o, namespace, pod.ServiceAccountName, argv); err != nil {
		return nil, err
	}
	return o, o.AwaitReady(ctx)
}
