package promote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/outbound"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/gitrepo"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

const (
	// maxAnswerBytes holds a page of the longest descriptions.
	maxAnswerBytes     = 16 << 20
	pageSize, maxPages = 100, 40
	// timePerPage paces the polling of one repository: at most 720 requests an hour, where GitHub allows 5,000.
	timePerPage = 5 * time.Second
	// timePerWrite paces the requests of new pull requests, after the first writesAtOnce: at most 240 an hour.
	timePerWrite, writesAtOnce = 20 * time.Second, 60
)

// host is the API for one repository's pull requests. All the pools that use it with one token share it.
type host struct {
	client *http.Client
	// credentials is a checksum of the Secret that has the token.
	token, credentials string
	// requests is the address of the list, and project is like org/deploy.
	requests, project string
	isGitLab          bool

	writes *rate.Limiter

	mutex     sync.Mutex
	busyUntil time.Time

	polling  sync.Mutex
	polledAt time.Time
	pollErr  error
	open     []page
	// found holds those that have been read by themselves since the last poll.
	found map[int]*pullRequest
}

// page is one of a list. A server that gets its ETag back answers 304, which GitHub does not count.
type page struct {
	etag     string
	requests []*pullRequest
	hasNext  bool
}

// newHost finds the API where the provider serves it beside the repository, unless the settings say where.
func newHost(to *settings.Git, credentials kube.Credentials) (*host, error) {
	h := &host{token: credentials.Text("password"), isGitLab: to.PullRequest.Provider == settings.GitLab}
	if h.token == "" {
		return nil, gitrepo.Refuse("a pull request needs an access token as `password` in Secret %s", to.SecretName)
	}
	next, err := outbound.Transport(credentials["ca.crt"])
	if err != nil {
		return nil, gitrepo.Refuse("%w", err)
	}
	h.client = outbound.Client(outbound.Limited{Next: next, MaxBytes: maxAnswerBytes})
	h.writes = rate.NewLimiter(rate.Every(timePerWrite), writesAtOnce)
	h.requests, h.project = locate(to)
	return h, nil
}

func locate(to *settings.Git) (requests, project string) {
	repo := to.URL()
	server := &url.URL{Scheme: "https", Host: strings.TrimPrefix(strings.TrimPrefix(repo.Hostname(), "ssh."), "altssh.")}
	if strings.HasPrefix(repo.Scheme, "http") {
		server = &url.URL{Scheme: repo.Scheme, Host: repo.Host}
	}
	project = strings.TrimSuffix(strings.TrimSuffix(repo.Path, "/"), ".git")
	if to.PullRequest.Provider == settings.Gitea {
		// Its projects have two parts, so the rest is where it is served.
		server.Path = path.Dir(path.Dir(project))
	}
	if given, err := url.Parse(to.PullRequest.URL); err == nil && given.Host != "" {
		server = given
	}
	root := strings.TrimSuffix(server.Path, "/")
	for _, api := range []string{"/api/v1", "/api/v3", "/api/v4"} {
		root = strings.TrimSuffix(root, api)
	}
	// An address for SSH does not have the path that the server is under.
	if repo.Scheme != "ssh" {
		project = strings.TrimPrefix(project, root+"/")
	}
	project = strings.TrimPrefix(project, "/")
	base := server.Scheme + "://" + server.Host + root
	switch {
	case to.PullRequest.Provider == settings.GitLab:
		return base + "/api/v4/projects/" + url.PathEscape(project) + "/merge_requests", project
	case to.PullRequest.Provider == settings.Gitea:
		return base + "/api/v1/repos/" + path.Base(path.Dir(project)) + "/" + path.Base(project) + "/pulls", project
	case strings.HasPrefix(server.Host, "api.") || (root != "" && root == strings.TrimSuffix(server.Path, "/")):
	case server.Host == "github.com" || strings.HasSuffix(server.Host, ".ghe.com"):
		base = "https://api." + server.Host
	default:
		base += "/api/v3"
	}
	return base + "/repos/" + project + "/pulls", project
}

// call sends nothing while the server has asked us to wait. It leaves the answer alone after a 304.
func (h *host) call(ctx context.Context, method, address, etag string, body, answer any) (*http.Response, error) {
	h.mutex.Lock()
	until := h.busyUntil
	h.mutex.Unlock()
	if time.Now().Before(until) {
		return nil, outbound.BusyError{Until: until}
	}
	var text []byte
	if body != nil {
		text, _ = json.Marshal(body) // It holds only text.
	}
	request, err := http.NewRequestWithContext(ctx, method, h.requests+address, bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + h.token}, "Content-Type": {"application/json"}}
	// Later versions of GitHub's API name no merge commit.
	request.Header.Set("X-GitHub-Api-Version", "2022-11-28")
	if etag != "" {
		request.Header.Set("If-None-Match", etag)
	}
	response, err := h.client.Do(request)
	if busy, is := errors.AsType[outbound.BusyError](err); is {
		h.mutex.Lock()
		defer h.mutex.Unlock()
		h.busyUntil = busy.Until
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	switch status := response.StatusCode; {
	case status == http.StatusNotModified:
		return response, nil
	case status/100 == 2:
		return response, outbound.TooLarge(json.NewDecoder(response.Body).Decode(answer), "check pullRequest.url")
	}
	return nil, h.explain(response)
}

func (h *host) explain(response *http.Response) error {
	var said struct{ Message any }
	_ = json.NewDecoder(response.Body).Decode(&said) // Not every error says more than its status.
	message := fmt.Sprint(cmp.Or(said.Message, any(http.StatusText(response.StatusCode))))
	switch status := response.StatusCode; {
	case status == http.StatusTooManyRequests || (status == http.StatusForbidden && strings.Contains(message, "rate limit")):
		// GitHub asks for a minute where it sends no header.
		h.mutex.Lock()
		defer h.mutex.Unlock()
		h.busyUntil = time.Now().Add(time.Minute)
		return outbound.BusyError{Until: h.busyUntil}
	case status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusNotFound:
		return gitrepo.Refuse("the answer is %d: check pullRequest.provider and url, "+
			"and that the token may read and write the pull requests of %s", status, h.project)
	case status/100 == 3:
		return gitrepo.Refuse("%s has moved: correct git.repo or pullRequest.url", h.project)
	}
	return fmt.Errorf("the answer is %d: %.300s", response.StatusCode, message)
}

// list returns so many pages of the open or the closed pull requests, the newest first. It takes those that are unchanged from known.
func (h *host) list(ctx context.Context, state string, most int, known []page) (pages []page, err error) {
	if h.isGitLab && state == "open" {
		state = "opened"
	}
	for i := range most {
		var next page
		if i < len(known) {
			next = known[i]
		}
		var items []json.RawMessage
		// Gitea calls the size `limit`.
		query := fmt.Sprintf("?state=%s&per_page=%d&limit=%[2]d&page=%d", state, pageSize, i+1)
		response, err := h.call(ctx, http.MethodGet, query, next.etag, nil, &items) //nolint:bodyclose // call has closed it.
		if err != nil {
			return nil, fmt.Errorf("listing the pull requests: %w", err)
		}
		if response.StatusCode != http.StatusNotModified {
			next = page{etag: response.Header.Get("ETag"), hasNext: strings.Contains(response.Header.Get("Link"), `rel="next"`)}
		}
		for _, item := range items {
			if request, err := h.decode(item); err != nil {
				return nil, err
			} else if request.isOurs() {
				next.requests = append(next.requests, request)
			}
		}
		if pages = append(pages, next); !next.hasNext {
			break
		}
	}
	return pages, nil
}

// reserveWrite returns how long the next pull request has to wait. It lists the open ones and a page of the closed, and makes one.
func (h *host) reserveWrite(now time.Time) time.Duration {
	h.polling.Lock()
	defer h.polling.Unlock()
	return h.writes.ReserveN(now, max(1, len(h.open))+2).DelayFrom(now)
}

// isOpen answers from a list that all pools share. A pull request that is newer than that list is not in it.
func (h *host) isOpen(ctx context.Context, number int) (bool, error) {
	h.polling.Lock()
	defer h.polling.Unlock()
	if time.Since(h.polledAt) >= time.Duration(max(1, len(h.open)))*timePerPage {
		// The answer is for the other pools too, so it does not end with this one's order.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeLimit)
		defer cancel()
		var open []page
		if open, h.pollErr = h.list(ctx, "open", maxPages, h.open); h.pollErr == nil {
			h.open = open
		}
		h.polledAt, h.found = time.Now(), map[int]*pullRequest{}
	}
	for _, page := range h.open {
		for _, request := range page.requests {
			if request.Number == number {
				return true, h.pollErr
			}
		}
	}
	return false, h.pollErr
}

// findShared reads a pull request once for all the pools that share it.
func (h *host) findShared(ctx context.Context, number int) (request *pullRequest, err error) {
	h.polling.Lock()
	defer h.polling.Unlock()
	if request = h.found[number]; request == nil {
		request, err = h.find(ctx, number)
		h.found[number] = request
	}
	return request, err
}

// one sends a request that is answered with a pull request.
func (h *host) one(ctx context.Context, method, address string, body any) (*pullRequest, error) {
	var answer json.RawMessage
	if _, err := h.call(ctx, method, address, "", body, &answer); err != nil { //nolint:bodyclose // call has closed it.
		return nil, err
	}
	return h.decode(answer)
}
