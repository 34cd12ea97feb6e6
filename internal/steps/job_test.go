package steps

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

const (
	aJob      = "{name: smoke, job: {spec: {template: {spec: {containers: [{name: check, image: checker}]}}}}}"
	completed = "conditions: [{type: Complete, status: 'True'}]"
)

func TestAJobDecidesItsStepAndIsKeptForItsLogs(t *testing.T) {
	for status, want := range map[string]v1alpha1.Result{
		completed: v1alpha1.ResultSuccessful,
		"conditions: [{type: Failed, status: 'True', reason: PodFailurePolicy}]": v1alpha1.ResultFailed,
	} {
		c := newCluster(t, aJob)
		c.expect(v1alpha1.ResultRunning, "has not finished")
		c.setStatus(jobKind, status)
		c.expect(want, "Job team/agents-step-")
		assert.False(t, c.last.LeftRunning)
		job := c.only(jobKind)
		assert.Equal(t, "a", podLabels(tree.Object(job.Object, "spec"))["team"])
		assert.EqualValues(t, "rollout", job.GetOwnerReferences()[0].UID)
	}
}

func TestAPreflightsJobIsLetThroughOnlyWhileItRuns(t *testing.T) {
	for name, end := range map[string]func(*cluster){
		"it completes": func(c *cluster) {
			c.setStatus(jobKind, completed)
			c.expect(v1alpha1.ResultSuccessful, "completed")
			assert.Equal(c.t, "PoolRollout", c.only(jobKind).GetOwnerReferences()[0].Kind)
		},
		"it is dropped": func(c *cluster) {
			c.drop()
			assert.Empty(c.t, c.all(jobKind))
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, aJob)
			c.inPreflight()
			c.add(networkPolicyKind, "deny-all", "spec: {policyTypes: [Ingress, Egress]}")
			c.expect(v1alpha1.ResultRunning, "has not finished")
			assert.Len(t, c.all(networkPolicyKind), 3)
			end(c)
			assert.Equal(t, "deny-all", c.only(networkPolicyKind).GetName())
		})
	}
}

func TestAJobDoesNotRunTwiceWhenItsUIDWasNotStored(t *testing.T) {
	c := newCluster(t, aJob)
	c.expect(v1alpha1.ResultRunning, "has not finished")
	uid := c.last.ObjectUID
	c.last = record.StepReport{}
	c.expect(v1alpha1.ResultRunning, "has not finished")
	assert.Equal(t, uid, c.last.ObjectUID)
}

func TestSomeoneElsesJobOfTheSameNameNeitherCountsNorIsDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, aJob)
		c.add(jobKind, objectName(pool.Name, c.order.ID), "status: {"+completed+"}")
		c.expect(v1alpha1.ResultAborted, "may be someone else's")
		c.drop()
		assert.Len(t, c.all(jobKind), 1)
	})
}

func TestAJobThatWasReplacedByACopyStartsTheStepAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, aJob)
		c.expect(v1alpha1.ResultRunning, "has not finished")
		job := c.only(jobKind)
		require.NoError(t, c.Delete(t.Context(), job))
		job.SetResourceVersion("")
		require.NoError(t, c.Create(t.Context(), job))
		c.expect(v1alpha1.ResultAborted, "someone deleted Job")
		c.drop()
		assert.Len(t, c.all(jobKind), 1)
	})
}

func TestAJobThatNeverEndsFailsAtTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		report := newCluster(t, aJob).runToEnd()
		assert.Equal(t, v1alpha1.ResultFailed, report.Result)
		assert.Contains(t, report.Message, "at the step's timeout of 1m0s")
		assert.True(t, report.LeftRunning)
	})
}

func TestAFullQuotaIsFreedOnlyOfThisPoolsEarlierJobs(t *testing.T) {
	c := newCluster(t, aJob)
	const earlier = "metadata: {labels: {" + v1alpha1.StepLabel + ": earlier}}"
	c.add(jobKind, objectName(pool.Name, "earlier"), earlier)
	theirs := c.add(jobKind, objectName("other", "earlier"), earlier)
	c.refuses = func(client.Object) string { return "exceeded quota" }
	c.expect(v1alpha1.ResultRunning, "exceeded quota")
	assert.Equal(t, theirs.GetName(), c.only(jobKind).GetName())
}

func TestAdmissionsRefusalOfAJobIsAnErrorThatADryRunForetells(t *testing.T) {
	c := newCluster(t, aJob)
	entry := &settings.Pool{Namespace: pool.Namespace, Name: pool.Name, Verify: []settings.Step{c.order.Definition}}
	require.NoError(t, DryRun(t.Context(), c.Client, entry))
	assert.Empty(t, c.all(jobKind))

	c.refuses = func(client.Object) string { return "unsigned image" }
	assert.ErrorContains(t, DryRun(t.Context(), c.Client, entry), `refuses the Job of verify step "smoke"`)
	c.expect(v1alpha1.ResultError, "unsigned image")
}
