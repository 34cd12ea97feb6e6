package e2e

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/publish"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

// startShard shares the default operator's proxy, so that the witness takes its writes for the operator's.
func (s *story) startShard(name string) *cluster.Operator {
	shard, err := s.StartOperator(s.ctx, cluster.OperatorOptions{Flags: []string{"--shard", name}, Proxy: s.operator.Proxy})
	s.must(err)
	return shard
}

func (s *story) label(namespace, shard string) {
	s.must(s.Client.Patch(s.ctx, kube.Object(snapshot.NamespaceKind, "", namespace), kube.MergePatch(scene.YAML("metadata: {labels: {%s: %s}}", v1alpha1.ShardLabel, shard))))
}

// awaitServedBy waits until a pool has its gauge in one of the operators, and in no other.
func (s *story) awaitServedBy(namespace string, by *cluster.Operator, others ...*cluster.Operator) {
	s.Helper()
	has := func(o *cluster.Operator) bool {
		values, _ := o.Series(s.ctx, publish.MetricPrefix+"locked", fmt.Sprintf("namespace=%q", namespace))
		return len(values) > 0
	}
	s.poll(namespace+" to change hands", func() bool { return has(by) && !slices.ContainsFunc(others, has) })
}

func (s *story) awaitUnserved(want ...float64) {
	s.Helper()
	s.poll(fmt.Sprint("the unserved namespaces to be ", want), func() bool {
		return slices.Equal(s.scrape(publish.MetricPrefix+"unserved_namespaces"), want)
	})
}

func TestShardsShareTheCapAndHandANamespaceOverMidRoll(t *testing.T) {
	notOnDeckhouse(t)
	s := apart(t, cluster.Options{})
	other := s.newNamespace("")
	s.general = tree.Map{"maxConcurrentReplacements": 3}
	set := func(name string) {
		const entry = "name: pool, template: agent, replicas: 4, strategy: {maxSurge: 100%}"
		s.settings(templates{"agent": revision(name, plain().Boot("2s"))}, entry, "namespace: "+other+", "+entry,
			"name: last, template: agent, templateName: last, replicas: 1, after: {pools: ["+other+"/pool]}")
	}
	s.label(other, "east")
	set("rev-1")
	s.awaitOpen("last", "rev-1")
	s.awaitUnserved(1)
	version := s.catchUp()
	east := s.startShard("east")
	s.awaitServedBy(other, east, s.operator)
	s.awaitUnserved()

	set("rev-2")
	s.awaitSetAside(other + "/pool")
	s.label(other, "null")
	s.awaitServedBy(other, s.operator, east)
	s.label(other, "east")
	s.awaitServedBy(other, east, s.operator)
	s.awaitOpen("last", "rev-2")
	s.awaitOpen("pool", "rev-2")
	sum := s.since(version, other+"/pool")
	assert.Equal(t, []int{1, 1, 4}, []int{sum.closed, sum.opened, sum.fewestReady}, "closed, opened, fewest Ready")
	assert.Equal(t, 3, s.record().MostInFlight)

	// Neither operator takes the other's pool for one that has left, also when it starts.
	stopped := time.Now()
	east.Stop(syscall.SIGTERM)
	s.kill()
	s.awaitUnserved(1)
	s.expectRefusal(s.pluginCommand("status pool --watch=false -n "+other), "no operator is running for shard east")
	s.must(east.Start())
	s.awaitUnserved()
	s.leaveAlone(1)
	assert.Empty(t, s.operator.Proxy.Requests(func(r *proxy.Request) bool {
		return r.Writes() && r.At.After(stopped) && slices.Contains(s.namespaces, r.Namespace)
	}))

	east.Stop(syscall.SIGTERM)
	s.label(other, "null")
	set("rev-3")
	s.awaitOpen(other+"/pool", "rev-3")
	s.awaitOpen("last", "rev-3")
}

func TestAShardStopsWhenTheModuleIsDisabledAndGoesOnAfter(t *testing.T) {
	notOnDeckhouse(t)
	needsSlow(t)
	s := apart(t, cluster.Options{})
	s.label(s.ns, "east")
	east := s.startShard("east")
	s.givenWatched(scene.NewSpec("rev-1"), 1, "")
	s.awaitServedBy(s.ns, east, s.operator)
	s.must(s.edit(s.ctx, func() { s.disabled = true }))
	s.awaitLetGo("pool")
	s.must(s.edit(s.ctx, func() { s.disabled = false }))
	s.putTemplate("agent", scene.NewSpec("rev-2"))
	assert.Equal(t, "east", s.awaitOpen("pool", "rev-2").Shard)
	s.label(s.ns, "null")
	s.awaitServedBy(s.ns, s.operator, east)
}

func TestANarrowInstallRollsItsNamespacesWithRolesAlone(t *testing.T) {
	needsSlow(t)
	notOnDeckhouse(t)
	s := apartWith(t, cluster.Options{Exec: true}, func(on *stage) (err error) {
		if err = scene.Namespace(t.Context(), on.Client, "inside"); err == nil {
			on.operator, err = on.StartOperator(t.Context(), cluster.OperatorOptions{Install: []string{"--watch-namespaces", "inside"}})
		}
		return err
	})
	s.newNamespace("inside")
	for _, name := range []string{"rev-1", "rev-2"} {
		s.settings(templates{"agent": revision(name, nil)}, "name: outside, template: agent",
			"namespace: inside, name: pool, template: agent, replicas: 1, preflight: {steps: [{name: a, exec: {command: ['true']}}]}, verify: [{name: b, "+job("1.36", "0s", "")+"}]")
		s.awaitOpen("inside/pool", name)
	}
	assert.Empty(t, s.operator.Proxy.Requests(func(r *proxy.Request) bool { return r.Status == 403 || r.Namespace == s.ns }))
	log, err := os.ReadFile(s.operator.Log)
	s.must(err)
	assert.Contains(t, string(log), "add its namespace to --watch-namespaces")
}
