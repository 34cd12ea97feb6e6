package settings

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// The events that can be sent.
const (
	Started          = "Started"
	AwaitingApproval = "AwaitingApproval"
	Succeeded        = "Succeeded"
	Failed           = "Failed"
	RolledBack       = "RolledBack"
)

// Events lists them, the most pressing first.
var Events = []string{Failed, RolledBack, AwaitingApproval, Succeeded, Started}

// Slack is one of the formats.
const Slack = "Slack"

const maxNotifications = 20

// Notification is an item of `notifications`. Items with one Secret are one receiver.
type Notification struct {
	SecretName string   `json:"secretName"`
	Format     string   `json:"format" enum:"Slack CloudEvents"`
	Events     []string `json:"events,omitempty"`
	Pools      []string `json:"pools,omitempty"`

	// Invalid is true for one that takes no new events. Those that wait for it stay.
	Invalid bool `json:"-"`
}

// Takes reports whether a pool's event is sent to it.
func (n *Notification) Takes(pool types.NamespacedName, event string) bool {
	takesEvent := len(n.Events) == 0 || slices.Contains(n.Events, event)
	takesPool := len(n.Pools) == 0 || slices.ContainsFunc(n.Pools, func(pattern string) bool {
		matches, _ := path.Match(pattern, pool.String()) // A bad pattern makes it invalid.
		return matches
	})
	return !n.Invalid && takesEvent && takesPool
}

func parseNotifications(list []any) (all []*Notification, found problems) {
	formats := map[string]string{}
	for at, item := range items("notifications", list) {
		before := len(found)
		n := &Notification{}
		found.decode(at, item, n)
		found.checkName(at+".secretName", n.SecretName)
		formats[n.SecretName] = cmp.Or(formats[n.SecretName], n.Format)
		if n.Format == "" {
			found.add(at+".format", "is missing: write Slack or CloudEvents")
		} else if formats[n.SecretName] != n.Format {
			found.add(at+".format", "differs from that of an earlier item with the same Secret: give each format a Secret of its own")
		}
		for j, event := range n.Events {
			if known := indexFold(Events, event); known >= 0 {
				n.Events[j] = Events[known]
			} else {
				found.add(index(at+".events", j), "%s is not one of %s", show(event), strings.Join(Events, ", "))
			}
		}
		for at, pattern := range items(at+".pools", n.Pools) {
			if _, err := path.Match(pattern, ""); err != nil || strings.Count(pattern, "/") != 1 {
				found.add(at, "%s is not namespace/name: either may hold *, as in prod/*", show(pattern))
			}
		}
		n.Invalid = len(found) > before
		all = append(all, n)
	}
	return all, found
}
