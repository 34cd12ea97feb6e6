package model

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// revision is spelled "name", or "name.other" for other content of that name. After a "+" comes a network policy, which makes
// no member stale. One that has "bad" in it does not boot, and one that begins with "flawed" crashes when it is claimed.
type revision string

func (r revision) boots() bool { return !strings.Contains(string(r), "bad") }

func (r revision) pod() revision {
	pod, _, _ := strings.Cut(string(r), "+")
	return revision(pod)
}

func (r revision) name() string {
	name, _, _ := strings.Cut(string(r.pod()), ".")
	return name
}

// revisionOf reads a template or a sandbox. It is empty for nil.
func revisionOf(o *object) revision {
	if o == nil {
		return ""
	}
	text, _, _ := strings.Cut(strings.TrimPrefix(imageOf(o), "agent:"), "@")
	for _, rule := range tree.Objects(o.Object, "spec", "networkPolicy", "ingress") {
		text += tree.Text(tree.Objects(rule, "from")[0], "podSelector", "matchLabels", "policy")
	}
	return revision(text)
}

// The templates. The settings have the first. A guarded pool's team edits the second, and the pool points at the third.
const shared, source, liveCopy = "agent", "theirs", "live"

// pool is one that the settings name.
type pool struct {
	name    string
	managed bool
	// template and replicas are what it begins with.
	template string
	replicas int
	// options is the part of its entry that stays, and extra a part that people change. Each ends in a comma.
	options, extra string
	// left is true while the ModuleConfig has no entry for it.
	left bool
	// noEntry is the same for a pool that its team has asked for.
	noEntry bool
	// readsConfig gives the world's templates a ConfigMap and a Secret.
	readsConfig bool

	account
}

// world is a namespace with its people, agent-sandbox, a node and the operator.
type world struct {
	server
	driver
	ingredients
	pools  []*pool
	serial int

	// These make the ModuleConfig.
	revision revision
	limit    int
	unprobed bool
	frozen   bool
	// teams is true where an annotation or a policy needs no entry. The settings' other keys are then general alone.
	teams   bool
	general string
	// moreEntries come after the pools' own.
	moreEntries []string
	// refused is true while the ModuleConfig is, so that accepted is older than what is written.
	refused           bool
	written, accepted *settings.Settings

	begunAt    time.Time
	transcript []string
	// broken is the first promise that was.
	broken   string
	panicked atomic.Pointer[string]
	// lockFailedAt is when a write of a lock last failed.
	lockFailedAt time.Time
	// loadedAt is when the controller's caches are filled at the latest. It is zero while one has yet to be listed.
	loadedAt time.Time
}

// play runs a story in a new world, and returns that world when the story is over.
func play(t *testing.T, story func(*world)) (w *world) {
	synctest.Test(t, func(*testing.T) {
		w = &world{
			server:   server{objects: map[string][]*object{}},
			driver:   driver{watchers: map[string]*watcher{}, roused: make(chan struct{}, 1), rows: map[*object]any{}},
			revision: "first", limit: 200, begunAt: time.Now(),
		}
		w.changed, w.pushed, w.booted = w.noteChange, map[revision]string{}, map[string]running{}
		w.mutex.Lock()
		defer w.mutex.Unlock()
		story(w)
		w.stop()
		w.sleep(time.Minute) // The informers' back-offs end.
	})
	if line := w.panicked.Load(); line != nil {
		w.broken = *line
	}
	return w
}

func (w *world) noteChange(c change) {
	if slices.Contains([]string{templateKind, poolKind, policyKind, secretKind}, c.object().GetKind()) {
		w.hookDue.Store(true)
	}
	w.narrate(c)
	w.judge(c)
}

// begin starts the operator, and returns when the pools are full and open at "first".
func (w *world) begin(pools ...*pool) {
	w.pools = pools
	for _, p := range pools {
		p.switchedIn = map[string]bool{}
	}
	must(w.create(byPerson, kube.Object(snapshot.NamespaceKind, "", namespace), false))
	must(w.create(byPerson, kube.Object(snapshot.ConfigMapKind, namespace, "empty"), false))
	if pools[0].readsConfig {
		w.putConfig("config", "one")
		w.putSecret("secret", "one")
	}
	w.writeConfig()
	w.start()
	for _, p := range pools {
		if p.managed {
			continue
		}
		if p.template != shared {
			w.putTemplate(source, w.revision)
		} else if !w.anyManaged() {
			w.putTemplate(shared, w.revision)
		}
		created := newObject(agentsandbox.Pool, p.name, fromYAML(
			"spec: {replicas: %d, sandboxTemplateRef: {name: %s}, updateStrategy: {type: OnReplenish}}", p.replicas, p.template))
		if p.template == liveCopy {
			kube.SetAnnotation(created, v1alpha1.SourceAnnotation, source)
		}
		must(w.create(byPerson, created, false))
	}
	w.await("the pools to open", func() bool { return w.allOpenAt("first") })
	for _, p := range pools {
		w.scale(p, p.replicas)
	}
	w.settle(5)
	for _, p := range pools {
		p.exposed = false
	}
}

func (w *world) anyManaged() bool {
	return slices.ContainsFunc(w.pools, func(p *pool) bool { return p.managed })
}

// await settles until something holds.
func (w *world) await(what string, done func() bool) {
	for seconds := 0; !done() && w.holds(seconds < 600, "promise 5: waited in vain for %s", what); seconds++ {
		w.settle(1)
	}
}

func (w *world) allOpenAt(name string) bool {
	open := snapshot.LockState{Revision: name, TargetRevision: name, ServingRevision: name}
	return !slices.ContainsFunc(w.pools, func(p *pool) bool {
		if p.lock == nil || p.record == nil {
			return true
		}
		open.PreviousPool, open.PreviousRevision = p.lock.PreviousPool, p.lock.PreviousRevision
		return *p.lock != open || p.record.Rollout != nil
	})
}

func (w *world) status(p *pool) v1alpha1.PoolRolloutStatus {
	if o := w.get(rolloutKind, p.name); o != nil {
		return snapshot.RolloutOf(o).Status
	}
	return v1alpha1.PoolRolloutStatus{}
}

// What follows is what people do.

func (w *world) specOf(r revision) string {
	probe := ", readinessProbe: {exec: {command: [ok]}}"
	if w.unprobed {
		probe = ""
	}
	if w.configName != "" {
		probe += fmt.Sprintf(", env: [{name: V, valueFrom: {configMapKeyRef: {name: %s, key: value, optional: %t}}}], envFrom: [{secretRef: {name: %s}}]",
			w.configName, w.optional, w.secretName)
	}
	return fmt.Sprintf(`{podTemplate: {spec: {containers: [{name: c, image: "agent:%s"%s}]}},
		networkPolicy: {ingress: [{from: [{podSelector: {matchLabels: {policy: %q}}}]}]}}`, r.pod(), probe, r[len(r.pod()):])
}

// writeConfig writes the ModuleConfig. With no entry left it is empty, as if it were deleted.
func (w *world) writeConfig() {
	var entries []string
	for _, p := range w.pools {
		entry := p.options + p.extra + " namespace: ns, name: " + p.name
		if p.managed {
			entry += ", template: " + shared
		}
		if w.frozen {
			entry += ", freezes: [{from: 1999-01-01, to: 2100-01-01}]"
		}
		if !p.left && !p.noEntry {
			entries = append(entries, "{"+entry+"}")
		}
	}
	text := fmt.Sprintf("maxConcurrentReplacements: %d, teams: {namespaceSelector: {matchLabels: {picks: none}}}, ", w.limit)
	if w.teams {
		text = w.general
	}
	if len(entries) > 0 {
		text += fmt.Sprintf("pools: [%s], templates: {%s: {revision: %s, spec: %s}}",
			strings.Join(append(entries, w.moreEntries...), ", "), shared, w.revision.name(), w.specOf(w.revision))
	}
	w.written = must(settings.Parse(must(yaml.YAMLToJSON([]byte("{" + text + "}")))))
	if w.accepted == nil {
		problems := settings.Problems(w.written, nil)
		w.holds(len(problems) == 0, "the first settings have problems: %v", problems)
	}
	if !w.refused {
		w.accepted = w.written
	}
	w.hookDue.Store(true)
	for _, p := range w.pools {
		p.doomed = p.doomed || w.toldToDelete(p)
	}
	if w.controller != nil {
		config := w.config()
		w.yield(func() { w.controller.SetConfig(config) })
	}
}

func (w *world) config() catalog.Config {
	if w.refused {
		return catalog.Config{Written: w.written, Ignored: "the ModuleConfig is refused"}
	}
	return catalog.Config{Written: w.written}
}

// release puts a revision in the settings, and in the templates that are not the operator's.
func (w *world) release(r revision) {
	w.revision = r
	if w.anyManaged() {
		w.say(byPerson, "puts %s in the ModuleConfig", r)
		w.writeConfig()
	}
	for _, template := range w.all(templateKind) {
		if roleOf(template) == "" {
			w.putTemplate(template.GetName(), r)
		}
	}
}

// putTemplate creates or edits one by hand.
func (w *world) putTemplate(name string, r revision) {
	set := func(o *object) {
		o.Object["spec"] = fromYAML("%s", w.specOf(r))
		kube.SetAnnotation(o, v1alpha1.RevisionAnnotation, r.name())
	}
	if stored := w.get(templateKind, name); stored != nil {
		w.edit(byPerson, stored, set)
		return
	}
	created := kube.Object(agentsandbox.Template, namespace, name)
	set(created)
	must(w.create(byPerson, created, false))
}

func (w *world) scale(p *pool, replicas int) {
	w.edit(byPerson, w.get(poolKind, p.name), func(o *object) { tree.Object(o.Object, "spec")["replicas"] = int64(replicas) })
}

func (w *world) available(p *pool) *metav1.Condition {
	return meta.FindStatusCondition(w.status(p).Conditions, v1alpha1.ConditionAvailable)
}

// ask sets a field of a PoolRollout's spec. Nil removes it.
func (w *world) ask(p *pool, field string, value any) {
	w.say(byPerson, "sets %s of PoolRollout %s to %v", field, p.name, value)
	w.edit(byPerson, w.get(rolloutKind, p.name), func(o *object) { merge(o.Object, tree.Map{"spec": tree.Map{field: value}}) })
}

func (w *world) leave(p *pool) {
	w.say(byPerson, "takes %s out of the ModuleConfig", p.name)
	p.left = true
	w.writeConfig()
}

// enter gives a pool its entry, with an extra option.
func (w *world) enter(p *pool, extra string) {
	w.say(byPerson, "writes the entry of %s with {%s}", p.name, extra)
	p.left, p.extra = false, extra
	w.writeConfig()
}

// toggleGuard turns a pool's guard on or off, as its team would.
func (w *world) toggleGuard(p *pool) {
	w.edit(byPerson, w.get(poolKind, p.name), func(o *object) {
		template, guard := source, ""
		if templateNameOf(o) == source {
			template, guard = liveCopy, source
		}
		tree.Object(o.Object, "spec", "sandboxTemplateRef")["name"] = template
		kube.SetAnnotation(o, v1alpha1.SourceAnnotation, guard)
	})
}
