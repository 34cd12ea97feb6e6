package rollout

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// clock tells the time, and notes the first moment at which one of its answers will be different.
type clock struct{ now, next, awakeSince time.Time }

func (c *clock) reached(moment time.Time) bool {
	if !c.now.Before(moment) {
		return true
	}
	c.wakeAt(moment)
	return false
}

// wakeAt asks for another decision at a moment that is still to come.
func (c *clock) wakeAt(moment time.Time) {
	if c.next.IsZero() || moment.Before(c.next) {
		c.next = moment
	}
}

// olderThan takes a sandbox's age from its creation time, which is cut to the second.
func (c *clock) olderThan(sandbox *snapshot.Sandbox, age time.Duration) bool {
	return c.reached(time.Unix(sandbox.Created, 0).Add(age))
}

// due reports whether something that was last read at a time must be read again.
func (c *clock) due(readAt time.Time, every time.Duration) bool { return c.reached(readAt.Add(every)) }

// stamp is now, as precisely as it is stored.
func (c *clock) stamp() *metav1.Time { return stored(c.now) }

func stored(moment time.Time) *metav1.Time { return new(metav1.NewTime(moment.Truncate(time.Second))) }

func spelled(moment time.Time) string { return moment.UTC().Format(time.RFC3339) }
