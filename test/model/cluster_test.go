package model

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// This file is agent-sandbox, the node and the garbage collector.

const (
	namespace = "ns"

	sandboxKind  = "Sandbox"
	claimKind    = "SandboxClaim"
	poolKind     = "SandboxWarmPool"
	templateKind = "SandboxTemplate"
	rolloutKind  = "PoolRollout"
	policyKind   = "PoolPolicy"
	recordKind   = "ControllerRevision"
	secretKind   = "Secret"
	podKind      = "Pod"

	configMapKind = "ConfigMap"
)

func fromYAML(format string, args ...any) tree.Map {
	return decode(must(yaml.YAMLToJSON(fmt.Appendf(nil, format, args...))))
}

func newObject(kind schema.GroupVersionKind, name string, content tree.Map) *object {
	o := kube.Object(kind, namespace, name)
	merge(o.Object, content)
	return o
}

func field(o *object, path ...string) string {
	if o == nil {
		return ""
	}
	return tree.Text(o.Object, path...)
}

func label(o *object, key string) string { return field(o, "metadata", "labels", key) }
func roleOf(o *object) string            { return label(o, v1alpha1.RoleLabel) }
func isSetAside(o *object) bool          { return label(o, agentsandbox.PoolLabel) == v1alpha1.SetAsideValue }
func isCanary(o *object) bool            { return label(o, agentsandbox.PoolLabel) == v1alpha1.CanaryValue }
func isReady(o *object) bool             { return snapshot.Condition(o, "Ready")["status"] == "True" }
func templateNameOf(pool *object) string { return field(pool, "spec", "sandboxTemplateRef", "name") }

func isSide(o *object) bool { return snapshot.Ownership{Role: roleOf(o)}.IsSide() }

// isWarm reports whether a member counts toward the floor.
func isWarm(o *object) bool { return isReady(o) && !isCanary(o) }

func replicasOf(pool *object) int {
	if pool == nil {
		return 0
	}
	if replicas, ok := tree.Object(pool.Object, "spec")["replicas"].(int64); ok {
		return int(replicas)
	}
	return 1
}

// ownerOf returns nil for an object that has none, or is nil.
func ownerOf(o *object) tree.Map {
	if o == nil {
		return nil
	}
	for _, owner := range tree.Get[[]any](o.Object, "metadata", "ownerReferences") {
		return tree.Object(owner)
	}
	return nil
}

func setOwner(o, owner *object) {
	o.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())})
}

func count(objects []*object, such func(*object) bool) (n int) {
	for _, o := range objects {
		if such(o) {
			n++
		}
	}
	return n
}

func (w *world) templateOf(pool string) *object {
	return w.get(templateKind, templateNameOf(w.get(poolKind, pool)))
}

// members returns the sandboxes that a claim on a pool can get, the oldest first.
func (w *world) members(pool string) []*object {
	return slices.DeleteFunc(w.owned(pool), func(o *object) bool { return label(o, agentsandbox.TemplateRefHashLabel) == "" })
}

func (w *world) owned(pool string) []*object {
	uid := field(w.get(poolKind, pool), "metadata", "uid")
	return slices.DeleteFunc(w.all(sandboxKind), func(o *object) bool { return ownerOf(o)["uid"] != uid })
}

func (w *world) nextName(prefix string) string {
	w.serial++
	return fmt.Sprintf("%s-%03d", prefix, w.serial)
}

func (w *world) build(name string, template, owner *object) {
	pod := runtime.DeepCopyJSON(tree.Object(template.Object, "spec", "podTemplate"))
	tree.Object(pod, "spec")["automountServiceAccountToken"] = false
	sandbox := newObject(agentsandbox.Sandbox, name, tree.Map{"spec": tree.Map{"podTemplate": pod}})
	labels := map[string]string{agentsandbox.TemplateRefHashLabel: agentsandbox.Hash(template.GetName())}
	if owner.GetKind() == poolKind {
		labels[agentsandbox.PoolLabel] = agentsandbox.Hash(owner.GetName())
	}
	sandbox.SetLabels(labels)
	sandbox.SetAnnotations(map[string]string{agentsandbox.TemplateRefAnnotation: template.GetName()})
	setOwner(sandbox, owner)
	must(w.create(byCluster, sandbox, false))
}

// refill collects the garbage, fills each pool's empty slots, and trims the unready members first.
func (w *world) refill() {
	w.collectGarbage()
	for _, pool := range w.all(poolKind) {
		template := w.templateOf(pool.GetName())
		inSlot := slices.DeleteFunc(w.owned(pool.GetName()), func(o *object) bool { return isSetAside(o) || isCanary(o) })
		// One that is being deleted holds its slot, and is no surplus.
		taken := len(inSlot)
		inSlot = slices.DeleteFunc(inSlot, func(o *object) bool { return o.GetDeletionTimestamp() != nil })
		excess := len(inSlot) - replicasOf(pool)
		for ; taken < replicasOf(pool) && template != nil; taken++ {
			w.build(w.nextName("box"), template, pool)
		}
		for _, ready := range []bool{false, true} {
			for _, member := range slices.Backward(inSlot) {
				if excess > 0 && isReady(member) == ready {
					excess--
					w.remove(byCluster, member)
				}
			}
		}
	}
}

func (w *world) collectGarbage() {
	for _, kind := range []string{templateKind, poolKind, claimKind, sandboxKind, podKind} {
		for _, o := range w.all(kind) {
			owner := ownerOf(o)
			if owner == nil {
				continue
			}
			if _, err := w.expect(tree.Text(owner, "kind"), tree.Text(owner, "name"), types.UID(tree.Text(owner, "uid")), ""); err != nil {
				w.remove(byCluster, o)
			}
		}
	}
}

func (w *world) setReady(sandbox *object, status, message string) {
	w.edit(byCluster, sandbox, func(o *object) {
		o.Object["status"] = tree.Map{"conditions": []any{tree.Map{
			"type": "Ready", "status": status, "reason": "DependenciesNotReady", "message": message,
			"lastTransitionTime": time.Now().UTC().Format(time.RFC3339),
		}}}
	})
}

// boot makes a sandbox Ready, unless its revision is bad. Only one that cannot boot gets a Pod, which says why.
func (w *world) boot(sandbox *object) {
	if isReady(sandbox) || field(sandbox, "spec", "operatingMode") == "Suspended" || hasCrashed(sandbox) || w.get(podKind, sandbox.GetName()) != nil {
		return
	}
	built := revisionOf(sandbox)
	if template := w.get(templateKind, builtFrom(sandbox)); isSide(template) {
		built = revisionOf(template)
	}
	runs, found := w.gather(sandbox)
	if !found {
		return
	}
	if built.boots() && runs.boots() {
		w.booted[sandbox.GetName()] = runs
		w.setReady(sandbox, "True", "")
		return
	}
	pod := newObject(snapshot.SecretKind.GroupVersion().WithKind(podKind), sandbox.GetName(), fromYAML(`{
		spec: {containers: [{name: c, image: "agent:%s"}]},
		status: {phase: Pending, containerStatuses: [{name: c, state: {waiting: {reason: ErrImagePull, message: not found}}}]},
	}`, built.pod()))
	setOwner(pod, sandbox)
	must(w.create(byCluster, pod, false))
	w.setReady(sandbox, "False", `container "c" is waiting`)
}

func hasCrashed(sandbox *object) bool {
	return ownerOf(sandbox)["kind"] == claimKind && strings.HasPrefix(string(revisionOf(sandbox)), "flawed")
}

func builtFrom(sandbox *object) string {
	return field(sandbox, "metadata", "annotations", agentsandbox.TemplateRefAnnotation)
}

func (w *world) bootAll() {
	for _, sandbox := range w.all(sandboxKind) {
		w.boot(sandbox)
	}
}

// claim takes one of a pool's members, or starts cold if there is none. The oldest claims end, so that there are a few at most.
func (w *world) claim(pool string, choice int) {
	template, members := w.templateOf(pool), w.members(pool)
	if template == nil {
		return
	}
	if claims := w.all(claimKind); len(claims) > 12 {
		w.remove(byCluster, claims[0])
	}
	name := w.nextName("claim")
	sandbox := name
	if len(members) > 0 {
		sandbox = members[choice%len(members)].GetName()
	}
	claim := must(w.create(byPerson, newObject(agentsandbox.Claim, name, tree.Map{
		"spec": tree.Map{"warmPoolRef": tree.Map{"name": pool}}, "status": tree.Map{"sandbox": tree.Map{"name": sandbox}},
	}), false))
	if len(members) == 0 {
		w.build(sandbox, template, claim)
		return
	}
	w.edit(byCluster, w.get(sandboxKind, sandbox), func(o *object) {
		delete(tree.Object(o.Object, "metadata", "labels"), agentsandbox.PoolLabel)
		setOwner(o, claim)
	})
	if taken := w.get(sandboxKind, sandbox); hasCrashed(taken) {
		w.setReady(taken, "False", "")
	}
}
