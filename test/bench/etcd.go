package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

// direct writes Sandboxes straight into etcd. Through the API server, two cores could not make them fast enough.
type direct struct {
	bench
	// booting and ready are what the API server stored for one member, before and after its status was written.
	booting, ready *unstructured.Unstructured
	// members holds each pool's, the oldest first.
	members [][]identity
	serial  int
}

type identity struct {
	pool int
	name string
	uid  types.UID
}

func newDirect(b bench, template *unstructured.Unstructured) *direct {
	builds := revision.Of(template)
	sandbox := builds.Sandbox(template.GetNamespace(), map[string]string{agentsandbox.TemplateHashLabel: "0ddba11"})
	b.Must(b.Client.Create(b.Ctx, sandbox))
	d := &direct{bench: b, booting: sandbox.DeepCopy(), ready: sandbox}
	condition := `{type: %s, status: "True", reason: DependenciesReady, message: Pod is Ready, observedGeneration: 1, lastTransitionTime: "2026-01-01T00:00:00Z"}`
	sandbox.Object["status"] = scene.YAML("{podIPs: [10.0.0.1], nodeName: node, conditions: ["+condition+", "+condition+"]}", "Ready", "PodScheduled")
	b.Must(errors.Join(b.Client.Status().Update(b.Ctx, sandbox), b.Client.Delete(b.Ctx, sandbox.DeepCopy())))
	return d
}

func (d *direct) newMember(pool int) identity {
	d.serial++
	_, name := fleetPool(pool)
	member := identity{pool, fmt.Sprint(name, "-", d.serial), uuid.NewUUID()}
	d.members[pool] = append(d.members[pool], member)
	return member
}

// put is an operation of etcd's JSON API.
type put struct {
	Request struct {
		Key   []byte `json:"key"`
		Value []byte `json:"value"`
	} `json:"requestPut"`
}

func (d *direct) encode(member identity, like *unstructured.Unstructured, owner schema.GroupVersionKind) put {
	namespace, pool := fleetPool(member.pool)
	object := &unstructured.Unstructured{Object: maps.Clone(like.Object)}
	object.Object["metadata"] = maps.Clone(tree.Object(like.Object, "metadata"))
	object.SetNamespace(namespace)
	object.SetName(member.name)
	object.SetUID(member.uid)
	object.SetResourceVersion("")
	labels := map[string]string{agentsandbox.TemplateRefHashLabel: agentsandbox.Hash(pool)}
	if owner == agentsandbox.Pool {
		labels[agentsandbox.PoolLabel], labels[agentsandbox.TemplateHashLabel] = agentsandbox.Hash(pool), "0ddba11"
	}
	object.SetLabels(labels)
	object.SetAnnotations(map[string]string{agentsandbox.TemplateRefAnnotation: pool})
	object.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: owner.GroupVersion().String(), Kind: owner.Kind, Name: pool, UID: ownerUID, Controller: new(true)}})
	return d.putOf("sandboxes", object)
}

// ownerUID is that of every Sandbox's owner. No garbage collector runs.
const ownerUID = "owner"

func (d *direct) putOf(resource string, object *unstructured.Unstructured) (operation put) {
	var err error
	operation.Request.Key = []byte(path.Join("/registry", object.GroupVersionKind().Group, resource, object.GetNamespace(), object.GetName()))
	operation.Request.Value, err = object.MarshalJSON()
	d.Must(err)
	return operation
}

func (d *direct) send(operations ...put) {
	body, err := json.Marshal(struct {
		Success []put `json:"success"`
	}{operations})
	d.Must(err)
	request, err := http.NewRequestWithContext(d.Ctx, http.MethodPost, d.Etcd+"/v3/kv/txn", bytes.NewReader(body))
	d.Must(err)
	response, err := http.DefaultClient.Do(request)
	if d.Must(err); err != nil {
		return
	}
	answer, err := io.ReadAll(response.Body)
	if d.Must(errors.Join(err, response.Body.Close())); response.StatusCode != http.StatusOK {
		d.Must(fmt.Errorf("etcd says: %s", answer))
	}
}

// fill gives each pool its Ready members.
func (d *direct) fill(pools, size int) {
	d.members = make([][]identity, pools)
	for pool := 0; pool < pools && d.Err() == nil; pool++ {
		var operations []put
		for range size {
			operations = append(operations, d.encode(d.newMember(pool), d.ready, agentsandbox.Pool))
		}
		for chunk := range slices.Chunk(operations, 100) {
			d.send(chunk...)
		}
	}
}

// claim makes the three writes of a claim and its refill.
func (d *direct) claim(pool int) {
	taken := d.members[pool][0]
	d.members[pool] = d.members[pool][1:]
	refill := d.newMember(pool)
	d.send(d.encode(taken, d.ready, agentsandbox.Claim), d.encode(refill, d.booting, agentsandbox.Pool))
	d.send(d.encode(refill, d.ready, agentsandbox.Pool))
}
