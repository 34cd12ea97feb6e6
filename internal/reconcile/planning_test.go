package reconcile

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plan"
	"github.com/sandbox-rollout/sandbox-rollout/internal/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// fleet returns the snapshots of watched pools whose statuses are current. In a rolling fleet every other member is stale.
func fleet(t testing.TB, pools, size int, rolling bool) Request {
	parsed, err := settings.Parse([]byte(`{"pools": [{"selector": {}, "lock": {"secretName": "lock"}}]}`))
	require.NoError(t, err)
	rows, now := &snapshot.Set{}, time.Now()
	for p := range pools {
		meta := func(name string) snapshot.Meta {
			return snapshot.Meta{Namespace: fmt.Sprint("tenant-", p), Name: name, UID: name}
		}
		entry := *parsed.Pools[0]
		entry.Namespace, entry.Name = meta("").Namespace, "pool"
		in := plan.Input{
			Now: now, Entry: &entry, Rollout: &snapshot.Rollout{Meta: meta("pool")}, Pool: &snapshot.Pool{Meta: meta("pool"), Template: "t", Replicas: size},
			Templates: map[string]*plan.Template{"t": {Row: &snapshot.Template{Meta: meta("t")}, Revision: v1alpha1.Revision{Name: "new", Fingerprint: "new"}}},
		}
		for i := range size {
			row := snapshot.Sandbox{Meta: meta(fmt.Sprintf("pool-%05d", i*7919%size)), Pool: "pool", Kind: "new", Ready: true, Created: now.Unix() - 60 - int64(i*31%600)}
			if rolling && i%2 == 0 {
				row.Kind = "old"
			}
			rows.Sandboxes, in.Members = append(rows.Sandboxes, row), append(in.Members, plan.Member{Sandbox: &row, Fingerprint: row.Kind})
		}
		planned := plan.Pool(in)
		in.Rollout.Status = planned.Status
		states, err := json.Marshal(map[string]snapshot.LockState{"pool": planned.Lock})
		require.NoError(t, err)
		lock := snapshot.Lock{Meta: meta("lock"), Label: v1alpha1.LockShared, Pools: string(states)}
		if rolling {
			lock.Annotation = new("true")
		}
		rows.Namespaces = append(rows.Namespaces, snapshot.Namespace{Meta: snapshot.Meta{Name: entry.Namespace}})
		rows.Pools, rows.Templates = append(rows.Pools, *in.Pool), append(rows.Templates, *in.Templates["t"].Row)
		rows.Rollouts, rows.Locks = append(rows.Rollouts, *in.Rollout), append(rows.Locks, lock)
	}
	return Request{Settings: parsed, Rows: rows}
}

// urgencies is all that a run does before its first request.
func urgencies(request Request) []urgency {
	r := &run{Reconciler: &Reconciler{Log: slog.Default()}, view: newView(request, time.Now().Add(time.Second))}
	tasks, homeless := r.tasks()
	list := make([]urgency, len(tasks))
	for i, t := range tasks {
		list[i] = r.urgency(t)
	}
	r.series(tasks, homeless)
	return list
}

func TestSnapshotsSayWhichPoolNeedsALookAndHowSoon(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*snapshot.Set)
		want   urgency
	}{
		"nothing has changed":        {func(*snapshot.Set) {}, urgencyNone},
		"a member was claimed":       {func(rows *snapshot.Set) { rows.Sandboxes = rows.Sandboxes[1:] }, urgencyRecount},
		"the lock was deleted":       {func(rows *snapshot.Set) { rows.Locks = rows.Locks[1:] }, urgencyWrites},
		"the template was edited":    {func(rows *snapshot.Set) { rows.Templates[0].Generation++ }, urgencyLockIsWrong},
		"the template was deleted":   {func(rows *snapshot.Set) { rows.Templates = rows.Templates[1:] }, urgencyLockIsWrong},
		"a member is of a new kind":  {func(rows *snapshot.Set) { rows.Sandboxes[0].Kind = "odd" }, urgencyLockIsWrong},
		"the entry has been changed": {func(rows *snapshot.Set) { rows.Rollouts[0].Status.Memory.Settings = "older" }, urgencyNewSettings},
	} {
		request := fleet(t, 2, 3, false)
		c.change(request.Rows)
		assert.Equal(t, []urgency{c.want, urgencyNone}, urgencies(request), name)
	}
}

func BenchmarkPlanning(b *testing.B) {
	for _, state := range []string{"steady", "rolling"} {
		for _, pools := range []int{50, 500} {
			b.Run(fmt.Sprintf("%s/%d-sandboxes", state, pools*200), func(b *testing.B) {
				request := fleet(b, pools, 200, state == "rolling")
				for b.Loop() {
					urgencies(request)
				}
			})
		}
	}
}
