package promote

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/gitrepo"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// A pull request of ours is known by its branch, and by comments in its description that name its orders.
const (
	branchPrefix   = v1alpha1.ModuleName + "/"
	supersededMark = "<!-- sandbox-rollout superseded -->"

	// GitHub takes a description of 65,536 characters. These leave room for what supersede adds.
	maxMarksBytes, maxListBytes = 50_000, 10_000
)

func poolMark(order Order) string  { return "<!-- sandbox-rollout " + order.Pool.String() + " " }
func orderMark(order Order) string { return poolMark(order) + order.ID + " -->" }

// pullRequests are ours into one branch. It has no host for a branch that is pushed to.
type pullRequests struct {
	host   *host
	base   string
	listed bool
	ours   []*pullRequest
}

// list finds ours among the open pull requests, and the last that were closed. It asks only once.
func (r *pullRequests) list(ctx context.Context) error {
	if r.host == nil || r.listed {
		return nil
	}
	open, err := r.host.list(ctx, "open", maxPages, nil)
	if err != nil {
		return err
	}
	closed, err := r.host.list(ctx, "closed", 1, nil)
	for _, page := range slices.Concat(open, closed) {
		r.ours = append(r.ours, page.requests...)
	}
	r.ours, r.listed = slices.DeleteFunc(r.ours, func(request *pullRequest) bool { return request.Base != r.base }), true
	return err
}

// madeFor returns the pull request that an order has already, or nil.
func (r *pullRequests) madeFor(order Order) *pullRequest {
	for _, request := range r.ours {
		if strings.Contains(request.Body, orderMark(order)) && !superseded(request) {
			return request
		}
	}
	return nil
}

func superseded(request *pullRequest) bool { return strings.Contains(request.Body, supersededMark) }

// supersede closes the pool's other pull requests. The mark tells the pools that shared one to open another, and not to fail.
func (r *pullRequests) supersede(ctx context.Context, order Order) error {
	for _, request := range r.ours {
		if request.Closed || !strings.Contains(request.Body, poolMark(order)) {
			continue
		}
		request.Closed = true
		request.Body = fmt.Sprintf("Superseded by `%s`.\n%s\n\n%s", order.Image, supersededMark, request.Body)
		if err := r.host.close(ctx, request.Number, request.Body); err != nil {
			return fmt.Errorf("closing %s: %w", request.Link, err)
		}
	}
	return nil
}

// checkNoneMerged tells whether a clone still shows the branch. A pull request may have been merged just before we closed it.
func (r *pullRequests) checkNoneMerged(ctx context.Context, clone *gitrepo.Clone) error {
	if r.host == nil {
		return nil
	}
	tip, err := clone.Tip(ctx, r.base)
	if err == nil && tip != clone.Head() {
		return gitrepo.ErrRaced
	}
	return err
}

// open names the branch after the orders, so one that was pushed just before a crash is used as it is.
func (r *pullRequests) open(ctx context.Context, c *changes, title, body string) (record.Written, error) {
	var marks []string
	for _, order := range c.orders {
		marks = append(marks, orderMark(order))
	}
	head := branchPrefix + checksum.Short(checksum.Of(marks))
	tip, err := c.clone.Tip(ctx, head)
	if tip == "" && err == nil {
		_, err = c.clone.Push(ctx, head, title+"\n\n"+body, c.files)
	}
	if err != nil {
		return record.Written{}, err
	}
	if len(body) > maxListBytes {
		body = body[:strings.LastIndex(body[:maxListBytes], "\n")] + "\n- The commit's message lists the rest.\n"
	}
	body += "\nThe previous stage has passed this. Closing the pull request fails the promotion.\n\n" + strings.Join(marks, "\n")
	request, err := r.host.create(ctx, title, body, head, r.base)
	if err != nil {
		return record.Written{}, fmt.Errorf("opening a pull request: %w", err)
	}
	return record.Written{Number: request.Number, URL: request.Link}, nil
}

// observePullRequest returns what has become of an order's pull request.
// It returns nothing if another pool's order has superseded it.
func observePullRequest(ctx context.Context, order Order, h *host) (record.Written, error) {
	written := record.Written{Number: order.Number, URL: order.URL}
	if open, err := h.isOpen(ctx, order.Number); open || err != nil {
		return written, err
	}
	switch request, err := h.findShared(ctx, order.Number); {
	case err != nil:
		return written, fmt.Errorf("reading %s: %w", order.URL, err)
	case request.Commit != "":
		written.Commit = request.Commit
	case superseded(request):
		return record.Written{}, nil
	case request.Closed:
		written.Result = record.WriteClosed
	}
	return written, nil
}
