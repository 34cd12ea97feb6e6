package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/install"
	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
)

// StockNamespace is where the stock addon-operator keeps its settings and releases, as Deckhouse does.
const StockNamespace = "d8-system"

// stockObjects must exist first: the stock addon-operator panics without its ConfigMap.
const stockObjects = `{apiVersion: v1, kind: Namespace, metadata: {name: ` + StockNamespace + `}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: addon-operator, namespace: ` + StockNamespace + `}}`

// OperatorOptions choose the runtime.
type OperatorOptions struct {
	// Bundle is an unpacked module. With it the stock addon-operator runs, and without it our own binary.
	Bundle string
	// Binary is the default's bin/sandbox-rollout.
	Binary string
	Flags  []string
	// Proxy is another operator's, to share its record.
	Proxy *proxy.Proxy
}

// Operator is a running operator.
type Operator struct {
	*Process
	// Proxy stands between it and the API server.
	Proxy *proxy.Proxy
	// Address serves its metrics.
	Address string
	Stock   bool
}

// StartOperator starts an operator. Our own has the shipped ServiceAccount's rights and no more.
func (c *Cluster) StartOperator(ctx context.Context, options OperatorOptions) (*Operator, error) {
	port := FreePort()
	o := &Operator{Address: "127.0.0.1:" + port, Proxy: options.Proxy, Stock: options.Bundle != ""}
	if o.Proxy == nil {
		var err error
		if o.Proxy, err = proxy.Start(c.Client.Config, c.Cert, c.Key); err != nil {
			return nil, err
		}
		c.closers = append(c.closers, o.Proxy.Close)
	}
	token, err := c.Client.Config.BearerToken, error(nil)
	if !o.Stock {
		token, err = c.ServiceAccountToken(ctx)
	}
	kubeconfig := c.File("operator-" + port + ".kubeconfig")
	if err = errors.Join(err, c.WriteKubeconfig(kubeconfig, o.Proxy.URL, token)); err != nil {
		return nil, err
	}

	env := []string{"KUBECONFIG=" + kubeconfig}
	argv := []string{cmp.Or(options.Binary, filepath.Join(c.Root, "bin", "sandbox-rollout")), "start", "--listen", o.Address}
	if o.Stock {
		if argv, err = c.stockCommand(ctx, options.Bundle, port); err != nil {
			return nil, err
		}
	}
	if o.Process, err = c.Run("operator-"+port, env, append(argv, options.Flags...)...); err != nil {
		return nil, err
	}
	return o, o.AwaitReady(ctx)
}

// ServiceAccountToken installs the shipped account and its roles, and returns a token for it.
func (c *Cluster) ServiceAccountToken(ctx context.Context) (string, error) {
	text, err := install.Manifests(v1alpha1.DefaultNamespace, "unused")
	if err != nil {
		return "", err
	}
	objects, err := install.Objects(text)
	for _, object := range objects {
		if kind := object.GetKind(); err == nil && kind != "Deployment" && kind != "PodDisruptionBudget" {
			err = c.ApplyObjects(ctx, object)
		}
	}
	if err != nil {
		return "", err
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(30 * 24 * 3600))}}
	request, err = c.Clientset.CoreV1().ServiceAccounts(v1alpha1.DefaultNamespace).CreateToken(ctx, v1alpha1.ModuleName, request, metav1.CreateOptions{})
	return request.Status.Token, err
}

func (c *Cluster) stockCommand(ctx context.Context, bundle, port string) ([]string, error) {
	program, err := c.Path(ctx, "addon-operator")
	if err != nil {
		return nil, err
	}
	dir := c.File("stock-" + port)
	return []string{
			program, "start", "--namespace", StockNamespace, "--log-level", "info",
			"--modules-dir", filepath.Join(dir, "modules"), "--global-hooks-dir", filepath.Join(dir, "global-hooks"), "--tmp-dir", filepath.Join(dir, "tmp"),
			"--prometheus-listen-address", "127.0.0.1", "--prometheus-listen-port", port, "--debug-unix-socket", filepath.Join(dir, "debug.socket"),
			"--kube-client-qps", "50", "--kube-client-burst", "100",
		}, errors.Join(
			os.CopyFS(filepath.Join(dir, "modules", "900-sandbox-rollout"), os.DirFS(bundle)),
			os.Mkdir(filepath.Join(dir, "global-hooks"), 0o700),
			os.WriteFile(filepath.Join(dir, "modules", "values.yaml"), []byte("sandboxRolloutEnabled: true\n"), 0o600),
			c.Apply(ctx, []byte(stockObjects)))
}

// AwaitReady waits for the readiness probe.
func (o *Operator) AwaitReady(ctx context.Context) error {
	return o.Await(ctx, func() error {
		_, err := o.Get(ctx, "/readyz")
		return err
	})
}

// Get fetches a page from the operator.
func (o *Operator) Get(ctx context.Context, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+o.Address+path, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", path, response.Status)
	}
	return string(text), errors.Join(err, response.Body.Close())
}

// Series returns the values of a metric's series that have all the labels, given as name="value".
func (o *Operator) Series(ctx context.Context, name string, labels ...string) ([]float64, error) {
	path := "/metrics"
	if strings.HasPrefix(name, "d8_") {
		path = "/metrics/hooks"
	}
	page, err := o.Get(ctx, path)
	var values []float64
	for line := range strings.Lines(page) {
		matches := strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ")
		for _, label := range labels {
			matches = matches && strings.Contains(line, label)
		}
		var value float64
		if _, scanErr := fmt.Sscan(line[strings.LastIndex(line, " ")+1:], &value); matches && scanErr == nil {
			values = append(values, value)
		}
	}
	return values, err
}
