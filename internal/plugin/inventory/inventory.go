// Package inventory finds everything that runs an image, or would build a sandbox from it. It only reads, and needs no operator.
package inventory

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Role says how something uses an image.
type Role string

// The roles. Those from LiveTemplate on run nothing yet.
const (
	Member    Role = "Member"
	Claimed   Role = "Claimed"
	Suspended Role = "Suspended"
	// Unowned is a Sandbox that no pool or claim has.
	Unowned Role = "Unowned"
	// Pod has outlived its Sandbox.
	Pod            Role = "Pod"
	LiveTemplate   Role = "LiveTemplate"
	SourceTemplate Role = "SourceTemplate"
	// OtherTemplate is one that no pool points at or is guarded by.
	OtherTemplate Role = "OtherTemplate"
	// Held is a revision that waits, is being checked or has failed.
	Held Role = "Held"
	// Rollback is the revision that a failure brings back.
	Rollback Role = "Rollback"
	// Previous is the one that `undo` brings back. It is only in Report.Undo.
	Previous Role = "Previous"
	// Settings is the template that the ModuleConfig has for a managed pool.
	Settings Role = "Settings"
)

// User is one thing that runs an image, or would.
type User struct {
	Role      Role   `json:"role"`
	Namespace string `json:"namespace"`
	// Name is that of the Sandbox, the Pod, the template or the revision.
	Name string `json:"name"`
	Pool string `json:"pool,omitempty"`
}

// Image is one reference with one digest.
type Image struct {
	Image string `json:"image"`
	// Digest is empty where no Pod runs it, and no pin names one.
	Digest string `json:"digest"`
	Users  []User `json:"users"`
}

// Report is the result of a search, with all that it takes to judge that later.
type Report struct {
	Cluster Cluster   `json:"cluster"`
	Time    time.Time `json:"time"`
	// Namespace is empty for all, and Filter is the value of --image.
	Namespace string `json:"namespace"`
	Filter    string `json:"filter"`
	// Searched lists the kinds that were read whole, and Unread says what could not be.
	Searched []string `json:"searched"`
	Unread   []string `json:"unread"`
	Items    []Image  `json:"items"`
	// Unresolved lists, in a search by digest, the tags that no Pod or pin gives one for.
	Unresolved []string `json:"unresolved"`
	// Undo lists the earlier revisions that have the image, and that only `undo` brings back.
	Undo []User `json:"undo"`
}

// Cluster identifies what was searched.
type Cluster struct {
	// Name is the settings' clusterName, where the user may read that.
	Name    string `json:"name,omitempty"`
	Context string `json:"context,omitempty"`
	Server  string `json:"server"`
}

// usage holds the users of each image.
type usage map[pinnedImage][]User

type pinnedImage struct{ image, digest string }

// add takes the digest from the reference itself, where that has one.
func (u usage) add(image, digest string, user User) {
	parts := split(image)
	at := pinnedImage{strings.TrimSuffix(image, "@"+parts.digest), cmp.Or(parts.digest, digest)}
	// A user's images are added one after the other.
	if users := u[at]; len(users) == 0 || users[len(users)-1] != user {
		u[at] = append(users, user)
	}
}

func (r pinnedImage) String() string { return strings.TrimSuffix(r.image+"@"+r.digest, "@") }

// matcher widens a filter: the same image may be named by its tag in one place, and by its digest or another tag in the next.
func (u usage) matcher(filter *Filter) func(pinnedImage) bool {
	digests, tags := sets.New[string](), sets.New[string]()
	for at := range u {
		if at.digest != "" && filter.Matches(at.String()) {
			digests.Insert(at.digest)
			tags.Insert(at.image)
		}
	}
	return func(at pinnedImage) bool {
		return filter.String() == "" || filter.Matches(at.String()) || digests.Has(at.digest) || (at.digest == "" && tags.Has(at.image))
	}
}

func (u usage) sorted() []pinnedImage {
	return slices.SortedFunc(maps.Keys(u), func(a, b pinnedImage) int { return cmp.Compare(a.String(), b.String()) })
}

func (r *Report) fill(found, undo usage, filter *Filter) {
	all := maps.Clone(found)
	maps.Copy(all, undo)
	matches, resolved := all.matcher(filter), sets.New[string]()
	for at := range found {
		if at.digest != "" {
			resolved.Insert(at.image)
		}
	}
	for _, at := range found.sorted() {
		if matches(at) {
			r.Items = append(r.Items, Image{at.image, at.digest, found[at]})
		} else if filter.ByDigest() && !resolved.Has(at.image) {
			r.Unresolved = append(r.Unresolved, at.image)
		}
	}
	for _, at := range undo.sorted() {
		if filter.String() != "" && matches(at) {
			r.Undo = append(r.Undo, undo[at]...)
		}
	}
}
