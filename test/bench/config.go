package main

import (
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

// config measures what it costs to pin what pools read. Each figure is from an operator that has just found its pools Steady.
func (b bench) config() {
	const pools, kibibytes = 500, 32
	b.say("%d guarded pools of 0, each with two ConfigMaps and a Secret of %d KiB. Memory is resident, %s after a restart.", pools, kibibytes, period)
	for i := range pools {
		namespace, name := fleetPool(i)
		b.Must(scene.Namespace(b.Ctx, b.Client, namespace))
		data := map[string]string{"key": strings.Repeat(rand.Text()[:16], kibibytes<<6)}
		for _, suffix := range []string{"-a", "-b"} {
			b.Must(b.Client.Create(b.Ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name + suffix}, Data: data}))
		}
		b.Must(b.Client.Create(b.Ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, StringData: data}))
		b.putTemplate(namespace, name, quickBoot("r0").WithContainer(
			"envFrom: [{configMapRef: {name: %[1]s-a}}, {configMapRef: {name: %[1]s-b}}, {secretRef: {name: %[1]s}}]", name))
		pool := scene.Pool(namespace, name, name+"-live", 0)
		pool.SetAnnotations(map[string]string{v1alpha1.SourceAnnotation: name})
		b.Put(pool)
	}
	profiles := "127.0.0.1:" + cluster.FreePort()
	b.RunOperator(cluster.OperatorOptions{Flags: []string{"--profile", profiles}})
	for _, pinned := range []bool{false, true} {
		if b.Err() != nil {
			return
		}
		b.Configure(scene.YAML("pools: [{selector: {}, preflight: {enabled: false}, pin: {config: %t}}]", pinned))
		b.awaitSteady(pools)
		b.Until("the writes to end", time.Second, func() bool {
			return len(b.Operator.Proxy.Requests(func(r *proxy.Request) bool {
				return r.Writes() && r.Resource != "leases" && time.Since(r.At) < 5*time.Second
			})) == 0
		})
		b.Operator.Stop(syscall.SIGTERM)
		var watches atomic.Int32
		stopCounting := b.Operator.Proxy.Intercept(func(w http.ResponseWriter, r *proxy.Request, forward func(http.ResponseWriter)) {
			if r.Watch && slices.Contains([]string{"configmaps", "secrets"}, r.Resource) {
				watches.Add(1)
			}
			forward(w)
		})
		b.Must(b.Operator.Start())
		b.awaitSteady(pools)
		b.Sleep(period)
		cpu := b.cpuOver(func() { b.Sleep(period) })
		stopCounting()
		b.say("pin.config %t: %s; live heap %.0f MiB; idle CPU %.1f%%; %d watches of ConfigMaps and Secrets",
			pinned, b.memory(), b.liveHeap(profiles)/(1<<20), cpu, watches.Load())
	}
}

// liveHeap returns the bytes that a garbage collection leaves.
func (b bench) liveHeap(profiles string) float64 {
	page, err := (&cluster.Operator{Address: profiles}).Get(b.Ctx, "/debug/pprof/heap?gc=1&debug=1")
	b.Must(err)
	return slices.Max(append(cluster.SeriesIn(page, "# HeapAlloc"), 0))
}
