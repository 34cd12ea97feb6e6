package revision

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// The policies that let a claim add something to a template, and also replace what that has.
const allowed, overrides = "Allowed", "Overrides"

// ForClaim returns the spec of the Sandbox that agent-sandbox would build for a claim, but for the Pod's
// metadata. The error says why it would refuse the claim. Both arguments are specs, and stay as they are.
func ForClaim(template, claim tree.Map) (tree.Map, error) {
	sandbox := built(template)
	return sandbox, errors.Join(
		checkMetadata(template, claim),
		addVolumes(sandbox, claim, tree.Text(template, "volumeClaimTemplatesPolicy")),
		addVariables(sandbox, claim, tree.Text(template, "envVarsInjectionPolicy")),
	)
}

func forbids(policy string, replaces bool) bool {
	return policy != overrides && (policy != allowed || replaces)
}

func checkMetadata(template, claim tree.Map) error {
	for _, field := range []string{"labels", "annotations"} {
		has := tree.Object(template, "podTemplate", "metadata", field)
		adds := tree.Object(claim, "additionalPodMetadata", field)
		for _, key := range slices.Sorted(maps.Keys(adds)) {
			if value, ok := has[key]; ok && value != adds[key] {
				return fmt.Errorf("the claim sets %q in the Pod's %s, and the template gives that another value", key, field)
			}
		}
	}
	return nil
}

func addVolumes(sandbox, claim tree.Map, policy string) error {
	for _, volume := range tree.Objects(claim, "volumeClaimTemplates") {
		name := tree.Text(volume, "metadata", "name")
		volumes := tree.Get[[]any](sandbox, "volumeClaimTemplates")
		i := slices.IndexFunc(volumes, func(v any) bool { return tree.Text(v, "metadata", "name") == name })
		switch {
		case forbids(policy, i >= 0):
			return fmt.Errorf("the template's volumeClaimTemplatesPolicy forbids the claim's volume %q", name)
		case i >= 0:
			volumes[i] = volume
		default:
			sandbox["volumeClaimTemplates"] = append(volumes, volume)
		}
	}
	return nil
}

func addVariables(sandbox, claim tree.Map, policy string) error {
	containers := AllContainers(sandbox)
	// agent-sandbox adds those that name their container first.
	for _, named := range []bool{true, false} {
		for _, variable := range tree.Objects(claim, "env") {
			name, wanted := tree.Text(variable, "name"), tree.Text(variable, "containerName")
			if named != (wanted != "") {
				continue
			}
			at := slices.IndexFunc(containers, func(c tree.Map) bool { return !named || c["name"] == wanted })
			if at < 0 {
				return fmt.Errorf("the template has no container %q for the claim's variable %q", wanted, name)
			}
			env := tree.Get[[]any](containers[at], "env")
			added := tree.Map{"name": name, "value": tree.Text(variable, "value")}
			i := slices.IndexFunc(env, func(v any) bool { return tree.Text(v, "name") == name })
			switch {
			case forbids(policy, i >= 0):
				return fmt.Errorf("the template's envVarsInjectionPolicy forbids the claim's variable %q", name)
			case policy == allowed && len(tree.Objects(containers[at], "envFrom")) > 0:
				return fmt.Errorf("the template has envFrom, so the claim's variable %q needs the envVarsInjectionPolicy Overrides", name)
			case i >= 0:
				env[i] = added
			default:
				containers[at]["env"] = append(env, added)
			}
		}
	}
	return nil
}

// AllowingAll returns a shallow copy of a template's spec that lets a claim add or replace any variable and volume.
func AllowingAll(template tree.Map) tree.Map {
	allowing := maps.Clone(template)
	allowing["envVarsInjectionPolicy"], allowing["volumeClaimTemplatesPolicy"] = overrides, overrides
	return allowing
}

// SameVolumes says why a Sandbox cannot have the next one's Pod spec, if their volumes differ. Both arguments are specs.
func SameVolumes(next, sandbox tree.Map) error {
	if !reflect.DeepEqual(Comparable(next)["volumeClaimTemplates"], Comparable(sandbox)["volumeClaimTemplates"]) {
		return errors.New("its volumeClaimTemplates differ from the revision's, and cannot be changed: copy its data to a new claim")
	}
	return nil
}
