package revision

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Reference is a ConfigMap or Secret that a Pod reads.
type Reference struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Keys is empty where all are read.
	Keys []string `json:"keys,omitempty"`
	// Optional is true where the Pod starts without it.
	Optional bool `json:"optional,omitempty"`
}

// Object is Kind/name.
func (r Reference) Object() string { return r.Kind + "/" + r.Name }

// String identifies what is read.
func (r Reference) String() string {
	if len(r.Keys) == 0 {
		return r.Object()
	}
	return r.Object() + " (" + strings.Join(r.Keys, ", ") + ")"
}

// Pick returns the part of an object's data that a reference reads.
func Pick[V any](r Reference, data map[string]V) map[string]V {
	data = maps.Clone(data)
	maps.DeleteFunc(data, func(key string, _ V) bool { return len(r.Keys) > 0 && !slices.Contains(r.Keys, key) })
	if len(data) == 0 {
		return nil
	}
	return data
}

// mention is one place in a Pod's spec that names an object: in[field].
type mention struct {
	kind  string
	in    tree.Map
	field string
	// volume is the name of the one that has the object's keys as its files.
	volume string
}

func (m mention) name() string { return tree.Text(m.in, m.field) }

// mentions takes the spec of a template or a Sandbox.
func mentions(spec tree.Map) (all []mention) {
	add := func(kind string, in tree.Map, field, volume string) {
		if tree.Text(in, field) != "" {
			all = append(all, mention{kind, in, field, volume})
		}
	}
	const configMap, secret = v1alpha1.KindConfigMap, v1alpha1.KindSecret
	for _, container := range AllContainers(spec) {
		for _, variable := range tree.Objects(container, "env") {
			add(configMap, tree.Object(variable, "valueFrom", "configMapKeyRef"), "name", "")
			add(secret, tree.Object(variable, "valueFrom", "secretKeyRef"), "name", "")
		}
		for _, source := range tree.Objects(container, "envFrom") {
			add(configMap, tree.Object(source, "configMapRef"), "name", "")
			add(secret, tree.Object(source, "secretRef"), "name", "")
		}
	}
	for _, pullSecret := range tree.Objects(PodSpec(spec), "imagePullSecrets") {
		add(secret, pullSecret, "name", "")
	}
	for _, volume := range tree.Objects(PodSpec(spec), "volumes") {
		name := tree.Text(volume, "name")
		add(configMap, tree.Object(volume, "configMap"), "name", name)
		add(secret, tree.Object(volume, "secret"), "secretName", name)
		for _, source := range tree.Objects(volume, "projected", "sources") {
			add(configMap, tree.Object(source, "configMap"), "name", name)
			add(secret, tree.Object(source, "secret"), "name", name)
		}
		// These are a storage driver's credentials.
		add(secret, tree.Object(volume, "azureFile"), "secretName", "")
		add(secret, tree.Object(volume, "csi", "nodePublishSecretRef"), "name", "")
		for driver := range volume {
			add(secret, tree.Object(volume, driver, "secretRef"), "name", "")
		}
	}
	return all
}

// keys returns none where all are read.
func (m mention) keys(spec tree.Map) (keys []string) {
	if key := tree.Text(m.in, "key"); key != "" {
		return []string{key}
	}
	for _, item := range tree.Objects(m.in, "items") {
		keys = append(keys, tree.Text(item, "key"))
	}
	if len(keys) > 0 || m.volume == "" {
		return keys
	}
	for _, container := range AllContainers(spec) {
		for _, mount := range tree.Objects(container, "volumeMounts") {
			if mount["name"] != m.volume {
				continue
			}
			file := path.Clean(tree.Text(mount, "subPath"))
			if file == "." || strings.HasPrefix(file, "..") {
				return nil
			}
			keys = append(keys, file)
		}
	}
	return keys
}

// References lists what the Pods of a template read, each object once. The order is that in which the spec first names them.
func References(spec tree.Map) (all []Reference) {
	for _, m := range mentions(spec) {
		next := Reference{Kind: m.kind, Name: m.name(), Keys: m.keys(spec), Optional: m.in["optional"] == true}
		i := slices.IndexFunc(all, func(known Reference) bool { return known.Object() == next.Object() })
		switch {
		case i < 0:
			i, all = len(all), append(all, next)
		case len(all[i].Keys) == 0 || len(next.Keys) == 0:
			all[i].Keys = nil
		default:
			all[i].Keys = append(all[i].Keys, next.Keys...)
		}
		slices.Sort(all[i].Keys)
		all[i].Keys, all[i].Optional = slices.Compact(all[i].Keys), all[i].Optional && next.Optional
	}
	return all
}

// Rename changes, in place, every name of an object for which the function returns another. An empty one leaves it.
func Rename(spec tree.Map, to func(kind, name string) string) {
	for _, m := range mentions(spec) {
		m.in[m.field] = cmp.Or(to(m.kind, m.name()), m.name())
	}
}
