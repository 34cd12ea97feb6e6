package revision

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

const readsEverything = `podTemplate: {spec: {
  imagePullSecrets: [{name: pull}],
  initContainers: [{name: init, image: "init:1", envFrom: [{configMapRef: {name: whole, optional: true}}, {secretRef: {name: from}}]}],
  containers: [{name: agent, image: "agent:main",
    env: [{name: B, valueFrom: {configMapKeyRef: {name: keyed, key: b, optional: true}}}, {name: A, valueFrom: {configMapKeyRef: {name: keyed, key: a}}},
          {name: C, valueFrom: {configMapKeyRef: {name: whole, key: c, optional: true}}}, {name: D, valueFrom: {secretKeyRef: {name: keyed, key: d}}}],
    volumeMounts: [{name: file, mountPath: /f, subPath: app.yaml}, {name: folder, mountPath: /g, subPath: x}, {name: folder, mountPath: /h}]}],
  volumes: [{name: file, configMap: {name: file}}, {name: folder, secret: {secretName: folder}},
    {name: p, projected: {sources: [{configMap: {name: projected, items: [{key: k, path: p}]}}, {secret: {name: projected}}]}},
    {name: csi, csi: {driver: d, nodePublishSecretRef: {name: csi}}}, {name: ceph, cephfs: {secretRef: {name: ceph}}}]}}`

func specFrom(t *testing.T, text string) (spec tree.Map) {
	require.NoError(t, yaml.Unmarshal([]byte(text), &spec))
	return spec
}

func TestEveryWayToNameAConfigMapOrSecretIsFound(t *testing.T) {
	var found, optional []string
	for _, read := range References(specFrom(t, readsEverything)) {
		found = append(found, read.String())
		if read.Optional {
			optional = append(optional, read.Name)
		}
	}
	assert.ElementsMatch(t, []string{
		"ConfigMap/keyed (a, b)", "ConfigMap/whole", "ConfigMap/file (app.yaml)", "ConfigMap/projected (k)",
		"Secret/keyed (d)", "Secret/from", "Secret/pull", "Secret/folder", "Secret/projected", "Secret/csi", "Secret/ceph",
	}, found)
	assert.Equal(t, []string{"whole"}, optional)
}

func TestOnlyPinsThatWereNotFoundMakeANewRevision(t *testing.T) {
	spec := specFrom(t, readsEverything)
	written := func(pins Pins) Template {
		object := &unstructured.Unstructured{Object: tree.Map{"spec": pins.Apply(spec)}}
		object.SetAnnotations(map[string]string{v1alpha1.PinsAnnotation: pins.Annotation()})
		assert.Equal(t, spec, PinsOf(object).Remove(tree.Object(object.Object, "spec")))
		return Of(object)
	}
	bare, keyed := written(nil), Reference{Kind: v1alpha1.KindConfigMap, Name: "keyed"}
	for name, c := range map[string]struct {
		pin  v1alpha1.Pin
		same bool
	}{
		"data as found":    {ConfigMapPin(keyed, "0123456789", true), true},
		"other data":       {ConfigMapPin(keyed, "0123456789", false), false},
		"a standby":        {SecretPin("keyed", "live"), true},
		"a digest, found":  {v1alpha1.Pin{Kind: v1alpha1.KindImage, Name: "init:1", To: "sha256:1", AsFound: true}, true},
		"a digest, booted": {v1alpha1.Pin{Kind: v1alpha1.KindImage, Name: "init:1", To: "sha256:1"}, false},
	} {
		pinned := written(Pins{c.pin})
		assert.NotEqual(t, bare.Builds, pinned.Builds, name)
		assert.Equal(t, []bool{c.same, c.same}, []bool{pinned.Fingerprint == bare.Fingerprint, pinned.Digest == bare.Digest}, name)
		assert.Equal(t, c.same, pinned.Sum == bare.Sum || pinned.UnpinnedSum == bare.Sum, name)
		assert.Equal(t, []string{bare.Name, bare.Images}, []string{pinned.Name, pinned.Images}, name)
	}
}

func TestADigestIsTakenOnlyWhereAnyNodeCanPullIt(t *testing.T) {
	const oneArchitecture = "nodeSelector: {kubernetes.io/arch: arm64}, "
	for name, c := range map[string]struct{ spec, container, status, digest string }{
		"containerd":          {"", "image: agent", "imageID: docker.io/library/agent@sha256:1", "sha256:1"},
		"Docker":              {"", "image: agent", "imageID: 'docker-pullable://agent@sha256:1'", "sha256:1"},
		"a mirror's webhook":  {"", "image: mirror.example/agent", "imageID: mirror.example/agent@sha256:1", "sha256:1"},
		"CRI-O on one":        {oneArchitecture, "image: agent", "imageID: agent@sha256:1, containerID: 'cri-o://1'", "sha256:1"},
		"CRI-O on any":        {"", "image: agent", "imageID: agent@sha256:1, containerID: 'cri-o://1'", ""},
		"loaded into kind":    {"", "image: agent", "imageID: docker.io/library/import-2026-01-01@sha256:1", ""},
		"in no registry":      {"", "image: agent", "imageID: 'sha256:1'", ""},
		"never to be pulled":  {"", "image: agent, imagePullPolicy: Never", "imageID: agent@sha256:1", ""},
		"not reported at all": {"", "image: agent", "ready: true", ""},
	} {
		var pod corev1.Pod
		text := "{spec: {" + c.spec + "containers: [{name: c, " + c.container + "}]}, status: {containerStatuses: [{name: c, " + c.status + "}]}}"
		require.NoError(t, yaml.Unmarshal([]byte(text), &pod))
		pin := BootedBy(&pod, specFrom(t, "podTemplate: {spec: {containers: [{name: c, image: agent}]}}"))["agent"].Pin(v1alpha1.Pin{})
		assert.Equal(t, c.digest, pin.To, name)
		assert.Equal(t, c.digest == "", pin.Note != "", name)
	}
}
