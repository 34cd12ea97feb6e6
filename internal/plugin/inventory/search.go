package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/store"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

type key = types.NamespacedName

type search struct {
	*Report
	client      *kube.Client
	found, undo usage
	errs        error

	pools map[key]*snapshot.Pool
	// live holds the digests of the templates, by their names.
	live map[key]string
	// running holds, by the UID of its Sandbox, what each Pod runs.
	running map[types.UID]pod
}

type pod struct {
	key
	images []pinnedImage
}

// Search reads one namespace, or all. It goes on past what it cannot read, and returns that as its error, beside the report.
func Search(ctx context.Context, c *kube.Client, namespace string, filter *Filter) (*Report, error) {
	s := &search{
		client: c, found: usage{}, undo: usage{}, pools: map[key]*snapshot.Pool{}, live: map[key]string{}, running: map[types.UID]pod{},
		Report: &Report{
			Cluster: Cluster{Server: c.Config.Host}, Time: time.Now().UTC().Truncate(time.Second),
			Namespace: namespace, Filter: filter.String(),
			Searched: []string{}, Unread: []string{}, Items: []Image{}, Unresolved: []string{}, Undo: []User{},
		},
	}
	// What builds comes before what is built, so that nothing can move from the unread to the read meanwhile.
	s.each(ctx, agentsandbox.Pool, func(object *unstructured.Unstructured) {
		s.pools[client.ObjectKeyFromObject(object)] = snapshot.PoolOf(object)
	})
	s.readSettings(ctx)
	var records []*snapshot.Record
	s.each(ctx, store.Kind, func(object *unstructured.Unstructured) { records = append(records, snapshot.RecordOf(object)) },
		client.HasLabels{v1alpha1.RecordLabel})
	s.each(ctx, agentsandbox.Template, s.addTemplate)
	for _, stored := range records {
		s.addRecord(ctx, stored)
	}
	s.each(ctx, corev1.SchemeGroupVersion.WithKind("Pod"), s.notePod)
	s.each(ctx, agentsandbox.Sandbox, s.addSandbox)
	for _, uid := range slices.Sorted(maps.Keys(s.running)) {
		left := s.running[uid]
		for _, at := range left.images {
			s.found.add(at.image, at.digest, User{Role: Pod, Namespace: left.Namespace, Name: left.Name})
		}
	}
	s.fill(s.found, s.undo, filter)
	return s.Report, s.errs
}

func (s *search) failed(err error) {
	s.Unread, s.errs = append(s.Unread, err.Error()), errors.Join(s.errs, err)
}

func (s *search) each(ctx context.Context, kind schema.GroupVersionKind, visit kube.Visitor, options ...client.ListOption) {
	if err := s.client.Each(ctx, kind, visit, append(options, client.InNamespace(s.Namespace))...); err != nil {
		s.failed(err)
	} else {
		s.Searched = append(s.Searched, kind.Kind)
	}
}

// imagesOf adds those of image volumes.
func imagesOf(spec tree.Map) []string {
	images := revision.Images(spec)
	for _, volume := range tree.Objects(revision.PodSpec(spec), "volumes") {
		if image := tree.Text(volume, "image", "reference"); image != "" {
			images = append(images, image)
		}
	}
	return images
}

func (u usage) addSpec(spec tree.Map, user User) {
	for _, image := range imagesOf(spec) {
		u.add(image, "", user)
	}
}

// readSettings is for the managed pools. Someone with one namespace and none of those needs no right to the ModuleConfig.
func (s *search) readSettings(ctx context.Context) {
	config, err := s.client.Find(ctx, moduleconfig.Kind, "", v1alpha1.ModuleName)
	anyManaged := slices.ContainsFunc(slices.Collect(maps.Values(s.pools)), func(pool *snapshot.Pool) bool {
		return pool.Role == v1alpha1.RoleManaged
	})
	switch {
	case apierrors.IsForbidden(err) && !anyManaged && s.Namespace != "":
		return
	case err != nil && !kube.Absent(err):
		s.failed(err)
		return
	}
	verdict := moduleconfig.Validate(config)
	if verdict.Written == nil {
		s.failed(errors.New(verdict.Message()))
		return
	}
	s.Searched, s.Cluster.Name = append(s.Searched, moduleconfig.Kind.Kind), verdict.Written.ClusterName
	for _, entry := range verdict.Written.Pools {
		// What `follow` has found is in the pool's record.
		if entry.Source == nil || entry.Follows() != nil || (s.Namespace != "" && entry.Namespace != s.Namespace) {
			continue
		}
		spec, err := entry.Content().Render()
		if err != nil {
			spec = entry.Source.Spec
		}
		s.found.addSpec(spec, User{Settings, entry.Namespace, entry.Template, entry.Name})
	}
}

func (s *search) addTemplate(object *unstructured.Unstructured) {
	at, spec := client.ObjectKeyFromObject(object), tree.Object(object.Object, "spec")
	s.live[at] = revision.Of(object).Digest
	var users []User
	for _, pool := range s.pools {
		switch {
		case pool.Namespace != at.Namespace:
		case pool.Name == at.Name && pool.IsSide():
			users = append(users, User{Held, at.Namespace, at.Name, pool.For})
		case pool.Template == at.Name:
			users = append(users, User{LiveTemplate, at.Namespace, at.Name, pool.Name})
		case pool.Source == at.Name:
			users = append(users, User{SourceTemplate, at.Namespace, at.Name, pool.Name})
		}
	}
	// A retired one is kept only for its sandboxes' NetworkPolicy.
	if len(users) == 0 && snapshot.OwnershipOf(object).Role != v1alpha1.RoleRetired {
		users = []User{{Role: OtherTemplate, Namespace: at.Namespace, Name: at.Name}}
	}
	slices.SortFunc(users, func(a, b User) int { return cmp.Compare(a.Pool, b.Pool) })
	for _, user := range users {
		s.found.addSpec(spec, user)
	}
}

func (s *search) addRecord(ctx context.Context, stored *snapshot.Record) {
	pool := key{Namespace: stored.Namespace, Name: stored.Pool}
	decided, err := record.Decode(stored.JSON)
	if err != nil {
		s.failed(fmt.Errorf("the record of pool %s cannot be read: %w", pool, err))
		return
	}
	// We never write a watched pool's template, so nothing of its past comes back.
	if stored.Pool == "" || (decided.Applied == nil && decided.Desired == nil) {
		return
	}
	add := func(to usage, role Role, known *v1alpha1.Revision) {
		if known == nil || known.Content == "" ||
			(known.Digest != "" && s.live[key{Namespace: pool.Namespace, Name: known.Template}] == known.Digest) {
			return
		}
		content, err := store.LoadContent(ctx, s.client, pool, known.Content)
		var spec tree.Map
		if err == nil {
			spec, err = content.RenderPinned(revision.Pins(known.Pins).Usual())
		}
		if err != nil && role != Previous {
			s.failed(err)
		}
		to.addSpec(spec, User{role, pool.Namespace, cmp.Or(known.Name, "the one that waits"), pool.Name})
	}
	if rollout := decided.Rollout; rollout != nil {
		add(s.found, Held, &rollout.Target)
		add(s.found, Rollback, rollout.RollbackTo())
	}
	add(s.found, Rollback, decided.Good())
	add(s.found, Held, &v1alpha1.Revision{Content: decided.Pending, Pins: decided.Pins.List})
	add(s.undo, Previous, decided.Previous)
}

func (s *search) notePod(object *unstructured.Unstructured) {
	owner := cmp.Or(metav1.GetControllerOf(object), &metav1.OwnerReference{})
	if owner.Kind != agentsandbox.Sandbox.Kind {
		return
	}
	digests := map[string]string{}
	for _, field := range []string{"containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"} {
		for _, status := range tree.Objects(object.Object, "status", field) {
			_, digests[tree.Text(status, "name")], _ = strings.Cut(tree.Text(status, "imageID"), "@")
		}
	}
	found := pod{key: client.ObjectKeyFromObject(object)}
	for _, field := range []string{"containers", "initContainers", "ephemeralContainers"} {
		for _, container := range tree.Objects(object.Object, "spec", field) {
			found.images = append(found.images, pinnedImage{tree.Text(container, "image"), digests[tree.Text(container, "name")]})
		}
	}
	s.running[owner.UID] = found
}

// addSandbox takes both what its Pod runs, which a webhook may have changed, and what its next Pod would.
func (s *search) addSandbox(object *unstructured.Unstructured) {
	row, spec := snapshot.SandboxOf(object), tree.Object(object.Object, "spec")
	user := User{Role: Unowned, Namespace: row.Namespace, Name: row.Name, Pool: row.Pool}
	switch {
	case spec["operatingMode"] == "Suspended":
		user.Role = Suspended
	case row.Claimed:
		user.Role = Claimed
	case row.Pool != "":
		user.Role = Member
	}
	running := s.running[object.GetUID()].images
	delete(s.running, object.GetUID())
	for _, at := range running {
		s.found.add(at.image, at.digest, user)
	}
	for _, image := range imagesOf(spec) {
		if !slices.ContainsFunc(running, func(at pinnedImage) bool { return at.image == image }) {
			s.found.add(image, "", user)
		}
	}
}
