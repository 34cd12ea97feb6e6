package rollout

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/fleet"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

func TestWhichRevisionAPoolIsDueToTake(t *testing.T) {
	// The revisions r1 to r3 entered the chain in that order, and each pool of the previous stage passed its own five minutes ago.
	passed := func(name string) *record.Passed {
		if name == "" {
			return nil
		}
		source := parse(t, name, "namespace: ns, name: a, template: t")[0].Source
		since := metav1.NewMicroTime(epoch.Add(-time.Hour + time.Duration(name[1]-'0')*time.Second))
		return &record.Passed{
			Revision: v1alpha1.Revision{Source: source.ID}, At: metav1.NewTime(epoch.Add(-5 * time.Minute)),
			Source: &record.Source{ID: source.ID, Name: name, Since: since},
		}
	}
	type request = v1alpha1.PoolRolloutSpec
	for name, c := range map[string]struct {
		values, a, b, own, after string
		asks                     request
		want, says               string
	}{
		"the previous stage has not passed it": {"r2", "r1", "r1", "r1", "", request{}, "r1", "r2 waits for ns/a, ns/b to pass it"},
		"all have passed it":                   {"r2", "r2", "r2", "r1", "", request{}, "r2", ""},
		"one of all is behind":                 {"r2", "r2", "r1", "r1", "", request{}, "r1", "r2 waits for ns/b to pass it"},
		"any one is enough":                    {"r2", "r1", "r2", "r1", "require: Any", request{}, "r2", ""},
		"the values have moved on":             {"r3", "r2", "r2", "r1", "", request{}, "r2", "r3 waits for ns/a, ns/b to pass it"},
		"it soaks":                             {"r2", "r2", "r2", "r1", "soak: 10m", request{}, "r1", "r2 soaks in a, b until 2026-01-01T00:05:01Z"},
		"it has soaked":                        {"r2", "r2", "r2", "r1", "soak: 4m", request{}, "r2", ""},
		"it needs approval":                    {"r2", "r2", "r2", "r1", "approval: true", request{}, "r1", "r2 waits for approval: kubectl sandbox-rollout approve c -n ns"},
		"it is approved":                       {"r2", "r2", "r2", "r1", "approval: true", request{Approve: "r2"}, "r2", ""},
		"the approval was for the one before":  {"r3", "r3", "r3", "r2", "approval: true", request{Approve: "r2"}, "r2", "r3 waits for approval: kubectl sandbox-rollout approve c -n ns"},
		"an urgent one skips the chain":        {"r2", "r1", "r1", "r1", "soak: 1h", request{Promote: "r2"}, "r2", ""},
		"the one after an urgent one does not": {"r3", "r1", "r1", "r2", "", request{Promote: "r2"}, "r2", "r3 waits for ns/a, ns/b to pass it"},
		"a new pool starts on what has passed": {"r2", "r1", "r1", "", "soak: 1h, approval: true", request{}, "r1", "r2 waits for ns/a, ns/b to pass it"},
		"a new chain starts at its head":       {"r1", "", "", "", "", request{}, "", "r1 waits for ns/a, ns/b to pass it"},
	} {
		t.Run(name, func(t *testing.T) {
			entries := parse(t, c.values, "namespace: ns, name: a, template: t", "namespace: ns, name: b, template: t",
				"namespace: ns, name: c, template: t, templateName: c, after: {pools: [a, b], "+c.after+"}")
			o := &Observed{Key: entries[2].Key(), Entry: entries[2], PoolRollout: &snapshot.Rollout{Spec: c.asks}, Stored: record.New()}
			if own := passed(c.own); own != nil {
				o.Stored.LastGood, o.Stored.Desired, o.Pool = own, own.Source, &snapshot.Pool{}
			}
			o.Offer = fleet.OfferTo(o.Entry, func(pool fleet.Key) *record.Passed { return passed(map[string]string{"a": c.a, "b": c.b}[pool.Name]) })
			next := sources{newPool(newFacts(&Group{Now: epoch}, o, nil))}.choose()
			assert.Equal(t, []string{c.want, c.says}, []string{cmp.Or(next.source, &record.Source{}).Name, cmp.Or(next.gate, &gate{}).message})
		})
	}
}

func TestARequestStaysWithTheContentThatBoreItsName(t *testing.T) {
	p := &pool{facts: &facts{}, record: record.New()}
	bound := bind(p, record.Request{}, "approve", "r2", &record.Source{Name: "r2", ID: "reviewed"})
	assert.Equal(t, "reviewed", bind(p, bound, "approve", "r2", &record.Source{Name: "r2", ID: "edited since"}).ID)
}
