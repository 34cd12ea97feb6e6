package witness

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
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
