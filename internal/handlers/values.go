package handlers

import (
	"context"
	"errors"
	"fmt"
	"time"

	sdk "github.com/deckhouse/module-sdk/pkg"

	"github.com/sandbox-rollout/sandbox-rollout/internal/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// parse never takes settings that cannot be read for empty ones, which would let every pool go.
func (h *Handlers) parse(values sdk.PatchableValuesCollector) (*settings.Settings, error) {
	section, ok := values.GetOk(ValuesKey)
	if !ok || !section.IsObject() {
		return nil, errors.New("the values have no " + ValuesKey + " section, so nothing is changed")
	}
	if section.Raw == h.values {
		return h.settings, nil
	}
	parsed, err := settings.Parse([]byte(section.Raw))
	if err != nil {
		return nil, fmt.Errorf("the settings cannot be read, so nothing is changed: %w", err)
	}
	h.values, h.settings = section.Raw, parsed
	h.logged.Clear()
	if len(parsed.Problems) > 0 {
		h.warnOnce("InvalidSettings: " + settings.Summary(parsed.Problems))
	}
	return parsed, nil
}

// Wake has the rollout hook look at new settings now. Should it fail, the chart's own write or the next tick does that.
func (h *Handlers) Wake(ctx context.Context, in Input) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	patch := tree.Map{"data": tree.Map{"wake": checksum.Of(in.Values.Get(ValuesKey).Raw)}}
	_ = h.Client.Patch(ctx, kube.Object(snapshot.ConfigMapKind, h.Namespace, snapshot.ChecksumName), kube.MergePatch(patch), kube.Owner)
}
