package e2e

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/promote"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/publish"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/gitserver"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

// images is a repository in a registry on loopback.
type images struct {
	*story
	repository string
	down       atomic.Bool
}

func (s *story) startRegistry() *images {
	i, serve := &images{story: s}, registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if i.down.Load() {
			w.WriteHeader(http.StatusTooManyRequests)
		} else {
			serve.ServeHTTP(w, r)
		}
	}))
	s.Cleanup(server.Close)
	i.repository = server.Listener.Addr().String() + "/agent"
	return i
}

func (i *images) push(tag string) (digest string) {
	image, err := random.Image(16, 1)
	i.must(err)
	reference, err := name.NewTag(i.repository + ":" + tag)
	i.must(err)
	i.must(remote.Write(reference, image))
	hash, err := image.Digest()
	i.must(err)
	return hash.String()
}

func (i *images) followed(what string) tree.Map {
	template := revision("", nil)
	template["image"] = scene.YAML("{repository: %q, follow: {%s, interval: 1s}}", i.repository, what)
	return template
}

func (s *story) putOwnSecret(key, value string) {
	s.put(&unstructured.Unstructured{Object: scene.YAML("{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: %s}, stringData: {%s: %q}}", v1alpha1.DefaultNamespace, s.ns, key, value)})
}

func TestAPushedImageGoesThroughStagingAndAPullRequestToProduction(t *testing.T) {
	needsSlow(t)
	s := alone(t)
	images, gitea := s.startRegistry(), s.startGitea()
	values := fmt.Sprintf("# Production.\nreplicas: 2\nimage:\n  repository: %s\n  tag: '1.4.0' # promoted\n", images.repository)
	gitea.addFile("values.yaml", values)
	gitea.call("POST", "branch_protections", tree.Map{"rule_name": "main"})
	apply := func(verb string) {
		file := filepath.Join(t.TempDir(), "values.yaml")
		s.must(os.WriteFile(file, gitea.call("GET", "raw/values.yaml", nil), 0o600))
		s.helm(verb + " agent CHART -f " + file)
	}
	configure := func(more string) {
		s.settings(templates{"agent": images.followed(`semver: ">=1.4 <2"`)}, "name: staging, template: agent, templateName: staging, replicas: 1", fmt.Sprintf(
			`name: agent-pool, after: {pools: [staging]}, git: {repo: "%s/team/deploy.git", secretName: %s, updates: [{file: values.yaml, key: image.tag, value: Tag}], %s}`, gitea.url, s.ns, more))
	}
	s.putOwnSecret("password", gitea.token)
	images.push("1.4.0")
	apply("install")
	configure("")
	s.awaitOpen("agent-pool", "")
	version := s.catchUp()

	images.push("1.5.0")
	s.awaitPhase("agent-pool", v1alpha1.PhaseFailed, "if the branch is protected, set git.pullRequest")
	configure("pullRequest: {provider: Gitea}")
	s.awaitPhase("agent-pool", v1alpha1.PhaseWaiting, "agent:1.5.0 is being promoted")
	s.kill()
	s.awaitPhase("agent-pool", v1alpha1.PhaseWaiting, "waits for the merge of "+gitea.url+"/team/deploy/pulls/1")

	digest := images.push("1.6.0")
	s.awaitStatus("staging", "to roll", func(st status) bool { return st.TargetRevision == "1.6.0" })
	s.kill()
	s.awaitPhase("agent-pool", v1alpha1.PhaseWaiting, "/pulls/2")
	assert.Contains(t, s.plugin("history staging"), "agent:1.6.0@"+digest)
	gitea.call("PATCH", "pulls/2", tree.Map{"state": "closed"})
	s.awaitPhase("agent-pool", v1alpha1.PhaseFailed, "/pulls/2 was closed")
	s.plugin("retry agent-pool")
	s.awaitPhase("agent-pool", v1alpha1.PhaseWaiting, "/pulls/3")
	gitea.merge(3)
	s.kill()
	s.awaitPhase("agent-pool", v1alpha1.PhaseWaiting, "waits for that to be applied")
	assert.Zero(t, s.since(version, "agent-pool").closed, "the lock is open while Git has yet to be applied")

	s.expectRoll("agent-pool", func() { apply("upgrade") })
	assert.True(t, s.awaitOpen("agent-pool", "").Promotion.Arrived)
	assert.Regexp(t, "^1.6.0-", s.status("agent-pool").Revision)
	assert.Equal(t, strings.Replace(values, "1.4.0", "1.6.0", 1), string(gitea.call("GET", "raw/values.yaml", nil)))
	assert.Equal(t, []string{"closed", "closed", "closed"}, gitea.states())
	s.expectNotLogged(gitea.token)
	assert.NotContains(t, fmt.Sprint(s.record().Events), gitea.token)
}

func TestAFollowedTagOutlivesItsRegistryAndAnUndoPinsTheOlderDigest(t *testing.T) {
	s := alone(t)
	images := s.startRegistry()
	awaitFailing := func(want float64) {
		s.poll("the metric", func() bool {
			return slices.Equal(s.scrape(publish.MetricPrefix+"follow_failing"), []float64{want})
		})
	}
	s.manage(images.followed("tag: main"), "replicas: 1, verify: [{name: gate, timeout: 1s, "+gate+"}]")
	s.openGate()
	s.awaitPhase("pool", v1alpha1.PhaseWaiting, "image.follow has found no image yet: the tag main cannot be read")
	good := images.push("main")
	first := s.awaitOpen("pool", "main-"+good[7:17]).Revision

	s.remove(snapshot.ConfigMapKind, "gate")
	images.push("main")
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "The pool is on "+first)
	images.down.Store(true)
	s.kill()
	awaitFailing(1)
	images.down.Store(false)
	awaitFailing(0)
	assert.Equal(t, []any{v1alpha1.PhaseFailed, 2}, []any{s.status("pool").Phase, s.status("pool").Rollouts}, "what has failed is not tried again")

	assert.Contains(t, s.plugin("undo pool --dry-run"), "digest: "+good+" follow:")
	s.plugin("undo pool")
	s.awaitOpen("pool", first)
	var fixed string
	s.expectNoRoll("pool", func() { fixed = images.push("main") })
	s.manage(images.followed("tag: main"), "replicas: 1")
	assert.Equal(t, first, s.awaitOpen("pool", "main-"+fixed[7:17]).History[1].Revision.Name, "following goes on, and not with the image that was undone")
}

func (s *story) application(source string) {
	dir, err := s.Source(s.ctx, "argo-cd", "github.com/argoproj/argo-cd/v3")
	s.must(err)
	s.must(s.ApplyFiles(s.ctx, filepath.Join(dir, "manifests", "crds", "application-crd.yaml")))
	s.create("{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: prod}, spec: {project: default, destination: {}, source: {repoURL: unused, %s}}}", source)
}

func (s *story) authorize() {
	s.patch(promote.ApplicationKind, "prod", "metadata: {annotations: {%s: 'other/pool, %s/pool'}}", v1alpha1.AuthorizedPoolsAnnotation, s.ns)
}

func (s *story) awaitSyncRequest() (application *unstructured.Unstructured) {
	s.poll("a request to sync", func() bool {
		application, _ = s.Client.Find(s.ctx, promote.ApplicationKind, s.ns, "prod")
		return tree.Text(application.Object, "operation", "initiatedBy", "username") == v1alpha1.ModuleName
	})
	return application
}

// stageBefore has a watched pool follow a staging pool, which then passes the tag 1.37.
func (s *story) stageBefore(entry string) {
	s.putTemplate("agent", scene.NewSpec("rev-1"))
	s.put(scene.Pool(s.ns, "pool", "agent", 1))
	s.settings(templates{"agent": revision("staged", plain().Tag("1.37"))}, "name: staging, template: agent, templateName: staging, replicas: 0", "name: pool, after: {pools: [staging]}, "+entry)
}

func TestOnlyAnApplicationThatNamesThePoolIsWritten(t *testing.T) {
	s := together(t)
	s.application("kustomize: {images: ['other:1', 'agent:1']}")
	s.stageBefore(fmt.Sprintf("argoCD: {namespace: %s, name: prod, updates: [{kustomizeImage: agent}, {helmParameter: image.tag, value: Tag}]}", s.ns))
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "does not name this pool")
	s.authorize()
	source := tree.Object(s.awaitSyncRequest().Object, "spec", "source")
	assert.Equal(t, scene.YAML("{repoURL: unused, kustomize: {images: ['other:1', 'agent=%s:1.37']}, helm: {parameters: [{name: image.tag, value: '1.37', forceString: true}]}}", scene.Image), source)
	s.awaitPhase("pool", v1alpha1.PhaseWaiting, "waits for Argo CD to sync")
	assert.Contains(t, s.plugin("diff pool"), "busybox:1.37 The pool has: "+scene.Image+":1.36")

	s.patch(promote.ApplicationKind, "prod", "{operation: null, status: {health: {status: Degraded}, sync: {status: Synced}}}")
	s.putTemplate("agent", scene.NewSpec("rev-2").Tag("1.37"))
	s.awaitOpen("pool", "rev-2")
	st := s.awaitStatus("pool", "to have the Application's health", func(st status) bool { return st.Health.Status == v1alpha1.Unhealthy })
	assert.Equal(t, []any{v1alpha1.PhaseSteady, []string{"Application " + s.ns + "/prod is Degraded and Synced"}}, []any{st.Phase, st.Health.Issues})
}

func TestACommitIsFollowedByASync(t *testing.T) {
	s := together(t)
	server := gitserver.Start(t, "kustomization.yaml", "images:\n- name: agent\n")
	s.application("path: .")
	s.authorize()
	s.putOwnSecret("password", gitserver.Token)
	s.stageBefore(fmt.Sprintf("git: {repo: %q, secretName: %s, updates: [{file: ./kustomization.yaml, kustomizeImage: agent}]}, argoCD: {namespace: %[2]s, name: prod}", server.Repo, s.ns))
	s.awaitSyncRequest()
	assert.Equal(t, "images:\n- name: agent\n  newTag: \"1.37\"\n", server.Git("show", "main:kustomization.yaml"))
	s.awaitPhase("pool", v1alpha1.PhaseWaiting, "is in commit "+server.Git("rev-parse", "main")[:10])
}
