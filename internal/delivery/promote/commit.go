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
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/gitrepo"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/yamledit"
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
	if order.Number != 0 {
		written, err = within(ctx, func(ctx context.Context) (record.Written, error) { return observePullRequest(ctx, order, credentials) })
	}
	if err == nil && written == (record.Written{}) {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case a := <-p.join(ctx, order, credentials):
			written, err = a.written, a.err
		}
	}
	return written, withoutCredentials(err, credentials)
}

func withoutCredentials(err error, credentials kube.Credentials) error {
	if err == nil {
		return nil
	}
	basic := base64.StdEncoding.EncodeToString([]byte(cmp.Or(credentials.Text("username"), "git") + ":" + credentials.Text("password")))
	text := clip.Error(err, basic, credentials.Text("password"))
	if _, refused := errors.AsType[gitrepo.Refusal](err); refused {
		return gitrepo.Refuse("%s", text)
	}
	return errors.New(text)
}

// join adds an order to its branch's next commit.
func (p *Promoter) join(ctx context.Context, order Order, credentials kube.Credentials) <-chan answer {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	key := checksum.Of(order.Git.Repo, order.Git.Branch, order.Git.SecretName, order.Git.PullRequest)
	b := cmp.Or(p.branches[key], &branch{})
	p.branches[key] = b
	r := &request{order, ctx, make(chan answer, 1)}
	b.waiting = append(b.waiting, r)
	if len(b.waiting) == 1 {
		time.AfterFunc(gatherTime, func() { p.flush(b, credentials) })
	}
	return r.answer
}

func (p *Promoter) flush(b *branch, credentials kube.Credentials) {
	b.writing.Lock()
	defer b.writing.Unlock()
	p.clones <- struct{}{}
	defer func() { <-p.clones }()
	p.mutex.Lock()
	requests := slices.DeleteFunc(b.waiting, func(r *request) bool { return r.ctx.Err() != nil })
	b.waiting = nil
	p.mutex.Unlock()
	if len(requests) == 0 {
		return
	}
	slices.SortFunc(requests, func(a, b *request) int { return strings.Compare(a.Pool.String(), b.Pool.String()) })
	var orders []Order
	for _, r := range requests {
		orders = append(orders, r.Order)
	}
	answers, err := within(context.Background(), func(ctx context.Context) (answers map[string]answer, err error) {
		for range maxRaces {
			answers, err = write(ctx, orders, credentials)
			if !errors.Is(err, gitrepo.ErrRaced) {
				break
			}
		}
		return answers, err
	})
	for _, r := range requests {
		a, ok := answers[r.ID]
		if !ok {
			a.err = err
		}
		r.answer <- a
	}
}

// write makes at most one commit for orders that share a branch. Its error is for those that it has no answer for.
func write(ctx context.Context, orders []Order, credentials kube.Credentials) (map[string]answer, error) {
	to := orders[0].Git
	clone, err := gitrepo.Open(ctx, to, credentials)
	if err != nil {
		return nil, err
	}
	defer clone.Close()
	pulls := &pullRequests{}
	if to.PullRequest != nil {
		if pulls, err = listPullRequests(ctx, to, credentials); err != nil {
			return nil, err
		}
	}

	changes := &changes{clone: clone, files: map[string][]byte{}, setBy: map[settings.FileUpdate]Order{}}
	answers := map[string]answer{}
	for _, order := range orders {
		if made := pulls.madeFor(order); made != nil {
			answers[order.ID] = answer{written: record.Written{Number: made.Number, URL: made.Link}}
			continue
		}
		changed, err := changes.add(order)
		if err != nil {
			answers[order.ID] = answer{err: err}
			continue
		}
		if err := pulls.supersede(ctx, order); err != nil {
			return answers, err
		}
		if !changed {
			answers[order.ID] = answer{written: record.Written{Commit: clone.Head()}}
		}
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

// add makes all of an order's updates, or none. It reports whether the branch lacks any of them.
func (c *changes) add(order Order) (changed bool, err error) {
	files := maps.Clone(c.files)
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
			alone, err = edit(original, update, order.Image)
		}
		if err == nil {
			files[update.File], err = edit(files[update.File], update, order.Image)
		}
		if err != nil {
			return false, gitrepo.Refuse("updates[%d]: %s: %w", i, update.File, err)
		}
		changed = changed || !bytes.Equal(alone, original)
	}
	for _, update := range order.Git.Updates {
		c.setBy[update] = order
	}
	if changed {
		c.files = files
		c.orders = append(c.orders, order)
	}
	return changed, nil
}

func edit(text []byte, update settings.FileUpdate, image string) ([]byte, error) {
	if update.KustomizeImage != "" {
		tag, digest := settings.TagAndDigest(image)
		return yamledit.SetKustomizeImage(text, update.KustomizeImage, tag, digest)
	}
	value, err := update.Text(image)
	if err != nil {
		return nil, err
	}
	return yamledit.Set(text, update.Key, value)
}
