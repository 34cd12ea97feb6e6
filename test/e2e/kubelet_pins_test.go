package e2e

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

// nodeRegistry is one that the node can pull from.
type nodeRegistry struct {
	*story
	repository string
}

func (s *story) serveImages() nodeRegistry {
	if *busybox == "" {
		s.Skip("needs a registry that the node can reach: run on the node, with -busybox PATH")
	}
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	s.Cleanup(server.Close)
	return nodeRegistry{s, strings.TrimPrefix(server.URL, "http://") + "/agent"}
}

// push makes an image that has a variable BUILD. That of the build "broken" has no `sleep`.
func (r nodeRegistry) push(tag, build string) (digest string) {
	program, err := os.ReadFile(*busybox)
	r.must(err)
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	r.must(archive.WriteHeader(&tar.Header{Name: "bin/sh", Mode: 0o755, Size: int64(len(program))}))
	_, err = archive.Write(program)
	r.must(err)
	if build != "broken" {
		r.must(archive.WriteHeader(&tar.Header{Name: "bin/sleep", Typeflag: tar.TypeSymlink, Linkname: "sh"}))
	}
	r.must(archive.Close())
	config := &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: v1.Config{Env: []string{"PATH=/bin", "BUILD=" + build, "FOR=" + r.ns}}}
	config.RootFS.Type = "layers"
	image, err := mutate.ConfigFile(empty.Image, config)
	r.must(err)
	image, err = mutate.AppendLayers(image, static.NewLayer(files.Bytes(), types.DockerUncompressedLayer))
	r.must(err)
	reference, err := name.NewTag(r.repository + ":" + tag)
	r.must(err)
	r.must(remote.Write(reference, image))
	hash, err := image.Digest()
	r.must(err)
	return hash.String()
}

// expectClaimsToGet turns the pool over, and starts a claim cold. Each must run the same.
func (s *story) expectClaimsToGet(want string) {
	s.Helper()
	s.awaitReady("agent-pool", 2)
	for range 4 {
		assert.Equal(s, want+"\n", s.shell(s.claim("agent-pool").Sandbox.GetName(), "echo $MODE $BUILD $TOKEN"))
	}
}

func TestKubeletWithHelmABadConfigMapAndAMovedTagReachNobody(t *testing.T) {
	s := onKubelet(t)
	images := s.serveImages()
	first := images.push("main", "one")
	s.settings(nil, "name: agent-pool, strategy: {progressDeadlineSeconds: 40}")
	upgrade := "upgrade --install agent CHART --set replicas=2,image.tag=main,image.repository=" + images.repository
	s.helm(upgrade)
	s.awaitOpen("agent-pool", "")
	assert.Contains(t, s.plugin("status agent-pool"), "is pinned to "+first)

	images.push("main", "broken")
	s.expectClaimsToGet("fast one")
	s.plugin("restart agent-pool")
	assert.False(t, s.awaitPhase("agent-pool", v1alpha1.PhaseFailed, "executable file not found").Locked)
	second := images.push("main", "two")
	s.awaitRolled("agent-pool", func() { s.plugin("retry agent-pool") })
	assert.Contains(t, s.plugin("history agent-pool"), second)

	stop := s.stream("agent-pool", 5*time.Second)
	s.helm(upgrade + ",mode=bad")
	t.Log(s.awaitPhase("agent-pool", v1alpha1.PhaseFailed, "ConfigMap agent changes MODE").Message)
	stop()
	s.expectClaimsToGet("fast two")
	s.helm("rollback agent")
	s.plugin("status agent-pool --wait")
}

func TestKubeletWithKustomizeAPrunedConfigMapAndSecretBreakNoClaim(t *testing.T) {
	s := onKubelet(t)
	images := s.serveImages()
	images.push("main", "one")
	kubectl, err := s.Path(s.ctx, "kubectl")
	s.must(err)
	dir := t.TempDir()
	spec := scene.YAML(`podTemplate: {spec: {terminationGracePeriodSeconds: 1, containers: [{name: agent, image: "%s:main", imagePullPolicy: Always,
		command: [sleep, infinity], envFrom: [{configMapRef: {name: config}}, {secretRef: {name: token}}],
		readinessProbe: {exec: {command: [sh, -c, 'test $MODE != bad']}, periodSeconds: 1}}]}}`, images.repository)
	template, err := scene.Object(agentsandbox.Template, "", "agent", spec).MarshalJSON()
	s.must(err)
	sync := func(mode string) {
		for file, text := range map[string]string{
			"template.json": string(template),
			"names.yaml": `nameReference:
- {kind: ConfigMap, fieldSpecs: [{kind: SandboxTemplate, path: spec/podTemplate/spec/containers/envFrom/configMapRef/name}]}
- {kind: Secret, fieldSpecs: [{kind: SandboxTemplate, path: spec/podTemplate/spec/containers/envFrom/secretRef/name}]}`,
			"kustomization.yaml": fmt.Sprintf(`{resources: [template.json], configurations: [names.yaml], labels: [{pairs: {app: agent}}],
  configMapGenerator: [{name: config, literals: [MODE=%s]}], secretGenerator: [{name: token, literals: [TOKEN=for-%[1]s]}]}`, mode),
		} {
			s.must(os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600))
		}
		result := s.run(s.command(kubectl, "apply", "-n", s.ns, "-k", dir, "--prune", "-l", "app=agent",
			"--prune-allowlist", "core/v1/ConfigMap", "--prune-allowlist", "core/v1/Secret"))
		require.Zero(t, result.code, result.err)
		t.Log(result.out)
	}
	sync("fast")
	s.guardedPool("agent-pool", "agent", "agent-live", 2)
	s.settings(nil, "name: agent-pool, strategy: {progressDeadlineSeconds: 40}")
	s.awaitOpen("agent-pool", "")

	sync("bad")
	images.push("main", "two")
	s.awaitPhase("agent-pool", v1alpha1.PhaseWaiting, "changes MODE")
	s.expectClaimsToGet("fast one for-fast")
	t.Log(s.awaitPhase("agent-pool", v1alpha1.PhaseFailed, "Readiness probe failed").Message)
	s.expectClaimsToGet("fast one for-fast")

	s.awaitRolled("agent-pool", func() { sync("careful") })
	s.expectClaimsToGet("careful two for-careful")
	s.awaitRolled("agent-pool", func() { sync("fast") })
	s.expectClaimsToGet("fast one for-fast")
}
