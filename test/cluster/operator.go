package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
)

// OperatorOptions choose what runs.
type OperatorOptions struct {
	// Binary is the default's bin/sandbox-rollout.
	Binary string
	Flags  []string
	// Install has the flags that `manifests` gets too.
	Install []string
	// Bundle is an unpacked module. With it the stock addon-operator runs in place of the binary, and no Pod does: see StartDeckhouse.
	Bundle string
	// Proxy is another operator's, to share its record.
	Proxy *proxy.Proxy
	// AsAdministrator runs it as a person would from their own machine.
	AsAdministrator bool
}

// Operator is a running operator.
type Operator struct {
	*Process
	// Proxy stands between it and the API server.
	Proxy *proxy.Proxy
	// Address serves its metrics.
	Address string
	// Stock is true for the stock addon-operator.
	Stock bool
	// Deckhouse is the stock addon-operator whose chart runs this one, if there is one.
	Deckhouse *Operator
}

// StartOperator starts an operator with the account that its own `manifests` prints, and no more rights.
func (c *Cluster) StartOperator(ctx context.Context, options OperatorOptions) (*Operator, error) {
	o, err := c.newOperator(options.Proxy)
	if err != nil {
		return nil, err
	}
	if options.Bundle != "" {
		return o, c.startStock(ctx, o, Bundle{Dir: options.Bundle})
	}
	binary := cmp.Or(options.Binary, filepath.Join(c.Root, "bin", "sandbox-rollout"))
	err = c.installAccount(ctx, binary, options.Install...)
	argv := slices.Concat([]string{binary, "start", "--listen", o.Address}, options.Flags, options.Install)
	if err == nil && options.AsAdministrator {
		err = c.startWith(o, c.Client.Config.BearerToken, argv)
	} else if err == nil {
		err = c.startAs(ctx, o, v1alpha1.DefaultNamespace, v1alpha1.ModuleName, argv)
	}
	if err != nil {
		return nil, err
	}
	return o, o.AwaitReady(ctx)
}

func (c *Cluster) installAccount(ctx context.Context, binary string, flags ...string) error {
	manifests, err := exec.CommandContext(ctx, binary, append([]string{"manifests", "--image", "unused"}, flags...)...).Output()
	if err != nil {
		return err
	}
	return c.applyAccounts(ctx, v1alpha1.DefaultNamespace, manifests)
}

// ServiceAccountToken installs the shipped account and its roles, and returns a token for it.
func (c *Cluster) ServiceAccountToken(ctx context.Context) (string, error) {
	if err := c.installAccount(ctx, filepath.Join(c.Root, "bin", "sandbox-rollout")); err != nil {
		return "", err
	}
	return c.token(ctx, v1alpha1.DefaultNamespace, v1alpha1.ModuleName)
}

// newOperator starts a proxy, unless it is given one.
func (c *Cluster) newOperator(shared *proxy.Proxy) (o *Operator, err error) {
	o = &Operator{Address: "127.0.0.1:" + FreePort(), Proxy: shared}
	if o.Proxy == nil {
		if o.Proxy, err = proxy.Start(c.Client.Config, c.Cert, c.Key); err != nil {
			return nil, err
		}
		c.closers = append(c.closers, o.Proxy.Close)
	}
	return o, nil
}

// startAs starts an operator behind its proxy with a new token of a ServiceAccount. One that has run before keeps its arguments.
func (c *Cluster) startAs(ctx context.Context, o *Operator, namespace, account string, argv []string) error {
	token, err := c.token(ctx, namespace, account)
	if err != nil {
		return err
	}
	return c.startWith(o, token, argv)
}

func (c *Cluster) startWith(o *Operator, token string, argv []string) error {
	name := "operator-" + o.port()
	kubeconfig := c.File(name + ".kubeconfig")
	err := c.WriteKubeconfig(kubeconfig, o.Proxy.URL, token)
	if err != nil {
		return err
	}
	if o.Process != nil {
		return o.Start()
	}
	o.Process, err = c.Run(name, []string{"KUBECONFIG=" + kubeconfig}, argv...)
	return err
}

func (o *Operator) port() string { return strings.TrimPrefix(o.Address, "127.0.0.1:") }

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
		err = fmt.Errorf("%s: %s: %s", path, response.Status, text)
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
	return SeriesIn(page, name, labels...), err
}

// SeriesIn does the same for a page of metrics.
func SeriesIn(page, name string, labels ...string) (values []float64) {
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
	return values
}
