package e2e

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
)

func TestAppliedObjectsBelongToThePoolAndNoOneElsesIsWritten(t *testing.T) {
	s := together(t)
	steps := func(name, value, more string) string {
		return fmt.Sprintf(`replicas: 1, beforeRoll: [{name: objects, apply: {objects: [
  {apiVersion: v1, kind: ConfigMap, metadata: {name: ours}, data: {value: %q}}, {apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, %s},
  {apiVersion: v1, kind: Service, metadata: {name: ours}, spec: {clusterIP: None}},
  {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: ours}, spec: {maxUnavailable: 1}},
  {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: ours}, spec: {podSelector: {matchLabels: {app: none}}}}]}},
  {name: wait, fields: [{object: {apiVersion: policy/v1, kind: PodDisruptionBudget, name: ours}, path: .spec.maxUnavailable, value: 1}]}]`, value, name, more)
	}
	ours := func() *unstructured.Unstructured {
		object, err := s.Client.Find(s.ctx, snapshot.ConfigMapKind, s.ns, "ours")
		s.must(err)
		return object
	}
	s.givenManaged(steps("second", "one", ""))
	assert.Equal(t, s.get(agentsandbox.Pool, "pool").GetUID(), ours().GetOwnerReferences()[0].UID)

	s.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs}}")
	s.manage(revision("rev-2", nil), steps("theirs", "two", ""))
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "ConfigMap "+s.ns+"/theirs is someone else's")
	s.manage(revision("rev-2", nil), steps("second", "two", "dtaa: {}"))
	s.awaitPhase("pool", v1alpha1.PhaseFailed, "dtaa")
	assert.Equal(t, "one", tree.Text(ours().Object, "data", "value"))

	s.manage(revision("rev-2", nil), steps("second", "two", ""))
	s.awaitOpen("pool", "rev-2")
	assert.Equal(t, "two", tree.Text(ours().Object, "data", "value"))
	s.Cleanup(s.operator.Proxy.Intercept(createPoolDuringApply(s)))
	s.remove(agentsandbox.Pool, "pool")
	s.awaitStatus("pool", "to be made again", func(st status) bool { return st.History[0].Outcome == v1alpha1.OutcomeRecreated })
	assert.Equal(t, s.get(agentsandbox.Pool, "pool").GetUID(), ours().GetOwnerReferences()[0].UID, "a pool that is made again gets them again")
	s.settings(nil)
	s.poll("the objects to go with the pool", func() bool { return ours() == nil })
}

// createPoolDuringApply has the step start with no pool, and write its objects only once the pool has taken those that there were.
func createPoolDuringApply(s *story) proxy.Interceptor {
	applying, started := context.WithCancel(s.ctx)
	return func(w http.ResponseWriter, r *proxy.Request, forward func(http.ResponseWriter)) {
		switch {
		case r.Namespace != s.ns:
		case r.Resource == "sandboxwarmpools" && r.Writes():
			<-applying.Done()
		case r.Resource == "configmaps" && r.DryRun && applying.Err() == nil:
			started()
			time.Sleep(time.Second)
		}
		forward(w)
	}
}
