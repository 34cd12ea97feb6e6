package settings

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
)

// relate checks what no entry shows by itself.
func (p *parser) relate(pools []*Pool) {
	named := map[types.NamespacedName]*Pool{}
	for _, pool := range pools {
		if p.selects = p.selects || pool.Selector != nil; pool.Name == "" {
			continue
		}
		if first := named[pool.Key()]; first != nil {
			p.report(first, "", "%s is also named by %s: keep one entry", pool.Key(), pool.Path)
			p.report(pool, "", "%s is also named by %s: keep one entry", pool.Key(), first.Path)
			continue
		}
		named[pool.Key()] = pool
	}
	for _, pool := range pools {
		if pool.After != nil {
			p.resolveAfter(pool, named)
		}
	}
	p.findCycles(pools, named)
	p.checkSharedTemplates(pools)
}

func (p *parser) report(pool *Pool, key, format string, args ...any) {
	found := p.found[pool]
	found.add(pool.Path+key, format, args...)
	p.found[pool] = found
}

func (p *parser) resolveAfter(pool *Pool, named map[types.NamespacedName]*Pool) {
	if len(pool.After.Pools) == 0 && pool.After.Soak > 0 {
		p.report(pool, ".after.soak", "counts from when after.pools passed a revision: name at least one")
	}
	for i, name := range pool.After.Pools {
		key, at := poolKey(pool.Namespace, name), fmt.Sprintf(".after.pools[%d]", i)
		switch previous := named[key]; {
		case !pool.Managed() && previous == nil && !p.selects:
			p.report(pool, at, "waits for %s, which no entry names and no selector could pick: write namespace/name of a pool in the settings", name)
		case !pool.Managed():
			// Such a pool goes by the names of revisions, so any pool can prove one.
			pool.After.Previous = append(pool.After.Previous, key)
		case previous == nil:
			p.report(pool, at, "%s waits for %s, which no entry names: write namespace/name of a managed pool", pool.Key(), key)
		case previous.Template != pool.Template:
			p.report(pool, at, "%s (%s) is not built from template %q, so it cannot prove it", key, previous.Path, pool.Template)
		default:
			pool.After.Previous = append(pool.After.Previous, key)
		}
	}
}

func (p *parser) findCycles(pools []*Pool, named map[types.NamespacedName]*Pool) {
	done, inCycle := map[*Pool]bool{}, map[*Pool]bool{}
	onTrail := map[*Pool]int{}
	var trail []*Pool
	var visit func(pool *Pool)
	visit = func(pool *Pool) {
		if start, ok := onTrail[pool]; ok {
			cycle := trail[start:]
			var names []string
			for _, member := range cycle[:min(len(cycle), 10)] {
				names = append(names, fmt.Sprintf("%s (%s)", member.Key(), member.Path))
			}
			for _, member := range cycle {
				if !inCycle[member] {
					inCycle[member] = true
					p.report(member, ".after.pools", "these wait for each other: %s; take one out of the circle", strings.Join(names, ", "))
				}
			}
			return
		}
		if pool == nil || done[pool] || pool.After == nil {
			return
		}
		onTrail[pool] = len(trail)
		trail = append(trail, pool)
		for _, key := range pool.After.Previous {
			visit(named[key])
		}
		trail = trail[:len(trail)-1]
		delete(onTrail, pool)
		done[pool] = true
	}
	for _, pool := range pools {
		visit(pool)
	}
}

// checkSharedTemplates stops every entry of a disputed SandboxTemplate: letting the
// first win would hand a running pool to whichever entry was pasted above it.
func (p *parser) checkSharedTemplates(pools []*Pool) {
	users := map[types.NamespacedName][]*Pool{}
	wants := map[*Pool]string{}
	for _, pool := range pools {
		if pool.Managed() && pool.Name != "" && len(p.found[pool]) == 0 {
			key := types.NamespacedName{Namespace: pool.Namespace, Name: pool.TemplateName}
			users[key] = append(users[key], pool)
			after := After{}
			if pool.After != nil {
				after = *pool.After
				after.Pools = nil
			}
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
			p.report(pool, ".templateName", "SandboxTemplate %s is also wanted by %s (%s) with another template, overrides or after: give each a templateName",
				key, other.Key(), other.Path)
		}
	}
}
