package rollout

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

// A revision is a content and its pins: a copy of each ConfigMap that it reads, a standby copy of each Secret, and a digest
// for each tag. This file chooses the pins, tags.go finds the digests, and copies.go keeps the copies.
//
// A pin is "as found" where the pool was already serving that data or image without it. Such a pin is no part of the
// revision's identity, so it is added with no rollout. Any other makes a new revision.

// pinner keeps record.Pins up to date.
type pinner struct {
	*pool
	config configReader
}

// sharers returns the pools that write the pool's template, this one too. They must agree on its pins.
func (f *facts) sharers() []*facts {
	return slices.DeleteFunc(slices.Clone(f.peers), func(peer *facts) bool {
		return peer != f && (!peer.ownsTemplate() || peer.Entry.TemplateName != f.Entry.TemplateName)
	})
}

func (f *facts) allSharers(test func(*settings.Pool) bool) bool {
	return !slices.ContainsFunc(f.sharers(), func(peer *facts) bool { return !test(peer.Entry) })
}

// copies reports whether a ConfigMap or Secret is one to copy.
func (p pinner) copies(read revision.Reference) bool {
	wanted := p.allSharers(func(entry *settings.Pool) bool { return entry.PinsConfig() && !entry.Applies(read.Kind, read.Name) })
	return wanted && !p.config.of(read).Exempt
}

// pinOf pins what a reference finds now. There is no pin of an object that is needed and missing.
func (p pinner) pinOf(read revision.Reference, asFound bool) revision.Pins {
	switch {
	case !p.copies(read):
	case read.Kind == v1alpha1.KindSecret && p.config.of(read).Exists():
		return revision.Pins{revision.SecretPin(read.Name, p.Entry.TemplateName)}
	case read.Kind == v1alpha1.KindConfigMap && (read.Optional || p.config.of(read).Exists()):
		return revision.Pins{revision.ConfigMapPin(read, p.config.of(read).Data, asFound)}
	}
	return nil
}

// keepsLive reports whether the live template is as we wrote it, and the entry says what its team wants now.
func (f *facts) keepsLive() bool {
	hasSource := f.Entry != nil && f.Entry.OwnsTemplate() && f.Entry.Source != nil
	return hasSource && isAsWritten(f.live) && !f.live.Deleting && f.live.Role == RoleOf(f.Entry)
}

// pinLive pins what the live template still reads by the team's names, whatever state the pool is in.
// The pins that it is given come first.
func (p pinner) pinLive(pins revision.Pins) {
	if !p.keepsLive() {
		return
	}
	live := &p.live.Revision
	for _, known := range p.record.Restorable() {
		if known.Digest == live.Digest {
			pins = pins.Or(known.Pins)
		}
	}
	pins = pins.Or(live.Pins)
	for _, read := range live.Reads {
		pins = pins.Or(p.pinOf(read, true))
	}
	p.livePins = pins.Where(func(pin v1alpha1.Pin) bool {
		if pin.Kind == v1alpha1.KindImage {
			return !pin.AsFound || p.pinsImages()
		}
		return !pin.AsFound || p.copies(revision.Original(pin))
	})
	p.record.SetPins(live.Digest, p.livePins)
}

// choose pins the content that has been checked. It reports whether an edit of a ConfigMap waits for the rollout in flight.
func (p pinner) choose(source *record.Source, requests *record.Requests) (editWaits bool) {
	last, content, inputs := p.newestPins(), p.Checked.Content, p.inputs()
	edited := last.Content != content || last.Inputs != inputs
	editWaits = edited && last.Content == content && p.inFlight(content)
	next := last
	if edited && !editWaits {
		next = record.Pins{Content: content, Inputs: inputs, EditedAt: *p.stamp(), At: p.microStamp()}
		next.List = p.configMaps(last, source)
		if undone := p.undoneTo(source, requests); undone != nil {
			next.List = revision.Pins(undone.Pins).Of(v1alpha1.KindConfigMap).Or(next.List)
		}
		next = tags(p).complete(next, last, source, requests)
	}
	next.List = next.List.Where(func(pin v1alpha1.Pin) bool { return pin.Kind != v1alpha1.KindSecret }).Or(p.secrets(last))
	p.record.Pins = next
	return editWaits
}

func (c *clock) microStamp() metav1.MicroTime {
	return metav1.NewMicroTime(c.now.Truncate(time.Microsecond))
}

// newestPins returns the pool's own, unless a pool that shares its template has later ones of the same content.
func (p pinner) newestPins() record.Pins {
	var newest *record.Pins
	for _, peer := range p.sharers() {
		theirs := &peer.Stored.Pins
		if theirs.Content == p.Checked.Content && (newest == nil || newest.At.Before(&theirs.At)) {
			newest = theirs
		}
	}
	if newest == nil {
		return p.record.Pins
	}
	return *newest
}

// inputs covers all that makes a new revision of the same content.
func (p pinner) inputs() string {
	all := []any{p.pinsImages()}
	for _, read := range p.Checked.Reads {
		if read.Kind == v1alpha1.KindConfigMap && p.copies(read) {
			all = append(all, read.Name, p.config.of(read).Exists(), p.config.of(read).Data)
		}
	}
	return checksum.Of(all...)
}

// inFlight reports whether a content is being checked or rolled out.
func (p pinner) inFlight(content string) bool {
	return slices.ContainsFunc(p.sharers(), func(peer *facts) bool {
		rollout := peer.Stored.Rollout
		if rollout == nil || rollout.Target.Content != content || rollout.Kind == record.Restart {
			return false
		}
		return rollout.Failure == nil && rollout.Start == record.Started && rollout.State != record.Pinning
	})
}

// earlierPins lists those that a new revision may keep, the most recent first. A name can have several.
func (p pinner) earlierPins(last record.Pins) revision.Pins {
	pins := slices.Concat(p.livePins, last.List)
	for _, known := range p.record.Restorable() {
		pins = append(pins, known.Pins...)
	}
	return pins
}

func (p pinner) configMaps(last record.Pins, source *record.Source) (pins revision.Pins) {
	earlier := p.earlierPins(last).Of(v1alpha1.KindConfigMap)
	for _, read := range p.Checked.Reads {
		if read.Kind != v1alpha1.KindConfigMap || !p.copies(read) {
			continue
		}
		now := p.config.of(read)
		ofName := earlier.Where(func(pin v1alpha1.Pin) bool { return pin.Name == read.Name && slices.Equal(pin.Keys, read.Keys) })
		kept := ofName.Where(func(pin v1alpha1.Pin) bool { return revision.HasData(pin, now.Data) })
		// Only the team's newest template can mean to do without one.
		if pruned := !now.Exists() && (!read.Optional || source.ID != p.Entry.Source.ID); pruned {
			kept = ofName
		}
		pins = pins.Or(kept).Or(p.pinOf(read, last.Content == ""))
	}
	return pins
}

func (p pinner) secrets(last record.Pins) (pins revision.Pins) {
	earlier := p.earlierPins(last)
	for _, read := range p.Checked.Reads {
		if read.Kind != v1alpha1.KindSecret || !p.copies(read) {
			continue
		}
		pins = pins.Or(p.pinOf(read, true))
		if pin, ok := earlier.Find(read.Kind, read.Name); ok {
			pins = pins.Or(revision.Pins{pin})
		}
	}
	return pins
}

// undoneTo returns the revision that `undo` goes back to, if its copies are still there. Otherwise it returns nil.
func (p pinner) undoneTo(source *record.Source, requests *record.Requests) *v1alpha1.Revision {
	isNewContent := p.record.Pins.Content != p.Checked.Content
	for _, known := range []*v1alpha1.Revision{p.record.Good(), p.record.Previous} {
		if isNewContent && requests.Undo.IsFor(source.ID) && known != nil && known.Content == p.Checked.Content {
			return known
		}
	}
	return nil
}

// PinsChecksum identifies the pins that a dry run is given.
func PinsChecksum(pins revision.Pins) string {
	if len(pins.Usual()) == 0 {
		return ""
	}
	return checksum.Of(pins.Usual())
}

// title names a revision for people. Its name alone does not tell it from the last one where only a pin has changed.
func title(of *v1alpha1.Revision) string {
	if of.Changes == "" {
		return of.Name
	}
	return of.Name + " (" + of.Changes + ")"
}
