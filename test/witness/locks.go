package witness

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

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
		name = cmp.Or(secret.GetAnnotations()[v1alpha1.PoolAnnotation], name)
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
			p := w.pool(secret.GetNamespace(), name)
			p.promised, p.hasLock = "", false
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
		p.locked, p.promised, p.hasLock = lock.Locked, "", true
		p.openedSinceStatus = p.openedSinceStatus || !lock.Locked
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

// statusChanged holds the status to the Secret. The Secret is written first, unless the status says that a request has failed.
func (w *world) statusChanged(before *unstructured.Unstructured) {
	object := w.event.Object
	if _, ours := w.author("poolrollouts"); !ours || w.event.Deleted {
		return
	}
	p, status := w.pool(object.GetNamespace(), object.GetName()), snapshot.RolloutOf(object).Status
	if !p.hasLock || status.Phase == "" || status.LastError != "" {
		return
	}
	wasLocked := before != nil && snapshot.RolloutOf(before).Status.Locked
	switch {
	case status.Locked && !wasLocked && !p.locked:
		w.broke(1, "the status of %s says locked, and its Secret is open", p.key)
	case !status.Locked && wasLocked && p.locked && !p.openedSinceStatus:
		w.broke(1, "the status of %s says open, and its Secret is locked", p.key)
	}
	if status.Locked && !wasLocked {
		p.openedSinceStatus = !p.locked
	}
	if template := w.template(p); template != nil &&
		strings.HasPrefix(status.Observed.Template, fmt.Sprintf("%s/%d/", template.GetUID(), template.GetGeneration())) {
		p.editedByOthers = false
		w.checkLock(p)
	}
}

// Disagreements lists the pools of a namespace whose Secret, status and gauge do not say the same, as last seen.
func (w *Witness) Disagreements(namespace string, gauge func(pool string) []float64) (found []string) {
	for _, secret := range w.All(snapshot.SecretKind, namespace) {
		for pool, lock := range LocksIn(secret) {
			if status, values := w.Status(namespace, pool), gauge(pool); status.Locked != lock.Locked || !slices.Equal(values, []float64{float64(one(lock.Locked))}) {
				found = append(found, fmt.Sprintf("%s/%s: the Secret says locked=%t, the status %t and the gauge %v", namespace, pool, lock.Locked, status.Locked, values))
			}
		}
	}
	return found
}
