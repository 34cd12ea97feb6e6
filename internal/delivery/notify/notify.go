// Package notify sends the notices in the pools' records to Slack, or as CloudEvents.
// Each receiver has a goroutine of its own, so one that is down delays nothing.
package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/outbound"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

// A receiver's notices are gathered for a moment. After a message it backs off, twice as long each time while more
// keep coming, so that an edit of 500 pools is a few messages. A failure is retried at the same pace.
const (
	gatherTime               = 3 * time.Second
	firstBackOff, maxBackOff = 5 * time.Second, 2 * time.Minute
	sendTimeout              = 15 * time.Second
	// maxItemsBytes keeps a CloudEvent within the 64 KiB that every intermediary has to forward.
	maxItemsBytes = 60 << 10
)

// Item is a notice as it is sent.
type Item struct {
	ID        string    `json:"id"`
	Event     string    `json:"event"`
	Cluster   string    `json:"cluster,omitempty"`
	Namespace string    `json:"namespace"`
	Pool      string    `json:"pool"`
	Revision  string    `json:"revision"`
	Message   string    `json:"message,omitempty"`
	Command   string    `json:"command"`
	Time      time.Time `json:"time"`
}

// Health is how one receiver is doing.
type Health struct {
	Receiver string
	Pending  int
	Failing  bool
}

// Notifier holds what is to be sent. Only its goroutines wait for the network.
type Notifier struct {
	ctx        context.Context
	log        *slog.Logger
	transport  func(ca []byte) (http.RoundTripper, error)
	readSecret secretReader
	sent       func(...fleet.Key)

	mutex     sync.Mutex
	cluster   string
	receivers map[string]*receiver
	notices   map[fleet.Key][]record.Notice
	delivered map[fleet.Key][]rollout.Delivery
}

type secretReader = func(ctx context.Context, name string) (map[string][]byte, error)

type receiver struct {
	name, format string
	wake         chan struct{}
	stop         context.CancelFunc
	failing      bool
}

// New returns a notifier that works until the context ends. It calls sent with the pools whose notices a receiver has taken.
func New(ctx context.Context, log *slog.Logger, readSecret secretReader, sent func(...fleet.Key)) *Notifier {
	return &Notifier{
		ctx: ctx, log: log, readSecret: readSecret, sent: sent, transport: outbound.Transport,
		receivers: map[string]*receiver{}, notices: map[fleet.Key][]record.Notice{}, delivered: map[fleet.Key][]rollout.Delivery{},
	}
}

// SetReceivers takes the settings' list, and their clusterName.
func (n *Notifier) SetReceivers(cluster string, items []*settings.Notification) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.cluster = cluster
	formats := map[string]string{}
	for _, item := range items {
		if !item.Invalid {
			formats[item.SecretName] = item.Format
		}
	}
	for name, r := range n.receivers {
		if formats[name] != r.format {
			r.stop()
			delete(n.receivers, name)
		}
	}
	for name, format := range formats {
		if n.receivers[name] == nil {
			ctx, stop := context.WithCancel(n.ctx)
			n.receivers[name] = &receiver{name: name, format: format, wake: make(chan struct{}, 1), stop: stop}
			go n.serve(ctx, n.receivers[name])
		}
	}
}

// Set takes the notices in a pool's stored record.
func (n *Notifier) Set(pool fleet.Key, notices []record.Notice) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if len(notices) == 0 {
		delete(n.notices, pool)
		delete(n.delivered, pool)
		return
	}
	n.notices[pool] = notices
	n.delivered[pool] = slices.DeleteFunc(n.delivered[pool], func(d rollout.Delivery) bool {
		return !slices.ContainsFunc(notices, func(notice record.Notice) bool {
			return notice.ID == d.ID && slices.Contains(notice.For, d.Receiver)
		})
	})
	for _, r := range n.receivers {
		select {
		case r.wake <- struct{}{}:
		default:
		}
	}
}

// Delivered returns what a pool's record can drop.
func (n *Notifier) Delivered(pool fleet.Key) []rollout.Delivery {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return slices.Clone(n.delivered[pool])
}

// Health returns that of each receiver.
func (n *Notifier) Health() (all []Health) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for name, r := range n.receivers {
		all = append(all, Health{name, len(n.pending(name)), r.failing})
	}
	return all
}

// pending returns a receiver's items, the oldest first. The caller holds the mutex.
func (n *Notifier) pending(name string) (items []Item) {
	for pool, notices := range n.notices {
		for _, notice := range notices {
			delivered := slices.Contains(n.delivered[pool], rollout.Delivery{ID: notice.ID, Receiver: name})
			if slices.Contains(notice.For, name) && !delivered {
				items = append(items, Item{
					notice.ID, notice.Event, n.cluster, pool.Namespace, pool.Name, notice.Revision, notice.Message,
					nextCommand(pool, notice.Event), notice.At.UTC(),
				})
			}
		}
	}
	slices.SortStableFunc(items, func(a, b Item) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Pool, b.Pool))
	})
	return items
}

func nextCommand(pool fleet.Key, event string) string {
	verb := "status"
	switch event {
	case settings.AwaitingApproval:
		verb = "approve"
	case settings.Succeeded, settings.RolledBack:
		verb = "claims"
	}
	return fmt.Sprintf("kubectl sandbox-rollout %s %s -n %s", verb, pool.Name, pool.Namespace)
}

func (n *Notifier) serve(ctx context.Context, r *receiver) {
	var batches [][]Item
	for wait, backOff := gatherTime, firstBackOff; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		// A batch that has failed is sent again as it was, so its id stays.
		if len(batches) == 0 {
			n.mutex.Lock()
			batches = batch(r.format, n.pending(r.name))
			n.mutex.Unlock()
		}
		if len(batches) > 0 {
			var err error
			batches, err = n.deliver(ctx, r, batches)
			wait, backOff = outbound.Wait(err, backOff), min(2*backOff, maxBackOff)
			continue
		}
		select {
		case <-ctx.Done():
		case <-r.wake:
			wait, backOff = gatherTime, firstBackOff
		}
	}
}

// batch makes one message for Slack, and as few CloudEvents as fit for each kind of event.
func batch(format string, items []Item) (batches [][]Item) {
	if format == settings.Slack && len(items) > 0 {
		return [][]Item{items}
	}
	for _, group := range byEvent(items) {
		first, size := 0, 0
		for i, item := range group {
			text, _ := json.Marshal(item) // It holds only text and a time.
			if size += len(text) + 1; size > maxItemsBytes && i > first {
				batches, first, size = append(batches, group[first:i]), i, len(text)+1
			}
		}
		batches = append(batches, group[first:])
	}
	return batches
}

func byEvent(items []Item) (groups [][]Item) {
	for _, item := range items {
		if i := slices.IndexFunc(groups, func(group []Item) bool { return group[0].Event == item.Event }); i >= 0 {
			groups[i] = append(groups[i], item)
		} else {
			groups = append(groups, []Item{item})
		}
	}
	return groups
}

// deliver sends batches until one fails, and returns those that are left. One that is too large is sent in halves.
// One that is refused holds up no other: its items stay pending, and go into the next batches.
func (n *Notifier) deliver(ctx context.Context, r *receiver, batches [][]Item) (left [][]Item, refused error) {
	for len(batches) > 0 {
		items := batches[0]
		err := n.send(ctx, r, items)
		if half := len(items) / 2; half > 0 && isTooLarge(err) {
			batches = slices.Replace(batches, 0, 1, items[:half], items[half:])
			continue
		}
		n.mutex.Lock()
		r.failing = err != nil || refused != nil
		n.mutex.Unlock()
		if err != nil && n.ctx.Err() == nil {
			n.log.Warn("will try again to send a notification", "secret", r.name, "error", err.Error())
		}
		switch {
		case err == nil:
			n.sent(n.markDelivered(r, items)...)
		case refusesOnlyThis(err):
			refused = err
		default:
			return batches, err
		}
		batches = batches[1:]
	}
	return nil, refused
}

func (n *Notifier) markDelivered(r *receiver, items []Item) (pools []fleet.Key) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for _, item := range items {
		pool := fleet.Key{Namespace: item.Namespace, Name: item.Pool}
		pools = append(pools, pool)
		n.delivered[pool] = append(n.delivered[pool], rollout.Delivery{ID: item.ID, Receiver: r.name})
	}
	return pools
}
