package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

const (
	claimsReplicas = 40
	claimEvery     = 500 * time.Millisecond
	// lead is how long claims run before the edit, and window how long after it.
	lead, window = 8 * time.Second, 22 * time.Second
)

// method is a way to get a pool's members onto an edited template, and what came of it.
type method struct {
	name, colour string
	// prepare runs before the pool exists, and replace after the edit. Either may be nil.
	prepare func(pool *unstructured.Unstructured)
	replace func(namespace string)

	served []scene.Served
	fewest int
	// ready is the Ready members, by the time since the edit.
	ready []point
}

func (b bench) claims() {
	b.startOperator(thisCheckout)
	b.say("A pool of %d with a 5 s boot gets a claim every %s, from %s before an edit of its template until %s after it.\n"+
		"The methods take turns. Latency is from creating the claim until its sandbox is Ready; a cold start is one that waited for a boot.",
		claimsReplicas, claimEvery, lead, window)
	methods := []*method{
		{name: "left alone", colour: "#8c8c8c"},
		{name: "sandbox-rollout", colour: "#0072b2", prepare: func(pool *unstructured.Unstructured) {
			b.Configure(scene.YAML("pools: [{namespace: %s, name: pool}]", pool.GetNamespace()))
		}},
		{name: "delete-first", colour: "#009e73", replace: b.deleteFirst},
		{name: "scale-to-zero", colour: "#e69f00", replace: b.scaleToZero},
		{name: "Recreate", colour: "#d55e00", prepare: func(pool *unstructured.Unstructured) { scene.Recreating(pool) }},
	}
	for i, m := range methods {
		b.underClaims(m, fmt.Sprint("claims-", i))
	}
	b.say("%-18s%-14s%-14s%-10s%s", "method", "fewest Ready", "cold starts", "p50", "the slowest")
	for _, m := range methods {
		b.say("%-18s%-14d%-14s%-10s%s", m.name, m.fewest, fmt.Sprintf("%d of %d", scene.Cold(m.served), len(m.served)),
			m.latency(50), m.latency(100))
	}
	if b.Err() == nil {
		b.Must(plot(filepath.Join(b.Root, "docs", "ready.svg"), methods))
	}
}

func (m *method) latency(percent float64) time.Duration {
	var times []time.Duration
	for _, served := range m.served {
		times = append(times, served.Waited)
	}
	return percentile(times, percent)
}

func (b bench) underClaims(m *method, namespace string) {
	b.Watch(namespace)
	pool := scene.Pool(namespace, "pool", "agent", claimsReplicas)
	if m.prepare != nil {
		m.prepare(pool)
	}
	b.putTemplate(namespace, "agent", slowBoot("old"))
	b.Put(pool)
	b.AwaitFull(namespace, "pool", claimsReplicas)
	b.Sleep(2 * time.Second)

	stop := b.Stream(namespace, "pool", claimEvery)
	b.Sleep(lead)
	edit := time.Now()
	b.putTemplate(namespace, "agent", slowBoot("new"))
	if m.replace != nil {
		m.replace(namespace)
	}
	b.Sleep(time.Until(edit.Add(window)))
	m.served, m.fewest = stop(), claimsReplicas
	for _, sample := range b.Record().Timelines[types.NamespacedName{Namespace: namespace, Name: "pool"}] {
		if since := sample.At.Sub(edit); since >= -lead && since <= window {
			m.fewest, m.ready = min(m.fewest, sample.Ready), append(m.ready, point{since, sample.Ready})
		}
	}
}

func (b bench) old(namespace string) []*unstructured.Unstructured {
	members := b.Witness.Members(namespace, "pool")
	return slices.DeleteFunc(members, func(member *unstructured.Unstructured) bool { return witness.Marker(member) != "old" })
}

// deleteFirst is the usual script: delete a quarter, and give the replacements time to boot.
func (b bench) deleteFirst(namespace string) {
	for old := b.old(namespace); len(old) > 0 && b.Err() == nil; old = b.old(namespace) {
		for _, member := range old[:min(len(old), claimsReplicas/4)] {
			if err := b.Client.DeleteExactly(b.Ctx, member); !kube.Raced(err) {
				b.Must(err)
			}
		}
		b.Sleep(6 * time.Second)
	}
}

func (b bench) scaleToZero(namespace string) {
	b.Put(scene.Pool(namespace, "pool", "agent", 0))
	b.Until("the pool to empty", 50*time.Millisecond, func() bool { return len(b.old(namespace)) == 0 })
	b.Put(scene.Pool(namespace, "pool", "agent", claimsReplicas))
}
