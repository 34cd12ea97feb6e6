package promote

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/gitrepo"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/gitserver"
)

const values = "# Production.\na: {tag: v1}\nb:\n  tag: 'v1' # pinned\n"

var token = kube.Credentials{"password": []byte(gitserver.Token + "\n")}

// order is for the pool that has a key of its own name in prod/values.yaml.
func order(repo, provider, pool, tag string) Order {
	o := Order{Pool: fleet.Key{Namespace: "prod", Name: pool}, Path: "pools[0]", Promotion: record.Promotion{ID: pool + tag, Image: "example.com/agent:" + tag}}
	o.Git = &settings.Git{Repo: repo, Branch: "main", SecretName: "git", Updates: []settings.FileUpdate{{File: "prod/values.yaml", Key: pool + ".tag", Update: settings.Update{Value: "Tag"}}}}
	if provider != "" {
		o.Git.PullRequest = &settings.PullRequest{Provider: provider}
	}
	return o
}

// apiOf remembers nothing of earlier calls, as after a restart.
func apiOf(t *testing.T, o Order, credentials kube.Credentials) *host {
	h, err := (&Promoter{hosts: map[string]*host{}}).hostOf(o.Git, credentials)
	require.NoError(t, err)
	return h
}

func writeAnew(t *testing.T, orders []Order, credentials kube.Credentials) (map[string]answer, error) {
	return write(t.Context(), orders, credentials, apiOf(t, orders[0], credentials))
}

func mustWrite(t *testing.T, credentials kube.Credentials, orders ...Order) record.Written {
	t.Helper()
	answers, err := writeAnew(t, orders, credentials)
	require.NoError(t, err)
	require.NoError(t, answers[orders[0].ID].err)
	return answers[orders[0].ID].written
}

func TestOneCommitOverEitherTransportAndNoSecond(t *testing.T) {
	t.Parallel()
	for _, overSSH := range []bool{false, true} {
		server := gitserver.Start(t, "prod/values.yaml", values, "README", "stays")
		server.Commit("later", "so that the clone is shallow")
		repo, credentials := server.Repo, token
		if overSSH {
			repo, credentials = server.StartSSH()
		}
		first := mustWrite(t, credentials, order(repo, "", "a", "v2"), order(repo, "", "b", "v2"))
		assert.Equal(t, first, mustWrite(t, credentials, order(repo, "", "b", "v2")))
		assert.Equal(t, []string{"Promote agent:v2 to prod/a and 1 more", "by hand", "by hand"}, server.Log("main"))
		assert.Equal(t, strings.ReplaceAll(values, "v1", "v2"), server.Git("show", first.Commit+":prod/values.yaml"))
		assert.Equal(t, "prod/values.yaml\n", server.Git("diff", "--name-only", "main~", "main"))
		server.Git("fsck", "--strict")
	}
}

func promoter(t *testing.T) *Promoter {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "ours", Name: "git"}, Data: token}
	return &Promoter{Client: &kube.Client{WithWatch: fake.NewClientBuilder().WithObjects(secret).Build()}, Namespace: "ours", Log: slog.New(slog.NewTextHandler(t.Output(), nil))}
}

func TestPoolsOfOneTurnShareACommitThroughALostRaceAndALostAnswer(t *testing.T) {
	t.Parallel()
	server, pushes := gitserver.Start(t, "prod/values.yaml", values), 0
	server.Intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/git-receive-pack") {
			next.ServeHTTP(w, r)
			return
		}
		if pushes++; pushes == 1 {
			server.Commit("theirs", "was first")
			next.ServeHTTP(w, r)
			return
		}
		next.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusBadGateway)
	}
	p, changed := promoter(t), make(chan fleet.Key, 10)
	p.Changed = func(pools ...fleet.Key) { changed <- pools[0] }
	for _, pool := range []string{"a", "absent", "b"} {
		p.Set(t.Context(), order(server.Repo, "", pool, "v2"))
	}
	for range 3 {
		if pool := <-changed; pool.Name == "absent" {
			assert.Equal(t, record.Written{Result: record.WriteFailed, Error: "pools[0].git: updates[0]: prod/values.yaml: it has no key absent.tag: add it, or correct the setting"}, p.Report(pool).Written)
		} else {
			assert.Equal(t, record.Written{Result: record.WriteDone, Commit: strings.TrimSpace(server.Git("rev-parse", "main"))}, p.Report(pool).Written)
		}
	}
	assert.Equal(t, []string{"Promote agent:v2 to prod/a and 1 more", "by hand", "by hand"}, server.Log("main"))
}

func TestBadInputNamesTheFixAndWritesNothing(t *testing.T) {
	t.Parallel()
	server := gitserver.Start(t, "prod/values.yaml", values, "link.yaml", "-> ../outside", "large.yaml", strings.Repeat("#", gitrepo.MaxFileBytes+1))
	overSSH, keys := server.StartSSH()
	require.NoError(t, os.WriteFile(filepath.Join(server.Dir, "hooks", "pre-receive"), []byte("#!/bin/sh\nexit 1\n"), 0o700))
	for says, spoil := range map[string]func(*settings.Git, kube.Credentials){
		"correct git.repo":              func(g *settings.Git, _ kube.Credentials) { g.Repo += "x" },
		"has no branch other":           func(g *settings.Git, _ kube.Credentials) { g.Branch = "other" },
		"has no such file":              func(g *settings.Git, _ kube.Credentials) { g.Updates[0].File = "prod" },
		"symbolic link":                 func(g *settings.Git, _ kube.Credentials) { g.Updates[0].File = "link.yaml" },
		"larger than 1 MiB":             func(g *settings.Git, _ kube.Credentials) { g.Updates[0].File = "large.yaml" },
		"has no digest":                 func(g *settings.Git, _ kube.Credentials) { g.Updates[0].Value = "Digest" },
		"put credentials that may push": func(_ *settings.Git, c kube.Credentials) { c["password"] = []byte("mistyped") },
		"if the branch is protected":    func(*settings.Git, kube.Credentials) {},
		"SSH needs a private key":       func(g *settings.Git, _ kube.Credentials) { g.Repo = overSSH },
		"ssh-keyscan":                   func(g *settings.Git, c kube.Credentials) { g.Repo, c["identity"] = overSSH, keys["identity"] },
	} {
		o, credentials := order(server.Repo, "", "a", "v2"), maps.Clone(token)
		spoil(o.Git, credentials)
		answers, err := writeAnew(t, []Order{o}, credentials)
		err = withoutCredentials(cmp.Or(err, answers[o.ID].err), credentials)
		require.ErrorContains(t, err, says)
		assert.ErrorAs(t, err, &gitrepo.Refusal{}, says)
		assert.NotContains(t, err.Error(), credentials.Text("password"))
	}
	assert.Len(t, server.Log("main"), 1)
}

func TestAPasswordThatAServerEchoesIsLeftOut(t *testing.T) {
	t.Parallel()
	server := gitserver.Start(t, "prod/values.yaml", values)
	server.Intercept = func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Error(w, r.Header.Get("Authorization")+" "+gitserver.Token, http.StatusInternalServerError)
	}
	_, err := writeAnew(t, []Order{order(server.Repo, "", "a", "v2")}, token)
	assert.NotRegexp(t, gitserver.Token+`|Basic \w`, withoutCredentials(err, token).Error())
	assert.EqualError(t, withoutCredentials(fmt.Errorf("bad %s", gitserver.Token), token), "bad ***")
}

func TestTwoPoolsCannotFightOverOneValue(t *testing.T) {
	t.Parallel()
	server := gitserver.Start(t, "prod/values.yaml", values)
	first, second := order(server.Repo, "", "a", "v2"), order(server.Repo, "", "b", "v3")
	second.Git = first.Git
	answers, err := writeAnew(t, []Order{first, second}, token)
	require.NoError(t, err)
	assert.ErrorContains(t, answers[second.ID].err, "pool prod/a sets the same value")
	assert.Contains(t, server.Git("show", "main:prod/values.yaml"), "v2")
}

func TestARepositoryPastTheLimitIsRefused(t *testing.T) {
	t.Parallel()
	// Zeros are quick to commit, and the server sends them at their full size.
	server := gitserver.Start(t, "prod/values.yaml", values, "zeros", strings.Repeat("\x00", gitrepo.MaxCloneBytes+1))
	server.Git("config", "pack.compression", "0")
	_, err := writeAnew(t, []Order{order(server.Repo, "", "a", "v2")}, token)
	assert.ErrorContains(t, err, "larger than 100 MiB")
}

func TestAPullRequestsLife(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{settings.GitHub, settings.GitLab} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			server := gitserver.Start(t, "prod/values.yaml", values)
			server.AddFromDeletedFork()
			a, b := order(server.Repo, provider, "a", "v2"), order(server.Repo, provider, "b", "v2")
			states := func() (all []string) {
				for _, request := range server.PullRequests()[1:] {
					all = append(all, request.State)
				}
				return all
			}
			look := func(o Order) record.Written {
				written, err := observePullRequest(t.Context(), o, apiOf(t, o, token))
				require.NoError(t, err)
				return written
			}

			// The branch is pushed, and the pull request is not opened. Then it is, and the answer is lost.
			for _, opens := range []bool{false, true} {
				server.Intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
					if r.Method != http.MethodPost || !strings.HasPrefix(r.URL.Path, "/api/") {
						next.ServeHTTP(w, r)
						return
					}
					if w.WriteHeader(http.StatusBadGateway); opens {
						next.ServeHTTP(httptest.NewRecorder(), r)
					}
				}
				_, err := writeAnew(t, []Order{a, b}, token)
				require.ErrorContains(t, err, "opening a pull request")
			}
			a.Written, b.Written = mustWrite(t, token, a), mustWrite(t, token, b)
			server.Intercept = nil
			assert.Equal(t, []any{2, a.Written, a.Written, []string{"open"}}, []any{a.Number, b.Written, look(a), states()})
			assert.Equal(t, []int{1, 2}, []int{len(server.Log("main")), len(server.Log(server.PullRequests()[1].Head))})

			newer := order(server.Repo, provider, "a", "v3")
			newer.Written = mustWrite(t, token, newer)
			assert.Equal(t, []string{"closed", "open"}, states())
			assert.Zero(t, look(b), "the other pool starts over")
			b.Written = mustWrite(t, token, b)

			if provider == settings.GitLab {
				server.End(newer.Number, "locked")
				assert.Equal(t, newer.Written, look(newer), "it is being merged")
			}
			server.End(newer.Number, "merged")
			server.End(b.Number, "closed")
			assert.Equal(t, []any{strings.TrimSpace(server.Git("rev-parse", "main")), true}, []any{look(newer).Commit, look(b).Result == record.WriteClosed})
			assert.Equal(t, b.Written, mustWrite(t, token, b), "a restart does not open a closed one again")

			mustWrite(t, token, order(server.Repo, provider, "b", "v4"))
			assert.NotEmpty(t, mustWrite(t, token, order(server.Repo, provider, "b", "v1")).Commit, "the previous stage has gone back")
			assert.Equal(t, []string{"closed", "merged", "closed", "closed"}, states())
		})
	}
}

func TestAnApplicationsHealthAsAPools(t *testing.T) {
	for status, want := range map[string]v1alpha1.HealthStatus{
		"Healthy Synced": "", "Healthy OutOfSync": v1alpha1.Progressing, "Progressing Synced": v1alpha1.Progressing, "Degraded Synced": v1alpha1.Unhealthy, " ": v1alpha1.Unknown,
	} {
		health, synced, _ := strings.Cut(status, " ")
		application := &unstructured.Unstructured{Object: tree.Map{"status": tree.Map{"health": tree.Map{"status": health}, "sync": tree.Map{"status": synced}}}}
		assert.Equal(t, want, healthOf(application).Status, status)
	}
}
