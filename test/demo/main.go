// Command demo installs the chart on a local cluster, and ships releases of the example chart beside a pool that agent-sandbox recreates.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

const (
	// The example's pool is in ours, and its twin in theirs.
	ours, theirs, pool = "agents", "recreate", "agent-pool"
	// The pool is larger than the example's, so that the claims alone do not empty it.
	replicas   = 6
	boot       = "3s"
	claimEvery = 2500 * time.Millisecond
)

type demo struct {
	*scene.Stand
	screen *screen
}

func main() {
	stay := flag.Bool("stay", false, "leave the cluster running, in place of the show")
	flag.Parse()
	scene.Main(func(ctx context.Context, tools *cluster.Tools) error {
		return scene.WithCluster(ctx, tools, cluster.Options{}, func(stand *scene.Stand) {
			d := &demo{Stand: stand, screen: newScreen()}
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
	d.helm("install sandbox-rollout . -n sandbox-rollout --create-namespace --set image.repository=example.com/operator")
	operator, err := d.StartDeployed(d.Ctx, "sandbox-rollout", cluster.OperatorOptions{})
	if d.Must(err); err != nil {
		return
	}
	d.Operator = operator
	d.Watch(ours)
	d.Watch(theirs)
	d.release("1.36")
	d.Put(scene.Recreating(scene.Pool(theirs, pool, "agent", replicas)))
	d.Until("the first release", time.Second, func() bool { return d.opensAt("1.36") })
	d.AwaitFull(theirs, pool, replicas)
}

// helm takes a line whose arguments have no blanks.
func (d *demo) helm(line string, more ...string) {
	fmt.Println("\n$ helm " + line)
	_, err := d.Helm(d.Ctx, append(strings.Fields(line), more...)...)
	d.Must(err)
}

// release makes the same change in the team's release, and in the twin's template.
func (d *demo) release(tag string) {
	d.helm("upgrade --install agent examples/chart -n "+ours+" --set-string image.tag="+tag,
		"--set-json", fmt.Sprintf(`{"replicas": %d, "podAnnotations": {%q: %q}}`, replicas, cluster.BootAnnotation, boot))
	d.Put(scene.Object(agentsandbox.Template, theirs, "agent", scene.NewSpec("").Boot(boot).Tag(tag)))
}

func (d *demo) opensAt(tag string) bool {
	status := d.Witness.Status(ours, pool)
	return strings.HasPrefix(status.Revision, tag+"-") && !status.Locked && d.gauge() == "0"
}

// tagOf is that of a sandbox's image.
func tagOf(sandbox *unstructured.Unstructured) string {
	image, _, _ := strings.Cut(tree.Text(tree.Objects(sandbox.Object, "spec", "podTemplate", "spec", "containers")[0], "image"), "@")
	return image[strings.LastIndex(image, ":")+1:]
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
	d.release("1.37")
	d.watch("1. The team ships 1.37, while claims come in.", func() bool { return d.opensAt("1.37") })
	servedOurs, servedTheirs := stopOurs(), stopTheirs()
	results := [][3]any{
		{"", "sandbox-rollout", "Recreate"},
		{"good revision: fewest Ready", d.fewestReady(ours, start), d.fewestReady(theirs, start)},
		{"good revision: claims that waited", coldOf(servedOurs), coldOf(servedTheirs)},
	}

	d.AwaitFull(ours, pool, replicas)
	d.AwaitFull(theirs, pool, replicas)
	start = time.Now()
	d.release(cluster.TagMissing)
	d.watch("2. The next release names an image that does not exist.", func() bool { return d.Witness.Status(ours, pool).Phase == v1alpha1.PhaseFailed })
	kept := d.fewestReady(ours, start)
	results = append(results, [3]any{"bad revision: fewest Ready", kept, d.fewestReady(theirs, start)},
		[3]any{"bad revision: a claim gets", d.tryClaim(ours), d.tryClaim(theirs)})

	d.release("1.37")
	d.watch("3. The team goes back.", func() bool { return d.opensAt("1.37") })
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
	d.helm("upgrade sandbox-rollout . -n sandbox-rollout --reuse-values " +
		`--set-json settings.defaults.canary=[{"weight":"25%","minClaims":2,"duration":"5s"}]`)
	d.AwaitFull(theirs, pool, replicas)
	stopOurs, stopTheirs := d.Stream(ours, pool, time.Second), d.Stream(theirs, pool, time.Second)
	d.release(cluster.TagFlawed)
	d.watch("4. The ModuleConfig now gives every pool a canary. This release boots well, and crashes on real work.", func() bool {
		return d.Witness.Status(ours, pool).Reason == v1alpha1.ReasonCanaryFailed
	})
	got := func(served []scene.Served) string {
		flawed := slices.DeleteFunc(slices.Clone(served), func(one scene.Served) bool { return tagOf(one.Sandbox) != cluster.TagFlawed })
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
	return tagOf(served.Sandbox)
}

func (d *demo) stay() {
	kubectl, err := d.Path(d.Ctx, "kubectl")
	helm, helmErr := d.Path(d.Ctx, "helm")
	if d.Must(errors.Join(err, helmErr)); d.Err() != nil {
		return
	}
	fmt.Printf(`
The cluster runs until Ctrl-C. In another terminal:

  export KUBECONFIG=%[1]q PATH=%[2]q:%[3]q:"$PATH"
  helm upgrade agent examples/chart -n %[5]s --reuse-values --set-string image.tag=1.37
  kubectl sandbox-rollout status %[4]s -n %[5]s
  kubectl get secret %[4]s-lock -n %[5]s -o yaml
  curl -s http://%[6]s/metrics/hooks | grep locked

An image with the tag %q, %q or %q fails in that way on the simulated node.
`, d.Kubeconfig, filepath.Join(d.Root, "bin"), filepath.Dir(kubectl)+":"+filepath.Dir(helm), pool, ours, d.Operator.Address, cluster.TagMissing, cluster.TagCrash, cluster.TagUnready)
	<-d.Ctx.Done()
}
