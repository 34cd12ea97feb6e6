package controller

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/client-go/util/workqueue"
)

// recountsPerSecond bounds the status writes that only update counts, over all pools.
const recountsPerSecond = 20

// queues are the three that the package's comment names, and what paces their work.
type queues struct {
	closing, work, claimedWork *queue
	// backOff is for a pool whose request has failed.
	backOff                 workqueue.TypedRateLimiter[key]
	recounts, claimedWrites *rate.Limiter
}

func newQueues() queues {
	return queues{
		closing:       newQueue(100*time.Millisecond, 5*time.Second),
		work:          newQueue(5*time.Millisecond, 5*time.Second),
		claimedWork:   newQueue(time.Second, time.Minute),
		backOff:       workqueue.NewTypedItemExponentialFailureRateLimiter[key](500*time.Millisecond, 30*time.Second),
		recounts:      rate.NewLimiter(recountsPerSecond, 1),
		claimedWrites: rate.NewLimiter(claimedWritesPerSecond, 1),
	}
}

// item is a piece of work: a pool's group, a retired template, an orphaned Sandbox, or the answer to a team's policy or annotation.
type item struct {
	kind     itemKind
	key      key
	priority priority
}

type itemKind int

const (
	groupItem itemKind = iota
	templateItem
	sandboxItem
	teamItem
)

// priority keeps a flood of new entries from delaying the pools that are running.
type priority int

const (
	known priority = iota
	firstSeen
	absent
	priorities
)

// byPriority is the storage of client-go's work queue. controller-runtime's priority queue (v0.20) will not do: its Get
// does not return after ShutDown, an item whose delay is over waits behind all others, and each Add can walk the whole queue.
type byPriority [priorities][]item

func (q *byPriority) Touch(item)   {}
func (q *byPriority) Push(it item) { q[it.priority] = append(q[it.priority], it) }

func (q *byPriority) Len() (n int) {
	for _, items := range q {
		n += len(items)
	}
	return n
}

func (q *byPriority) Pop() (it item) {
	first := slices.IndexFunc(q[:], func(items []item) bool { return len(items) > 0 })
	it = q[first][0]
	q[first] = q[first][1:]
	return it
}

// queue is a rate-limited work queue that knows how long its items have been running.
type queue struct {
	workqueue.TypedRateLimitingInterface[item]
	// running holds each item's start.
	running sync.Map
}

func newQueue(firstRetry, lastRetry time.Duration) *queue {
	ordered := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[item]{Queue: &byPriority{}})
	delaying := workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[item]{Queue: ordered})
	return &queue{TypedRateLimitingInterface: workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[item](firstRetry, lastRetry),
		workqueue.TypedRateLimitingQueueConfig[item]{DelayingQueue: delaying},
	)}
}

// serve handles items until the context ends, so many at a time. One that takes longer than
// patience no longer counts, so requests that hang cannot use up the workers. An error is retried.
func (q *queue) serve(ctx context.Context, workers int, patience time.Duration, handle func(item) error) {
	context.AfterFunc(ctx, q.ShutDown)
	var handlers sync.WaitGroup
	defer handlers.Wait()
	for busy := make(chan struct{}, workers); ; {
		busy <- struct{}{}
		it, stopped := q.Get()
		if stopped || ctx.Err() != nil {
			return
		}
		q.running.Store(it, time.Now())
		handlers.Go(func() {
			free := sync.OnceFunc(func() { <-busy })
			defer free()
			defer time.AfterFunc(patience, free).Stop()
			defer q.Done(it)
			defer q.running.Delete(it)
			if err := handle(it); err == nil {
				q.Forget(it)
			} else {
				q.AddRateLimited(it)
			}
		})
	}
}

// longestRunning returns the item that has been running for longest, and 0 if none is.
func (q *queue) longestRunning() (it item, took time.Duration) {
	for running, start := range q.running.Range {
		if since := time.Since(start.(time.Time)); since > took {
			it, took = running.(item), since
		}
	}
	return it, took
}
