package witness

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
)

// Terms are what a test has asked for that the promises allow.
type Terms struct {
	// MaxUnavailable lowers the floor of every pool.
	MaxUnavailable int
	// SkipsPreflight lets a revision that does not boot reach a managed pool.
	SkipsPreflight bool
	// Adopts lets the operator write templates and pools that it did not create.
	Adopts bool
	// UpdatesSuspended lets it patch a claimed sandbox while that is suspended.
	UpdatesSuspended bool
	// CanaryPercent is the weight of a canary.
	CanaryPercent int
	// Unfinished lets a rollout be under way at the end.
	Unfinished bool
	// WatchLag is how late the operator may hear of a claim, where that is more than usual.
	WatchLag time.Duration
}

// Sample is a pool after one event.
type Sample struct {
	Version                uint64
	At                     time.Time
	Ready, Stale, SetAside int
	Locked                 bool
}

// Record is the outcome of a replay.
type Record struct {
	// Broken words each broken promise.
	Broken    []string
	Timelines map[types.NamespacedName][]Sample
	// MostInFlight is the most members set aside, plus preflight pools, at any moment.
	MostInFlight int
	Events       []Event
}

// Replay checks all that has happened so far. The proxy tells the operator's writes from others'.
func (w *Witness) Replay(ctx context.Context, operator *proxy.Proxy, terms Terms) (*Record, error) {
	upTo, err := w.CatchUp(ctx)
	if err != nil {
		return nil, err
	}
	w.mutex.Lock()
	events := slices.DeleteFunc(slices.Clone(w.events), func(event Event) bool { return event.Version > upTo })
	gaps := slices.Clone(w.gaps)
	w.mutex.Unlock()
	requests := operator.Requests(func(r *proxy.Request) bool { return r.Wrote() })
	return replay(events, gaps, requests, terms), nil
}

// world is the cluster at one point of a replay.
type world struct {
	Record
	terms Terms
	// written holds the versions that the operator made, and deletions its deletions by resource/namespace/name.
	written   map[uint64]proxy.Request
	deletions map[string]proxy.Request

	objects map[string]*unstructured.Unstructured
	pools   map[types.NamespacedName]*pool
	// foreign holds the templates and pools that someone else created.
	foreign  map[types.UID]bool
	inFlight int
	event    Event
	blind    bool
}

func replay(events []Event, gaps []gap, requests []proxy.Request, terms Terms) *Record {
	slices.SortStableFunc(events, func(a, b Event) int { return cmp.Compare(a.Version, b.Version) })
	w := &world{
		Record: Record{Timelines: map[types.NamespacedName][]Sample{}, Events: events}, terms: terms,
		written: map[uint64]proxy.Request{}, deletions: map[string]proxy.Request{},
		objects: map[string]*unstructured.Unstructured{}, pools: map[types.NamespacedName]*pool{}, foreign: map[types.UID]bool{},
	}
	for _, request := range requests {
		if request.Resource == "sandboxclaims" && request.Method == http.MethodDelete && !strings.Contains(request.Name, "-preflight-") {
			w.broke(2, "the operator deleted claim %s", request.Name)
		}
		if version, err := strconv.ParseUint(request.ResourceVersion, 10, 64); err == nil && request.Method != http.MethodDelete {
			w.written[version] = request
		} else if request.Method == http.MethodDelete {
			w.deletions[request.Resource+"/"+request.Namespace+"/"+request.Name] = request
		}
	}
	for _, w.event = range events {
		w.blind = slices.ContainsFunc(gaps, func(g gap) bool { return g.from < w.event.Version && w.event.Version <= g.to })
		w.step()
	}
	w.blind = false
	w.checkEnd()
	return &w.Record
}

func (w *world) broke(promise int, format string, args ...any) {
	text := fmt.Sprintf("promise %d: ", promise) + fmt.Sprintf(format, args...)
	if !w.blind && len(w.Broken) < 20 {
		w.Broken = append(w.Broken, fmt.Sprintf("%s (at version %d)", text, w.event.Version))
	}
}

func idOf(kind, namespace, name string) string { return kind + "/" + namespace + "/" + name }

// author returns the operator's request behind the current event, if it is behind it.
func (w *world) author(resource string) (proxy.Request, bool) {
	object := w.event.Object
	if request, ok := w.written[w.event.Version]; ok {
		return request, true
	}
	request, ok := w.deletions[resource+"/"+object.GetNamespace()+"/"+object.GetName()]
	return request, ok && (w.event.Deleted || object.GetDeletionTimestamp() != nil)
}

func (w *world) step() {
	object := w.event.Object
	id := idOf(object.GetKind(), object.GetNamespace(), object.GetName())
	before := w.objects[id]
	if w.objects[id] = object; w.event.Deleted {
		delete(w.objects, id)
	}
	var touched []*pool
	switch object.GetKind() {
	case agentsandbox.Sandbox.Kind:
		touched = w.sandboxChanged(before)
	case agentsandbox.Template.Kind:
		touched = w.templateChanged(before)
	case agentsandbox.Pool.Kind:
		touched = w.poolChanged(before)
	case "Secret":
		touched = w.lockChanged(before)
	case v1alpha1.PoolRolloutKind.Kind:
		w.statusChanged(before)
	}
	w.MostInFlight = max(w.MostInFlight, w.inFlight)
	for _, p := range touched {
		w.checkLock(p)
		w.Timelines[p.key] = append(w.Timelines[p.key], w.sample(p))
	}
}

func (w *world) pool(namespace, name string) *pool {
	key := types.NamespacedName{Namespace: namespace, Name: name}
	if w.pools[key] == nil {
		w.pools[key] = &pool{key: key, members: map[string]member{}}
	}
	return w.pools[key]
}

// template returns the one that a pool points at, or nil.
func (w *world) template(p *pool) *unstructured.Unstructured {
	return w.objects[idOf(agentsandbox.Template.Kind, p.key.Namespace, p.template)]
}

func (w *world) sample(p *pool) Sample {
	sample := Sample{Version: w.event.Version, At: w.event.At, Locked: p.locked}
	live := Signature(w.template(p))
	for _, m := range p.members {
		for counter, counts := range map[*int]bool{&sample.Ready: m.ready, &sample.Stale: m.signature != live, &sample.SetAside: m.aside} {
			if counts {
				*counter++
			}
		}
	}
	return sample
}
