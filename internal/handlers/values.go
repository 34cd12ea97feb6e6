package handlers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	sdk "github.com/deckhouse/module-sdk/pkg"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
)

// parse never takes settings that cannot be read for empty ones, which would let every pool go.
func (h *Handlers) parse(ctx context.Context, values sdk.PatchableValuesCollector) (*settings.Settings, error) {
	section, ok := values.GetOk(ValuesKey)
	if !ok || !section.IsObject() {
		return nil, errors.New("the values have no " + ValuesKey + " section, so nothing is changed")
	}
	if section.Raw == h.values {
		return h.settings, nil
	}
	var parsed *settings.Settings
	text, err := h.withRemovals(ctx, section.Raw)
	if err == nil {
		parsed, err = settings.Parse(text)
	}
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

// withRemovals asks the ModuleConfig for the nulls in overrides, which the runtime has dropped.
func (h *Handlers) withRemovals(ctx context.Context, values string) ([]byte, error) {
	if !h.LosesNulls || !strings.Contains(values, `"overrides"`) {
		return []byte(values), nil
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	config, err := h.Client.Find(ctx, snapshot.ModuleConfigKind, "", v1alpha1.ModuleName)
	if kube.Absent(err) || (config == nil && err == nil) {
		return []byte(values), nil
	}
	var passed tree.Map
	if err = errors.Join(err, kjson.Unmarshal([]byte(values), &passed)); err != nil {
		return nil, err
	}
	settings.RestoreRemovals(passed, tree.Object(config.Object, "spec", "settings"))
	return json.Marshal(passed)
}
