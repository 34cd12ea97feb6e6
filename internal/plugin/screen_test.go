package plugin

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

func rolling() *observation {
	o := &observation{current: true}
	o.rollout.Namespace, o.rollout.Name = "agents", "pool"
	o.rollout.Status = v1alpha1.PoolRolloutStatus{
		Phase: v1alpha1.PhaseRolling, Locked: true, Revision: "a", TargetRevision: "b", Message: "said\x1b[2J\nso",
		Replicas: 4, ReadyReplicas: 4, Floor: 4, SetAsideReplicas: 1,
		Members: []v1alpha1.MemberKind{{Revision: "a", Stale: true, Count: 3, Ready: 3}, {Revision: "b", Count: 2, Ready: 1}},
		Steps:   []v1alpha1.StepStatus{{Stage: v1alpha1.StageVerify, Name: "smoke", Result: v1alpha1.ResultPending}},
	}
	return o
}

func TestATerminalGetsAFrameThatIsRedrawnInPlace(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	var out strings.Builder
	s, o := newScreen(&out), rolling()
	s.size = func() (int, int) { return 80, 24 }
	s.show(o)
	assert.Equal(t, []string{
		"agents/pool  Rolling  locked  a → b",
		"██████░░░░░░░░░░░░░░░░░░  1/4 updated, 4 Ready (floor 4), 1 set aside",
		"  stale     3,   3 Ready  a",
		"  updated   2,   1 Ready  b",
		"  verify/smoke Pending",
		"said [2J so",
	}, s.shown)
	o.rollout.Status.ReadyReplicas++
	s.show(o)
	assert.Equal(t, 6, strings.Count(out.String(), "\x1b[A"))
}

func TestAPipeGetsAPlainLineForEachChange(t *testing.T) {
	var out strings.Builder
	s, o := newScreen(&out), rolling()
	s.show(o)
	s.show(o)
	o.rollout.Status.Message = "next"
	s.show(o)
	assert.Equal(t, "Rolling, locked: said [2J so\n  verify/smoke Pending\nRolling, locked: next\n", out.String())
}
