// Command hooks is the one hook that Deckhouse itself runs, as a module-sdk batch binary.
// A disable uninstalls the operator without waiting for it, so the operator cannot clean up.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	sdk "github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/app"
	"github.com/deckhouse/module-sdk/pkg/registry"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/lease"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/ownnamespace"
	"github.com/sandbox-rollout/sandbox-rollout/internal/controller"
)

const (
	// timeLimit bounds the whole hook, which holds Deckhouse's main queue.
	timeLimit = 3 * time.Minute
	// podLimit is longer than the operator's grace period. A Pod that outlasts it is on
	// a node that does not answer, and can write nothing: its ServiceAccount is gone.
	podLimit = 45 * time.Second
)

func main() {
	// The runtime takes whatever is on standard error for the hook's own error.
	klog.SetLogger(logr.Discard())
	runtimelog.SetLogger(logr.Discard())
	log := slog.New(slog.NewJSONHandler(os.Stdout, nil))

	config := &sdk.HookConfig{OnAfterDeleteHelm: &sdk.OrderedConfig{Order: 10}}
	registry.RegisterFunc(config, func(ctx context.Context, _ *sdk.HookInput) error {
		ctx, cancel := context.WithTimeout(ctx, timeLimit)
		defer cancel()
		// Not every request takes a context.
		done := make(chan error, 1)
		go func() { done <- cleanUp(ctx, log) }()
		var err error
		select {
		case err = <-done:
		case <-ctx.Done():
			err = fmt.Errorf("it takes longer than %s", timeLimit)
		}
		// A hook that fails is tried again for ever, and no other module converges meanwhile.
		if err != nil {
			log.Error("the clean-up is incomplete: enable and disable the module to try again", "error", err.Error())
		}
		return nil
	})
	// It was named after this file.
	config.Metadata.Name = "cleanup"
	app.Run()
}

func cleanUp(ctx context.Context, log *slog.Logger) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	c, err := kube.Connect()
	if err != nil {
		return err
	}
	const namespace = v1alpha1.DefaultNamespace
	timedOut := wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, podLimit, true, func(ctx context.Context) (bool, error) {
		var pods corev1.PodList
		err := c.List(ctx, &pods, client.InNamespace(namespace), lease.Operators())
		return err == nil && len(pods.Items) == 0, nil
	})
	if timedOut != nil {
		log.Warn("a Pod of the operator is still there: cleaning up all the same", "waited", podLimit.String())
	}
	return errors.Join(controller.Disable(ctx, controller.Options{Client: c, Log: log}), ownnamespace.HandBack(ctx, c, namespace))
}
