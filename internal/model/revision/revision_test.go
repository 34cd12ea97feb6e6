package revision

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// edit is YAML to add to a template's container, pod, podTemplate, spec and metadata.
type edit struct{ container, pod, podTemplate, spec, metadata string }

func (e edit) template(t *testing.T) Template {
	object := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, "{metadata: {name: t, %s}, spec: {podTemplate: {spec: {containers: [{name: a, %s}], %s}, %s}, %s}}",
		e.metadata, e.container, e.pod, e.podTemplate, e.spec), &object.Object))
	return Of(object)
}

func TestWhatMakesANewRevision(t *testing.T) {
	for name, c := range map[string]struct {
		from, to edit
		differs  bool
	}{
		"the image":                    {edit{}, edit{container: "image: b"}, true},
		"a pod annotation":             {edit{}, edit{podTemplate: "metadata: {annotations: {checksum/config: b}}"}, true},
		"an empty pod label":           {edit{}, edit{podTemplate: "metadata: {labels: {a: ''}}"}, true},
		"a volume claim":               {edit{}, edit{spec: "volumeClaimTemplates: [{metadata: {name: a}}]"}, true},
		"a field newer than our types": {edit{pod: "newer: 1"}, edit{pod: "newer: 0"}, true},
		"a zero that means something":  {edit{container: "securityContext: {}"}, edit{container: "securityContext: {runAsUser: 0}"}, true},
		"a first network policy":       {edit{}, edit{spec: "networkPolicy: {}"}, true},

		"a first policy beside an own DNS policy": {edit{pod: "dnsPolicy: Default"}, edit{pod: "dnsPolicy: Default", spec: "networkPolicy: {}"}, false},
		"the rules of a policy":                   {edit{spec: "networkPolicy: {}"}, edit{spec: "networkPolicy: {ingress: [{}]}"}, false},
		"the template's own labels":               {edit{}, edit{metadata: "labels: {a: b}"}, false},
		"a quantity's spelling":                   {edit{container: "resources: {limits: {cpu: '0.5', memory: 1Ki}}"}, edit{container: "resources: {limits: {cpu: 500m, memory: 1024}}"}, false},
		"empty values":                            {edit{}, edit{container: "env: [], tty: false, resources: {}", podTemplate: "metadata: {}"}, false},
		"upstream's default, spelt out":           {edit{}, edit{pod: "automountServiceAccountToken: false"}, false},
	} {
		assert.Equal(t, c.differs, c.from.template(t).Fingerprint != c.to.template(t).Fingerprint, name)
	}
}

func TestARevisionIsNamedByItsAnnotationItsMarkerOrItsFingerprint(t *testing.T) {
	const marker = "env: [{name: TEMPLATE_REVISION, value: marked}]"
	assert.Equal(t, "given", edit{container: marker, metadata: "annotations: {sandbox.deckhouse.io/revision: given}"}.template(t).Name)
	assert.Equal(t, "marked", edit{container: marker}.template(t).Name)
	// Clusters hold these. Were they to change, an upgrade would lock every pool.
	plain := edit{}.template(t)
	assert.Equal(t, []string{"12ac47831f", "12ac47831faecbc13faf1d0cb5e5af29", "c82e74e9e3a0679944d4ab18c56a2890"}, []string{plain.Name, plain.Fingerprint, plain.Digest})
}

func TestJudge(t *testing.T) {
	live := edit{container: "image: new"}.template(t)
	member := func(from Template, hash, image string) *unstructured.Unstructured {
		object := &unstructured.Unstructured{}
		object.SetLabels(map[string]string{agentsandbox.TemplateRefHashLabel: agentsandbox.Hash("t"), agentsandbox.TemplateHashLabel: hash})
		object.Object["spec"] = runtime.DeepCopyJSON(from.Builds)
		tree.Objects(object.Object, "spec", "podTemplate", "spec", "containers")[0]["image"] = image
		return object
	}
	mirror := BuiltOf(member(live, "", "mirror/new")).Fingerprint
	for name, c := range map[string]struct {
		member            *unstructured.Unstructured
		admitted, earlier string
		current           bool
	}{
		"built from it":                      {member(live, live.hash, "new"), "", "", true},
		"upstream's hashes have changed":     {member(live, "other", "new"), "", "", true},
		"a webhook has changed it":           {member(live, live.hash, "mirror/new"), "", "", true},
		"both, and admission explains it":    {member(live, "other", "mirror/new"), mirror, "", true},
		"both, and it has been judged":       {member(live, "other", "mirror/new"), "", live.Fingerprint, true},
		"both, and nothing explains it":      {member(live, "other", "mirror/new"), "", "", false},
		"built from another, with a webhook": {member(live, "other", "mirror/old"), mirror, "", false},
	} {
		built := BuiltOf(c.member)
		judge := Judge{Live: &live, Admitted: c.admitted}
		if c.earlier != "" {
			judge.Earlier = []v1alpha1.MemberKind{{Kind: built.Kind(), Fingerprint: c.earlier}}
		}
		fingerprint, certain := judge.Fingerprint(built)
		assert.Equal(t, []bool{c.current, c.current}, []bool{fingerprint == live.Fingerprint, certain}, name)
	}
}
