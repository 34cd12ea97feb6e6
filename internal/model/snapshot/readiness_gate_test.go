package snapshot

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAPodHasBootedWhenOnlyOurGateKeepsItFromBeingReady(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*corev1.Pod)
		want   int64
	}{
		"booted":                  {func(*corev1.Pod) {}, 20},
		"a probe fails":           {func(p *corev1.Pod) { p.Status.Conditions[0].Status = corev1.ConditionFalse }, 0},
		"the team's gate is shut": {func(p *corev1.Pod) { p.Status.Conditions = p.Status.Conditions[:1] }, 0},
		"no address":              {func(p *corev1.Pod) { p.Status.PodIPs = nil }, 0},
		"evicted":                 {func(p *corev1.Pod) { p.Status.Phase = corev1.PodFailed }, 0},
		"being deleted":           {func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.Unix(30, 0)) }, 0},
		"an earlier Sandbox's":    {func(p *corev1.Pod) { p.OwnerReferences[0].UID = "earlier" }, 0},
	} {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{UID: "sandbox", Controller: new(true)}}},
			Spec:       corev1.PodSpec{ReadinessGates: []corev1.PodReadinessGate{{ConditionType: "theirs"}, {ConditionType: PreflightGate}}},
			Status: corev1.PodStatus{Phase: corev1.PodRunning, PodIPs: []corev1.PodIP{{IP: "192.0.2.1"}}, Conditions: []corev1.PodCondition{
				{Type: corev1.ContainersReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Unix(10, 0)},
				{Type: "theirs", Status: corev1.ConditionTrue, LastTransitionTime: metav1.Unix(20, 0)},
			}},
		}
		c.change(pod)
		assert.Equal(t, c.want, BootedAt(pod, "sandbox"), name)
	}
	assert.True(t, (&Sandbox{}).WithoutPreflightGate(20).Ready)
	assert.False(t, (&Sandbox{Troubled: true}).WithoutPreflightGate(20).Ready)
}
