package plugin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
)

// checked is what `check` finds out about a pool.
type checked struct {
	Namespace string `json:"namespace"`
	Pool      string `json:"pool"`
	Template  string `json:"template"`
	// Revision is empty where the template does not exist.
	Revision       string   `json:"revision"`
	Members        int      `json:"members"`
	Stale          int      `json:"stale"`
	StaleRevisions []string `json:"staleRevisions"`
	// SourceNotLive names a guarded pool's source, where the live template is not a copy of it as it is now.
	SourceNotLive string `json:"sourceNotLive,omitempty"`
	// Claims counts those that have a sandbox, and OutdatedClaims those of them that are outdated or unknown.
	// Both are null where claims cannot be listed.
	Claims         *int `json:"claims"`
	OutdatedClaims *int `json:"outdatedClaims"`
}

func (p *plugin) checkCommand() *cobra.Command {
	return p.listingCommand("check", "Find pools that hand out stale sandboxes; needs no operator", func(ctx context.Context) error {
		pools, err := p.check(ctx)
		if err != nil {
			return err
		}
		err = printList(p, pools, p.none("SandboxWarmPool"), "NAMESPACE POOL REVISION MEMBERS STALE OUTDATED-CLAIMS", checkRow)
		if i := slices.IndexFunc(pools, func(c *checked) bool { return c.Stale > 0 }); i >= 0 && err == nil {
			return fmt.Errorf("%w: see why with `kubectl sandbox-rollout diff %s -n %s`", errStale, pools[i].Pool, pools[i].Namespace)
		}
		if i := slices.IndexFunc(pools, func(c *checked) bool { return c.SourceNotLive != "" }); i >= 0 && err == nil {
			return fmt.Errorf("%w: see why with `kubectl sandbox-rollout status %s -n %s`", errNotLive, pools[i].Pool, pools[i].Namespace)
		}
		return err
	})
}

func checkRow(c *checked) row {
	stale := strconv.Itoa(c.Stale)
	if c.Stale > 0 {
		stale += " (" + strings.Join(c.StaleRevisions, ", ") + ")"
	}
	claims := "?"
	if c.Claims != nil {
		claims = fmt.Sprintf("%d of %d", *c.OutdatedClaims, *c.Claims)
	}
	r := row{cells: []any{c.Namespace, c.Pool, cmp.Or(c.Revision, "(no template)"), c.Members, stale, claims}}
	if c.SourceNotLive != "" {
		r.details = []string{"its source, SandboxTemplate " + c.SourceNotLive +
			", is not live: it is held back, or no operator serves the guard"}
	}
	return r
}

func (p *plugin) check(ctx context.Context) ([]*checked, error) {
	s, err := p.survey(ctx, p.scope())
	if err != nil {
		return nil, err
	}
	claims, err := p.claims(ctx, s, p.scope())
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	pools := map[types.NamespacedName]*checked{}
	for key, pool := range s.pools {
		if pool.pool == nil || pool.pool.IsSide() {
			continue
		}
		pools[key] = checkMembers(pool)
		if err == nil {
			pools[key].Claims, pools[key].OutdatedClaims = new(0), new(0)
		}
	}
	for _, claim := range claims {
		c := pools[types.NamespacedName{Namespace: claim.Namespace, Name: claim.Pool}]
		if c != nil && c.Claims != nil && claim.Mode != expired {
			*c.Claims++
			if claim.behind() {
				*c.OutdatedClaims++
			}
		}
	}
	return slices.SortedFunc(maps.Values(pools), func(a, b *checked) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Pool, b.Pool))
	}), nil
}

func checkMembers(pool *surveyed) *checked {
	c := &checked{
		Namespace: pool.Namespace, Pool: pool.Name, Template: pool.pool.Template, Members: len(pool.members), StaleRevisions: []string{},
	}
	if pool.pool.Source != "" && !pool.servesSource() {
		c.SourceNotLive = pool.pool.Source
	}
	judge := revision.Judge{Live: pool.live(), Earlier: pool.status.Members}
	if judge.Live != nil {
		c.Revision = judge.Live.Name
	}
	for _, member := range pool.members {
		if fingerprint, _ := judge.Fingerprint(member.Built.Value()); judge.Live == nil || fingerprint != judge.Live.Fingerprint {
			c.Stale++
			if name := revision.Name("", member.Marker, fingerprint); !slices.Contains(c.StaleRevisions, name) {
				c.StaleRevisions = append(c.StaleRevisions, name)
			}
		}
	}
	return c
}
