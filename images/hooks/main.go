// Command hooks is the same handlers as a module-sdk batch binary, which is how
// Deckhouse runs an external module's hooks: in a new process each time.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"

	sdk "github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/app"
	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/handlers"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
)

func main() {
	// The runtime takes whatever is on standard error for the hook's own error.
	klog.SetLogger(logr.Discard())
	runtimelog.SetLogger(logr.Discard())

	if len(os.Args) == 2 && os.Args[1] == "enabled" {
		if err := enabled(context.Background()); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	register()
	app.Run()
}

// handle adapts a handler to module-sdk, which would turn a panic into a success.
func handle(body func(context.Context, *handlers.Handlers, handlers.Input) error) sdk.ReconcileFunc {
	return func(ctx context.Context, input *sdk.HookInput) (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		client, err := kube.Connect()
		if err != nil {
			return err
		}
		h := &handlers.Handlers{
			Client: client, Namespace: v1alpha1.DefaultNamespace, Dir: os.TempDir(), Log: slog.New(slog.NewJSONHandler(os.Stdout, nil)), LosesNulls: true,
		}
		return body(ctx, h, handlers.Input{Values: input.Values, Snapshots: input.Snapshots, Metrics: input.MetricsCollector})
	}
}
