package lease

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

type record = resourcelock.LeaderElectionRecord

var ours = record{HolderIdentity: "us"}

// apiServer holds a lease, and takes every write after its delay.
type apiServer struct {
	resourcelock.Interface
	stored   record
	delay    time.Duration
	requests int
}

func (*apiServer) Identity() string                               { return ours.HolderIdentity }
func (s *apiServer) Get(context.Context) (*record, []byte, error) { return &s.stored, nil, nil }
func (s *apiServer) Create(ctx context.Context, r record) error   { return s.Update(ctx, r) }

func (s *apiServer) Update(_ context.Context, r record) error {
	s.stored = r
	time.Sleep(s.delay)
	return nil
}

func (s *apiServer) RoundTrip(*http.Request) (*http.Response, error) {
	s.requests++
	return &http.Response{Body: http.NoBody}, nil
}

func TestOnlyALeaseThatIsKnownToBeHeldLetsARequestThrough(t *testing.T) {
	ctx := t.Context()
	for name, c := range map[string]struct {
		then   func(*Lock, *apiServer)
		passes bool
	}{
		"it is renewed in time": {passes: true, then: func(l *Lock, _ *apiServer) {
			for range 5 {
				time.Sleep(RenewDeadline)
				assert.NoError(t, l.Update(ctx, ours))
			}
		}},
		"the process was frozen": {then: func(*Lock, *apiServer) { time.Sleep(Duration) }},
		"it was frozen, and nobody took the lease": {then: func(l *Lock, _ *apiServer) {
			time.Sleep(Duration)
			assert.ErrorIs(t, l.Update(ctx, ours), ErrLost)
		}},
		"it was frozen before it saw a renewal's answer": {then: func(l *Lock, s *apiServer) {
			s.delay = Duration
			assert.NoError(t, l.Update(ctx, ours))
		}},
		"another has the lease": {then: func(l *Lock, s *apiServer) {
			s.stored.HolderIdentity = "other"
			_, _, err := l.Get(ctx)
			assert.NoError(t, err)
		}},
		"it is given up": {then: func(l *Lock, _ *apiServer) { assert.NoError(t, l.Update(ctx, record{})) }},
	} {
		synctest.Test(t, func(t *testing.T) {
			server, lost := &apiServer{}, false
			lock := &Lock{Interface: server, Fence: &Fence{OnLost: func() { lost = true }}}
			require.Error(t, lock.Fence.Check(), "before the election")
			require.NoError(t, lock.Create(ctx, ours))
			c.then(lock, server)

			response, err := lock.Fence.Wrap(server).RoundTrip(httptest.NewRequest(http.MethodPut, "/", nil))
			if err == nil {
				require.NoError(t, response.Body.Close())
			}
			assert.Equal(t, []bool{c.passes, c.passes, !c.passes}, []bool{err == nil, server.requests == 1, lost}, name)
		})
	}
}

// versioned refuses a write that is not based on the last read or write, as the API server does.
type versioned struct {
	apiServer
	outdated bool
}

func (s *versioned) Get(ctx context.Context) (*record, []byte, error) {
	s.outdated = false
	return s.apiServer.Get(ctx)
}

func (s *versioned) Update(ctx context.Context, r record) error {
	if s.outdated {
		return apierrors.NewConflict(schema.GroupResource{}, "lease", errors.New("modified"))
	}
	return s.apiServer.Update(ctx, r)
}

func TestALeaderThatStopsInTheMiddleOfARenewalStillGivesUpItsLease(t *testing.T) {
	for holder, left := range map[string]string{"us": "", "other": "other"} {
		server := &versioned{}
		lock := &Lock{Interface: server, Fence: &Fence{OnLost: func() {}}}
		require.NoError(t, lock.Create(t.Context(), ours))
		server.stored.HolderIdentity, server.outdated = holder, true

		require.NoError(t, lock.Update(t.Context(), record{}))
		assert.Equal(t, left, server.stored.HolderIdentity)
	}
}

func TestAStandbyLeavesADeletedLeaseToItsHolderUntilItHasRunOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock := &Lock{Interface: &apiServer{stored: record{HolderIdentity: "other"}}, Fence: &Fence{}}
		_, _, err := lock.Get(t.Context())
		require.NoError(t, err)
		require.Error(t, lock.Create(t.Context(), ours))
		time.Sleep(Duration)
		require.NoError(t, lock.Create(t.Context(), ours))
		assert.NoError(t, lock.Fence.Check())
	})
}
