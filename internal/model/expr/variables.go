// Package expr parses the small languages in steps: JSONPath, comparisons, and
// PromQL with variables. What is put into them stays text.
package expr

import "strings"

// Variables is what a step is told about the rollout.
type Variables struct {
	Namespace, Pool, Revision string
	// Sandbox and Address are those of the preflight sandbox.
	Sandbox, Address string
	// CanaryPool begins the names of the canary's sandboxes and Pods. StableRevision is the last good one.
	CanaryPool, StableRevision string
}

func (v Variables) byName() map[string]string {
	return map[string]string{
		"${namespace}": v.Namespace, "${pool}": v.Pool, "${revision}": v.Revision,
		"${sandbox}": v.Sandbox, "${address}": v.Address,
		"${canaryPool}": v.CanaryPool, "${stableRevision}": v.StableRevision,
	}
}

// Expand replaces the variables in plain text, in one pass.
func (v Variables) Expand(text string) string {
	return v.expand(text, func(value string) string { return value })
}

func (v Variables) expand(text string, escape func(string) string) string {
	var oldNew []string
	for name, value := range v.byName() {
		oldNew = append(oldNew, name, escape(value))
	}
	return strings.NewReplacer(oldNew...).Replace(text)
}

// Argument replaces an argument of a command only if it is a variable and nothing
// else. A value spliced into a longer argument could become part of a script.
func (v Variables) Argument(argument string) string {
	if value, ok := v.byName()[argument]; ok {
		return value
	}
	return argument
}
