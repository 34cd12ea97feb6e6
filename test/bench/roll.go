package main

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/internal/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

const rounds = 3

func (b bench) roll() {
	b.say("An idle watched pool and a Deployment take turns, %d times: the same Pod, a 5 s boot, maxSurge 25%%, maxUnavailable 0.\n"+
		"Each time is from the edit until the lock opens, or until `kubectl rollout status` would return; the median is shown.", rounds)
	for _, replicas := range []int{12, 200} {
		namespace := fmt.Sprint("roll-", replicas)
		b.Watch(namespace)
		b.putTemplate(namespace, "agent", slowBoot("r0"))
		b.Put(scene.Pool(namespace, "pool", "agent", replicas))
		b.Configure(scene.YAML("pools: [{namespace: %s, name: pool}]", namespace))
		b.rollDeployment(namespace, "r0", replicas)
		b.AwaitFull(namespace, "pool", replicas)

		var ours, theirs []time.Duration
		start := time.Now()
		for round := range rounds {
			revision := fmt.Sprint("r", round+1)
			b.Sleep(3 * time.Second)
			ours = append(ours, timed(func() {
				b.putTemplate(namespace, "agent", slowBoot(revision))
				b.AwaitOpen(namespace, "pool", revision)
			}))
			b.Sleep(3 * time.Second)
			theirs = append(theirs, timed(func() { b.rollDeployment(namespace, revision, replicas) }))
		}
		fewest := replicas
		for _, sample := range b.Record().Timelines[types.NamespacedName{Namespace: namespace, Name: "pool"}] {
			if sample.At.After(start) {
				fewest = min(fewest, sample.Ready)
			}
		}
		b.say("%d replicas: pool %s, Deployment %s, ratio %.2f; fewest Ready %d", replicas, percentile(ours, 50), percentile(theirs, 50),
			percentile(ours, 50).Seconds()/percentile(theirs, 50).Seconds(), fewest)
		b.say("  writes to a Sandbox for each one replaced: %.2f; most status writes in a second: %d",
			float64(len(b.writes(start, "sandboxes")))/float64(rounds*replicas), busiestSecond(b.writes(start, "poolrollouts")))
	}
}

func (b bench) rollDeployment(namespace, revision string, replicas int) {
	object := scene.Deployment(namespace, "peer", slowBoot(revision), replicas)
	tree.Object(object.Object, "spec")["strategy"] = scene.YAML("rollingUpdate: {maxSurge: 25%%, maxUnavailable: 0}")
	b.Put(object)
	b.Until("the Deployment", 50*time.Millisecond, func() bool {
		var live appsv1.Deployment
		b.Must(b.Client.Get(b.Ctx, client.ObjectKeyFromObject(object), &live))
		status := live.Status
		return status.ObservedGeneration == live.Generation &&
			int(status.UpdatedReplicas) == replicas && int(status.Replicas) == replicas && int(status.AvailableReplicas) == replicas
	})
}

// writes returns the operator's writes that took effect, to a resource or, if that is empty, to any but its lease.
func (b bench) writes(since time.Time, resource string) []proxy.Request {
	return b.Operator.Proxy.Requests(func(r *proxy.Request) bool {
		return r.Wrote() && r.At.After(since) && (r.Resource == resource || (resource == "" && r.Resource != "leases"))
	})
}

func busiestSecond(requests []proxy.Request) (most int) {
	perSecond := map[int64]int{}
	for _, request := range requests {
		perSecond[request.At.Unix()]++
		most = max(most, perSecond[request.At.Unix()])
	}
	return most
}
