package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
)

func TestTheOperatorsDowntimeCountsTowardNoStepsTimeout(t *testing.T) {
	const timeout = 8 * time.Second
	for name, goDown := range map[string]func(*story) (comeBack func()){
		"killed": func(s *story) func() {
			s.operator.Stop(sigkill)
			return func() { s.must(s.operator.Start()) }
		},
		"frozen": func(s *story) func() {
			s.must(syscall.Kill(s.operator.PID(), syscall.SIGSTOP))
			return func() { s.must(syscall.Kill(s.operator.PID(), syscall.SIGCONT)) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			needsSlow(t)
			s := alone(t)
			// The server has no data until the operator is back, so all the measurements come after the downtime.
			var back atomic.Bool
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				samples := ""
				if back.Load() {
					samples = `{"metric": {}, "value": [0, "1"]}`
				}
				_, _ = fmt.Fprintf(w, `{"status": "success", "data": {"resultType": "vector", "result": [%s]}}`, samples)
			}))
			defer server.Close()
			steps := map[string]string{
				"prometheus": fmt.Sprintf("prometheus: {address: %q, query: up, condition: '== 1', count: 3, interval: 1s}", server.URL),
				"fields":     gate,
				"job":        job(scene.Tag, (timeout + 3*time.Second).String(), ""),
			}
			var entries []string
			for pool, step := range steps {
				entries = append(entries, fmt.Sprintf("name: %[1]s, template: agent, templateName: %[1]s, replicas: 0, beforeRoll: [{name: check, timeout: %s, %s}]",
					pool, timeout, step))
			}
			s.settings(templates{"agent": revision("rev-1", nil)}, entries...)
			for pool := range steps {
				s.awaitStatus(pool, "to report on its step", func(st status) bool { return len(st.Steps) > 0 && st.Steps[0].Message != "" })
			}

			comeBack := goDown(s)
			time.Sleep(timeout + 2*time.Second)
			back.Store(true)
			comeBack()
			s.poll("prometheus to measure", func() bool {
				// A freeze this long may cost the operator its lease. It then exits, and a Deployment would start it again.
				if !s.operator.Running() {
					s.must(s.operator.Start())
				}
				return s.status("prometheus").Steps[0].Message != "up returns no data"
			})
			s.openGate()
			for pool := range steps {
				st := s.awaitStatus(pool, "to end", func(st status) bool { return st.Phase == v1alpha1.PhaseSteady || st.Phase == v1alpha1.PhaseFailed })
				assert.Equal(t, v1alpha1.PhaseSteady, st.Phase, st.Message)
			}
		})
	}
}
