// Package promote writes the image that an earlier stage has passed to Git or Argo CD. Each pool has a goroutine, which
// takes its order from the stored record and only reports back. Every write first looks for one that was made before.
package promote

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/outbound"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/rollout"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/gitrepo"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

const (
	// timeLimit bounds any attempt.
	timeLimit = gitrepo.TimeLimit
	// maxClones bounds the memory and the disk that the clones from one server take together. Servers do not wait for each other.
	maxClones = 2
	// maxFailures is how many attempts may fail in a row, for a cause that may pass, before the pool is Failed.
	maxFailures = 5

	// An open pull request, and whatever has failed, is looked at after firstPoll, and then twice as late each time.
	firstPoll, lastPoll = 2 * time.Second, time.Minute
	healthInterval      = 10 * time.Second
	// gatherTime is how long pools that are promoted together have to join a commit.
	gatherTime = 3 * time.Second
)

// Order is all that a pool's goroutine goes by.
type Order struct {
	Pool fleet.Key
	// Path is the entry's place in the settings.
	Path   string
	Git    *settings.Git
	ArgoCD *settings.ArgoCD
	// Promotion has no ID while there is nothing to write.
	record.Promotion
}

// Promoter is safe for concurrent use, and none of its methods waits for the network.
type Promoter struct {
	Client *kube.Client
	// Namespace has the Secrets.
	Namespace string
	Log       *slog.Logger
	// Changed is called when Report has something new.
	Changed func(...fleet.Key)

	mutex    sync.Mutex
	runs     map[fleet.Key]*run
	branches map[string]*branch
	// clones is by the server, and hosts by the repository and its token.
	clones map[string]chan struct{}
	hosts  map[string]*host
}

type run struct {
	order  Order
	stop   context.CancelFunc
	report rollout.PromotionReport
}

// Set starts work on an order, unless that is under way. The work ends with the context, or with Forget.
func (p *Promoter) Set(ctx context.Context, order Order) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.runs == nil {
		p.runs = map[fleet.Key]*run{}
		p.branches = map[string]*branch{}
		p.clones, p.hosts = map[string]chan struct{}{}, map[string]*host{}
	}
	next := &run{order: order, report: rollout.PromotionReport{ID: order.ID, Written: order.Written}}
	if last := p.runs[order.Pool]; last != nil {
		sameDestination := reflect.DeepEqual(last.order.Git, order.Git) && reflect.DeepEqual(last.order.ArgoCD, order.ArgoCD)
		if last.order.ID == order.ID && sameDestination {
			return
		}
		last.stop()
		next.report.Application = last.report.Application
	}
	ctx, next.stop = context.WithCancel(ctx)
	p.runs[order.Pool] = next
	if order.ID != "" {
		go p.carryOut(ctx, next, order)
	}
	if order.ArgoCD != nil {
		go p.watchHealth(ctx, next)
	}
}

// Forget ends the work for a pool.
func (p *Promoter) Forget(pool fleet.Key) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if last := p.runs[pool]; last != nil {
		last.stop()
		delete(p.runs, pool)
	}
}

// Report says how far a pool's order has got.
func (p *Promoter) Report(pool fleet.Key) (report rollout.PromotionReport) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if r := p.runs[pool]; r != nil {
		report = r.report
	}
	return report
}

func (p *Promoter) update(r *run, change func(*rollout.PromotionReport)) {
	p.mutex.Lock()
	before := r.report
	change(&r.report)
	changed := !reflect.DeepEqual(before, r.report)
	p.mutex.Unlock()
	if changed {
		p.Changed(r.order.Pool)
	}
}

func (p *Promoter) carryOut(ctx context.Context, r *run, order Order) {
	failures := 0
	for wait := firstPoll; order.Result != record.WriteDone && order.Result != record.WriteClosed; wait = min(2*wait, lastPoll) {
		written, err := p.attempt(ctx, order)
		if ctx.Err() != nil {
			return
		}
		written.Error = ""
		if err == nil {
			failures = 0
		} else {
			// A server that says when to come back needs no person.
			if outbound.Wait(err, 0) == 0 {
				failures++
			}
			_, refused := errors.AsType[gitrepo.Refusal](err)
			written.Error = order.Path + "." + err.Error()
			if refused || failures >= maxFailures || order.NeedsPerson() {
				written.Result = record.WriteFailed
			}
			p.Log.Warn("will try again to promote an image", "pool", order.Pool.String(), "error", written.Error)
		}
		order.Written = written
		p.update(r, func(report *rollout.PromotionReport) { report.Written = written })
		select {
		case <-ctx.Done():
		case <-time.After(outbound.Wait(err, wait)):
		}
	}
}

// attempt takes an order as far as it can. An error begins with the entry's key that it is about.
func (p *Promoter) attempt(ctx context.Context, order Order) (written record.Written, err error) {
	order.Result = record.WriteRunning
	written = order.Written
	if order.ArgoCD != nil {
		// An Application that may not be written stops the commit too.
		if _, err := p.application(ctx, order); err != nil {
			return written, fmt.Errorf("argoCD: %w", err)
		}
	}
	if order.Git != nil && written.Commit == "" {
		if written, err = p.advanceInGit(ctx, order); err != nil {
			return order.Written, fmt.Errorf("git: %w", err)
		}
		if written.Commit == "" {
			return written, nil
		}
	}
	done := true
	if order.ArgoCD != nil {
		if done, err = p.sync(ctx, order); err != nil {
			return written, fmt.Errorf("argoCD: %w", err)
		}
	}
	if done {
		written.Result = record.WriteDone
	}
	return written, nil
}

// within gives up on work at timeLimit. Not all of go-git takes a context.
func within[T any](ctx context.Context, work func(context.Context) (T, error)) (result T, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	type outcome struct {
		result T
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		defer func() {
			if cause := recover(); cause != nil {
				o.err = fmt.Errorf("the server's answer cannot be read: %v", cause)
			}
			done <- o
		}()
		o.result, o.err = work(ctx)
	}()
	select {
	case <-ctx.Done():
		return result, fmt.Errorf("the server takes longer than %s: check that it is up, and that the repository is small", timeLimit)
	case o := <-done:
		return o.result, o.err
	}
}
