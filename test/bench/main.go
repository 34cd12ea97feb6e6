// Command bench measures the operator on a local cluster, each figure beside its peer. Its arguments pick benchmarks.
package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

// bench is a benchmark's own cluster.
type bench struct{ *scene.Stand }

// largest runs only when it is named, because it can use up a machine's memory.
const largest = "shards-200000"

var benchmarks = []struct {
	name    string
	run     func(bench)
	cluster cluster.Options
}{
	{name: "roll", run: func(b bench) { b.roll(12, 200) }},
	{name: "roll-released", run: bench.rollAgainstRelease},
	{name: "claims", run: bench.claims},
	{name: "claim-latency", run: bench.claimLatency},
	{name: "canary", run: bench.canary},
	{name: "blue-green", run: bench.blueGreen},
	{name: "fleet-1000", run: func(b bench) { b.fleet(50) }},
	{"suspended", bench.suspended, cluster.Options{OnlyAPIServer: true}},
	{"config", bench.config, cluster.Options{OnlyAPIServer: true}},
	{"fleet-10000", func(b bench) { b.scale(50) }, cluster.Options{OnlyAPIServer: true}},
	{"fleet-100000", func(b bench) { b.scale(500) }, cluster.Options{OnlyAPIServer: true}},
	{"shards", func(b bench) { b.shards(200, true) }, cluster.Options{OnlyAPIServer: true}},
	{largest, func(b bench) { b.shards(1000, false) }, cluster.Options{OnlyAPIServer: true}},
}

// The operators that are compared.
const thisCheckout, released = "this checkout", "release " + cluster.LastRelease

// startOperator serves its profiles on the address in BENCH_PROFILE, if that is set.
func (b bench) startOperator(which string) {
	options := b.optionsOf(which)
	if address := os.Getenv("BENCH_PROFILE"); address != "" {
		options.Flags = []string{"--profile", address}
	}
	b.RunOperator(options)
}

func (b bench) optionsOf(operator string) (options cluster.OperatorOptions) {
	if operator == released {
		dir, err := b.Released(b.Ctx, cluster.LastRelease)
		b.Must(err)
		options.Binary = filepath.Join(dir, "bin", "sandbox-rollout")
	}
	return options
}

func main() {
	// Listing 100,000 Sandboxes takes minutes on a small machine.
	cluster.StartTimeout = 10 * time.Minute
	scene.Main(func(ctx context.Context, tools *cluster.Tools) error {
		var names []string
		for _, benchmark := range benchmarks {
			names = append(names, benchmark.name)
		}
		for _, name := range os.Args[1:] {
			if !slices.Contains(names, name) {
				return fmt.Errorf("there is no benchmark %q: choose from %v", name, names)
			}
		}
		for _, benchmark := range benchmarks {
			byDefault := len(os.Args) == 1 && benchmark.name != largest
			if !byDefault && !slices.Contains(os.Args[1:], benchmark.name) {
				continue
			}
			err := scene.WithCluster(ctx, tools, benchmark.cluster, func(stand *scene.Stand) {
				version, err := stand.Clientset.ServerVersion()
				stand.Must(err)
				b := bench{stand}
				b.say("\n== %s, on %d cores, with Kubernetes %s", benchmark.name, runtime.NumCPU(), version)
				benchmark.run(b)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// say prints nothing once the benchmark has failed, because its figures would be wrong.
func (b bench) say(format string, args ...any) {
	if b.Err() == nil {
		fmt.Printf(format+"\n", args...)
	}
}

// slowBoot is the Pod of the benchmarks that compare rolls.
func slowBoot(revision string) scene.Spec { return scene.NewSpec(revision).Boot("5s") }

func (b bench) putTemplate(namespace, name string, spec scene.Spec) {
	b.Put(scene.Object(agentsandbox.Template, namespace, name, spec))
}

// percentile takes the nearest rank.
func percentile(times []time.Duration, percent float64) time.Duration {
	if len(times) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(times))[int(math.Ceil(percent/100*float64(len(times))))-1].Round(time.Millisecond)
}

func spread(times []time.Duration) string {
	return fmt.Sprintf("p50 %s, p99 %s of %d", percentile(times, 50), percentile(times, 99), len(times))
}

func timed(do func()) time.Duration {
	start := time.Now()
	do()
	return time.Since(start)
}
