package e2e

import (
	"fmt"
	"maps"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

// templates are the settings' templates.
type templates map[string]tree.Map

// revision is a template of the settings. The revision may be empty, and the spec nil.
func revision(name string, spec scene.Spec) tree.Map {
	if spec == nil {
		spec = plain()
	}
	template := tree.Map{"spec": tree.Map(spec)}
	if name != "" {
		template["revision"] = name
	}
	return template
}

func plain() scene.Spec { return scene.NewSpec("") }

// endless is a revision whose sandboxes take longer to boot than any test, which holds a roll at its first wave.
func endless() scene.Spec { return scene.NewSpec("rev-2").Boot("1h") }

// pinned skips the scheduler, which would wait for volumes that nothing provides here.
func pinned() scene.Spec {
	return plain().With("podTemplate: {spec: {nodeName: %s}}", cluster.NodeName)
}

// gate is a step's body that passes once openGate has been called.
const gate = "fields: [{object: {apiVersion: v1, kind: ConfigMap, name: gate}, path: .data.open, value: true}]"

func (s *story) openGate() {
	s.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: gate}, data: {open: 'true'}}")
}

func job(tag, boot, more string) string {
	return fmt.Sprintf("job: {spec: {template: {metadata: {annotations: {%s: %s}}, spec: {containers: [{name: check, image: '%s:%s'}]}}}, %s}",
		cluster.BootAnnotation, boot, scene.Image, tag, more)
}

// settings replaces the story's part. Each entry is the inside of a YAML map, in the story's namespace unless it says otherwise.
// A pool is let go or deleted as soon as its entry is gone, unless that has a deletionDelay.
func (s *story) settings(all templates, entries ...string) {
	s.Helper()
	part := tree.Map{}
	maps.Copy(part, s.general)
	named, pools := tree.Map{}, []any{}
	for key, template := range all {
		named[s.ns+"-"+key] = template
	}
	for _, text := range entries {
		entry := scene.YAML("{%s}", text)
		if entry["namespace"] == nil && entry["namespaceSelector"] == nil {
			entry["namespace"] = s.ns
		}
		if key := tree.Text(entry, "template"); key != "" {
			entry["template"] = s.ns + "-" + key
			if entry["templateName"] == nil {
				entry["templateName"] = key
			}
		}
		if entry["deletionDelay"] == nil && !s.onlyReleasedSettings {
			entry["deletionDelay"] = "0s"
		}
		pools = append(pools, entry)
	}
	part["templates"], part["pools"] = named, pools
	s.must(s.edit(s.ctx, func() { s.parts[s.ns] = part }))
}

// manage makes "pool", built from "agent", the story's only entry.
func (s *story) manage(template tree.Map, more string) {
	s.Helper()
	s.settings(templates{"agent": template}, "name: pool, template: agent, "+more)
}

// givenManaged is a managed pool that is open at rev-1.
func (s *story) givenManaged(more string) {
	s.Helper()
	s.manage(revision("rev-1", nil), more)
	s.awaitOpen("pool", "rev-1")
}

// givenWatched is someone else's pool that is full, and open at the spec's revision.
func (s *story) givenWatched(spec scene.Spec, replicas int, more string) {
	s.Helper()
	s.putTemplate("agent", spec)
	s.put(scene.Pool(s.ns, "pool", "agent", replicas))
	s.awaitReady("pool", replicas)
	s.settings(nil, "name: pool, "+more)
	s.awaitOpen("pool", "")
}
