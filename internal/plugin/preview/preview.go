// Package preview works out what settings would do to a cluster. It only reads, and makes dry runs.
package preview

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/follow"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// Action is the main thing that happens to a pool.
type Action string

// The actions.
const (
	Create  Action = "Create"
	Adopt   Action = "Adopt"
	Watch   Action = "Watch"
	Roll    Action = "Roll"
	Update  Action = "Update"
	Release Action = "Release"
	Keep    Action = "Keep"
	Delete  Action = "Delete"
	Refuse  Action = "Refuse"
)

// Change is what happens to one pool.
type Change struct {
	Namespace string `json:"namespace"`
	Pool      string `json:"pool"`
	Action    Action `json:"action"`
	// Order is 1 for a pool that starts at once, and one more than that of the pools that it waits for.
	Order int `json:"order"`
	// From and To are revisions.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// ReplacesMembers is true if the pool's unclaimed sandboxes are replaced.
	ReplacesMembers bool `json:"replacesMembers"`
	// Preflight is true if a throwaway sandbox proves the revision first.
	Preflight bool     `json:"preflight"`
	Notes     []string `json:"notes,omitempty"`
	// Diff is that of the SandboxTemplate's spec.
	Diff string `json:"diff,omitempty"`

	after []fleet.Key
}

type objects = map[fleet.Key]*unstructured.Unstructured

// cluster is what exists now.
type cluster struct {
	client     *kube.Client
	namespaces map[string]*snapshot.Namespace
	pools      map[fleet.Key]*snapshot.Pool
	policies   map[fleet.Key]*snapshot.Policy
	templates  objects
	statuses   map[fleet.Key]*v1alpha1.PoolRolloutStatus
	// current holds the entries in force.
	current *catalog.Catalog
	// incoming holds the templates as the new settings would leave them.
	incoming objects
	// firstImages holds that of each managed pool's template, as the new settings have it.
	firstImages map[fleet.Key]string
}

// Changes lists the pools that valid settings would change, in the order that they would start.
func Changes(ctx context.Context, c *kube.Client, operatorNamespace string, next *settings.Settings, enabled bool) ([]Change, error) {
	now, err := read(ctx, c)
	if err != nil {
		return nil, err
	}
	var images map[string]string
	for _, status := range now.statuses {
		operatorNamespace = cmp.Or(operatorNamespace, status.OperatorNamespace)
	}
	if len(next.Follows) > 0 {
		if images, err = follow.Read(ctx, c, cmp.Or(operatorNamespace, v1alpha1.DefaultNamespace)); err != nil {
			return nil, err
		}
	}
	entries := catalog.New(next)
	mistakes := entries.Mistakes(func(name string) bool { return now.namespaces[name] != nil })
	keys := slices.AppendSeq(slices.Collect(maps.Keys(entries.Named)), maps.Keys(now.pools))
	slices.SortFunc(keys, func(a, b fleet.Key) int { return cmp.Compare(a.String(), b.String()) })

	changes := map[fleet.Key]*Change{}
	var applied, watched []*settings.Pool
	for _, key := range slices.Compact(keys) {
		switch entry := entries.Entry(now.observe(key, images)); {
		case !enabled:
			changes[key] = now.disabled(key, entry)
		case entry == nil, !entry.Managed() && now.wasManaged(key) && entries.InSettings(now.observe(key, nil)) == nil:
			changes[key] = now.leaving(key, mistakes(key))
		case now.namespaces[key.Namespace] == nil:
			changes[key] = refusal("Namespace " + key.Namespace + " does not exist.")
		case entry.AwaitsImage != "":
			changes[key] = because(Update, "It rolls to the image that %s finds, which is not known yet.", entry.Follows().Path)
		case entry.Managed():
			applied = append(applied, entry)
		default:
			watched = append(watched, entry)
		}
	}
	for _, entry := range applied {
		if changes[entry.Key()], err = now.managed(ctx, entry); err != nil {
			return nil, err
		}
	}
	// These come last, because they may share a template with a managed pool.
	for _, entry := range watched {
		if changes[entry.Key()], err = now.watched(ctx, entry); err != nil {
			return nil, err
		}
	}
	for _, entry := range watched {
		changes[entry.Key()] = now.noteWrites(changes[entry.Key()], entry)
		now.noteMissing(changes[entry.Key()], entry, entries)
	}
	return inOrder(changes), nil
}

// inOrder drops the nil changes. Valid settings have no cycle in `after`.
func inOrder(changes map[fleet.Key]*Change) (list []Change) {
	var order func(*Change) int
	order = func(change *Change) int {
		if change == nil {
			return 0
		}
		if change.Order == 0 {
			change.Order = 1
			for _, key := range change.after {
				change.Order = max(change.Order, order(changes[key])+1)
			}
		}
		return change.Order
	}
	for key, change := range changes {
		if order(change) > 0 {
			change.Namespace, change.Pool = key.Namespace, key.Name
			list = append(list, *change)
		}
	}
	slices.SortFunc(list, func(a, b Change) int {
		return cmp.Or(a.Order-b.Order, cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Pool, b.Pool))
	})
	return list
}

func read(ctx context.Context, c *kube.Client) (*cluster, error) {
	now := &cluster{
		client: c, namespaces: map[string]*snapshot.Namespace{}, pools: map[fleet.Key]*snapshot.Pool{},
		templates: objects{}, incoming: objects{}, firstImages: map[fleet.Key]string{},
		statuses: map[fleet.Key]*v1alpha1.PoolRolloutStatus{},
	}
	for _, kind := range []schema.GroupVersionKind{snapshot.NamespaceKind, agentsandbox.Pool, agentsandbox.Template} {
		err := c.Each(ctx, kind, func(object *unstructured.Unstructured) {
			switch key := client.ObjectKeyFromObject(object); kind {
			case snapshot.NamespaceKind:
				now.namespaces[key.Name] = snapshot.NamespaceOf(object)
			case agentsandbox.Pool:
				now.pools[key] = snapshot.PoolOf(object)
			default:
				now.templates[key] = object
			}
		})
		if err != nil {
			return nil, err
		}
	}
	// Our CRDs are absent before the first install.
	var rollouts v1alpha1.PoolRolloutList
	if err := c.List(ctx, &rollouts); err != nil && !kube.Absent(err) {
		return nil, err
	}
	for _, rollout := range rollouts.Items {
		if rollout.Status.Phase != "" {
			now.statuses[client.ObjectKeyFromObject(&rollout)] = &rollout.Status
		}
	}
	now.policies = map[fleet.Key]*snapshot.Policy{}
	err := c.Each(ctx, v1alpha1.PoolPolicyKind, func(object *unstructured.Unstructured) {
		now.policies[client.ObjectKeyFromObject(object)] = snapshot.PolicyOf(object)
	})
	if err != nil && !kube.Absent(err) {
		return nil, err
	}
	config, err := c.Find(ctx, moduleconfig.Kind, "", v1alpha1.ModuleName)
	if err != nil && !kube.Absent(err) {
		return nil, err
	}
	now.current = catalog.New(moduleconfig.Validate(config).Written)
	return now, nil
}

func (now *cluster) observe(key fleet.Key, images map[string]string) catalog.Observed {
	o := catalog.Observed{Key: key, Pool: now.pools[key], Namespace: now.namespaces[key.Namespace], Images: images}
	o.Policy, o.Limits = now.policies[key], settings.Policy{Admitted: true}
	if o.Pool == nil {
		return o
	}
	if source := now.templates[fleet.Key{Namespace: key.Namespace, Name: o.Pool.Source}]; source != nil {
		o.Source = snapshot.TemplateOf(source)
	}
	return o
}

func (now *cluster) wasManaged(key fleet.Key) bool {
	return cmp.Or(now.lastEntry(key), &settings.Pool{}).Managed()
}

// lastEntry returns the one that the pool has before the change, or nil.
func (now *cluster) lastEntry(key fleet.Key) *settings.Pool {
	entry, _ := now.current.Rules(now.observe(key, nil))
	return entry
}
