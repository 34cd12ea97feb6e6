package config

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
)

// Changes says in which keys and digests one revision's pins differ from an earlier one's. It names no value.
func Changes(ctx context.Context, c *kube.Client, namespace string, earlier, next revision.Pins) (string, error) {
	var changes []string
	for _, pin := range next.Usual() {
		before, known := earlier.Usual().Find(pin.Kind, pin.Name)
		if !known && pin.Kind == v1alpha1.KindConfigMap {
			before, known = formerlyNamed(pin, earlier, next)
		}
		if !known || before.To == pin.To {
			continue
		}
		if pin.Kind == v1alpha1.KindImage {
			changes = append(changes, pin.Name+" is now "+pin.To[:min(len(pin.To), len("sha256:")+12)])
			continue
		}
		keys, err := changedKeys(ctx, c, namespace, before, pin)
		if err != nil {
			return "", err
		}
		if len(keys) > 0 {
			changes = append(changes, "ConfigMap "+pin.Name+" changes "+strings.Join(keys, ", "))
		}
	}
	return clip.To(clip.Line(strings.Join(changes, "; ")), 300), nil
}

// formerlyNamed finds the ConfigMap that one has replaced, where their names differ in a last part such as kustomize's hash.
func formerlyNamed(pin v1alpha1.Pin, earlier, next revision.Pins) (v1alpha1.Pin, bool) {
	stem := func(name string) string { return name[:strings.LastIndexByte(name, '-')+1] }
	for _, before := range earlier.Of(pin.Kind) {
		if _, stays := next.Find(before.Kind, before.Name); !stays && stem(before.Name) == stem(pin.Name) {
			return before, true
		}
	}
	return v1alpha1.Pin{}, false
}

func changedKeys(ctx context.Context, c *kube.Client, namespace string, before, after v1alpha1.Pin) (keys []string, err error) {
	was, err := PinnedData(ctx, c, namespace, before)
	if was == nil {
		return nil, err
	}
	is, err := PinnedData(ctx, c, namespace, after)
	both := maps.Clone(was)
	maps.Copy(both, is)
	for _, key := range slices.Sorted(maps.Keys(both)) {
		old, had := was[key]
		if value, has := is[key]; had != has || value != old {
			keys = append(keys, key)
		}
	}
	return keys, err
}
