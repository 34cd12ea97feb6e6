// Command sandbox-rollout is the operator.
//
//go:debug x509usefallbackroots=1
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc"
	"k8s.io/klog/v2"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/operator"
	"github.com/sandbox-rollout/sandbox-rollout/internal/operator/chart"
	"github.com/sandbox-rollout/sandbox-rollout/internal/operator/install"
	"github.com/sandbox-rollout/sandbox-rollout/internal/operator/version"
)

func main() {
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	libraries := logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	klog.SetLogger(libraries)
	runtimelog.SetLogger(libraries)
	trustPublicAuthorities()
	if os.Getenv("GOGC") == "" {
		// The heap is mostly rows that stay. Go's default would let it grow to twice their size.
		debug.SetGCPercent(50)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := command(os.Stdout, log).ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func command(out io.Writer, log *slog.Logger) *cobra.Command {
	var options operator.Options
	root := &cobra.Command{
		Use: "sandbox-rollout", Short: "Rolls agent-sandbox warm pools to a new revision without draining them",
		Version: version.String(), SilenceErrors: true, SilenceUsage: true,
		PersistentPreRun: func(*cobra.Command, []string) {
			for i, namespace := range options.WatchNamespaces {
				options.WatchNamespaces[i] = strings.TrimSpace(namespace)
			}
			options.WatchNamespaces = slices.Compact(slices.Sorted(slices.Values(options.WatchNamespaces)))
		},
	}
	root.PersistentFlags().StringVar(&options.Namespace, "namespace", v1alpha1.DefaultNamespace, "the operator's own namespace")

	start := &cobra.Command{
		Use: "start", Short: "Run the operator against the cluster in KUBECONFIG, or the one that it is in", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return operator.Run(cmd.Context(), options, log) },
	}
	start.Flags().StringVar(&options.Listen, "listen", "127.0.0.1:9650", "where to serve /metrics, /metrics/hooks, /healthz and /readyz")
	start.Flags().StringVar(&options.Profile, "profile", "", "a loopback address to serve /debug/pprof on")
	start.Flags().BoolVar(&options.LeaderElect, "leader-elect", true, "work only while holding the lease")
	start.Flags().BoolVar(&options.Verbose, "verbose", false, "log what addon-operator does, too")

	var image string
	manifests := &cobra.Command{
		Use: "manifests", Short: "Print the objects that install the operator, for kubectl apply", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if image == "" {
				return errors.New("this binary was not built with a published image: pass the one from `make publish` as --image")
			}
			text, err := chart.Manifests(options.Install, image)
			if err == nil {
				_, err = out.Write(text)
			}
			return err
		},
	}
	manifests.Flags().StringVar(&image, "image", version.OperatorImage(), "the operator's image")

	for _, flags := range []*pflag.FlagSet{start.Flags(), manifests.Flags()} {
		flags.StringVar(&options.Shard, "shard", "", "serve only the namespaces labelled "+v1alpha1.ShardLabel+" with this name")
	}

	uninstall := &cobra.Command{
		Use: "uninstall", Short: "Remove the operator and its locks, and keep every pool and sandbox", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := kube.Connect()
			if err != nil {
				return err
			}
			return install.Uninstall(cmd.Context(), client, options.Install, log)
		},
	}
	for _, flags := range []*pflag.FlagSet{start.Flags(), uninstall.Flags()} {
		flags.StringVar(&options.Platform, "platform", chart.Kubernetes,
			"kubernetes, or helm or deckhouse where that has rendered the chart")
	}
	root.PersistentFlags().StringSliceVar(&options.WatchNamespaces, "watch-namespaces", nil,
		"serve only these namespaces, with no rights on other namespaces' Secrets")
	root.AddCommand(start, manifests, uninstall, &cobra.Command{
		Use: "version", Short: "Print the release", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { _, _ = fmt.Fprintln(out, version.String()) },
	})
	return root
}
