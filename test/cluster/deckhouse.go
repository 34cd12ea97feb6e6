package cluster

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	sandboxrollout "github.com/sandbox-rollout/sandbox-rollout"
	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
)

// DeckhouseNamespace is where the stock addon-operator keeps its settings and releases, as Deckhouse does.
const DeckhouseNamespace = "d8-system"

// StockNamespace is another name for it.
const StockNamespace = DeckhouseNamespace

// runningFinalizer keeps a Pod for as long as its process runs, as a kubelet would.
const runningFinalizer = "test.sandbox.deckhouse.io/running"

//go:embed deckhouse.yaml
var deckhouseObjects []byte

// deckhouseValues are those that Deckhouse adds, from the bundle's digests and the ModuleSource.
const deckhouseValues = `
global: {modulesImages: {digests: {sandboxRollout: %s}}, discovery: {clusterControlPlaneIsHighlyAvailable: false}}
sandboxRolloutEnabled: true
sandboxRollout: {registry: {base: %q, scheme: HTTP, dockercfg: eyJhdXRocyI6e319}}
`

// Bundle is a module that was pulled from a registry.
type Bundle struct {
	Dir, Registry string
	// Pull unpacks an image into a folder, and returns its entry point.
	Pull func(image, dir string) (string, error)
}

// StartDeckhouse lets the stock addon-operator install a bundle, and returns the operator that the chart deploys.
// The simulated node runs no container, so that one is a process with its Pod's image, arguments and ServiceAccount.
func (c *Cluster) StartDeckhouse(ctx context.Context, bundle Bundle) (*Operator, error) {
	o, err := c.newOperator(nil)
	if err != nil {
		return nil, err
	}
	if o.Deckhouse, err = c.newOperator(o.Proxy); err != nil {
		return nil, err
	}
	if err := c.startStock(ctx, o.Deckhouse, bundle); err != nil {
		return nil, err
	}
	node := &podRunner{Cluster: c, operator: o, bundle: bundle}
	if err := o.Deckhouse.Await(ctx, func() error { return node.sync(ctx) }); err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	c.closers = append(c.closers, stop)
	go func() {
		for ; running.Err() == nil; time.Sleep(200 * time.Millisecond) {
			_ = node.sync(running) // There is no Pod while the module is disabled.
		}
	}()
	return o, o.AwaitReady(ctx)
}

func (c *Cluster) startStock(ctx context.Context, o *Operator, bundle Bundle) error {
	o.Stock = true
	program, err := c.Path(ctx, "addon-operator")
	if err != nil {
		return err
	}
	dir := c.File("deckhouse")
	digests, err := os.ReadFile(filepath.Join(bundle.Dir, "images_digests.json"))
	err = errors.Join(err,
		os.CopyFS(filepath.Join(dir, "modules", "900-sandbox-rollout"), os.DirFS(bundle.Dir)),
		os.Mkdir(filepath.Join(dir, "global-hooks"), 0o700),
		os.WriteFile(filepath.Join(dir, "modules", "values.yaml"), fmt.Appendf(nil, deckhouseValues, digests, bundle.Registry), 0o600),
		c.Apply(ctx, sandboxrollout.ModuleConfigCRD), c.Apply(ctx, deckhouseObjects))
	if err != nil {
		return err
	}
	return c.startAs(ctx, o, DeckhouseNamespace, "deckhouse", []string{
		program, "start", "--namespace", DeckhouseNamespace, "--log-level", "info", "--crd-extra-labels", "heritage=deckhouse",
		"--modules-dir", filepath.Join(dir, "modules"), "--global-hooks-dir", filepath.Join(dir, "global-hooks"), "--tmp-dir", filepath.Join(dir, "tmp"),
		"--prometheus-listen-address", "127.0.0.1", "--prometheus-listen-port", o.port(), "--debug-unix-socket", filepath.Join(dir, "debug.socket"),
		"--kube-client-qps", "50", "--kube-client-burst", "100",
	})
}

// podRunner starts the operator when its Pod appears, and stops it when the Pod is deleted.
type podRunner struct {
	*Cluster
	operator *Operator
	bundle   Bundle
	program  string
}

func (r *podRunner) sync(ctx context.Context) error {
	var pods corev1.PodList
	if err := r.Client.List(ctx, &pods, client.InNamespace(v1alpha1.DefaultNamespace)); err != nil || len(pods.Items) != 1 {
		return errors.Join(err, fmt.Errorf("the chart runs %d Pods", len(pods.Items)))
	}
	pod := &pods.Items[0]
	switch runs := slices.Contains(pod.Finalizers, runningFinalizer); {
	case runs && pod.DeletionTimestamp != nil:
		r.operator.Stop(syscall.SIGTERM)
		finalizers := slices.DeleteFunc(pod.Finalizers, func(name string) bool { return name == runningFinalizer })
		return r.Client.PatchExactly(ctx, pod, kube.Metadata{Finalizers: &finalizers})
	case !runs && pod.DeletionTimestamp == nil:
		return r.start(ctx, pod)
	}
	return nil
}

func (r *podRunner) start(ctx context.Context, pod *corev1.Pod) (err error) {
	container := pod.Spec.Containers[0]
	if r.program == "" {
		if r.program, err = r.bundle.Pull(container.Image, r.File("image")); err != nil {
			return err
		}
	}
	if err := r.Client.PatchExactly(ctx, pod, kube.Metadata{Finalizers: new(append(pod.Finalizers, runningFinalizer))}); err != nil {
		return err
	}
	// Of two --listen flags the last counts, and a test must stay on loopback.
	argv := slices.Concat([]string{r.program}, container.Args, []string{"--listen", r.operator.Address})
	return r.startAs(ctx, r.operator, pod.Namespace, pod.Spec.ServiceAccountName, argv)
}
