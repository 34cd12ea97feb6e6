package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

// templateEdit changes a template in one way.
type templateEdit struct {
	name  string
	apply func(scene.Spec) scene.Spec
	// onlyOurs is true where the design calls stale what upstream does not.
	onlyOurs bool
}

func templateEdits() []templateEdit {
	edit := func(onlyOurs bool, text string) templateEdit {
		return templateEdit{text, func(spec scene.Spec) scene.Spec { return spec.With("%s", text) }, onlyOurs}
	}
	container := func(text string) templateEdit {
		return templateEdit{text, func(spec scene.Spec) scene.Spec { return spec.WithContainer("%s", text) }, false}
	}
	return []templateEdit{
		container("image: " + scene.Image + ":1.37"),
		container("env: [{name: A, value: b}]"),
		container("env: []"),
		container("args: ['']"),
		container("workingDir: ''"),
		container("tty: false"),
		container("resources: {requests: {cpu: 10m}}"),
		container("resources: {requests: {cpu: '0.010'}}"),
		container("resources: {requests: {memory: '1048576'}}"),
		container("resources: {limits: {}}"),
		container("securityContext: {runAsUser: 0}"),
		container("securityContext: {}"),
		container("ports: [{containerPort: 80}]"),
		edit(false, "podTemplate: {spec: {automountServiceAccountToken: false}}"),
		edit(false, "podTemplate: {spec: {automountServiceAccountToken: true}}"),
		edit(false, "podTemplate: {spec: {terminationGracePeriodSeconds: 0}}"),
		edit(false, "podTemplate: {spec: {volumes: [{name: v, emptyDir: {}}]}}"),
		edit(false, "podTemplate: {spec: {hostnameOverride: box}}"),
		edit(false, "podTemplate: {spec: {nodeSelector: {}}}"),
		edit(false, "podTemplate: {spec: {dnsPolicy: ClusterFirst}}"),
		edit(false, "podTemplate: {metadata: {labels: {}}}"),
		edit(false, "service: true"),
		edit(false, "volumeClaimTemplates: [{metadata: {name: work}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"),
		edit(false, "envVarsInjectionPolicy: Allowed"),
		edit(true, "podTemplate: {metadata: {labels: {team: a}}}"),
		edit(true, "podTemplate: {metadata: {annotations: {checksum/config: b}}}"),
		edit(true, "networkPolicy: {ingress: [{}]}"),
		edit(true, "networkPolicyManagement: Unmanaged"),
	}
}

// Each case has a template with two pools: one that upstream recreates, and one that we only observe.
func TestStalenessAgreesWithWhatUpstreamRecreates(t *testing.T) {
	needsSlow(t)
	// Its 160 pools would hold up the boots of the tests that have short deadlines.
	s := alone(t)
	s.needsPinnedAgentSandbox("lacks the field")
	s.terms.Unfinished = true
	var cases [][]templateEdit
	for _, edit := range templateEdits() {
		cases = append(cases, []templateEdit{edit})
	}
	for all := templateEdits(); len(cases) < 80; {
		rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		cases = append(cases, slices.Clone(all[:2+rand.IntN(2)]))
	}
	base := func() scene.Spec { return pinned().WithContainer("resources: {requests: {cpu: 10m, memory: 1Mi}}") }
	theirs, ours := func(i int) string { return fmt.Sprint("theirs-", i) }, func(i int) string { return fmt.Sprint("ours-", i) }
	var entries []string
	for i := range cases {
		s.putTemplate(ours(i), base())
		s.put(scene.Pool(s.ns, ours(i), ours(i), 1))
		s.put(scene.Recreating(scene.Pool(s.ns, theirs(i), ours(i), 1)))
		entries = append(entries, "mode: Observe, name: "+ours(i))
	}
	s.settings(nil, entries...)
	before := make([]*unstructured.Unstructured, len(cases))
	for i, edits := range cases {
		s.awaitReady(theirs(i), 1)
		s.awaitReady(ours(i), 1)
		s.awaitOpen(ours(i), "")
		before[i] = s.members(theirs(i))[0]
		spec := base()
		for _, edit := range edits {
			spec = edit.apply(spec)
		}
		s.putTemplate(ours(i), spec)
	}
	// Upstream says nothing when it keeps a member. One that it builds from the edited template shows that it has looked.
	for i := range cases {
		s.patch(agentsandbox.Pool, theirs(i), "spec: {replicas: 2}")
	}
	replaced := 0
	for i, edits := range cases {
		s.await(theirs(i)+" to be full", func() bool { return s.count(theirs(i), witness.Ready) == 2 })
		generation := fmt.Sprintf("/%d/", s.get(agentsandbox.Template, ours(i)).GetGeneration())
		st := s.awaitStatus(ours(i), "to have read the edit", func(st status) bool { return strings.Contains(st.Observed.Template, generation) })
		upstream := s.get(agentsandbox.Sandbox, before[i].GetName()) == nil
		var names []string
		onlyOurs := false
		for _, edit := range edits {
			names, onlyOurs = append(names, edit.name), onlyOurs || edit.onlyOurs
		}
		assert.Equal(t, upstream || onlyOurs, st.StaleReplicas == 1, "upstream replaced it: %t, after %q", upstream, names)
		if upstream {
			replaced++
		}
	}
	t.Logf("%d cases, of which upstream replaced %d", len(cases), replaced)
	assert.NotZero(t, replaced)
}
