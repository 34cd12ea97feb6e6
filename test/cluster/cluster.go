// Package cluster runs a Kubernetes that needs neither Docker nor root. The control
// plane and agent-sandbox are the real programs; only the node is simulated, by kwok.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	sandboxrollout "github.com/sandbox-rollout/sandbox-rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
)

// Options choose what runs.
type Options struct {
	// Bare leaves out agent-sandbox and every CRD.
	Bare bool
	// AgentSandbox is its module under tools/.
	AgentSandbox string
	// Exec lets the simulated node answer `exec` by running the command on this machine.
	Exec bool
	// OnlyAPIServer leaves out the controllers, agent-sandbox's too, and the node.
	OnlyAPIServer bool
}

// Cluster is a running cluster, or one that was attached to.
type Cluster struct {
	*Tools
	// Dir holds the logs and all the state.
	Dir        string
	Kubeconfig string
	Client     *kube.Client
	Clientset  *kubernetes.Clientset
	// Person is an engineer who is no administrator, and PersonKubeconfig is theirs.
	Person           *kube.Client
	PersonKubeconfig string
	// Cert and Key are PEM for 127.0.0.1, for any server of a test.
	Cert, Key []byte
	// APIServer and AgentSandbox are nil in a cluster that was attached to.
	APIServer, AgentSandbox *Process
	// AgentSandboxMetrics is the address of its metrics.
	AgentSandboxMetrics string
	// Etcd is its URL, in a cluster of our own.
	Etcd string

	options   Options
	mutex     sync.Mutex
	processes []*Process
	closers   []func()
}

func newCluster(tools *Tools) (c *Cluster, err error) {
	c = &Cluster{Tools: tools}
	if c.Dir, err = os.MkdirTemp("", "sandbox-rollout-"); err != nil {
		return nil, err
	}
	if c.Cert, c.Key, err = cert.GenerateSelfSignedCertKey("127.0.0.1", []net.IP{net.IPv4(127, 0, 0, 1)}, nil); err != nil {
		return nil, err
	}
	return c, errors.Join(c.write("tls.crt", c.Cert), c.write("tls.key", c.Key))
}

// Start starts a cluster on free loopback ports.
func Start(ctx context.Context, tools *Tools, options Options) (*Cluster, error) {
	c, err := newCluster(tools)
	if err != nil {
		return nil, err
	}
	options.AgentSandbox = cmp.Or(options.AgentSandbox, "agent-sandbox")
	c.options = options
	steps := []func(context.Context) error{c.fetch, c.startAPIServer, c.installRules, c.installCRDs}
	if !options.OnlyAPIServer {
		steps = append(steps, c.startControllers, c.startNode)
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			c.Stop()
			return nil, err
		}
	}
	return c, nil
}

// Attach uses a cluster that is running already, and gives it agent-sandbox if it has none.
func Attach(ctx context.Context, tools *Tools, kubeconfig string) (*Cluster, error) {
	c, err := newCluster(tools)
	if err != nil {
		return nil, err
	}
	c.options.AgentSandbox = "agent-sandbox"
	if c.Kubeconfig, err = filepath.Abs(kubeconfig); err == nil {
		err = c.connect()
	}
	if err == nil {
		err = c.installRules(ctx)
	}
	if err == nil {
		if _, absent := c.Clientset.Discovery().ServerResourcesForGroupVersion("extensions.agents.x-k8s.io/v1beta1"); kube.Absent(absent) {
			err = c.InstallAgentSandbox(ctx)
		}
	}
	if err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// Simulated reports whether the cluster is our own, with its simulated node.
func (c *Cluster) Simulated() bool { return c.APIServer != nil }

// Stop ends every program and removes the folder.
func (c *Cluster) Stop() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, process := range slices.Backward(c.processes) {
		process.Stop(syscall.SIGKILL)
	}
	for _, closer := range c.closers {
		closer()
	}
	if os.Getenv("SANDBOX_ROLLOUT_KEEP_LOGS") != "" {
		c.say("the logs stay in %s", c.Dir)
		return
	}
	_ = os.RemoveAll(c.Dir) // It is a temporary folder.
}

// File returns a path in the cluster's folder.
func (c *Cluster) File(name string) string { return filepath.Join(c.Dir, name) }

func (c *Cluster) write(name string, text []byte) error {
	return os.WriteFile(c.File(name), text, 0o600)
}

// fetch gets every program first, so that none runs idle through a long build.
func (c *Cluster) fetch(ctx context.Context) error {
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kwok", c.options.AgentSandbox} {
		if _, err := c.Path(ctx, name); err != nil {
			return err
		}
	}
	c.say("starting a local cluster")
	return nil
}

// RunTool starts a program of Tools as the cluster's administrator.
func (c *Cluster) RunTool(ctx context.Context, name string, arguments ...string) (*Process, error) {
	return c.RunToolAs(ctx, c.Kubeconfig, name, arguments...)
}

// RunToolAs starts a program of Tools with a kubeconfig.
func (c *Cluster) RunToolAs(ctx context.Context, kubeconfig, name string, arguments ...string) (*Process, error) {
	path, err := c.Path(ctx, name)
	if err != nil {
		return nil, err
	}
	return c.Run(name, []string{"KUBECONFIG=" + kubeconfig}, append([]string{path}, arguments...)...)
}

func (c *Cluster) startAPIServer(ctx context.Context) error {
	etcd, peer, port := "http://127.0.0.1:"+FreePort(), "http://127.0.0.1:"+FreePort(), FreePort()
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	c.Kubeconfig, c.Etcd = c.File("admin.kubeconfig"), etcd
	if err = errors.Join(err, c.write("sa.key", signingKey), c.writeStaticUsers("https://127.0.0.1:"+port)); err != nil {
		return err
	}
	if _, err := c.RunTool(ctx, "etcd", "--data-dir=etcd", "--unsafe-no-fsync", "--quota-backend-bytes=8000000000",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd, "--listen-peer-urls="+peer); err != nil {
		return err
	}
	c.APIServer, err = c.RunTool(ctx, "kube-apiserver", "--etcd-servers="+etcd,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port, "--endpoint-reconciler-type=none",
		"--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
		"--service-account-issuer=https://127.0.0.1", "--service-account-key-file=sa.key", "--service-account-signing-key-file=sa.key",
		"--service-cluster-ip-range=10.96.0.0/16", "--kubelet-preferred-address-types=InternalIP",
		"--disable-admission-plugins=TaintNodesByCondition,ServiceAccount",
		// conda-forge's etcd is too old for it, and clients that try it lose their watches.
		"--feature-gates=WatchList=false")
	if err = errors.Join(err, c.connect()); err != nil {
		return err
	}
	return c.AwaitAPIServer(ctx)
}

// AwaitAPIServer waits until the API server is ready.
func (c *Cluster) AwaitAPIServer(ctx context.Context) error {
	return c.APIServer.Await(ctx, func() error { return c.Clientset.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() })
}

// WriteKubeconfig writes one for a server that uses the cluster's certificate.
func (c *Cluster) WriteKubeconfig(file, server, token string) error {
	return writeKubeconfig(file, &clientcmdapi.Cluster{Server: server, CertificateAuthorityData: c.Cert}, token)
}

func writeKubeconfig(file string, cluster *clientcmdapi.Cluster, token string) error {
	const name = "sandbox-rollout"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
	}, file)
}

func (c *Cluster) connect() error {
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	if err != nil {
		return fmt.Errorf("reading %s: %w", c.Kubeconfig, err)
	}
	if c.Client, err = kube.New(config); err != nil {
		return err
	}
	c.Clientset, err = kubernetes.NewForConfig(rest.CopyConfig(c.Client.Config))
	return err
}

// installCRDs runs before the garbage collector starts, which finds later ones only twice a minute.
func (c *Cluster) installCRDs(ctx context.Context) error {
	if c.options.Bare {
		return nil
	}
	return errors.Join(c.Apply(ctx, sandboxrollout.PoolRolloutCRD), c.Apply(ctx, sandboxrollout.PoolPolicyCRD),
		c.Apply(ctx, sandboxrollout.ModuleConfigCRD), c.InstallAgentSandbox(ctx))
}

// InstallAgentSandbox installs its CRDs and starts its controller.
func (c *Cluster) InstallAgentSandbox(ctx context.Context) error {
	source, err := c.Source(ctx, c.options.AgentSandbox, "sigs.k8s.io/agent-sandbox")
	if err == nil {
		err = c.ApplyFiles(ctx, filepath.Join(source, "k8s", "crds", "*.yaml"))
	}
	if c.options.OnlyAPIServer {
		return err
	}
	c.AgentSandboxMetrics = "127.0.0.1:" + FreePort()
	flags := []string{"--extensions", "--leader-elect=false", "--metrics-bind-address=" + c.AgentSandboxMetrics, "--health-probe-bind-address=0", "--zap-log-level=error"}
	if err == nil && c.options.AgentSandbox == "agent-sandbox-oldest" {
		// It insists on a conversion webhook, which nothing calls while all clients speak v1beta1.
		flags = append(flags, "--webhook-namespace=agent-sandbox-system", "--webhook-cert-dir=webhook", "--webhook-port="+FreePort())
	}
	var kubeconfig string
	if err == nil {
		kubeconfig, err = c.InstallAccount(ctx, "agent-sandbox-system", "agent-sandbox-controller", filepath.Join(source, "k8s", "*.yaml"))
	}
	if err == nil {
		c.AgentSandbox, err = c.RunToolAs(ctx, kubeconfig, c.options.AgentSandbox, flags...)
	}
	return err
}

func (c *Cluster) startControllers(ctx context.Context) error {
	common := []string{"--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000"}
	_, manager := c.RunTool(ctx, "kube-controller-manager", append(common, "--kubeconfig="+c.File("kube-controller-manager.kubeconfig"),
		"--controllers=garbagecollector,namespace,serviceaccount,resourcequota,job,deployment,replicaset,daemonset,clusterrole-aggregation,pvc-protection")...)
	_, scheduler := c.RunTool(ctx, "kube-scheduler", append(common, "--kubeconfig="+c.File("kube-scheduler.kubeconfig"))...)
	return errors.Join(manager, scheduler)
}
