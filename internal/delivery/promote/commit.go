package promote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/outbound"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/gitrepo"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

// maxRaces is how often a push that has lost a race is redone in one attempt.
const maxRaces = 5

// branch gathers the orders that go to one place in one way. It makes one commit at a time.
type branch struct {
	writing sync.Mutex
	waiting []*request
	// clones is the server's. busy is its last answer that asked us to wait.
	clones chan struct{}
	busy   outbound.BusyError
}

type request struct {
	Order
	ctx    context.Context
	answer chan answer
}

type answer struct {
	written record.Written
	err     error
}

// advanceInGit looks at the order's pull request or, if it has none, has its image written.
func (p *Promoter) advanceInGit(ctx context.Context, order Order) (written record.Written, err error) {
	credentials, err := within(ctx, func(ctx context.Context) (kube.Credentials, error) {
		return p.Client.Credentials(ctx, p.Namespace, order.Git.SecretName)
	})
	if err != nil {
		return written, err
	}
	h, err := p.hostOf(order.Git, credentials)
	if err == nil && order.Number != 0 {
		written, err = within(ctx, func(ctx context.Context) (record.Written, error) { return observePullRequest(ctx, order, h) })
	}
	if err == nil && written == (record.Written{}) {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case a := <-p.join(ctx, order, credentials, h):
			written, err = a.written, a.err
		}
	}
	return written, withoutCredentials(err, credentials)
}

// hostOf returns nil for a branch that is pushed to.
func (p *Promoter) hostOf(to *settings.Git, credentials kube.Credentials) (*host, error) {
	if to.PullRequest == nil {
		return nil, nil
	}
	requests, _ := locate(to)
	key, sum := checksum.Of(requests, to.SecretName), checksum.Of(credentials)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if known := p.hosts[key]; known != nil && known.credentials == sum {
		return known, nil
	}
	h, err := newHost(to, credentials)
	if err != nil {
		return nil, err
	}
	h.credentials, p.hosts[key] = sum, h
	return h, nil
}

func withoutCredentials(err error, credentials kube.Credentials) error {
	if err == nil {
		return nil
	}
	if busy, is := errors.AsType[outbound.BusyError](err); is {
		return busy
	}
	basic := base64.StdEncoding.EncodeToString([]byte(cmp.Or(credentials.Text("username"), "git") + ":" + credentials.Text("password")))
	text := clip.Error(err, basic, credentials.Text("password"))
	if _, refused := errors.AsType[gitrepo.Refusal](err); refused {
		return gitrepo.Refuse("%s", text)
	}
	return errors.New(text)
}

// join adds an order to its branch's next commit.
func (p *Promoter) join(ctx context.Context, order Order, credentials kube.Credentials, h *host) <-chan answer {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	key := checksum.Of(order.Git.Repo, order.Git.Branch, order.Git.SecretName, order.Git.PullRequest, order.Git.Author)
	server := order.Git.URL().Host
	p.clones[server] = cmp.Or(p.clones[server], make(chan struct{}, maxClones))
	b := cmp.Or(p.branches[key], &branch{clones: p.clones[server]})
	p.branches[key] = b
	r := &request{order, ctx, make(chan answer, 1)}
	b.waiting = append(b.waiting, r)
	if len(b.waiting) == 1 {
		time.AfterFunc(gatherTime, func() { p.flush(b, credentials, h) })
	}
	return r.answer
}

func (p *Promoter) flush(b *branch, credentials kube.Credentials, h *host) {
	b.writing.Lock()
	defer b.writing.Unlock()
	if h != nil {
		// Pools whose turn comes meanwhile share the pull request.
		time.Sleep(h.reserveWrite(time.Now()))
	}
	b.clones <- struct{}{}
	defer func() { <-b.clones }()
	p.mutex.Lock()
	requests := slices.DeleteFunc(b.waiting, func(r *request) bool { return r.ctx.Err() != nil })
	b.waiting = nil
	p.mutex.Unlock()
	slices.SortFunc(requests, func(a, b *request) int { return strings.Compare(a.Pool.String(), b.Pool.String()) })
	for len(requests) > 0 {
		n := len(requests)
		if h != nil {
			n = fitting(requests)
		}
		b.answer(requests[:n], credentials, h)
		requests = requests[n:]
	}
}

// fitting returns how many of the requests one pull request's description can name.
func fitting(requests []*request) int {
	size := 0
	for i, r := range requests {
		if size += len(orderMark(r.Order)) + 1; size > maxMarksBytes {
			return i
		}
	}
	return len(requests)
}

func (b *branch) answer(requests []*request, credentials kube.Credentials, h *host) {
	var orders []Order
	for _, r := range requests {
		orders = append(orders, r.Order)
	}
	busy := b.busy
	answers, err := within(context.Background(), func(ctx context.Context) (answers map[string]answer, err error) {
		if time.Now().Before(busy.Until) {
			return nil, busy
		}
		for range maxRaces {
			answers, err = write(ctx, orders, credentials, h)
			if !errors.Is(err, gitrepo.ErrRaced) {
				break
			}
		}
		return answers, err
	})
	b.busy, _ = errors.AsType[outbound.BusyError](err)
	for _, r := range requests {
		a, ok := answers[r.ID]
		if !ok {
			a.err = err
		}
		r.answer <- a
	}
}

// write makes at most one commit for orders that share a branch. Its error is for those that it has no answer for.
func write(ctx context.Context, orders []Order, credentials kube.Credentials, h *host) (map[string]answer, error) {
	to := orders[0].Git
	clone, err := gitrepo.Open(ctx, to, credentials)
	if err != nil {
		return nil, err
	}
	defer clone.Close()
	pulls := &pullRequests{host: h, base: to.Branch}
	changes := &changes{clone: clone, files: map[string][]byte{}, setBy: map[settings.FileUpdate]Order{}}
	answers, unchanged := map[string]answer{}, map[string]answer{}
	for _, order := range orders {
		// An order that keeps failing on its files costs no request of the API.
		files, changed, err := changes.with(order)
		if err != nil {
			answers[order.ID] = answer{err: err}
			continue
		}
		if err := pulls.list(ctx); err != nil {
			return answers, err
		}
		if made := pulls.madeFor(order); made != nil {
			answers[order.ID] = answer{written: record.Written{Number: made.Number, URL: made.Link}}
			continue
		}
		changes.add(order, files, changed)
		if err := pulls.supersede(ctx, order); err != nil {
			return answers, err
		}
		if !changed {
			unchanged[order.ID] = answer{written: record.Written{Commit: clone.Head()}}
		}
	}
	if len(unchanged) > 0 {
		if err := pulls.checkNoneMerged(ctx, clone); err != nil {
			return answers, err
		}
		maps.Copy(answers, unchanged)
	}
	if len(changes.orders) == 0 {
		return answers, nil
	}
	var written record.Written
	title, body := describe(changes.orders)
	if to.PullRequest == nil {
		written.Commit, err = clone.Push(ctx, to.Branch, title+"\n\n"+body, changes.files)
	} else {
		written, err = pulls.open(ctx, changes, title, body)
	}
	for _, order := range changes.orders {
		answers[order.ID] = answer{written, err}
	}
	return answers, err
}

func describe(orders []Order) (title, body string) {
	title = fmt.Sprintf("Promote %s to %s", orders[0].Name(), orders[0].Pool)
	if len(orders) > 1 {
		title += fmt.Sprintf(" and %d more", len(orders)-1)
	}
	for _, order := range orders {
		body += fmt.Sprintf("- %s: `%s`\n", order.Pool, order.Image)
	}
	return clip.To(title, 200), body
}

// changes are the files of one commit, and the orders that need it.
type changes struct {
	clone  *gitrepo.Clone
	files  map[string][]byte
	orders []Order
	// setBy holds the first order for each value.
	setBy map[settings.FileUpdate]Order
}

// with returns the files with all of an order's updates. It reports whether the branch lacks any of them.
func (c *changes) with(order Order) (files map[string][]byte, changed bool, err error) {
	files = maps.Clone(c.files)
	for i, update := range order.Git.Updates {
		original, err := c.clone.Read(update.File)
		if _, ok := files[update.File]; !ok {
			files[update.File] = original
		}
		var alone []byte
		if first, ok := c.setBy[update]; ok && first.Image != order.Image {
			err = fmt.Errorf("pool %s sets the same value to another image: give each pool a key of its own", first.Pool)
		}
		if err == nil {
			alone, err = order.edit(original, update)
		}
		if err == nil {
			files[update.File], err = order.edit(files[update.File], update)
		}
		if err != nil {
			return nil, false, gitrepo.Refuse("updates[%d]: %s: %w", i, update.File, err)
		}
		changed = changed || !bytes.Equal(alone, original)
	}
	return files, changed, nil
}

func (c *changes) add(order Order, files map[string][]byte, changed bool) {
	for _, update := range order.Git.Updates {
		c.setBy[update] = order
	}
	if changed {
		c.files = files
		c.orders = append(c.orders, order)
	}
}
