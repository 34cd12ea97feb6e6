package promote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/jenkins-x/go-scm/scm"
	"github.com/jenkins-x/go-scm/scm/driver/gitea"
	"github.com/jenkins-x/go-scm/scm/driver/github"
	"github.com/jenkins-x/go-scm/scm/driver/gitlab"
	"github.com/sirupsen/logrus"
	"k8s.io/client-go/transport"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/gitrepo"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

// A pull request of ours is known by its branch, and by comments in its description that name its orders.
const (
	branchPrefix   = v1alpha1.ModuleName + "/"
	supersededMark = "<!-- sandbox-rollout superseded -->"

	pageSize, maxPages = 50, 20
)

// The library logs the body of each error from GitHub, and a server may echo a token.
func init() { logrus.SetOutput(io.Discard) }

func poolMark(order Order) string  { return "<!-- sandbox-rollout " + order.Pool.String() + " " }
func orderMark(order Order) string { return poolMark(order) + order.ID + " -->" }

// pullRequests are those into one branch. It is empty for a branch that is pushed to.
type pullRequests struct {
	client *scm.Client
	// project is like org/deploy.
	project, base string
	ours          []*scm.PullRequest
}

// connect finds the API where the provider serves it beside the repository, unless the settings say where.
func connect(to *settings.Git, credentials kube.Credentials) (*pullRequests, error) {
	address := to.URL()
	token := credentials.Text("password")
	if token == "" {
		return nil, gitrepo.Refuse("a pull request needs an access token as `password` in Secret %s", to.SecretName)
	}
	r := &pullRequests{project: strings.TrimSuffix(strings.Trim(address.Path, "/"), ".git"), base: to.Branch}
	server := "https://" + address.Hostname()
	if strings.HasPrefix(address.Scheme, "http") {
		server = address.Scheme + "://" + address.Host
	}
	trusting, err := credentials.Transport()
	if err != nil {
		return nil, gitrepo.Refuse("%w", err)
	}

	switch given := to.PullRequest.URL; {
	case to.PullRequest.Provider == settings.GitLab:
		r.client, err = gitlab.New(cmp.Or(given, server))
	case to.PullRequest.Provider == settings.Gitea:
		// Gitea may be served under a path.
		under := path.Dir(path.Dir("/" + r.project))
		r.project = strings.TrimPrefix(strings.TrimPrefix("/"+r.project, under), "/")
		r.client, err = gitea.NewWithToken(cmp.Or(given, server+under), token)
	case address.Hostname() == "github.com":
		r.client, err = github.New(cmp.Or(given, "https://api.github.com"))
	default:
		r.client, err = github.New(cmp.Or(given, server+"/api/v3"))
	}
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", to.PullRequest.Provider, err)
	}
	// A redirect would take the token along.
	r.client.Client = &http.Client{
		Transport:     transport.NewBearerAuthRoundTripper(token, trusting),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return r, nil
}

// listPullRequests finds ours among the open pull requests, and the last that were closed.
func listPullRequests(ctx context.Context, to *settings.Git, credentials kube.Credentials) (*pullRequests, error) {
	r, err := connect(to, credentials)
	if err != nil {
		return nil, err
	}
	for _, options := range []scm.PullRequestListOptions{{Open: true, Size: pageSize}, {Closed: true, Size: pageSize}} {
		for options.Page = 1; options.Page <= maxPages; options.Page++ {
			page, response, err := r.client.PullRequests.List(ctx, r.project, &options)
			if err != nil {
				return nil, r.explain("listing the pull requests", response, err)
			}
			for _, request := range page {
				if request != nil && r.isOurs(request) {
					r.ours = append(r.ours, request)
				}
			}
			if options.Closed || (response.Page.Next == 0 && len(page) < pageSize) {
				break
			}
		}
	}
	return r, nil
}

func (r *pullRequests) isOurs(request *scm.PullRequest) bool {
	fromFork := request.Head.Repo.ID != request.Base.Repo.ID
	return request.Target == r.base && strings.HasPrefix(request.Source, branchPrefix) && !fromFork
}

// madeFor returns the pull request that an order has already, or nil.
func (r *pullRequests) madeFor(order Order) *scm.PullRequest {
	for _, request := range r.ours {
		if strings.Contains(request.Body, orderMark(order)) && !superseded(request) {
			return request
		}
	}
	return nil
}

func superseded(request *scm.PullRequest) bool { return strings.Contains(request.Body, supersededMark) }

// supersede closes the pool's other pull requests. The mark tells the pools that shared one to open another, and not to fail.
func (r *pullRequests) supersede(ctx context.Context, order Order) error {
	for _, request := range r.ours {
		if request.Closed || !strings.Contains(request.Body, poolMark(order)) {
			continue
		}
		request.Closed = true
		request.Body = fmt.Sprintf("Superseded by `%s`.\n%s\n\n%s", order.Image, supersededMark, request.Body)
		_, response, err := r.client.PullRequests.Update(ctx, r.project, request.Number,
			&scm.PullRequestInput{Title: request.Title, Body: request.Body})
		if err == nil {
			response, err = r.close(ctx, request.Number)
		}
		if err != nil {
			return r.explain("closing "+request.Link, response, err)
		}
	}
	return nil
}

// close goes past the library for GitLab, which it sends state_event=closed. The API takes only `close`.
func (r *pullRequests) close(ctx context.Context, number int) (*scm.Response, error) {
	if r.client.Driver != scm.DriverGitlab {
		return r.client.PullRequests.Close(ctx, r.project, number)
	}
	address := fmt.Sprintf("api/v4/projects/%s/merge_requests/%d?state_event=close", url.PathEscape(r.project), number)
	response, err := r.client.Do(ctx, &scm.Request{Method: http.MethodPut, Path: address})
	if err == nil && (response.Body.Close() != nil || response.Status != http.StatusOK) {
		err = errors.New(http.StatusText(response.Status))
	}
	return response, err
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
	body += "\nThe previous stage has passed this. Closing the pull request fails the promotion.\n\n" + strings.Join(marks, "\n")
	request, response, err := r.client.PullRequests.Create(ctx, r.project,
		&scm.PullRequestInput{Title: title, Body: body, Head: head, Base: r.base})
	if err != nil {
		return record.Written{}, r.explain("opening a pull request", response, err)
	}
	return record.Written{Number: request.Number, URL: request.Link}, nil
}

// observePullRequest returns what has become of an order's pull request.
// It returns nothing if another pool's order has superseded it.
func observePullRequest(ctx context.Context, order Order, credentials kube.Credentials) (record.Written, error) {
	written := record.Written{Number: order.Number, URL: order.URL}
	r, err := connect(order.Git, credentials)
	if err != nil {
		return written, err
	}
	switch request, response, err := r.client.PullRequests.Find(ctx, r.project, order.Number); {
	case err != nil:
		return written, r.explain("reading "+order.URL, response, err)
	case request.Merged:
		written.Commit = cmp.Or(request.MergeSha, request.Sha)
	case superseded(request):
		return record.Written{}, nil
	case request.Closed:
		written.Result = record.WriteClosed
	}
	return written, nil
}

func (r *pullRequests) explain(doing string, response *scm.Response, err error) error {
	response = cmp.Or(response, &scm.Response{})
	forbidden := response.Status == http.StatusForbidden && response.Header.Get("X-RateLimit-Remaining") != "0"
	if forbidden || response.Status == http.StatusUnauthorized || response.Status == http.StatusNotFound {
		return gitrepo.Refuse(
			"%s is refused with %d: check pullRequest.provider, and that the token may read and write the pull requests of %s",
			doing, response.Status, r.project)
	}
	return fmt.Errorf("%s: %w", doing, err)
}
