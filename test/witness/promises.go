package witness

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
)

type member struct {
	signature    string
	ready, aside bool
}

type pool struct {
	key      types.NamespacedName
	template string
	replicas int
	members  map[string]member
	// losses are the times at which others took a Ready member, or asked for one more.
	losses []time.Time

	locked bool
	// promised is the signature that an open lock vouches for, and empty while it vouches for none.
	promised, revision string
	// editedByOthers is true from someone else's edit until the lock answers it.
	editedByOthers bool
}

// Signature sums up, for a template or a Sandbox, everything that the tests vary between revisions.
func Signature(object *unstructured.Unstructured) string {
	if object == nil {
		return ""
	}
	spec := tree.Object(object.Object, "spec")
	pod := tree.Object(spec, "podTemplate", "spec")
	template, publicDNS := object.GetAnnotations()[agentsandbox.TemplateRefAnnotation], pod["dnsPolicy"] == "None"
	if object.GetKind() == agentsandbox.Template.Kind {
		template, publicDNS = object.GetName(), spec["networkPolicy"] == nil && pod["dnsPolicy"] == nil
	}
	return fmt.Sprintf("%s %s %s config=%s volumes=%d hostname=%s publicDNS=%t", template, Marker(object), image(object),
		tree.Text(spec, "podTemplate", "metadata", "annotations", "checksum/config"),
		len(tree.Objects(spec, "volumeClaimTemplates")), tree.Text(pod, "hostnameOverride"), publicDNS)
}

// Marker returns the TEMPLATE_REVISION of a template or a Sandbox.
func Marker(object *unstructured.Unstructured) string {
	for _, variable := range tree.Objects(firstContainer(object), "env") {
		if variable["name"] == v1alpha1.RevisionVariable {
			return strings.ReplaceAll(tree.Text(variable, "value"), "$$", "$")
		}
	}
	return ""
}

func firstContainer(object *unstructured.Unstructured) tree.Map {
	return append(tree.Objects(object.Object, "spec", "podTemplate", "spec", "containers"), nil)[0]
}

// image leaves out the registry, which a webhook may change.
func image(object *unstructured.Unstructured) string {
	return path.Base(tree.Text(firstContainer(object), "image"))
}

func doesNotBoot(template *unstructured.Unstructured) bool {
	if template == nil {
		return false
	}
	_, tag, _ := strings.Cut(image(template), ":")
	return slices.Contains([]string{"missing", "crash", "unready", "dies"}, tag)
}

// PoolOf returns the pool whose claims could be given a Sandbox, if there is one.
func PoolOf(sandbox *unstructured.Unstructured) string {
	labels, owner := sandbox.GetLabels(), metav1.GetControllerOf(sandbox)
	_, pooled := labels[agentsandbox.PoolLabel]
	if owner == nil || owner.Kind != agentsandbox.Pool.Kind || !pooled || labels[agentsandbox.TemplateRefHashLabel] == "" || sandbox.GetDeletionTimestamp() != nil {
		return ""
	}
	return owner.Name
}

// SetAside reports whether a member's pool does not count it.
func SetAside(sandbox *unstructured.Unstructured) bool {
	return sandbox.GetLabels()[agentsandbox.PoolLabel] != agentsandbox.Hash(PoolOf(sandbox))
}

func (w *world) sandboxChanged(before *unstructured.Unstructured) []*pool {
	sandbox := w.event.Object
	request, ours := w.author("sandboxes")
	if owner := metav1.GetControllerOf(sandbox); ours && owner != nil && owner.Kind == agentsandbox.Claim.Kind {
		w.broke(2, "the operator sent %s for Sandbox %s, which claim %s had", request.Method, sandbox.GetName(), owner.Name)
	}

	name := PoolOf(sandbox)
	isMember := name != "" && !w.event.Deleted
	if name == "" && before != nil {
		name = PoolOf(before)
	}
	if name == "" {
		return nil
	}
	p := w.pool(sandbox.GetNamespace(), name)
	was := p.members[sandbox.GetName()]
	var is member
	if delete(p.members, sandbox.GetName()); isMember {
		is = member{signature: Signature(sandbox), ready: Ready(sandbox), aside: SetAside(sandbox)}
		p.members[sandbox.GetName()] = is
	}
	w.inFlight += one(is.aside) - one(was.aside)

	switch {
	case !was.ready || is.ready:
	case ours:
		w.checkDeletion(p, was, request)
	default:
		p.losses = append(p.losses, w.event.At)
	}
	return []*pool{p}
}

func one(counts bool) int {
	if counts {
		return 1
	}
	return 0
}

// checkDeletion allows for what others did after the operator last listed the pool: no client can do better.
func (w *world) checkDeletion(p *pool, deleted member, request proxy.Request) {
	var listed time.Time
	for _, list := range w.requests {
		if list.Namespace == p.key.Namespace && strings.Contains(list.Selector, agentsandbox.Hash(p.key.Name)) && list.At.Before(request.At) && list.At.After(listed) {
			listed = list.At
		}
	}
	unforeseen := 0
	for _, at := range p.losses {
		unforeseen += one(!listed.IsZero() && at.After(listed))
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

func isPreflight(object *unstructured.Unstructured) bool {
	return object.GetLabels()[v1alpha1.RoleLabel] == v1alpha1.RolePreflight
}

func (w *world) templateChanged(before *unstructured.Unstructured) (touched []*pool) {
	template := w.event.Object
	ours := w.checkOwner("sandboxtemplates", before)
	if ours && !w.event.Deleted && doesNotBoot(template) && !isPreflight(template) && !w.terms.SkipsPreflight {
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
	if isPreflight(object) {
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
	p.template, p.replicas = template, replicas
	return []*pool{p}
}

// Lock is what a Secret says about one pool.
type Lock struct {
	Locked         bool
	Revision       string
	TargetRevision string
}

// LocksIn reads a Secret as a consumer would: the annotation decides.
func LocksIn(secret *unstructured.Unstructured) map[string]Lock {
	locks := map[string]Lock{}
	if secret == nil {
		return locks
	}
	_, locked := secret.GetAnnotations()[v1alpha1.LockedAnnotation]
	if name, ok := strings.CutSuffix(secret.GetName(), "-lock"); ok && secret.GetLabels()[v1alpha1.LockLabel] == v1alpha1.LockOwn {
		data := func(key string) string {
			text, _ := base64.StdEncoding.DecodeString(tree.Text(secret.Object, "data", key))
			return string(text)
		}
		locks[name] = Lock{locked && data("locked") == "true", data("revision"), data("targetRevision")}
		return locks
	}
	_ = json.Unmarshal([]byte(secret.GetAnnotations()[v1alpha1.LockPoolsAnnotation]), &locks) // Most Secrets are no locks.
	for name, lock := range locks {
		lock.Locked = lock.Locked && locked
		locks[name] = lock
	}
	return locks
}

func (w *world) lockChanged(before *unstructured.Unstructured) (touched []*pool) {
	secret := w.event.Object
	_, ours := w.author("secrets")
	was, is := LocksIn(before), LocksIn(secret)
	for name := range was {
		if _, still := is[name]; !still || !ours || w.event.Deleted {
			// It has gone, or someone has tampered with it. It promises nothing until the operator writes it again.
			w.pool(secret.GetNamespace(), name).promised = ""
		}
	}
	if !ours || w.event.Deleted {
		return nil
	}
	for name, lock := range is {
		p := w.pool(secret.GetNamespace(), name)
		if known, ok := was[name]; ok && known == lock && p.promised != "" {
			continue
		}
		p.locked, p.promised = lock.Locked, ""
		if touched = append(touched, p); lock.Locked {
			continue
		}
		p.revision, p.editedByOthers = lock.Revision, false
		template := w.template(p)
		if p.promised = Signature(template); template == nil {
			w.broke(1, "the lock of %s opened without a template", p.key)
		} else if marker := Marker(template); marker != "" && marker != lock.Revision && template.GetAnnotations()[v1alpha1.RevisionAnnotation] != lock.Revision {
			w.broke(1, "the lock of %s opened at %s, and its template is %s", p.key, lock.Revision, marker)
		}
	}
	return touched
}

// lie says what a claim could get in spite of an open lock.
func (w *world) lie(p *pool) string {
	if p.promised == "" {
		return ""
	}
	if live := Signature(w.template(p)); live != "" && live != p.promised {
		return "its template is [" + live + "]"
	}
	for name, m := range p.members {
		if m.signature != p.promised {
			return "its member " + name + " is [" + m.signature + "]"
		}
	}
	return ""
}

func (w *world) checkLock(p *pool) {
	if lie := w.lie(p); lie != "" && !p.editedByOthers {
		w.broke(1, "the lock of %s is open at %s [%s], and %s", p.key, p.revision, p.promised, lie)
		p.promised = ""
	}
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
		case phase == v1alpha1.PhasePreflight || phase == v1alpha1.PhaseRolling || phase == v1alpha1.PhaseVerifying:
			w.broke(5, "the rollout of %s has not ended: %s", p.key, tree.Text(object.Object, "status", "message"))
		}
	}
}
