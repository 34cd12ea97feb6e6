// Command demo rolls the example's pool on a local cluster, beside a pool that agent-sandbox recreates.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

const (
	// The example's pool is in ours, and its twin in theirs.
	ours, theirs, pool = "agents", "recreate", "rollout-agent-pool"
	// The pool is larger than the example's, so that the claims alone do not empty it.
	replicas   = 6
	boot       = "3s"
	claimEvery = 2500 * time.Millisecond
)

type demo struct {
	*scene.Stand
	settings tree.Map
	screen   *screen
}

func main() {
	stay := flag.Bool("stay", false, "leave the cluster running, in place of the show")
	flag.Parse()
	scene.Main(func(ctx context.Context, tools *cluster.Tools) error {
		example, err := os.ReadFile(filepath.Join(tools.Root, "examples", "moduleconfig.yaml"))
		if err != nil {
			return err
		}
		return scene.WithStand(ctx, tools, func(stand *scene.Stand) {
			d := &demo{Stand: stand, settings: tree.Object(scene.YAML("%s", example), "spec", "settings"), screen: newScreen()}
			if d.setUp(); *stay {
				d.stay()
			} else {
				d.show()
			}
		})
	})
}

func (d *demo) setUp() {
	fmt.Println("The API server, agent-sandbox, addon-operator and Helm are real. The node is simulated, and boots a sandbox in " + boot + ".")
	d.Watch(ours)
	d.Watch(theirs)
	tree.Objects(d.settings, "pools")[0]["replicas"] = int64(replicas)
	d.edit("rev-1", scene.Tag)
	d.Put(scene.Recreating(scene.Pool(theirs, pool, "agent", replicas)))
	d.AwaitOpen(ours, pool, "rev-1")
	d.AwaitFull(theirs, pool, replicas)
}

// edit makes the same change in the ModuleConfig, and in the twin's template.
func (d *demo) edit(revision, tag string) {
	template := tree.Object(d.settings, "templates", "rollout-agent")
	template["revision"] = revision
	scene.Spec(tree.Object(template, "spec")).Boot(boot).Tag(tag)
	d.Configure(d.settings)
	d.Put(scene.Object(agentsandbox.Template, theirs, "agent", scene.NewSpec(revision).Boot(boot).Tag(tag)))
}

// watch shows both pools until a condition holds.
func (d *demo) watch(title string, done func() bool) {
	fmt.Printf("\n%s\n\n", title)
	d.screen = newScreen()
	d.Until(title, 200*time.Millisecond, func() bool {
		finished := done()
		d.screen.show(d.frame(), finished)
		return finished
	})
}

func (d *demo) fewestReady(namespace string, since time.Time) int {
	fewest := replicas
	for _, sample := range d.Record().Timelines[types.NamespacedName{Namespace: namespace, Name: pool}] {
		if sample.At.After(since) {
			fewest = min(fewest, sample.Ready)
		}
	}
	return fewest
}

func (d *demo) show() {
	start := time.Now()
	stopOurs, stopTheirs := d.Stream(ours, pool, claimEvery), d.Stream(theirs, pool, claimEvery)
	d.Sleep(time.Second)
	d.edit("rev-2", scene.Tag)
	d.watch("1. The revision changes from rev-1 to rev-2, while claims come in.", func() bool {
		return d.Witness.Status(ours, pool).Revision == "rev-2" && d.gauge() == "0"
	})
	servedOurs, servedTheirs := stopOurs(), stopTheirs()
	results := [][3]any{
		{"", "sandbox-rollout", "Recreate"},
		{"good revision: fewest Ready", d.fewestReady(ours, start), d.fewestReady(theirs, start)},
		{"good revision: claims that waited", coldOf(servedOurs), coldOf(servedTheirs)},
	}

	d.AwaitFull(ours, pool, replicas)
	d.AwaitFull(theirs, pool, replicas)
	start = time.Now()
	d.edit("rev-3", cluster.TagMissing)
	d.watch("2. rev-3 names an image that does not exist.", func() bool { return d.Witness.Status(ours, pool).Phase == v1alpha1.PhaseFailed })
	kept := d.fewestReady(ours, start)
	results = append(results, [3]any{"bad revision: fewest Ready", kept, d.fewestReady(theirs, start)},
		[3]any{"bad revision: a claim gets", d.tryClaim(ours), d.tryClaim(theirs)})

	d.edit("rev-2", scene.Tag)
	d.watch("3. The values are reverted.", func() bool { return !d.Witness.Status(ours, pool).Locked && d.gauge() == "0" })
	results = append(results, d.showCanary())
	if d.Record(); kept < replicas {
		d.Must(errors.New("the bad revision cost the pool a member"))
	}
	if d.Err() != nil {
		return
	}
	fmt.Println()
	for _, row := range results {
		fmt.Printf("%-36v%-18v%v\n", row[:]...)
	}
	fmt.Println("\nThe witness replayed every change that the API server made, and no promise was broken.")
}

// showCanary gives both pools a revision that passes the preflight.
func (d *demo) showCanary() [3]any {
	d.Terms.CanaryPercent = 25
	tree.Objects(d.settings, "pools")[0]["canary"] = []any{scene.YAML("{weight: 25%%, minClaims: 2, duration: 5s}")}
	d.AwaitFull(theirs, pool, replicas)
	stopOurs, stopTheirs := d.Stream(ours, pool, time.Second), d.Stream(theirs, pool, time.Second)
	d.edit("rev-4", cluster.TagFlawed)
	d.watch("4. rev-4 boots well, and crashes on real work. A canary gives it a quarter of the claims.", func() bool {
		return d.Witness.Status(ours, pool).Reason == v1alpha1.ReasonCanaryFailed
	})
	got := func(served []scene.Served) string {
		flawed := slices.DeleteFunc(slices.Clone(served), func(one scene.Served) bool { return witness.Marker(one.Sandbox) != "rev-4" })
		return fmt.Sprintf("%d of %d", len(flawed), len(served))
	}
	return [3]any{"flawed revision: claims that got it", got(stopOurs()), got(stopTheirs()) + ", and all later ones"}
}

func coldOf(served []scene.Served) string {
	return fmt.Sprintf("%d of %d", scene.Cold(served), len(served))
}

func (d *demo) tryClaim(namespace string) string {
	ctx, cancel := context.WithTimeout(d.Ctx, 5*time.Second)
	defer cancel()
	served, err := scene.Claim(ctx, d.Client, d.Witness, namespace, pool)
	if err != nil {
		return "nothing in 5 s"
	}
	return witness.Marker(served.Sandbox)
}

func (d *demo) stay() {
	kubectl, err := d.Path(d.Ctx, "kubectl")
	if d.Must(err); d.Err() != nil {
		return
	}
	fmt.Printf(`
The cluster runs until Ctrl-C. In another terminal:

  export KUBECONFIG=%[1]q PATH=%[2]q:%[3]q:"$PATH"
  kubectl patch mc sandbox-rollout --type merge -p '{"spec": {"settings": {"templates": {"rollout-agent": {"revision": "rev-2"}}}}}'
  kubectl sandbox-rollout status %[4]s -n %[5]s
  kubectl get secret %[4]s-lock -n %[5]s -o yaml
  curl -s http://%[6]s/metrics/hooks | grep locked

An image with the tag %q, %q or %q fails in that way on the simulated node.
`, d.Kubeconfig, filepath.Join(d.Root, "bin"), filepath.Dir(kubectl), pool, ours, d.Operator.Address, cluster.TagMissing, cluster.TagCrash, cluster.TagUnready)
	<-d.Ctx.Done()
}
