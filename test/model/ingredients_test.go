package model

import (
	"cmp"
	"encoding/base64"
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// This file is the registry, and the kubelet's reading of ConfigMaps and Secrets.

// ingredients is what sandboxes boot from, besides their template.
type ingredients struct {
	// configName and secretName are those that the next template reads. Both are empty where it reads none.
	configName, secretName string
	optional               bool
	// pushed has what each tag points at, where that is not "1". booted is by the Sandbox's name.
	pushed map[revision]string
	booted map[string]running
}

// running is what a sandbox has found at its boot. It does not come up if any of that is "bad".
type running struct{ config, secret, image string }

func (r running) boots() bool { return r.config != "bad" && r.image != "bad" }

func containerOf(o *object) tree.Map {
	return tree.Objects(o.Object, "spec", "podTemplate", "spec", "containers")[0]
}

func imageOf(o *object) string { return tree.Text(containerOf(o), "image") }

// nameIn returns the ConfigMap or the Secret that a template or a sandbox reads.
func nameIn(o *object, kind string) string {
	if kind == secretKind {
		return tree.Text(append(tree.Objects(containerOf(o), "envFrom"), nil)[0], "secretRef", "name")
	}
	return tree.Text(configMapRef(o), "name")
}

func configMapRef(o *object) (ref tree.Map) {
	for _, variable := range tree.Objects(containerOf(o), "env") {
		if variable["name"] == "V" {
			ref = tree.Object(variable, "valueFrom", "configMapKeyRef")
		}
	}
	return ref
}

// gather returns what a sandbox of a template, or a sandbox itself, would boot from now.
func (w *world) gather(o *object) (runs running, found bool) {
	_, runs.image, _ = strings.Cut(imageOf(o), "@sha256:")
	runs.image = cmp.Or(runs.image, w.pushed[revisionOf(o).pod()], "1")
	if nameIn(o, configMapKind) == "" {
		return runs, true
	}
	config, secret := w.get(configMapKind, nameIn(o, configMapKind)), w.get(secretKind, nameIn(o, secretKind))
	runs.config, runs.secret = field(config, "data", "value"), string(must(base64.StdEncoding.DecodeString(field(secret, "data", "value"))))
	return runs, secret != nil && (config != nil || configMapRef(o)["optional"] == true)
}

// runningPod returns nil unless a Sandbox of that name has booted.
func (w *world) runningPod(name string) *object {
	sandbox := w.get(sandboxKind, name)
	if sandbox == nil || w.booted[name].image == "" {
		return nil
	}
	pod := newObject(snapshot.SecretKind.GroupVersion().WithKind(podKind), name, fromYAML(`{
		metadata: {uid: pod-of-%s}, spec: {containers: [{name: c, image: %q}]},
		status: {phase: Running, containerStatuses: [{name: c, imageID: "docker.io/library/agent@sha256:%s"}]},
	}`, name, imageOf(sandbox), w.booted[name].image))
	setOwner(pod, sandbox)
	return pod
}

func (w *world) put(next *object) {
	if stored := w.get(next.GetKind(), next.GetName()); stored != nil {
		w.edit(byPerson, stored, func(o *object) { merge(o.Object, next.Object) })
	} else {
		must(w.create(byPerson, next, false))
	}
}

// putConfig also makes it the one that the next template reads, and so does putSecret.
func (w *world) putConfig(name, value string) {
	w.configName = name
	w.put(newObject(snapshot.ConfigMapKind, name, tree.Map{"data": tree.Map{"value": value}}))
}

func (w *world) putSecret(name, value string) {
	w.secretName = name
	w.put(newObject(snapshot.SecretKind, name, tree.Map{"data": tree.Map{"value": base64.StdEncoding.EncodeToString([]byte(value))}}))
}

// sync brings a revision whose ConfigMap and Secret have new names, and prunes the old ones, as kustomize and Flux do.
func (w *world) sync(r revision, config string) {
	oldConfig, oldSecret := w.get(configMapKind, w.configName), w.get(secretKind, w.secretName)
	w.putConfig(w.nextName("config"), config)
	w.putSecret(w.nextName("secret"), "synced")
	w.release(r)
	w.remove(byPerson, oldConfig)
	w.remove(byPerson, oldSecret)
}

func (w *world) push(tag revision, content string) {
	w.say(byPerson, "pushes %s as agent:%s", content, tag)
	w.pushed[tag] = content
}

func (w *world) copies() (names []string) {
	for _, o := range append(w.all(configMapKind), w.all(secretKind)...) {
		if label(o, v1alpha1.CopyLabel) != "" {
			names = append(names, o.GetName())
		}
	}
	return names
}

// judgeWhatMembersRun holds promise 1 for what a template's text does not show.
func (w *world) judgeWhatMembersRun(p *pool) {
	if p.exposed || !w.pools[0].readsConfig || strings.Contains(p.options, "pin:") {
		return
	}
	live, _ := w.gather(w.templateOf(p.name))
	for _, member := range w.members(p.name) {
		if runs, up := w.booted[member.GetName()]; up && (runs.config != live.config || runs.image != live.image) {
			w.holds(false, "promise 1: %s has %+v, builds %+v, and its member %s runs %+v", p.name, *p.lock, live, member.GetName(), runs)
		}
	}
}
