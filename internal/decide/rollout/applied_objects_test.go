package rollout

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// configMaps is a world with what package checks does for `apply` steps. An object's value names the revision that it is for.
type configMaps struct {
	*world
	values, backups map[string]string
	// writesLeft counts down to a restart of the operator.
	writesLeft int
}

// offer edits the revision, with a step that applies the named ConfigMaps before the roll.
func (c *configMaps) offer(revision, names, more string) {
	var objects []string
	for name := range strings.FieldsSeq(names) {
		objects = append(objects, fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {for: %s}}", name, revision))
	}
	c.more = fmt.Sprintf("beforeRoll: [{name: objects, apply: {objects: [%s]}}%s", strings.Join(objects, ", "), more)
	c.edit(revision)
	c.rest()
}

// rest lets seconds pass until one in which the operator writes nothing.
func (c *configMaps) rest() {
	for busy := true; busy; {
		c.now, busy = c.now.Add(time.Second), false
		for c.work() {
			busy = true
		}
		c.refill()
		c.bootAll()
	}
}

// work makes one decision and its writes, and reports whether that has changed anything.
func (c *configMaps) work() bool {
	c.watch()
	c.hook()
	c.reconcile(c.site)
	changed := len(c.pending) > 0 || c.report != c.observed.Report
	c.writeAll()
	return changed
}

func (c *configMaps) writeAll() {
	for len(c.pending) > 0 {
		switch action := c.pending[0].(type) {
		case SaveStatus, SetLock, MoveMember:
			// A restart after these is no different from one after the write before them.
			c.write(c.site)
			continue
		case SettleObject:
			c.settleOne(action.AppliedObject)
		case WriteTemplate:
			require.Equal(c.t, action.Revision.Name, c.values["a"], "the template is written before its objects")
		case CreatePreflight:
			if rollout := c.stored.Rollout; rollout.Failure != nil {
				require.Equal(c.t, action.Revision.Name, c.values["a"], "the last good revision boots without its objects")
			}
		}
		c.write(c.site)
		if c.writesLeft--; c.writesLeft == 0 {
			c.restart()
		}
	}
	if step := c.decision.Step; step != nil && step.Definition.Apply != nil {
		for _, object := range step.Definition.Apply.Objects {
			name := tree.Text(object, "metadata", "name")
			if _, has := c.backups[name]; !has {
				c.backups[name] = c.values[name]
			}
			c.values[name] = tree.Text(object, "data", "for")
		}
	}
}

func (c *configMaps) settleOne(object record.AppliedObject) {
	if before, has := c.backups[object.Name]; has && object.State == record.ObjectRestoring {
		c.values[object.Name] = before
	}
	maps.DeleteFunc(c.values, func(name, value string) bool {
		return value == "" || (name == object.Name && object.State == record.ObjectDropped)
	})
	delete(c.backups, object.Name)
}

func TestAppliedObjectsFollowTheRevisionThatThePoolEndsOn(t *testing.T) {
	fails := func(revision string) string { return "{name: " + revision + ", " + anyCheck + "}" }
	const waits = "{name: waits, " + anyCheck + "}"
	good := map[string]string{"a": "good", "b": "good"}
	for name, test := range map[string]struct {
		story func(*configMaps)
		want  map[string]string
		// halts is true where the backups are still needed.
		halts bool
	}{
		"it passes":       {want: map[string]string{"a": "next", "c": "next"}, story: func(c *configMaps) { c.offer("next", "a c", "]") }},
		"it fails verify": {want: good, story: func(c *configMaps) { c.offer("next", "a c", "], verify: ["+fails("next")+"]") }},
		"it fails before the template changes, and would halt": {want: good, story: func(c *configMaps) {
			c.offer("next", "a c", ", "+fails("next")+"], strategy: {onFailure: Halt}")
		}},
		"it halts on the new revision": {want: map[string]string{"a": "next", "b": "good", "c": "next"}, halts: true, story: func(c *configMaps) {
			c.offer("next", "a c", "], strategy: {onFailure: Halt}, verify: ["+fails("next")+"]")
		}},
		"it is aborted while paused, and then resumed": {want: good, story: func(c *configMaps) {
			c.offer("next", "a c", "], verify: ["+waits+"]")
			c.rollout.Spec = v1alpha1.PoolRolloutSpec{Pause: true, Abort: "now"}
			c.rest()
			require.Equal(c.t, "next", c.values["a"], "the pause keeps the new revision live")
			c.rollout.Spec.Pause = false
			c.rest()
		}},
		"it is superseded by one that fails": {want: good, story: func(c *configMaps) {
			c.offer("next", "a b c", "], verify: ["+waits+"]")
			c.offer("last", "a d", "], verify: ["+fails("last")+"]")
		}},
		"it is superseded by one that passes": {want: map[string]string{"a": "last"}, story: func(c *configMaps) {
			c.offer("next", "a b c", "], verify: ["+waits+"]")
			c.offer("last", "a", "]")
		}},
		"it passes, and the next one fails": {want: map[string]string{"a": "next"}, story: func(c *configMaps) {
			c.offer("next", "a", "]")
			c.offer("last", "a b", "], verify: ["+fails("last")+"]")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			for restartAt, restarted := 1, true; restarted; restartAt++ {
				c := &configMaps{world: newWorld(t, true, 1, ""), values: map[string]string{}, backups: map[string]string{}}
				c.offer("good", "a b", "]")
				c.writesLeft = restartAt
				test.story(c)
				restarted = c.writesLeft <= 0
				require.Equal(t, test.want, c.values, "after a restart at write %d: %s", restartAt, c.world)
				assert.Equal(t, test.halts, len(c.backups) > 0, "backups are left")
			}
		})
	}
}
