package model

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

var update = flag.Bool("update", false, "write the transcripts in testdata instead of comparing with them")

// TestTranscripts compares whole rollouts with testdata. Each begins with a pool that is full and open at "first".
func TestTranscripts(t *testing.T) {
	for name, story := range map[string]struct {
		pool pool
		goes func(*world, *pool)
	}{
		"managed-rollout": {pool{managed: true, replicas: 3, options: "strategy: {maxSurge: 1},"}, func(w *world, p *pool) {
			w.release("second")
			w.settle(2)
			w.claim(p.name, 1)
			w.settle(15)
		}},
		"failed-preflight": {pool{managed: true, replicas: 2}, func(w *world, p *pool) {
			w.release("bad")
			w.await("the failure", func() bool { return failureOf(p.record) != "" })
			w.claim(p.name, 0)
			w.settle(5)
			w.release("first")
			w.settle(5)
		}},
		"guarded-rollout": {pool{template: liveCopy, replicas: 2}, func(w *world, _ *pool) {
			w.release("second")
			w.settle(15)
		}},
		"edited-configmap": {pool{template: liveCopy, replicas: 1, readsConfig: true}, func(w *world, _ *pool) {
			w.putConfig("config", "two")
			w.settle(45)
		}},
		"failed-canary": {pool{managed: true, replicas: 2, options: "canary: [{weight: 50%, minClaims: 2}],"}, func(w *world, p *pool) {
			w.release("flawed")
			w.settle(5)
			w.await("the failure", func() bool {
				w.claim(p.name, 0)
				w.settle(1)
				return failureOf(p.record) != ""
			})
			w.settle(5)
		}},
		"blue-green": {pool{template: liveCopy, replicas: 2, options: approvedAndKept}, func(w *world, p *pool) {
			w.release("second")
			w.await("the preview", func() bool { return p.lock.PreviewPool != "" })
			w.approve(p)
			w.settle(1)
			w.undo(p)
			w.settle(40)
		}},
		// It has one member, because several would be deleted in no fixed order.
		"deleted-pool": {pool{managed: true, replicas: 1}, func(w *world, p *pool) {
			w.claim(p.name, 0)
			w.settle(2)
			w.leave(p)
			w.await("the pool to be forgotten", func() bool { return p.record == nil })
			w.say(byPerson, "ends the claim")
			w.remove(byPerson, w.all(claimKind)[0])
			w.settle(60)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			got, path := transcriptOf(t, story.pool, story.goes), filepath.Join("testdata", name+".txt")
			if *update {
				require.NotContains(t, got, "BROKEN")
				require.NoError(t, os.WriteFile(path, []byte(got), 0o600))
			}
			want, err := os.ReadFile(filepath.Clean(path))
			require.NoError(t, err)
			require.Equal(t, string(want), got, "if the change is meant, run: go test ./test/model -run TestTranscripts -update")
		})
	}
}

func transcriptOf(t *testing.T, p pool, story func(*world, *pool)) string {
	w := play(t, func(w *world) {
		p.name = "pool"
		w.begin(&p)
		if w.broken == "" {
			w.begunAt, w.transcript = time.Now(), nil
		}
		story(w, &p)
	})
	// A sandbox is told of once it has booted, or has failed to.
	lines := slices.DeleteFunc(w.transcript, func(line string) bool { return strings.Contains(line, "create  Sandbox ") })
	return strings.Join(lines, "\n") + "\n" + w.broken
}

// say adds a line to the transcript, which ends at the first broken promise.
func (w *world) say(who actor, format string, args ...any) {
	if w.broken == "" {
		at := time.Since(w.begunAt).Truncate(time.Second)
		w.transcript = append(w.transcript, fmt.Sprintf("%6s  %-8s  %s", at, who, fmt.Sprintf(format, args...)))
	}
}

// narrate tells of a write if it changes what describe says. That leaves out counts, messages and the store of contents.
func (w *world) narrate(c change) {
	was, is := describe(c.before), describe(c.after)
	switch {
	case was == is:
	case c.before == nil:
		w.say(c.by, "create  %s", is)
	case c.after == nil:
		w.say(c.by, "delete  %s", was)
	default:
		w.say(c.by, "update  %s", is)
	}
}

func describe(o *object) string {
	if o == nil {
		return ""
	}
	subject, facts := o.GetKind()+" "+o.GetName(), []string{}
	add := func(applies bool, format string, args ...any) {
		if applies {
			facts = append(facts, fmt.Sprintf(format, args...))
		}
	}
	switch o.GetKind() {
	case sandboxKind:
		add(true, "%s, owned by %s", revisionOf(o), tree.Text(ownerOf(o), "name"))
		add(isReady(o), "Ready")
		add(!isReady(o) && snapshot.Condition(o, "Ready") != nil, "not Ready")
		add(isSetAside(o), "set aside")
		add(isCanary(o) && len(o.GetFinalizers()) == 0, "canary")
		add(o.GetDeletionTimestamp() != nil, "being deleted")
	case templateKind:
		add(true, "%s", revisionOf(o))
		add(roleOf(o) != "", "%s", roleOf(o))
		add(nameIn(o, configMapKind) != "", "reads %s and %s, runs %s", nameIn(o, configMapKind), nameIn(o, secretKind), imageOf(o))
	case poolKind:
		add(true, "%d of %s", replicasOf(o), templateNameOf(o))
	case configMapKind:
		add(true, "%s", field(o, "data", "value"))
	case secretKind:
		if !isLock(o) {
			add(true, "%s", field(o, "data", "value"))
			break
		}
		lock, _ := snapshot.LockOf(o).State("")
		add(lock.Locked, "LOCKED at %s", cmp.Or(lock.Revision, "none"))
		add(!lock.Locked, "OPEN at %s", lock.Revision)
		add(true, "target %s, serving %s", cmp.Or(lock.TargetRevision, "none"), cmp.Or(lock.ServingRevision, "none"))
		add(lock.PreviewPool != "", "preview %s", lock.PreviewRevision)
		add(lock.PreviousPool != "", "previous %s", lock.PreviousRevision)
	case rolloutKind:
		add(true, "%s", cmp.Or(field(o, "status", "phase"), "no status"))
		add(field(o, "status", "reason") != "", "%s", field(o, "status", "reason"))
	case recordKind:
		subject = "the record of " + field(o, "metadata", "annotations", v1alpha1.PoolAnnotation)
		stored := recordIn(o)
		if stored == nil {
			return ""
		}
		if current := stored.Rollout; current != nil {
			add(true, "rollout %d to %s is in %s", current.Number, current.Target.Name, current.State)
		}
		add(stored.Rollout == nil, "no rollout")
		add(stored.Deletion.At != nil, "due for deletion")
	default:
		return ""
	}
	return subject + ": " + strings.Join(facts, ", ")
}
