package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/agentsandbox"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
)

// UnreadableAfter is how long an informer may fail before the locks that rest on it close. A short outage moves none.
const UnreadableAfter = 30 * time.Second

// pending is true until the informer's cache is filled, if there is anything to fill it from.
func (i *informer) pending() bool { return !i.synced && !i.absent }

// Pending reports whether any cache has yet to be filled.
func (c *Cluster) Pending() bool { return slices.ContainsFunc(c.informers, (*informer).pending) }

// Synced reports whether the caches that the operator started with have been filled.
// Given a namespace, it also asks for those that have been started for that since.
func (c *Cluster) Synced(namespace string) bool {
	return c.watchesSandboxes && !slices.ContainsFunc(c.informers, func(i *informer) bool {
		return i.pending() && (!i.late || i.only == namespace)
	})
}

// Unreadable says why a cache that a namespace rests on cannot be trusted, or is empty. With no namespace, every cache counts.
func (c *Cluster) Unreadable(namespace string) string {
	for _, i := range c.informers {
		if i.unreadable != "" && (namespace == metav1.NamespaceAll || c.restsOn(i, namespace)) {
			return i.unreadable
		}
	}
	return ""
}

func (c *Cluster) restsOn(i *informer, namespace string) bool {
	if i.leavesOut {
		return !c.IsApart(namespace)
	}
	return i.only == "" || i.only == namespace
}

// Unavailable says that the CRD of Sandboxes is missing, or is empty.
func (c *Cluster) Unavailable() string {
	for _, i := range c.informers {
		if i.absent && i.kind == agentsandbox.Sandbox {
			return kube.MissingCRD(i.kind)
		}
	}
	return ""
}

func (c *Cluster) noteSynced(i *informer) {
	c.Mutex.Lock()
	defer c.Mutex.Unlock()
	i.synced = true
	// A shard that starts has two informers for each namespace, and nothing to decide before the last.
	if i.only == "" || c.Synced(i.only) || (!i.late && c.Synced("")) {
		c.OnSynced()
	}
}

func (c *Cluster) noteList(i *informer, err error) {
	c.locked(func() {
		if absent := kube.Absent(err); absent != i.absent {
			i.absent = absent
			c.OnOutage()
		}
	})
	if err != nil {
		c.noteAttempt(i, err)
	}
}

// noteAttempt takes the outcome of a list that failed, or of any watch request.
func (c *Cluster) noteAttempt(i *informer, err error) {
	c.Mutex.Lock()
	defer c.Mutex.Unlock()
	was := i.unreadable
	switch {
	case errors.Is(err, context.Canceled):
	case err == nil || kube.Absent(err):
		i.failingSince = time.Time{}
		i.unreadable = ""
	case i.failingSince.IsZero():
		i.failingSince = time.Now()
		c.Log.Warn("will try again", "watching", i.kind.Kind, "error", err.Error())
		if i.only != "" && !i.synced && !i.late {
			i.late = true
			c.OnOutage()
		}
	case was == "" && time.Since(i.failingSince) > UnreadableAfter:
		i.unreadable = clip.To(fmt.Sprintf("the operator cannot watch %s objects: %v", i.kind.Kind, err), 1000)
		c.Log.Error("locks are closed until this is fixed", "namespace", cmp.Or(i.only, "all"), "error", i.unreadable)
	}
	if i.unreadable != was {
		c.OnOutage()
	}
}
