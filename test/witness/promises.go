package witness

import (
	"math"
	"net/http"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
)

type member struct {
	signature string
	// A canary member is never ready, because it does not count toward the floor.
	ready, aside, canary bool
}

type pool struct {
	key       types.NamespacedName
	template  string
	replicas  int
	recreates bool
	members   map[string]member
	// side is true for a canary's or blue-green's, which has no floor.
	side bool
	// losses are the times at which others took a Ready member, or asked for one more.
	losses []time.Time

	// sidePool is the canary's. served counts the warm claims since that was made, and canaryClaims those that it has served.
	sidePool             string
	served, canaryClaims int

	locked bool
	// promised is the signature that an open lock vouches for, and empty while it vouches for none.
	promised, revision string
	// editedByOthers is true from someone else's edit until the operator shows that it has seen it.
	editedByOthers bool
	// hasLock is true while there is a Secret that the operator wrote last.
	hasLock bool
	// openedSinceStatus is true if that Secret has been open since the status last said locked.
	openedSinceStatus bool
}

func (w *world) sandboxChanged(before *unstructured.Unstructured) []*pool {
	sandbox := w.event.Object
	request, ours := w.author("sandboxes")
	if owner := metav1.GetControllerOf(sandbox); ours && owner != nil && owner.Kind == agentsandbox.Claim.Kind && !w.updatesSuspended(before, request) {
		w.broke(2, "the operator sent %s for Sandbox %s, which claim %s had", request.Method, sandbox.GetName(), owner.Name)
	}

	var touched []*pool
	name := PoolOf(sandbox)
	if name != "" {
		touched = append(touched, w.memberChanged(name, !w.event.Deleted))
	}
	if before != nil && PoolOf(before) != "" && PoolOf(before) != name {
		touched = append(touched, w.memberChanged(PoolOf(before), false))
	}
	return touched
}

// memberChanged is for a Sandbox that is a member of the pool, or was until this event.
func (w *world) memberChanged(name string, isMember bool) *pool {
	sandbox := w.event.Object
	request, ours := w.author("sandboxes")
	p := w.pool(sandbox.GetNamespace(), name)
	was := p.members[sandbox.GetName()]
	if live := Signature(w.template(p)); ours && isMember && SetAside(sandbox) && Signature(sandbox) != live {
		// It knows that the member is stale.
		p.editedByOthers = false
	}
	var is member
	if delete(p.members, sandbox.GetName()); isMember {
		is = member{signature: Signature(sandbox), ready: Ready(sandbox) && !Canary(sandbox), aside: SetAside(sandbox), canary: Canary(sandbox)}
		p.members[sandbox.GetName()] = is
	}
	if owner := metav1.GetControllerOf(sandbox); owner != nil && owner.Kind == agentsandbox.Claim.Kind {
		w.checkCanary(p, was)
	}
	w.inFlight += one(is.aside) - one(was.aside)

	switch {
	case !was.ready || is.ready || p.side:
	case ours:
		w.checkDeletion(p, was, request)
	default:
		p.losses = append(p.losses, w.event.At)
	}
	return p
}

// updatesSuspended tells the one write that promise 2 allows to a claimed sandbox.
func (w *world) updatesSuspended(before *unstructured.Unstructured, request proxy.Request) bool {
	return w.terms.UpdatesSuspended && request.Method == http.MethodPatch && before != nil && Suspended(before) && Suspended(w.event.Object)
}

func one(counts bool) int {
	if counts {
		return 1
	}
	return 0
}

// checkCanary holds the bound over all of a canary's stages, so a test with several gives the heaviest weight.
func (w *world) checkCanary(p *pool, claimed member) {
	p.served, p.canaryClaims = p.served+1, p.canaryClaims+one(claimed.canary)
	if most := math.Ceil(float64(w.terms.CanaryPercent*(p.served+p.replicas)) / 100); float64(p.canaryClaims) > most {
		w.broke(4, "%d of the last %d claims on %s got its canary, and the bound is %.0f", p.canaryClaims, p.served, p.key, most)
	}
}

// usualLag is how long the operator may take to hear of a claim, on a machine that runs many tests at once.
const usualLag = 2 * time.Second

// checkDeletion allows for what others did just before it, which the operator's watch may not have shown: no client can do better.
func (w *world) checkDeletion(p *pool, deleted member, request proxy.Request) {
	if deleted.aside && p.recreates {
		// No claim could get it.
		return
	}
	unforeseen := 0
	for _, at := range p.losses {
		unforeseen += one(at.After(request.At.Add(-max(usualLag, w.terms.WatchLag))))
	}
	floor := p.replicas - w.terms.MaxUnavailable
	if ready := w.sample(p).Ready; ready+unforeseen < floor {
		w.broke(3, "deleting %s left %s with %d Ready, and its floor is %d", request.Name, p.key, ready, floor)
	}
	if template := w.template(p); doesNotBoot(template) && deleted.signature != Signature(template) && p.replicas > 0 {
		w.broke(4, "good member %s was deleted while the template of %s does not boot", request.Name, p.key)
	}
}

// checkOwner holds promise 8, and reports whether the event is the operator's doing.
func (w *world) checkOwner(resource string, before *unstructured.Unstructured) bool {
	object := w.event.Object
	request, ours := w.author(resource)
	if before == nil && !ours {
		w.foreign[object.GetUID()] = true
	}
	if ours && w.foreign[object.GetUID()] && !w.terms.Adopts {
		w.broke(8, "the operator sent %s for %s %s, which is not its own", request.Method, object.GetKind(), object.GetName())
	}
	return ours
}

func (w *world) templateChanged(before *unstructured.Unstructured) (touched []*pool) {
	template := w.event.Object
	ours := w.checkOwner("sandboxtemplates", before)
	if ours && !w.event.Deleted && doesNotBoot(template) && !isPreflight(template) && !isSet(template) && !w.terms.SkipsPreflight {
		w.broke(4, "the operator applied %s to SandboxTemplate %s", image(template), template.GetName())
	}
	if !w.event.Deleted && Signature(before) == Signature(template) {
		return nil
	}
	for _, p := range w.pools {
		if p.key.Namespace == template.GetNamespace() && p.template == template.GetName() {
			p.editedByOthers = p.editedByOthers || !ours
			touched = append(touched, p)
		}
	}
	return touched
}

func (w *world) poolChanged(before *unstructured.Unstructured) []*pool {
	object := w.event.Object
	ours := w.checkOwner("sandboxwarmpools", before)
	if name, _, isSide := strings.Cut(object.GetName(), "-canary-"); isSide && isPreflight(object) {
		if p := w.pool(object.GetNamespace(), name); p.sidePool != object.GetName() {
			p.sidePool, p.served, p.canaryClaims = object.GetName(), 0, 0
		}
	} else if isPreflight(object) {
		w.inFlight += one(before == nil) - one(w.event.Deleted)
	}
	p := w.pool(object.GetNamespace(), object.GetName())
	template, replicas := tree.Text(object.Object, "spec", "sandboxTemplateRef", "name"), int(tree.Get[int64](object.Object, "spec", "replicas"))
	if w.event.Deleted {
		replicas = 0
	}
	for range replicas - p.replicas {
		p.losses = append(p.losses, w.event.At)
	}
	p.editedByOthers = p.editedByOthers || (!ours && template != p.template)
	p.recreates = tree.Text(object.Object, "spec", "updateStrategy", "type") == agentsandbox.Recreate
	p.template, p.replicas, p.side = template, replicas, isSet(object) || strings.Contains(object.GetName(), "-canary-")
	return []*pool{p}
}

func (w *world) checkEnd() {
	for _, p := range w.pools {
		p.editedByOthers = false
		w.checkLock(p)
	}
	if w.terms.Unfinished {
		return
	}
	for _, object := range w.objects {
		if object.GetKind() != v1alpha1.PoolRolloutKind.Kind {
			continue
		}
		p := w.pool(object.GetNamespace(), object.GetName())
		switch phase := v1alpha1.Phase(tree.Text(object.Object, "status", "phase")); {
		case phase == v1alpha1.PhaseFailed && tree.Text(object.Object, "status", "message") == "":
			w.broke(5, "%s has failed, and does not say why", p.key)
		case phase == v1alpha1.PhasePreflight || phase == v1alpha1.PhaseCanary || phase == v1alpha1.PhaseRolling || phase == v1alpha1.PhaseVerifying:
			w.broke(5, "the rollout of %s has not ended: %s", p.key, tree.Text(object.Object, "status", "message"))
		}
	}
}
