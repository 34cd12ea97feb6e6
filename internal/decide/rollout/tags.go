package rollout

import (
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/decide/diagnosis"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// tags finds out which image is behind each tag, from the Pod that has booted it. Asking the registry would take
// credentials that often only the node has, and would not show what the node ran.
type tags pinner

// pinsImages is false without a preflight, because nothing would ever look at the tag again.
func (f *facts) pinsImages() bool {
	return f.allSharers(func(entry *settings.Pool) bool { return entry.PinsImages() && entry.RunsPreflight(false) })
}

// complete adds the images to new pins that have only their ConfigMaps.
func (t tags) complete(next, last record.Pins, source *record.Source, requests *record.Requests) record.Pins {
	sameConfig := record.Same(next.List, last.List.Of(v1alpha1.KindConfigMap))
	switch passed := t.passedBefore(next, last, requests.Undo.IsFor(source.ID)); {
	case !t.pinsImages():
		next.List = next.List.Or(t.notes("pin.images or the preflight is off"))
		return next
	// A pool with `after` takes no image that the previous stage may still be soaking.
	case last.Content == next.Content && (sameConfig || t.Entry.After != nil):
		next.List, next.Unchecked = next.List.Or(last.List.Of(v1alpha1.KindImage)), last.Unchecked
	case passed != nil:
		next.List = next.List.Or(revision.Pins(passed.Pins).Of(v1alpha1.KindImage))
	default:
		next = t.uncheck(next, pinner(t).earlierPins(last), source)
	}
	next.List = next.List.Or(t.notes("no preflight has booted it yet"))
	return next
}

// notes says why no tag is pinned.
func (t tags) notes(why string) (pins revision.Pins) {
	for _, tag := range t.Checked.Tags {
		pins = append(pins, v1alpha1.Pin{Kind: v1alpha1.KindImage, Name: tag, Note: why})
	}
	return pins
}

// passedBefore returns the revision that new pins are a way back to, or nil. It comes back with its old digests.
func (t tags) passedBefore(next, last record.Pins, undo bool) *v1alpha1.Revision {
	known := []*v1alpha1.Revision{t.record.Good(), t.record.Previous}
	for i, past := range t.record.History {
		if undo && past.Outcome == v1alpha1.OutcomeSucceeded {
			known = append(known, &t.record.History[i].Revision)
		}
	}
	// A rollout from before the pool had pins must stay the one that it is.
	if rollout := t.record.Rollout; rollout != nil && last.Content == "" {
		known = append(known, &rollout.Target)
	}
	for _, candidate := range known {
		if candidate == nil || candidate.Content != next.Content {
			continue
		}
		if undo || last.Content == "" || record.Same(revision.Pins(candidate.Pins).Of(v1alpha1.KindConfigMap), next.List) {
			return candidate
		}
	}
	return nil
}

// uncheck leaves each tag to the next preflight, unless the previous stage has passed a digest for it.
func (t tags) uncheck(pins record.Pins, earlier revision.Pins, source *record.Source) record.Pins {
	var passed revision.Pins
	for _, theirs := range t.Offer.Passed {
		if theirs.Source == source.ID || (t.guarded() && theirs.Name == source.Name) || t.Entry.Promotes() {
			passed = append(passed, theirs.Pins...)
		}
	}
	pins.Unchecked = nil
	for _, tag := range t.Checked.Tags {
		pin, known := earlier.Find(v1alpha1.KindImage, tag)
		if theirs, _ := passed.Find(v1alpha1.KindImage, tag); theirs.To != "" {
			pin, known = revision.Booted{Digest: theirs.To}.Pin(pin), true
		} else {
			pins.Unchecked = append(pins.Unchecked, tag)
		}
		if known {
			pins.List = revision.Pins{pin}.Or(pins.List)
		}
	}
	return pins
}

// areOfTarget is false while newer content waits, because the record's pins are then of that.
func (t tags) areOfTarget() bool {
	return t.ownsTemplate() && t.pinsImages() && t.record.Pins.Content == t.target.Content && t.record.Desired != nil
}

// checkAgain is for a restart or a retry, which ask what the tags point at now.
func (t tags) checkAgain() {
	if t.areOfTarget() && len(t.Checked.Tags) > 0 {
		t.record.Pins = t.uncheck(t.record.Pins, t.record.Pins.List, t.record.Desired)
		t.record.Pins.At = t.microStamp()
	}
}

// toBoot lists those that the target's preflight boots as they are.
func (t tags) toBoot() []string {
	if t.areOfTarget() {
		return t.record.Pins.Unchecked
	}
	return nil
}

// read asks what a sandbox runs. The answer is nil until that has been read.
func (t tags) read(sandbox *snapshot.Sandbox) map[string]revision.Booted {
	if t.Booted.UID == sandbox.UID {
		return t.Booted.Images
	}
	t.config.out.reads, t.config.out.booted = t.config.out.reads|ReadImages, sandbox
	return nil
}

// take pins the unchecked tags. It reports whether the target has to be worked out again.
func (t tags) take(booted map[string]revision.Booted, asFound bool) (changed bool) {
	pins := &t.record.Pins
	if len(t.toBoot()) == 0 {
		return false
	}
	for _, tag := range pins.Unchecked {
		last, _ := pins.List.Find(v1alpha1.KindImage, tag)
		next := booted[tag].Pin(last)
		if asFound && last.To != "" {
			// The sandbox has booted that digest, and not the tag.
			continue
		}
		next.AsFound = next.AsFound || (asFound && next.To != "")
		pins.List = revision.Pins{next}.Or(pins.List)
	}
	pins.Unchecked, pins.At = nil, t.microStamp()
	return !record.Same(pins.List, t.target.Pins)
}

// ofPreflight reports whether a sandbox that has booted runs the target's images. It is false until the target has caught up with it.
func (t tags) ofPreflight(sandbox *snapshot.Sandbox) bool {
	rollout := t.record.Rollout
	if len(rollout.Tags) == 0 {
		return true
	}
	booted := t.read(sandbox)
	if booted == nil {
		return false
	}
	if changed := t.take(booted, false); changed {
		return false
	}
	for _, pin := range t.tagsWithDigest() {
		if booted[pin.Name].Digest != pin.To {
			// Another Pod, or a pool that shares the template, has seen another image. The preflight starts again, on that.
			rollout.Tags = nil
			return false
		}
	}
	return true
}

// tagsWithDigest returns the pins that the preflight leaves out. Those images are pulled again, or a node would answer from its cache.
func (t tags) tagsWithDigest() revision.Pins {
	return revision.Pins(t.target.Pins).Usual().Where(t.bootsTagOf)
}

func (p *pool) bootsTagOf(pin v1alpha1.Pin) bool {
	return pin.Kind == v1alpha1.KindImage && slices.Contains(p.record.Rollout.Tags, pin.Name)
}

// giveUpPull keeps the digests that the pool has, where their tags cannot be pulled: the nodes may have no registry at all.
// It reports whether the preflight starts again.
func (t tags) giveUpPull() bool {
	pulled := t.tagsWithDigest()
	if len(pulled) == 0 || !t.troubledBy(diagnosis.BadImage, diagnosis.PullFailing) {
		return false
	}
	isPulled := func(tag string) bool {
		_, ok := pulled.Find(v1alpha1.KindImage, tag)
		return ok
	}
	t.record.Rollout.Tags = slices.DeleteFunc(slices.Clone(t.record.Rollout.Tags), isPulled)
	if pins := &t.record.Pins; t.areOfTarget() {
		for i := range pulled {
			pulled[i].Note = "its tag could not be pulled, so it has kept the digest that it had"
		}
		pins.List, pins.Unchecked, pins.At = pulled.Or(pins.List), slices.DeleteFunc(slices.Clone(pins.Unchecked), isPulled), t.microStamp()
	}
	return true
}

// ofMembers pins the images of a revision that went live with no preflight, as in a first install, once a member runs them.
// It reports whether the target has all its pins.
func (t tags) ofMembers() bool {
	i := slices.IndexFunc(t.claimable, func(m Member) bool { return m.Ready && !t.old(m) })
	if len(t.toBoot()) == 0 || t.restarting() || i < 0 {
		return true
	}
	// The members come in any order, and a reconcile reads only one.
	if read := slices.IndexFunc(t.claimable, func(m Member) bool { return m.UID == t.Booted.UID && !t.old(m) }); read >= 0 {
		i = read
	}
	booted := t.read(t.claimable[i].Sandbox)
	if booted == nil {
		return false
	}
	changed := t.take(booted, true)
	return !changed
}
