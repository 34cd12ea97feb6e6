package cluster

import (
	"context"
	_ "embed"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The simulated node boots a Pod as the tag of its first image says. Any other tag boots well.
const (
	// TagMissing cannot be pulled.
	TagMissing = "missing"
	// TagCrash is in a crash loop or, in a Job, fails.
	TagCrash = "crash"
	// TagUnready runs, and fails its readiness probe.
	TagUnready = "unready"
	// TagDies is Ready for a second, and then in a crash loop.
	TagDies = "dies"

	// TagFlawed boots well, and crashes two seconds after it has been claimed.
	TagFlawed = "flawed"
	// BootAnnotation on a Pod is how long it takes to boot or, in a Job, to run. The default is half a second.
	BootAnnotation = "kwok.x-k8s.io/boot"
	// NodeName is the only node.
	NodeName = "simulated"
)

//go:embed kwok.yaml
var stages []byte

const node = `
apiVersion: v1
kind: Node
metadata:
  name: ` + NodeName + `
  labels: {kubernetes.io/hostname: ` + NodeName + `, kubernetes.io/os: linux}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: isolated-sandbox}
handler: runc
`

const localExec = `
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: ClusterExec
metadata: {name: local}
spec:
  execs: [{local: {}}]
`

func (c *Cluster) startNode(ctx context.Context) error {
	config := string(stages)
	arguments := []string{"--kubeconfig=" + c.File("node.kubeconfig"), "--config=kwok.yaml", "--manage-all-nodes", "--cidr=10.128.0.1/14", "--node-ip=127.0.0.1"}
	if c.options.Exec {
		port := FreePort()
		config += localExec
		arguments = append(arguments, "--server-address=127.0.0.1:"+port, "--node-port="+port, "--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key")
	}
	if err := c.write("kwok.yaml", []byte(config)); err != nil {
		return err
	}
	if err := c.Apply(ctx, []byte(node)); err != nil {
		return err
	}
	kwok, err := c.RunTool(ctx, "kwok", arguments...)
	if err != nil {
		return err
	}
	return kwok.Await(ctx, func() error {
		node, err := c.Clientset.CoreV1().Nodes().Get(ctx, NodeName, metav1.GetOptions{})
		if err == nil && len(node.Status.Conditions) == 0 {
			return errors.New("the node is not Ready")
		}
		return err
	})
}
