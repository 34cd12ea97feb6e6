package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/catalog"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

const (
	maxInFlight = 200
	anyCheck    = "fields: [{of: Pool, path: .spec.replicas, value: 1}]"
)

// parse returns the entries of settings whose one template, "t", is at a revision. Each entry is the inside of a YAML map.
func parse(t require.TestingT, revision string, entries ...string) []*settings.Pool {
	const template = "{revision: %s, spec: {podTemplate: {spec: {containers: [{name: c, workingDir: %q}]}}}}"
	text, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{templates: {t: "+template+"}, pools: [{%s}]}", nameOf(revision), revision, strings.Join(entries, "}, {")))
	require.NoError(t, err)
	parsed, err := settings.Parse(text)
	require.Empty(t, settings.Problems(parsed, err))
	return parsed.Pools
}

// A revision is spelled "name", or "name/other" for other content of that name. After a "+" comes a policy, which makes no member stale.
// One that has "bad" in it does not boot. A step fails the revisions that it is named after.
func boots(revision string) bool { return !strings.Contains(revision, "bad") }

// podOf leaves out the policy.
func podOf(revision string) string {
	pod, _, _ := strings.Cut(revision, "+")
	return pod
}

func nameOf(revision string) string {
	name, _, _ := strings.Cut(podOf(revision), "/")
	return name
}

func revisionOf(template, revision string) v1alpha1.Revision {
	return v1alpha1.Revision{
		Name: nameOf(revision), Template: template, Content: revision, Images: "agent:" + podOf(revision),
		Fingerprint: template + "/" + podOf(revision), Digest: "digest of " + template + "/" + revision,
	}
}

// box is a Sandbox of the world.
type box struct {
	snapshot.Sandbox
	revision string
}

// site is one pool: its objects in the cluster, and what the operator has in memory about it.
type site struct {
	world   *world
	name    string
	managed bool
	// more is the rest of the entry.
	more             string
	entry, lastEntry *settings.Pool
	// stayedUntil is the last time at which a record was stored for an entry.
	stayedUntil time.Time

	pool       *snapshot.Pool
	members    []*box
	claimed    []*box
	preflights map[string]*box
	side       *sidePool
	// stage is the canary's, as it really goes.
	stage   stageCount
	rollout snapshot.Rollout
	stored  *record.Record
	lock    *snapshot.LockState

	// lost counts the Ready members that others have taken or asked for.
	lost int
	// exposed is true once the pool may have been given a revision without its own checks.
	exposed bool
	// pauseSeen is true once the operator has answered a pause, and pauseLost while that has gone with its PoolRollout.
	pauseSeen, pauseLost bool
	// edits counts other people's edits of its template, and answered those that the lock has answered.
	edits, answered int

	memory
}

// world is a namespace with agent-sandbox, a node and an operator. It embeds its first pool.
type world struct {
	*site
	t        require.TestingT
	now      time.Time
	sites    []*site
	unprobed bool
	// revision is that of the template in the settings.
	revision string
	// sources has the revision behind each ID that the template in the settings has had.
	sources map[string]string
	mistake *catalog.Mistake

	templates map[string]*snapshot.Template
	// templateWrites counts the operator's.
	templateWrites int
	serial         uint64

	awakeSince      time.Time
	cachedTemplates map[string]*snapshot.Template
	budget          *fleet.Budget
	// frozen gives every entry a freeze that does not end.
	frozen    bool
	receivers []*settings.Notification
	// previous is the record of the pool `staging`, which is outside the world.
	previous *record.Record
}

// newWorld returns a pool that is full and open at "first".
func newWorld(t require.TestingT, managed bool, replicas int, more string) *world {
	w := emptyWorld(t)
	w.add("pool", "t", managed, replicas, more)
	w.begin()
	return w
}

// A guarded pool has these templates.
const source, liveCopy = "theirs", "live"

// guard turns a pool's guard on or off, as its team would.
func (s *site) guard(on bool) {
	s.pool, s.edits, s.pending, s.former = new(*s.pool), s.edits+1, nil, s.world.liveContent(s)
	if s.pool.Template, s.pool.Source, s.exposed = source, "", true; on {
		s.pool.Template, s.pool.Source = liveCopy, source
	}
}

// entryOf is a pool's entry, with what its annotation says.
func (w *world) entryOf(s *site) *settings.Pool {
	entries := catalog.New(nil)
	entries.Named[fleet.Key{}] = s.entry
	return entries.Entry(catalog.Observed{Pool: s.pool, Source: w.cachedTemplates[source]})
}

func emptyWorld(t require.TestingT) *world {
	return &world{t: t, now: epoch, revision: "first", sources: map[string]string{}, templates: map[string]*snapshot.Template{}}
}

func (w *world) add(name, template string, managed bool, replicas int, more string) {
	s := &site{world: w, name: name, managed: managed, more: more, preflights: map[string]*box{}}
	s.pool = &snapshot.Pool{Meta: snapshot.Meta{Name: name, UID: name}, Template: template, Replicas: replicas, UpdateStrategy: agentsandbox.OnReplenish}
	s.rollout = snapshot.Rollout{Meta: snapshot.Meta{UID: name}, Generation: 1, Ours: true}
	if managed {
		s.pool.Role = v1alpha1.RoleManaged
	}
	if template == liveCopy {
		s.pool.Source = source
		w.putTemplate(source, "first", false)
	}
	if managed || w.templates[template] == nil {
		w.putTemplate(template, "first", managed || template == liveCopy)
	}
	w.sites, w.site = append(w.sites, s), cmp.Or(w.site, s)
}

func (w *world) begin() {
	for _, s := range w.sites {
		w.enter(s)
	}
	w.refill()
	w.bootAll()
	w.restart()
	w.settle(3)
	for _, s := range w.sites {
		require.Equal(w.t, &snapshot.LockState{Revision: "first", TargetRevision: "first", ServingRevision: "first"}, s.lock, s.status().Message)
	}
}

func (s *site) status() *v1alpha1.PoolRolloutStatus { return &s.rollout.Status }

// enter gives a pool its entry, for the revision in the settings.
func (w *world) enter(s *site) {
	text := "namespace: ns, name: " + s.name + ", " + s.more
	if s.managed {
		text = "template: t, " + text
	}
	if w.frozen {
		text = "freezes: [{from: 2000-01-01, to: 2100-01-01}], " + text
	}
	s.entry = parse(w.t, w.revision, text, "namespace: ns, name: staging")[0]
	s.lastEntry = s.entry
	if s.managed {
		w.sources[s.entry.Source.ID] = w.revision
	}
}

func (w *world) leave(s *site) {
	if s.entry != nil {
		s.entry, s.exposed = nil, true
	}
}

// edit changes the template in the settings, and those that only watched pools use.
func (w *world) edit(revision string) {
	w.revision = revision
	for _, s := range w.sites {
		if s.entry != nil && s.managed {
			w.enter(s)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(w.templates)) {
		if w.templates[name].Role == "" {
			w.editByHand(name, revision)
		}
	}
}

func (w *world) editByHand(template, revision string) {
	for _, s := range w.sites {
		if template != source || (s.pool != nil && s.pool.Template == source) {
			s.edits, s.exposed = s.edits+1, true
		}
	}
	w.putTemplate(template, revision, false)
}

func (w *world) putTemplate(name, revisionName string, ours bool) {
	w.serial++
	template := *cmp.Or(w.templates[name], &snapshot.Template{Meta: snapshot.Meta{Name: name, UID: fmt.Sprint(w.serial)}})
	template.Generation++
	template.Revision = revision.Template{Revision: revisionOf(name, revisionName), Unprobed: w.unprobed}
	template.Content.Template.Spec = tree.Map{"podTemplate": tree.Map{"spec": tree.Map{"containers": []any{tree.Map{"image": "agent:" + podOf(revisionName)}}}}}
	if template.Annotation = nameOf(revisionName); ours {
		template.Role, template.Written = v1alpha1.RoleManaged, template.Revision.Digest
	}
	if ours && name == liveCopy {
		template.Role, template.CopyOf = v1alpha1.RoleGuarded, source
	}
	w.templates[name] = &template
}

// liveContent returns the revision of a pool's template, if it has one.
func (w *world) liveContent(s *site) string {
	if s.pool == nil || w.templates[s.pool.Template] == nil {
		return ""
	}
	return w.templates[s.pool.Template].Revision.Content
}

// liveOf returns what the pool builds from that.
func (w *world) liveOf(s *site) string { return podOf(w.liveContent(s)) }

func (w *world) live() string { return w.liveOf(w.site) }

func (w *world) build(template, revision string) *box {
	w.serial++
	name := fmt.Sprint("box-", w.serial)
	return &box{revision: revision, Sandbox: snapshot.Sandbox{
		Meta: snapshot.Meta{Name: name, UID: name}, Created: w.now.Unix(), Slot: "slot", Marker: nameOf(revision), Template: template, Troubled: !boots(revision),
	}}
}

// refill is agent-sandbox: it fills empty slots, and trims the unready members first.
func (w *world) refill() {
	for _, s := range w.sites {
		if w.liveOf(s) == "" {
			continue
		}
		inSlot := slices.DeleteFunc(slices.Clone(s.members), func(b *box) bool { return b.SetAside() || b.Canary() })
		for s.side != nil && len(s.side.members) < s.side.replicas {
			s.side.members = append(s.side.members, w.build(s.side.name, s.side.revision))
		}
		for range s.pool.Replicas - len(inSlot) {
			s.members = append(s.members, w.build(s.pool.Template, w.liveOf(s)))
		}
		excess := len(inSlot) - s.pool.Replicas
		for _, ready := range []bool{false, true} {
			for _, b := range slices.Backward(inSlot) {
				if excess > 0 && b.Ready == ready {
					excess--
					s.take(b)
				}
			}
		}
	}
}

// take removes a member by someone else's doing.
func (s *site) take(b *box) {
	if b.Ready && !b.Canary() {
		s.lost++
	}
	s.remove(b)
}

func (s *site) remove(b *box) {
	b.Version++
	s.members = slices.DeleteFunc(s.members, func(other *box) bool { return other == b })
}

func (w *world) boot(b *box) {
	if !b.Ready && boots(b.revision) {
		b.Ready, b.ReadySince = true, w.now.Unix()
		b.Version++
	}
}

func (w *world) bootAll() {
	for _, s := range w.sites {
		for _, b := range slices.Concat(s.members, s.claimed, cmp.Or(s.side, &sidePool{}).members, slices.Collect(maps.Values(s.preflights))) {
			w.boot(b)
		}
	}
}

// claim takes a member of the first pool, or starts cold if there is none.
func (w *world) claim(choice int) {
	s := w.site
	if w.liveOf(s) == "" {
		return
	}
	b := w.build(s.pool.Template, w.liveOf(s))
	if len(s.members) > 0 {
		b = s.members[choice%len(s.members)]
		s.take(b)
		w.serveWarm(s, b)
	}
	s.claimed = append(s.claimed[max(0, len(s.claimed)-10):], b)
}

func (s *site) scale(replicas int) {
	if s.pool != nil {
		s.lost += max(0, replicas-s.pool.Replicas)
		s.pool = new(*s.pool)
		s.pool.Replicas = replicas
	}
}

func (s *site) count(test func(*box) bool) (n int) {
	for _, b := range s.members {
		if test(b) {
			n++
		}
	}
	return n
}

func (s *site) ready() int    { return s.count(func(b *box) bool { return b.Ready && !b.Canary() }) }
func (s *site) setAside() int { return s.count(func(b *box) bool { return b.SetAside() }) }

// loseStatus is a PoolRollout that is deleted, or comes back from a backup.
func (w *world) loseStatus(s *site) {
	w.serial++
	s.rollout.Status, s.rollout.UID, s.rollout.Gated, s.pending = v1alpha1.PoolRolloutStatus{}, fmt.Sprint(w.serial), false, nil
}

// deleteRollout also loses the spec.
func (w *world) deleteRollout(s *site) {
	w.loseStatus(s)
	s.pauseLost = s.pauseLost || (s.pauseSeen && s.rollout.Spec.Pause)
	s.rollout.Spec = v1alpha1.PoolRolloutSpec{}
}

// check holds the cluster to promise 1, and to the cap.
func (w *world) check() {
	inFlight := 0
	for _, s := range w.sites {
		inFlight += s.setAside() + len(s.preflights)
		if s.lock == nil || s.answered != s.edits || w.liveOf(s) == "" {
			continue
		}
		if serving := s.lock.ServingRevision; serving != "" {
			require.Equal(w.t, serving, nameOf(w.liveOf(s)), "promise 1: the servingRevision of %s", s.name)
			require.Zero(w.t, s.count(func(b *box) bool { return b.revision != w.liveOf(s) }), "promise 1: %s has members that are not on its servingRevision", s.name)
		}
		if s.lock.Locked {
			continue
		}
		require.Equal(w.t, s.lock.Revision, nameOf(w.liveOf(s)), "promise 1: the template behind the open lock of %s", s.name)
		require.Zero(w.t, s.count(func(b *box) bool { return b.revision != w.liveOf(s) || b.Template != s.pool.Template }),
			"promise 1: other members behind the lock of %s, which is open at %s", s.name, s.lock.Revision)
	}
	require.LessOrEqual(w.t, inFlight, maxInFlight, "maxConcurrentReplacements: %s", w)
}

// settle lets seconds pass in which everything that can boot does.
func (w *world) settle(seconds int) {
	for range seconds {
		w.now = w.now.Add(time.Second)
		w.run()
		w.refill()
		w.bootAll()
	}
}

// idle lets time pass in which nothing boots.
func (w *world) idle(d time.Duration) {
	for end := w.now.Add(d); w.now.Before(end); w.now = w.now.Add(max(time.Second, d/20)) {
		w.run()
		w.refill()
	}
}
