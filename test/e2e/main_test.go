// Package e2e runs the operator against a real API server, agent-sandbox and Helm. Only the node is simulated.
//
// The tests share one cluster and one operator. Those that call alone run first, one at a time; the rest run together.
package e2e

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

var (
	onDeckhouse  = flag.Bool("deckhouse", false, "publish the module, pull it back, and let the stock addon-operator install it as Deckhouse would")
	slow         = flag.Bool("slow", false, "also run the tests that take minutes")
	attachTo     = flag.String("cluster", "", "the kubeconfig of a throwaway cluster with real nodes, to use in place of a local one")
	busybox      = flag.String("busybox", "", "a static busybox to make images of, where the node of -cluster is this machine")
	agentSandbox = flag.String("agent-sandbox", "agent-sandbox", "the module under tools/ to build agent-sandbox from")
	binary       = flag.String("operator", "", "the operator to test, in place of a fresh build")
	half         = flag.Int("half", 0, "1 or 2: run only that half of the tests, so that two runs can share the machine")
	patience     = flag.Duration("patience", 2*time.Minute, "how long a test waits for any one thing")
)

// stage is a cluster with an operator, and the settings that its tests have put together.
type stage struct {
	*cluster.Cluster
	operator *cluster.Operator

	mutex    sync.Mutex
	parts    map[string]tree.Map
	disabled bool
	// onlyReleasedSettings leaves out the keys that the released operator would refuse.
	onlyReleasedSettings bool

	startPrometheus  sync.Once
	prometheusServer *prometheusServer
	// scraped is the address that Prometheus was last given.
	scraped string
}

const sigkill = syscall.SIGKILL

var (
	tools  *cluster.Tools
	shared *stage
	// bundle is what the stock runtime runs, with -deckhouse.
	bundle *pulled
)

func TestMain(m *testing.M) {
	flag.Parse()
	klog.SetLogger(logr.Discard())
	runtimelog.SetLogger(logr.Discard())
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	if err := setUp(ctx); err != nil {
		fmt.Fprintln(os.Stderr, err)
		exit(1)
	}
	context.AfterFunc(ctx, func() { exit(130) })
	exit(m.Run())
}

func exit(code int) {
	if shared != nil {
		shared.Stop()
	}
	os.Exit(code)
}

func setUp(ctx context.Context) (err error) {
	if tools, err = cluster.NewTools(os.Stderr); err != nil {
		return err
	}
	if err := tools.Make(ctx, "build"); err != nil {
		return err
	}
	var c *cluster.Cluster
	if *attachTo != "" {
		c, err = cluster.Attach(ctx, tools, *attachTo)
	} else {
		c, err = cluster.Start(ctx, tools, cluster.Options{AgentSandbox: *agentSandbox, Exec: true})
	}
	if err != nil {
		return err
	}
	shared = &stage{Cluster: c, parts: map[string]tree.Map{}}
	if *onDeckhouse {
		if bundle, err = publishAndPull(ctx, c.Dir); err != nil {
			return err
		}
	}
	return shared.install(ctx)
}

// install starts the operator, by itself or through the bundle.
func (s *stage) install(ctx context.Context) (err error) {
	if bundle == nil {
		s.operator, err = s.StartOperator(ctx, cluster.OperatorOptions{Binary: *binary})
	} else {
		s.operator, err = s.StartDeckhouse(ctx, cluster.Bundle{Dir: bundle.dir, Registry: bundle.repository.Name(), Pull: bundle.program})
	}
	return err
}

// edit changes the settings, which are every test's part together.
func (s *stage) edit(ctx context.Context, change func()) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	change()
	templates, pools := tree.Map{}, []any{}
	settings := tree.Map{}
	for _, name := range slices.Sorted(maps.Keys(s.parts)) {
		maps.Copy(settings, s.parts[name])
		maps.Copy(templates, tree.Object(s.parts[name], "templates"))
		pools = append(pools, tree.Get[[]any](s.parts[name], "pools")...)
	}
	settings["templates"], settings["pools"] = templates, pools
	return scene.Configure(ctx, s.Client, *onDeckhouse, !s.disabled, settings)
}
