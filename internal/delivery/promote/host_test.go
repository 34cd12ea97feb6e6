package promote

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/outbound"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/test/gitserver"
)

func TestWhereEachProvidersAPIIs(t *testing.T) {
	for given, want := range map[string]string{
		"GitHub git@github.com:org/deploy.git":                               "https://api.github.com/repos/org/deploy/pulls",
		"GitHub ssh://git@ssh.github.com:443/org/deploy.git":                 "https://api.github.com/repos/org/deploy/pulls",
		"GitHub https://github.com/org/deploy https://api.github.com/":       "https://api.github.com/repos/org/deploy/pulls",
		"GitHub https://corp.ghe.com/org/deploy":                             "https://api.corp.ghe.com/repos/org/deploy/pulls",
		"GitHub https://git.example.com/org/deploy.git":                      "https://git.example.com/api/v3/repos/org/deploy/pulls",
		"GitHub git@a.example.com:org/deploy.git https://b.example.com":      "https://b.example.com/api/v3/repos/org/deploy/pulls",
		"GitHub git@example.com:org/deploy.git https://example.com/api/v3":   "https://example.com/api/v3/repos/org/deploy/pulls",
		"GitLab https://example.com/a/b/c.git":                               "https://example.com/api/v4/projects/a%2Fb%2Fc/merge_requests",
		"GitLab https://example.com/lab/a/b.git https://example.com/lab":     "https://example.com/lab/api/v4/projects/a%2Fb/merge_requests",
		"GitLab git@example.com:lab/a/b.git https://example.com/lab/api/v4/": "https://example.com/lab/api/v4/projects/lab%2Fa%2Fb/merge_requests",
		"Gitea http://example.com:3000/tea/org/deploy.git":                   "http://example.com:3000/tea/api/v1/repos/org/deploy/pulls",
		"Gitea git@example.com:org/deploy.git":                               "https://example.com/api/v1/repos/org/deploy/pulls",
	} {
		parts := append(strings.Fields(given), "")
		got, _ := locate(&settings.Git{Repo: parts[1], PullRequest: &settings.PullRequest{Provider: parts[0], URL: parts[2]}})
		assert.Equal(t, want, got, given)
	}
}

// An hour passes by moving the last poll back. Each pool looks once a minute, each at a time of its own.
func TestFiveHundredPullRequestsStayUnderAFifthOfGitHubsLimit(t *testing.T) {
	t.Parallel()
	for busy, most := range map[bool]int{false: 5, true: 1000} {
		server := gitserver.Start(t, "prod/values.yaml", values)
		for range 495 {
			server.Add(gitserver.PullRequest{Head: branchPrefix + "x"})
		}
		if busy {
			// Others change every page all the time.
			server.Intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				r.Header.Del("If-None-Match")
				next.ServeHTTP(w, r)
			}
		}
		o := order(server.Repo, settings.GitHub, "a", "v2")
		h := apiOf(t, o, token)
		for i := range 60 * 495 {
			o.Number = 1 + i%495
			written, err := observePullRequest(t.Context(), o, h)
			require.NoError(t, err)
			require.Equal(t, record.Written{Number: o.Number}, written)
			h.polledAt = h.polledAt.Add(-lastPoll / 495)
		}
		assert.LessOrEqual(t, server.Counted(), most)
	}
}

func TestOpeningPullRequestsStaysWithinWhatPollingLeaves(t *testing.T) {
	h := apiOf(t, order("https://example.com/org/deploy.git", settings.GitHub, "a", "v2"), token)
	h.open = make([]page, 5)
	start, requests := time.Now(), 0
	for h.reserveWrite(start) < time.Hour && requests < 5000 {
		requests += len(h.open) + 2
	}
	assert.Less(t, requests, 1000-720)
}

func TestAServerThatAsksUsToWaitGetsNoMoreRequests(t *testing.T) {
	t.Parallel()
	for prefix, header := range map[string]http.Header{
		"/org/":    {"Retry-After": {"600"}},
		"/api/v3/": {"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {fmt.Sprint(time.Now().Add(10 * time.Minute).Unix())}},
	} {
		server, refused := gitserver.Start(t, "prod/values.yaml", values), atomic.Int64{}
		server.Intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if !strings.HasPrefix(r.URL.Path, prefix) {
				next.ServeHTTP(w, r)
				return
			}
			refused.Add(1)
			for key, value := range header {
				w.Header()[key] = value
			}
			w.WriteHeader(http.StatusForbidden)
		}
		o, b := order(server.Repo, settings.GitHub, "a", "v2"), &branch{}
		h := apiOf(t, o, token)
		for range 3 {
			r := &request{o, t.Context(), make(chan answer, 1)}
			b.answer([]*request{r}, token, h)
			assert.Greater(t, outbound.Wait(withoutCredentials((<-r.answer).err, token), 0), 9*time.Minute, prefix)
		}
		assert.EqualValues(t, 1, refused.Load(), prefix)
	}
}

func TestPoolsThatOneDescriptionCannotNameGetSeveralPullRequests(t *testing.T) {
	t.Parallel()
	server := gitserver.Start(t, "prod/values.yaml", values)
	b := &branch{clones: make(chan struct{}, 1)}
	for i := range 400 {
		o := order(server.Repo, settings.GitHub, "a", "v2")
		o.Pool.Name, o.ID = fmt.Sprintf("%0150d", i), fmt.Sprint(i)
		b.waiting = append(b.waiting, &request{o, t.Context(), make(chan answer, 1)})
	}
	requests := b.waiting
	promoter(t).flush(b, token, apiOf(t, requests[0].Order, token))
	for _, r := range requests {
		a := <-r.answer
		require.NoError(t, a.err)
		assert.Contains(t, server.PullRequests()[a.written.Number-1].Body, orderMark(r.Order))
	}
	assert.Len(t, server.PullRequests(), 2)
}

func TestAServerThatHangsDelaysNoOtherServersCommit(t *testing.T) {
	t.Parallel()
	asked, over := make(chan struct{}, 10), make(chan struct{})
	hanging := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked <- struct{}{}; <-over }))
	defer hanging.Close()
	defer close(over)
	p, changed := promoter(t), make(chan fleet.Key, 10)
	p.Changed = func(pools ...fleet.Key) { changed <- pools[0] }
	for i := range maxClones + 1 {
		stuck := order(fmt.Sprintf("%s/org/%d.git", hanging.URL, i), "", fmt.Sprint(i), "v2")
		p.Set(t.Context(), stuck)
		defer p.Forget(stuck.Pool)
	}
	for range maxClones {
		<-asked
	}
	o := order(gitserver.Start(t, "prod/values.yaml", values).Repo, "", "a", "v2")
	p.Set(t.Context(), o)
	assert.Equal(t, o.Pool, <-changed)
	assert.Equal(t, record.WriteDone, p.Report(o.Pool).Result)
}

func TestACommitHasTheAuthorThatTheHostKnows(t *testing.T) {
	t.Parallel()
	server := gitserver.Start(t, "prod/values.yaml", values)
	o := order(server.Repo, "", "a", "v2")
	o.Git.Author = settings.Author{Name: "Deploy", Email: "deploy@example.com"}
	mustWrite(t, token, o)
	assert.Equal(t, "Deploy deploy@example.com deploy@example.com\n", server.Git("log", "-1", "--format=%an %ae %ce", "main"))
}
