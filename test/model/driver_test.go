package model

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/controller"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// driver runs the controller one move at a time: it serves a request, hands over an answer, delivers an event or runs the hook.
// After each it waits until all of the controller's goroutines are blocked.
type driver struct {
	// mutex guards the whole world. The test's goroutine holds it, except in yield.
	mutex      sync.Mutex
	controller *controller.Controller
	startedAt  time.Time
	// order picks among the requests that wait. Without it they go by name.
	order    *rand.Rand
	waiting  []*request
	watchers map[string]*watcher
	// roused has a value when the controller may want a move.
	roused chan struct{}

	// hookDue is true when the hook has something new to pass on, or has been asked for.
	hookDue atomic.Bool
	// inForce is what the hook has last passed on, and gauges what it got back.
	inForce *settings.Settings
	gauges  map[fleet.Key]bool
	rows    map[*object]any

	// faults says what becomes of the next requests, and outage is of all requests whose description has that text.
	faults []fault
	outage string
	// forbidden is refused in the same way, as by admission.
	forbidden string
}

type fault string

const (
	notServed  fault = "fails"
	answerLost fault = "is served, and its answer is lost"
)

type request struct {
	ctx         context.Context
	description string
	serve       func() error
	served      bool
	err         error
	answered    chan struct{}
}

// request is called by the controller, and returns when the driver has answered.
func (w *world) request(ctx context.Context, verb, kind, name string, serve func() error) error {
	r := &request{ctx: ctx, description: verb + " " + kind + " " + name, serve: serve, answered: make(chan struct{})}
	w.mutex.Lock()
	switch {
	case ctx.Err() != nil:
	case kind == secretKind:
		// The controller holds a mutex while it writes a lock, and synctest.Wait never returns while a goroutine waits for one.
		// So these are served at once. The driver can still act before one, by holding back the answer to the request before it.
		w.serve(r)
		close(r.answered)
		if r.err != nil && verb != "get" && verb != "list" {
			w.lockFailedAt = time.Now()
		}
	default:
		w.waiting = append(w.waiting, r)
	}
	w.mutex.Unlock()
	w.rouse()
	select {
	case <-r.answered:
		return r.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *world) rouse() {
	select {
	case w.roused <- struct{}{}:
	default:
	}
}

func (w *world) serve(r *request) {
	var outcome fault
	switch {
	case w.forbidden != "" && strings.Contains(r.description, w.forbidden):
		r.served, r.err = true, apierrors.NewBadRequest("admission says no")
		return
	case w.outage != "" && strings.Contains(r.description, w.outage):
		outcome = notServed
	case len(w.faults) > 0:
		outcome = w.faults[0]
		w.faults = w.faults[1:]
	}
	r.served = true
	if outcome != notServed {
		r.err = r.serve()
	}
	if outcome != "" {
		w.say(byCluster, "%s %s", r.description, outcome)
		r.err = apierrors.NewServiceUnavailable("etcd is on fire")
	}
}

// yield calls into the controller, or sleeps, and lets the controller run until it is blocked.
func (w *world) yield(do func()) {
	w.mutex.Unlock()
	defer w.mutex.Lock()
	do()
	synctest.Wait()
}

// Write takes the errors that the controller logs, which include its panics.
func (w *world) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "panic") {
		w.panicked.Store(new(string(line)))
	}
	return len(line), nil
}

func (w *world) start() {
	w.startedAt, w.gauges, w.inForce = time.Now(), nil, nil
	w.noteStart()
	config := w.config()
	w.yield(func() {
		w.controller = controller.Start(context.Background(), controller.Options{
			Client:      &kube.Client{WithWatch: operatorClient{w: w}},
			Log:         slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: slog.LevelError})),
			Namespace:   v1alpha1.DefaultNamespace,
			WakeHook:    func() { w.hookDue.Store(true); w.rouse() },
			RecordEvent: func(schema.GroupVersionKind, *snapshot.Meta, rollout.Event) {},
		})
		w.controller.SetConfig(config)
	})
}

// stop ends the controller as a crash would: a request that waits is never served, or never answered.
func (w *world) stop() {
	w.yield(w.controller.Stop)
	w.waiting = nil
	for _, ended := range w.watchers {
		close(ended.events)
	}
	clear(w.watchers)
}

func (w *world) restartAfter(downtime time.Duration) {
	w.say(byCluster, "the operator is killed, and is down for %s", downtime)
	w.stop()
	w.sleep(downtime)
	w.start()
}

// sleep lets time pass in which no request is served and no event arrives.
func (w *world) sleep(duration time.Duration) { w.yield(func() { time.Sleep(duration) }) }

// step serves one request or hands over one answer. It reports whether any was waiting.
func (w *world) step() bool {
	w.waiting = slices.DeleteFunc(w.waiting, func(r *request) bool { return r.ctx.Err() != nil })
	if len(w.waiting) == 0 {
		return false
	}
	slices.SortStableFunc(w.waiting, func(a, b *request) int { return cmp.Compare(a.description, b.description) })
	i := 0
	if w.order != nil {
		i = w.order.IntN(len(w.waiting))
	}
	if r := w.waiting[i]; r.served {
		w.waiting = slices.Delete(w.waiting, i, i+1)
		w.yield(func() { close(r.answered) })
	} else {
		w.serve(r)
	}
	return true
}

// serveAll steps until no request waits. The controller hears of nothing but its answers.
func (w *world) serveAll() {
	for moves := 0; w.step(); moves++ {
		if !w.holds(moves < 5000, "the operator does not come to rest") {
			return
		}
	}
}

// deliver brings one informer up to date, and reports whether it was behind.
func (w *world) deliver(kind string) (behind bool) {
	for w.watchers[kind] != nil && w.watchers[kind].advance(w.log) {
		behind = true
		w.yield(func() {})
	}
	return behind
}

// rowsOf makes each row once, as the hook's runtime does.
func rowsOf[R any](w *world, kind string, rowOf func(*object) R) (rows []R) {
	for _, o := range w.objects[kind] {
		if kind == secretKind && !isLock(o) {
			continue
		}
		if w.rows[o] == nil {
			w.rows[o] = rowOf(o.DeepCopy())
		}
		rows = append(rows, w.rows[o].(R))
	}
	return rows
}

// hook runs the hook if it is due, and reports whether it was.
func (w *world) hook() bool {
	if !w.hookDue.Swap(false) {
		return false
	}
	w.inForce = w.accepted
	w.noteSettings()
	in := controller.Input{
		Settings:  w.inForce,
		Templates: rowsOf(w, templateKind, snapshot.TemplateOf),
		Pools:     rowsOf(w, poolKind, snapshot.PoolOf),
		Policies:  rowsOf(w, policyKind, snapshot.PolicyOf),
		Locks:     rowsOf(w, secretKind, snapshot.LockOf),
	}
	var gauges map[fleet.Key]bool
	w.yield(func() { gauges = w.controller.Sync(in) })
	w.gauges = gauges
	return true
}

// catchUp shows the controller all that has happened. Its requests go on waiting.
func (w *world) catchUp() {
	for round, behind := 0, true; behind && w.holds(round < 1000, "the hook is asked for without end"); round++ {
		behind = w.hook()
		for _, kind := range slices.Sorted(maps.Keys(w.watchers)) {
			behind = w.deliver(kind) || behind
		}
	}
	w.noteCaughtUp()
}

// run makes moves until the controller wants none.
func (w *world) run() {
	for moves := 0; w.holds(moves < 5000, "the operator does not come to rest"); moves++ {
		w.catchUp()
		if !w.step() {
			w.noteRest()
			return
		}
	}
}

// idle lets time pass in which the controller is served at once, and nothing else happens.
func (w *world) idle(duration time.Duration) {
	end := time.Now().Add(duration)
	for w.run(); time.Now().Before(end) && w.broken == ""; w.run() {
		w.yield(func() {
			select {
			case <-w.roused:
			case <-time.After(time.Until(end)):
			}
		})
	}
}

// settle lets seconds pass in which agent-sandbox and the node do their work too.
func (w *world) settle(seconds int) {
	for range seconds {
		w.run()
		w.refill()
		w.idle(time.Second)
		w.bootAll()
	}
	w.run()
}
