package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/store"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

// backUp returns the story's objects as a backup has them: with no status, UID or owner.
func (s *story) backUp() (objects []unstructured.Unstructured) {
	for _, kind := range []schema.GroupVersionKind{snapshot.SecretKind, store.Kind, v1alpha1.PoolRolloutKind, agentsandbox.Template, agentsandbox.Pool} {
		all, err := s.Client.All(s.ctx, kind, client.InNamespace(s.ns))
		s.must(err)
		for _, object := range all {
			delete(object.Object, "status")
			object.Object["metadata"] = tree.Map{"namespace": s.ns, "name": object.GetName(), "labels": object.GetLabels(), "annotations": object.GetAnnotations()}
			objects = append(objects, object)
		}
	}
	return objects
}

// storedRecord returns the ControllerRevision of a pool's record, once there is exactly one.
func (s *story) storedRecord(pool string) *unstructured.Unstructured {
	var records []unstructured.Unstructured
	s.poll(pool+" to have one record", func() bool {
		all, err := s.Client.All(s.ctx, store.Kind, client.InNamespace(s.ns), client.HasLabels{v1alpha1.RecordLabel})
		s.must(err)
		records = slices.DeleteFunc(all, func(record unstructured.Unstructured) bool { return snapshot.RecordOf(&record).Pool != pool })
		return len(records) == 1
	})
	return &records[0]
}

// runningStep returns the one in a pool's record, or an empty one.
func (s *story) runningStep(pool string) *record.Step {
	stored, err := record.Decode(snapshot.RecordOf(s.storedRecord(pool)).JSON)
	s.must(err)
	return cmp.Or(stored.Step, &record.Step{})
}

// restore writes JSON with spaces, as some clients do, and skips what exists.
func (s *story) restore(objects []unstructured.Unstructured) {
	s.must(scene.Namespace(s.ctx, s.Client, s.ns))
	for _, object := range objects {
		text, err := json.MarshalIndent(object.Object, "", "  ")
		s.must(err)
		prefix := "/apis/" + object.GetAPIVersion()
		if object.GetAPIVersion() == "v1" {
			prefix = "/api/v1"
		}
		s.must(client.IgnoreAlreadyExists(s.Clientset.RESTClient().Post().AbsPath(prefix, "namespaces", s.ns, strings.ToLower(object.GetKind())+"s").
			SetHeader("Content-Type", "application/json").Body(text).Do(s.ctx).Error()))
	}
}

func TestWhatWasDecidedStaysDecidedThroughARestore(t *testing.T) {
	for _, running := range []bool{false, true} {
		t.Run(fmt.Sprint("the operator is running: ", running), func(t *testing.T) {
			s := alone(t)
			s.terms.Adopts = true
			s.givenManaged("replicas: 1")
			s.manage(revision("rev-2", nil), "replicas: 1, verify: [{name: go, timeout: 1s, "+gate+"}]")
			s.awaitPhase("pool", v1alpha1.PhaseFailed, "The pool is on rev-1")
			s.ask("pool", "retry: once")
			s.awaitStatus("pool", "to fail again", func(st status) bool {
				return st.Rollouts == 3 && strings.Contains(st.Message, "The pool is on rev-1")
			})

			backup := s.backUp()
			if !running {
				s.operator.Stop(sigkill)
			}
			s.deleteNamespace(s.ns)
			before := s.revisionsOf("agent")
			if s.restore(backup); !running {
				s.startOperator()
			}
			s.awaitReady("pool", 1)
			s.leaveAlone(2)
			st := s.awaitPhase("pool", v1alpha1.PhaseFailed, "The pool is on rev-1")
			assert.Equal(t, []any{true, 3, 3}, []any{st.Locked, st.Rollouts, len(st.History)})
			assert.Equal(t, before, s.revisionsOf("agent"))

			s.openGate()
			s.ask("pool", "retry: again")
			s.awaitOpen("pool", "rev-2")
			assert.Contains(t, s.plugin("diff pool"), "rev-1")
		})
	}
}

func TestARecordCountsWhenItComesBackAfterItsPool(t *testing.T) {
	s := alone(t)
	s.terms.Adopts = true
	s.givenManaged("replicas: 1")
	s.manage(revision("rev-2", nil), "replicas: 1, verify: [{name: go, timeout: 1s, "+gate+"}]")
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "The pool is on rev-1")
	backup, name := s.backUp(), s.storedRecord("pool").GetName()
	s.operator.Stop(sigkill)
	s.deleteNamespace(s.ns)
	before := s.revisionsOf("agent")

	s.restore(slices.DeleteFunc(slices.Clone(backup), func(object unstructured.Unstructured) bool { return object.GetKind() == store.Kind.Kind }))
	s.startOperator()
	s.awaitPhase("pool", v1alpha1.PhaseWaiting, "for the pool's record")
	s.restore(backup)
	assert.Len(t, s.awaitPhase("pool", v1alpha1.PhaseFailed, "The pool is on rev-1").History, 2)
	assert.Equal(t, name, s.storedRecord("pool").GetName())
	assert.Equal(t, before, s.revisionsOf("agent"))
}

func TestAPoolRolloutThatIsDeletedAndMadeAgainAsksNothingTwice(t *testing.T) {
	s := together(t)
	s.givenManaged("replicas: 1")
	s.expectRenewal(func() { s.ask("pool", "restart: monday") })
	s.awaitStatus("pool", "the restart to end", func(st status) bool { return len(st.History) == 2 })
	s.expectNoRoll("pool", func() {
		s.remove(v1alpha1.PoolRolloutKind, "pool")
		s.catchUp()
		assert.Len(t, s.awaitOpen("pool", "rev-1").History, 2)
		s.ask("pool", "restart: monday")
	})
}
