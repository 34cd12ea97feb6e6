package lease

import (
	"errors"
	"net/http"
	"sync"
	"time"
)

// trustedFor is how long a renewal proves that the lease is held. The rest of Duration lets a request on its way arrive.
const trustedFor = RenewPeriod + RenewDeadline

// ErrLost is the answer to whatever a process tries after it has lost the lease.
var ErrLost = errors.New("lost the lease, because this process was stopped or could not reach the API server in time")

// Fence lets requests through only while the lease is known to be held. It goes by the clock, because a process
// that has been frozen runs its queues before it learns of a new leader. Once it has shut, it stays shut:
// another operator may have worked meanwhile, even if the lease is free again.
type Fence struct {
	// OnLost is called once, when the fence shuts. It must not block.
	OnLost func()

	mutex   sync.Mutex
	renewed time.Time
	lost    bool
}

// Check fails unless the lease is held.
func (f *Fence) Check() error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.expire()
	if f.lost || f.renewed.IsZero() {
		return ErrLost
	}
	return nil
}

// Wrap puts the fence in front of a transport. It stops reads too: `exec` is a GET, and what is sent
// to Git or a receiver of notifications begins with reading a Secret.
func (f *Fence) Wrap(next http.RoundTripper) http.RoundTripper { return &fenced{f, next} }

// renew takes the time at which a renewal that has succeeded was sent.
func (f *Fence) renew(sent time.Time) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.expire()
	f.renewed = sent
}

func (f *Fence) shut() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.lose()
}

// expire asks the wall clock too, because the monotonic one stands still while a machine is suspended.
func (f *Fence) expire() {
	if !f.renewed.IsZero() && max(time.Since(f.renewed), time.Since(f.renewed.Round(0))) > trustedFor {
		f.lose()
	}
}

func (f *Fence) lose() {
	if !f.lost {
		f.lost = true
		f.OnLost()
	}
}

type fenced struct {
	fence *Fence
	next  http.RoundTripper
}

func (t *fenced) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.fence.Check(); err != nil {
		if request.Body != nil {
			_ = request.Body.Close() // A transport has to, and nothing was read.
		}
		return nil, err
	}
	return t.next.RoundTrip(request)
}

// WrappedRoundTripper lets client-go reach the transport behind the fence.
func (t *fenced) WrappedRoundTripper() http.RoundTripper { return t.next }
