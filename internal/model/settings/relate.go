package settings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
)

// relate checks what no entry shows by itself.
func relate(pools []*Pool) {
	named := map[types.NamespacedName]*Pool{}
	anySelector := false
	for _, pool := range pools {
		anySelector = anySelector || pool.Selector != nil
		if first := named[pool.Key()]; first != nil {
			first.report("", "%s is also named by %s: keep one entry", pool.Key(), pool.Path)
			pool.report("", "%s is also named by %s: keep one entry", pool.Key(), first.Path)
		} else if pool.Name != "" {
			named[pool.Key()] = pool
		}
	}
	for _, pool := range pools {
		if pool.After != nil {
			resolveAfter(pool, named, anySelector)
		}
	}
	findCycles(pools, named)
	checkSharedTemplates(pools)
}

func (p *Pool) report(key, format string, args ...any) { p.problems.add(p.Path+key, format, args...) }

func (ps *problems) checkSoak(path string, after *After) {
	if len(after.Pools) == 0 && after.Soak > 0 {
		ps.add(path+".soak", "counts from when after.pools passed a revision: name at least one")
	}
}

func resolveAfter(pool *Pool, named map[types.NamespacedName]*Pool, anySelector bool) {
	after := pool.After
	pool.problems.checkSoak(pool.Path+".after", after)
	for at, name := range items(".after.pools", after.Pools) {
		key := poolKey(pool.Namespace, name)
		// A pool that is not managed goes by the names of revisions, so any pool can prove one.
		switch previous := named[key]; {
		case !pool.Managed() && previous == nil && !anySelector:
			pool.report(at, "waits for %s, which no entry names and no selector could pick: "+
				"write namespace/name of a pool in the settings", name)
		case pool.Managed() && previous == nil:
			pool.report(at, "%s waits for %s, which no entry names: write namespace/name of a managed pool", pool.Key(), key)
		case pool.Managed() && previous.Template != pool.Template:
			pool.report(at, "%s (%s) is not built from template %q, so it cannot prove it", key, previous.Path, pool.Template)
		default:
			after.Previous = append(after.Previous, key)
		}
	}
}

func findCycles(pools []*Pool, named map[types.NamespacedName]*Pool) {
	visited, reported := map[*Pool]bool{}, map[*Pool]bool{}
	var trail []*Pool
	var visit func(pool *Pool)
	visit = func(pool *Pool) {
		if pool == nil || pool.After == nil {
			return
		}
		if !visited[pool] {
			visited[pool] = true
			trail = append(trail, pool)
			for _, key := range pool.After.Previous {
				visit(named[key])
			}
			trail = trail[:len(trail)-1]
		} else if start := slices.Index(trail, pool); start >= 0 {
			reportCycle(trail[start:], reported)
		}
	}
	for _, pool := range pools {
		visit(pool)
	}
}

func reportCycle(cycle []*Pool, reported map[*Pool]bool) {
	var names []string
	for _, member := range cycle[:min(len(cycle), 10)] {
		names = append(names, fmt.Sprintf("%s (%s)", member.Key(), member.Path))
	}
	for _, member := range cycle {
		if !reported[member] {
			reported[member] = true
			member.report(".after.pools", "these wait for each other: %s; take one out of the circle", strings.Join(names, ", "))
		}
	}
}

// checkSharedTemplates stops every entry of a disputed SandboxTemplate: letting the
// first win would hand a running pool to whichever entry was pasted above it.
func checkSharedTemplates(pools []*Pool) {
	users := map[types.NamespacedName][]*Pool{}
	wants := map[*Pool]string{}
	for _, pool := range pools {
		if pool.Managed() && pool.Name != "" && len(pool.problems) == 0 {
			key := types.NamespacedName{Namespace: pool.Namespace, Name: pool.TemplateName}
			users[key] = append(users[key], pool)
			after := *cmp.Or(pool.After, &After{})
			after.Pools = nil
			wants[pool] = checksum.Of(pool.Template, Content{Overrides: pool.Overrides}, after, after.Previous)
		}
	}
	for key, group := range users {
		odd := slices.IndexFunc(group, func(pool *Pool) bool { return wants[pool] != wants[group[0]] })
		if odd < 0 {
			continue
		}
		for _, pool := range group {
			other := group[0]
			if wants[pool] == wants[other] {
				other = group[odd]
			}
			pool.report(".templateName", "SandboxTemplate %s is also wanted by %s (%s) with another template, overrides or after: "+
				"give each a templateName", key, other.Key(), other.Path)
		}
	}
}
