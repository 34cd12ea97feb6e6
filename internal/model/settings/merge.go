package settings

import (
	"maps"
	"slices"
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// Where a pool's rules come from.
const (
	FromRequired = "required"
	FromEntry    = "entry"
	FromPolicy   = "policy"
	FromDefaults = "defaults"
)

// part is one of those, as it was typed.
type part struct {
	origin
	keys tree.Map
}

// origin is a place in a part. Its path is for messages.
type origin struct{ from, path string }

// mergeKey is one that parts are merged by. Its section is empty at the top level.
type mergeKey struct{ section, name string }

func (k mergeKey) String() string { return join(k.section, k.name) }

var (
	// sections are merged key by key. Any other map comes whole from one part.
	sections = []string{"strategy", "lock", "preflight", "claimed", "pin"}
	// lists add up.
	lists = []mergeKey{preflightSteps, {name: "beforeRoll"}, {name: "verify"}, freezes}

	preflightSteps   = mergeKey{"preflight", "steps"}
	preflightClaim   = mergeKey{"preflight", "claim"}
	preflightEnabled = mergeKey{"preflight", "enabled"}
	freezes          = mergeKey{name: "freezes"}
)

func (p part) values() map[mergeKey]any {
	values := map[mergeKey]any{}
	for name, value := range p.keys {
		section, isMap := value.(tree.Map)
		if !isMap || !slices.Contains(sections, name) {
			values[mergeKey{name: name}] = value
			continue
		}
		for inner, value := range section {
			values[mergeKey{name, inner}] = value
		}
	}
	return values
}

// merged is the keys of all parts together.
type merged struct {
	values map[mergeKey]any
	// origins is by the path of a key, or of a list's item, such as preflight.steps[2].
	origins map[string]origin
}

// merge takes each key from the entry, else the policy, else the defaults. Steps and freezes add up.
func merge(required, entry, policy, defaults part) (tree.Map, map[string]origin) {
	m := merged{map[mergeKey]any{}, map[string]origin{}}
	m.add(required)
	m.add(entry)
	m.add(policy)

	defaults.keys = maps.Clone(defaults.keys)
	if m.turnsPreflightOff() {
		delete(defaults.keys, "preflight")
	}
	if entry.keys["template"] == nil {
		delete(defaults.keys, "deletionPolicy")
	}
	own := entry.values()
	maps.Copy(own, policy.values())
	for at, value := range defaults.values() {
		if _, set := own[at]; !set || at == freezes {
			m.addValue(defaults, at, value)
		}
	}
	// No part turns off another's checks.
	off := m.origins[preflightEnabled.String()].from
	for _, other := range []part{required, entry, policy, defaults} {
		hasChecks := len(tree.Get[[]any](other.keys, "preflight", "steps")) > 0 || other.values()[preflightClaim] != nil
		if other.from != off && hasChecks && m.turnsPreflightOff() {
			delete(m.values, preflightEnabled)
		}
	}
	return m.nested(), m.origins
}

func (m merged) turnsPreflightOff() bool {
	return strings.EqualFold(trimmed(m.values[preflightEnabled]), "false")
}

func (m merged) add(p part) {
	for at, value := range p.values() {
		m.addValue(p, at, value)
	}
}

func (m merged) addValue(p part, at mergeKey, value any) {
	earlier, taken := m.values[at]
	sofar, wasList := earlier.([]any)
	more, isList := value.([]any)
	switch addsUp := slices.Contains(lists, at); {
	case addsUp && isList && (wasList || !taken):
		for i := range more {
			m.origins[index(at.String(), len(sofar)+i)] = origin{p.from, index(join(p.path, at.String()), i)}
		}
		m.values[at] = slices.Concat(m.renamed(at, sofar, more), more)
	case !taken || (addsUp && !isList):
		// What should be a list and is not stays, for the decoder to report.
		m.values[at], m.origins[at.String()] = value, origin{p.from, join(p.path, at.String())}
	}
}

// renamed gives a step its part's name in front of its own, where a later part has a step of that name.
func (m merged) renamed(at mergeKey, steps, later []any) []any {
	steps = slices.Clone(steps)
	for i, step := range steps {
		name := tree.Text(step, "name")
		if name != "" && slices.ContainsFunc(later, func(other any) bool { return tree.Text(other, "name") == name }) {
			own := maps.Clone(tree.Object(step))
			own["name"] = m.origins[index(at.String(), i)].from + "/" + name
			steps[i] = own
		}
	}
	return steps
}

func (m merged) nested() tree.Map {
	nested := tree.Map{}
	for at, value := range m.values {
		switch _, misspelled := m.values[mergeKey{name: at.section}]; {
		case at.section == "":
			nested[at.name] = value
		case misspelled:
		case nested[at.section] == nil:
			nested[at.section] = tree.Map{at.name: value}
		default:
			tree.Object(nested, at.section)[at.name] = value
		}
	}
	return nested
}

// originOf takes a path in the entry, such as verify[0].job.
func (p *Pool) originOf(path string) origin {
	for end := len(path); end > 0; end = strings.LastIndexAny(path[:end], ".[") {
		if found, ok := p.origins[path[:end]]; ok {
			return origin{found.from, found.path + path[end:]}
		}
	}
	return origin{FromEntry, join(p.Path, path)}
}

// PathOf returns where a key of the entry was typed.
func (p *Pool) PathOf(key string) string { return p.originOf(key).path }

// From returns the part that a key of the entry is from.
func (p *Pool) From(key string) string { return p.originOf(key).from }

// locateProblems has each problem name the place where its key was typed.
func (p *Pool) locateProblems() {
	for i, problem := range p.problems {
		if key, ok := strings.CutPrefix(problem.Path, p.Path+"."); ok {
			p.problems[i].Path = p.PathOf(key)
		}
	}
}
