package rollout

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

func TestSlide(t *testing.T) {
	// A member is o for old or n for new, in capitals if it is Ready, and followed by * if it is set aside.
	for name, c := range map[string]struct {
		window
		members, want string
	}{
		"the first wave":                                   {window{4, 2, 0, 9, false}, "O O O O", "aside aside - -"},
		"nothing while the replacements boot":              {window{4, 2, 0, 9, false}, "O* O* O O n n", "- - - - - -"},
		"one Ready replacement moves it by one":            {window{4, 2, 0, 9, false}, "O* O* O O N n", "delete - aside - - -"},
		"a claim has taken the spare":                      {window{4, 2, 0, 9, false}, "O* O* O n N n", "- - - - - -"},
		"an unready old member goes first and at once":     {window{3, 1, 0, 9, false}, "O o O", "aside delete -"},
		"maxUnavailable deletes in place":                  {window{4, 0, 2, 9, false}, "O O O O", "delete delete - -"},
		"maxUnavailable is already spent":                  {window{4, 0, 2, 9, false}, "O O n n", "- - - -"},
		"the cap is less than the surge":                   {window{4, 4, 0, 1, false}, "O O O O", "aside - - -"},
		"no share of the cap still finishes a wave":        {window{2, 1, 0, 0, false}, "O* O N", "delete - -"},
		"a member of the target goes back in its slot":     {window{2, 1, 0, 9, false}, "N* N o", "restore - delete"},
		"agent-sandbox has yet to trim after a scale-down": {window{1, 1, 0, 9, false}, "O O O", "- - -"},
		"Recreate has left those that are aside":           {window{3, 1, 0, 9, true}, "O* N n n", "delete - - -"},
		"a pool that was scaled to zero":                   {window{0, 0, 0, 9, false}, "O* O*", "delete delete"},
	} {
		t.Run(name, func(t *testing.T) {
			var members []Member
			var got []string
			for i, word := range strings.Fields(c.members) {
				row := &snapshot.Sandbox{Created: int64(i), Ready: word[0] < 'a'}
				if strings.HasSuffix(word, "*") {
					row.Slot = v1alpha1.SetAsideValue
				}
				members, got = append(members, Member{Sandbox: row, Fingerprint: strings.ToLower(word[:1])}), append(got, "-")
			}
			slid := c.slide(members, func(m Member) bool { return m.Fingerprint == "o" }, func(m Member) bool { return m.Ready })
			for move, moved := range map[string][]Member{"aside": slid.SetAside, "delete": slid.Delete, "restore": slid.PutBack} {
				for _, member := range moved {
					got[member.Created] = move
				}
			}
			assert.Equal(t, c.want, strings.Join(got, " "))
		})
	}
}

func TestAMemberStaysAsideWhereThatLeavesTheSamePool(t *testing.T) {
	for name, c := range map[string]struct {
		change func(p *pool, aside, next *Member)
		writes int
	}{
		"two that are alike": {func(*pool, *Member, *Member) {}, 1},
		"it is not Ready":    {func(_ *pool, aside, _ *Member) { aside.Ready = false }, 2},
		"it is older":        {func(_ *pool, aside, _ *Member) { aside.Fingerprint = "older" }, 2},
		"the next lingers":   {func(_ *pool, _, next *Member) { next.HasFinalizer = true }, 2},
		"a renewal":          {func(p *pool, _, _ *Member) { p.state = record.Renewing }, 2},
	} {
		aside := Member{Sandbox: &snapshot.Sandbox{Ready: true, Slot: v1alpha1.SetAsideValue}}
		next := Member{Sandbox: &snapshot.Sandbox{Ready: true}}
		r := replacer{pool: &pool{state: record.Rolling}, out: &output{}}
		c.change(r.pool, &aside, &next)
		r.slide(slid{Delete: []Member{aside}, SetAside: []Member{next}})
		want := []Action{MoveMember{Verb: Delete, Sandbox: aside.Sandbox}, MoveMember{Verb: SetAside, Sandbox: next.Sandbox}}
		if c.writes == 1 {
			want = []Action{MoveMember{Verb: Delete, Sandbox: next.Sandbox}}
		}
		assert.Equal(t, want, r.out.moves, name)
	}
}
