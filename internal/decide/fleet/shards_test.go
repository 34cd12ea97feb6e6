package fleet

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

// operator follows package controller's rounds, in which anything may come between the read and the write.
type operator struct {
	View
	writing sets.Set[string]
	quota   int
	// next is to be stored, if the version is still this one.
	next    *Shards
	version int
}

func TestNeverTwoWritersNorMoreThanTheCap(t *testing.T) {
	const limit = 5
	namespaces, names := []string{"a", "b"}, []string{DefaultShard, "east", "west"}
	rapid.Check(t, func(t *rapid.T) {
		stored, version, labels := Shards{}, 0, map[string]string{}
		var operators []*operator
		for _, name := range names {
			operators = append(operators, &operator{View: View{Self: name, Run: "1", Limit: limit, Loaded: func(string) bool { return true }}})
		}
		serve := func(o *operator, agreed Shards) {
			o.writing, o.quota = sets.New[string](), min(agreed.Quota(o.Self, limit), agreed.Fair(o.View))
			for _, namespace := range namespaces {
				if _, released := o.Released[namespace]; agreed.Owners[namespace] == o.Self && !released {
					o.writing.Insert(namespace)
				}
			}
		}
		read := func(o *operator) {
			o.Released = map[string]int{}
			for _, namespace := range namespaces {
				if stored.Gives(o.View, namespace) {
					o.Released[namespace] = 0
				}
			}
			serve(o, stored)
			o.next, o.version = new(stored.Next(o.View)), version
		}
		write := func(o *operator) {
			if o.next != nil && o.version == version {
				stored, version, o.Released = *o.next, version+1, nil
				serve(o, stored)
			}
			o.next = nil
		}
		on := func(do func(*rapid.T, *operator)) func(*rapid.T) {
			return func(t *rapid.T) { do(t, rapid.SampledFrom(operators).Draw(t, "operator")) }
		}
		t.Repeat(map[string]func(*rapid.T){
			"label": func(t *rapid.T) {
				labels[rapid.SampledFrom(namespaces).Draw(t, "namespace")] = rapid.SampledFrom(names).Draw(t, "shard")
				maps.DeleteFunc(labels, func(_, shard string) bool { return shard == DefaultShard })
			},
			"watch": on(func(_ *rapid.T, o *operator) { o.Labels = maps.Clone(labels) }),
			"read":  on(func(_ *rapid.T, o *operator) { read(o) }),
			"write": on(func(_ *rapid.T, o *operator) { write(o) }),
			"roll": on(func(t *rapid.T, o *operator) {
				o.Request.Want = rapid.IntRange(0, 8).Draw(t, "want")
				o.Reserved = min(o.Request.Want, max(o.Reserved, o.quota))
			}),
			"": func(t *rapid.T) {
				written, reserved := sets.New[string](), 0
				for _, o := range operators {
					require.Empty(t, written.Intersection(o.writing), "two writers")
					written, reserved = written.Union(o.writing), reserved+o.Reserved
				}
				require.LessOrEqual(t, reserved, limit)
			},
		})
		for range 4 {
			for _, o := range operators {
				o.Labels, o.Request.Want, o.Reserved = labels, map[bool]int{true: 9}[o.Self == "west"], 0
				read(o)
				write(o)
			}
		}
		require.Empty(t, stored.Unserved(operators[0].View))
		require.Equal(t, []int{len(labels), limit}, []int{len(stored.Owners), operators[2].quota})
	})
}

func TestAShardThatIsDown(t *testing.T) {
	stored := Shards{Owners: map[string]string{"a": "east"}, Operators: map[string]Operator{DefaultShard: {Run: "1"}, "east": {Run: "1", Want: 9, Quota: 5}}}
	view := View{Run: "1", Labels: map[string]string{"a": "east", "b": "typo"}, Down: sets.New("east"), Loaded: func(string) bool { return true }, Limit: 5}
	assert.True(t, stored.RestsOnDown(view))
	stored = stored.Next(view)
	assert.Equal(t, []any{5, "east", map[string]int{"east": 1, "typo": 1}}, []any{stored.Quota(DefaultShard, 5), stored.Owners["a"], stored.Unserved(view)})

	delete(view.Labels, "a")
	assert.True(t, stored.RestsOnDown(view))
	assert.Zero(t, stored.Next(view), "without its label, the namespace is the default operator's again")
}

func TestTheImageThatAStageHasPassed(t *testing.T) {
	passed := map[string]*record.Passed{}
	for name, at := range map[string]int64{"old": 15, "new": 10, "new2": 20} {
		passed[name] = &record.Passed{Revision: v1alpha1.Revision{Images: name[:3] + " sidecar"}, At: metav1.Unix(at, 0)}
	}
	for _, c := range []struct {
		require, pools, image string
		at                    int64
	}{{"All", "new new2", "new", 21}, {"All", "new old", "", 0}, {"All", "new none", "", 0}, {"Any", "new2 none old new", "new", 11}} {
		after := (&settings.After{Require: c.require, Pools: strings.Fields(c.pools)}).For(Key{Name: "prod"})
		image, at := PassedImage(after, func(pool Key) *record.Passed { return passed[pool.Name] }, map[string]time.Time{"old": time.Unix(5, 0), "new": time.Unix(10, 0)})
		assert.Equal(t, []any{c.image, c.at}, []any{image, max(at.Unix(), 0)}, c)
	}
}
