package main

import (
	"context"
	"errors"
	"os"
	"strconv"

	"github.com/sandbox-rollout/sandbox-rollout/internal/handlers"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
)

// enabled keeps the module off while agent-sandbox is missing: a batch hook's
// binding on a missing kind would block Deckhouse's main queue.
//
// An error is no answer. "Off" would let every pool go because of a timeout.
func enabled(ctx context.Context) error {
	client, err := kube.Connect()
	if err != nil {
		return err
	}
	unavailable, _, err := handlers.Probe(ctx, client, nil)
	if err != nil {
		return err
	}
	err = os.WriteFile(os.Getenv("MODULE_ENABLED_RESULT"), []byte(strconv.FormatBool(unavailable == "")), 0o600)
	if reason := os.Getenv("MODULE_ENABLED_REASON"); reason != "" {
		err = errors.Join(err, os.WriteFile(reason, []byte(unavailable), 0o600))
	}
	return err
}
