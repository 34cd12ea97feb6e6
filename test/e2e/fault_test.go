package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sandbox-rollout/sandbox-rollout/test/cluster"
	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
	"github.com/sandbox-rollout/sandbox-rollout/test/scene"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

// rollUnderFaults rolls a managed pool with a step while claims run, and holds it to all that a calm roll does.
func (s *story) rollUnderFaults(begin func()) {
	s.Helper()
	s.givenManaged("replicas: 4")
	version := s.catchUp()
	s.manage(revision("rev-2", nil), "replicas: 4, preflight: {steps: [{name: smoke, "+job(scene.Tag, "0s", "")+"}]}")
	stop := s.stream("pool", 3*time.Second)
	begin()
	st := s.awaitOpen("pool", "rev-2")
	s.awaitNoPreflight()
	for _, served := range stop() {
		s.expectAlive(served.Sandbox)
	}
	sum := s.since(version, "pool")
	assert.Equal(s, []int{1, 1, 2}, []int{sum.closed, sum.opened, st.Rollouts}, "closed, opened, rollouts")
	assert.Equal(s, 1, s.created("jobs"))
	assert.Zero(s, s.count("pool", witness.SetAside))
}

// kindOfWrite tells apart the writes that a crash would leave in different states.
func kindOfWrite(r *proxy.Request) string {
	kind := r.Method + " " + strings.TrimSuffix(r.Resource+"/"+r.Subresource, "/")
	if strings.Contains(r.Name, "-preflight-") {
		kind += " (preflight)"
	}
	return kind
}

// The operator is killed the first time that it makes each kind of write, through a
// pool's whole life. With -slow it is killed at a lock's and a template's again after each stored record.
func TestFaultSigkillAtEveryKindOfWrite(t *testing.T) {
	for _, when := range []string{"before", "after"} {
		t.Run(when, func(t *testing.T) {
			s := alone(t)
			if when == "before" {
				needsSlow(t)
			}
			s.patience *= 2
			var mutex sync.Mutex
			var kills []string
			var restarts sync.WaitGroup
			// The lock is written before the record, so killing at each of its writes would never let a result be stored.
			spared := map[string]bool{}
			remove := s.operator.Proxy.Intercept(func(w http.ResponseWriter, r *proxy.Request, forward func(http.ResponseWriter)) {
				if !r.Writes() || r.Namespace != s.ns {
					forward(w)
					return
				}
				mutex.Lock()
				defer mutex.Unlock()
				kind := kindOfWrite(r)
				if spared[kind] {
					if forward(w); *slow && r.Resource == "controllerrevisions" {
						spared["PUT secrets"], spared["PUT sandboxtemplates"] = false, false
					}
					return
				}
				if when == "after" {
					forward(httptest.NewRecorder())
				}
				spared[kind], kills = true, append(kills, kind)
				restarts.Wait()
				s.operator.Stop(sigkill)
				restarts.Go(func() { assert.NoError(s, s.operator.Start()) })
			})
			defer restarts.Wait()
			defer remove()

			s.rollUnderFaults(func() {})
			// Claims may have taken every old member, and left us none to delete.
			s.manage(revision("rev-3", nil), "replicas: 4, preflight: {enabled: false}")
			s.awaitOpen("pool", "rev-3")
			s.settings(nil)
			s.awaitLetGo("pool")
			mutex.Lock()
			defer mutex.Unlock()
			t.Logf("%d kills: %s", len(kills), strings.Join(kills, ", "))
			assert.Subset(t, kills, []string{"POST secrets", "PUT secrets", "DELETE secrets", "PUT sandboxtemplates", "PATCH sandboxes", "DELETE sandboxes", "PUT poolrollouts/status", "PUT controllerrevisions", "POST jobs"})
		})
	}
}

func refuse(code int, reason string) proxy.Interceptor {
	return func(w http.ResponseWriter, _ *proxy.Request, _ func(http.ResponseWriter)) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_, _ = fmt.Fprintf(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": %q, "message": "a fault of the test", "code": %d}`, reason, code)
	}
}

func TestFaultTheAPIServerFailsSomeRequests(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]proxy.Interceptor{
		"conflict":          refuse(http.StatusConflict, "Conflict"),
		"too many requests": refuse(http.StatusTooManyRequests, "TooManyRequests"),
		"internal error":    refuse(http.StatusInternalServerError, "InternalError"),
		"timeout after the write": func(w http.ResponseWriter, r *proxy.Request, forward func(http.ResponseWriter)) {
			forward(httptest.NewRecorder())
			refuse(http.StatusGatewayTimeout, "Timeout")(w, r, nil)
		},
		"lost answer": func(_ http.ResponseWriter, _ *proxy.Request, forward func(http.ResponseWriter)) {
			forward(httptest.NewRecorder())
			panic(http.ErrAbortHandler)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := together(t)
			s.patience *= 2
			seed := rand.Uint64()
			random := rand.New(rand.NewPCG(seed, 0))
			var mutex sync.Mutex
			var faults atomic.Int64
			defer s.operator.Proxy.Intercept(func(w http.ResponseWriter, r *proxy.Request, forward func(http.ResponseWriter)) {
				mutex.Lock()
				roll := random.IntN(100)
				mutex.Unlock()
				if r.Namespace == s.ns && ((r.Writes() && roll < 25) || (roll < 2 && name != "conflict")) {
					faults.Add(1)
					fault(w, r, forward)
					return
				}
				forward(w)
			})()
			s.rollUnderFaults(func() {})
			t.Logf("%d faults, seed %d", faults.Load(), seed)
			assert.NotZero(t, faults.Load())
		})
	}
}

// unsteady is a watch whose events come late, until it is cut.
type unsteady struct {
	http.ResponseWriter
	faulty *atomic.Bool
	lag    time.Duration
	left   int
}

func (u *unsteady) Write(event []byte) (int, error) {
	if u.faulty.Load() {
		if u.left--; u.left < 0 {
			panic(http.ErrAbortHandler)
		}
		time.Sleep(rand.N(u.lag))
	}
	return u.ResponseWriter.Write(event)
}

func (u *unsteady) Unwrap() http.ResponseWriter { return u.ResponseWriter }

func TestFaultWatchesLagAndAreCut(t *testing.T) {
	needsSlow(t)
	s := alone(t)
	s.terms.WatchLag = 10 * time.Second
	var faulty atomic.Bool
	defer faulty.Store(false)
	defer s.operator.Proxy.Intercept(func(w http.ResponseWriter, r *proxy.Request, forward func(http.ResponseWriter)) {
		if r.Watch {
			w = &unsteady{w, &faulty, 500 * time.Millisecond, 3 + rand.IntN(10)}
		}
		forward(w)
	})()
	s.restartOperator()
	s.rollUnderFaults(func() { faulty.Store(true) })
}

func TestFaultARequestThatHangsHoldsUpItsPoolOnlyForAWhile(t *testing.T) {
	s := alone(t)
	needsSlow(t)
	var hung atomic.Bool
	defer s.operator.Proxy.Intercept(func(w http.ResponseWriter, r *proxy.Request, forward func(http.ResponseWriter)) {
		if r.Namespace == s.ns && toPoolsSandbox(r) && r.Writes() && hung.CompareAndSwap(false, true) {
			<-t.Context().Done()
			return
		}
		forward(w)
	})()
	s.rollUnderFaults(func() {})
	assert.True(t, hung.Load())
}

func TestFaultAgentSandboxAndTheAPIServerRestartMidRoll(t *testing.T) {
	needsSlow(t)
	s := apart(t, cluster.Options{})
	s.givenManaged("replicas: 8")
	version := s.catchUp()
	s.manage(revision("rev-2", plain().Boot("4s")), "replicas: 8, strategy: {maxSurge: 1}")
	var claimed []scene.Served
	for i, process := range []*cluster.Process{s.AgentSandbox, s.APIServer} {
		s.await("the roll to be under way", func() bool { return s.count("pool", marked("rev-2")) > 3*i })
		claimed = append(claimed, s.claim("pool"))
		process.Stop(sigkill)
		s.must(process.Start())
		s.must(s.AwaitAPIServer(s.ctx))
	}
	// An operator that cannot renew its lease exits, and a Deployment would start it again.
	s.poll("the roll to end", func() bool {
		if !s.operator.Running() {
			s.startOperator()
		}
		return s.status("pool").Revision == "rev-2"
	})
	for _, served := range claimed {
		s.expectAlive(served.Sandbox)
	}
	assert.Equal(t, 1, s.since(version, "pool").closed)
}

func TestFaultTwoOperatorsRunAtOnce(t *testing.T) {
	s := alone(t)
	notOnDeckhouse(t)
	s.givenWatched(scene.NewSpec("rev-1"), 8, "")
	second, err := s.StartOperator(s.ctx, cluster.OperatorOptions{Binary: *binary, Proxy: s.operator.Proxy, Flags: []string{"--leader-elect=false"}})
	s.must(err)
	defer second.Stop(sigkill)
	s.poll("the second operator to work", func() bool {
		values, _ := second.Series(s.ctx, "d8_sandbox_rollout_locked")
		return len(values) > 0
	})

	version, stop := s.catchUp(), s.stream("pool", 2*time.Second)
	s.putTemplate("agent", scene.NewSpec("rev-2"))
	s.awaitOpen("pool", "rev-2")
	stop()
	sum := s.since(version, "pool")
	assert.Equal(t, []int{1, 1}, []int{sum.closed, sum.opened}, "closed, opened")
}
