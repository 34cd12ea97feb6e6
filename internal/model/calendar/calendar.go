// Package calendar says when a rollout may start. It uses no clock.
package calendar

import (
	"cmp"
	"slices"
	"time"
)

// Window is a time of day. One that crosses midnight belongs to the day on which it opens.
type Window struct {
	// From and To count from midnight. To is the later, so it is more than a day where the window crosses midnight.
	From, To time.Duration
	// Days is empty for every day.
	Days []time.Weekday
	Zone *time.Location
}

// Freeze is a time in which no rollout starts.
type Freeze struct {
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
	Reason string    `json:"reason,omitempty"`
}

// Next returns the first moment, from now on, that is in a window and in no freeze. With no windows, any time is in one.
// It also returns the first freeze that is in the way, or nil.
func Next(now time.Time, windows []Window, freezes []Freeze) (at time.Time, frozen *Freeze) {
	for at = now; ; {
		i := slices.IndexFunc(freezes, func(f Freeze) bool { return !at.Before(f.From) && at.Before(f.To) })
		if i >= 0 {
			at = freezes[i].To
			frozen = cmp.Or(frozen, &freezes[i])
			continue
		}
		var opens time.Time
		for _, window := range windows {
			if next := window.next(at); opens.IsZero() || next.Before(opens) {
				opens = next
			}
		}
		if !opens.After(at) {
			return at, frozen
		}
		at = opens
	}
}

func (w Window) next(now time.Time) time.Time {
	year, month, today := now.In(w.Zone).Date()
	for day := time.Date(year, month, today-1, 0, 0, 0, 0, time.UTC); ; day = day.AddDate(0, 0, 1) {
		opens, exists := w.instant(day.Add(w.From))
		closes, _ := w.instant(day.Add(w.To))
		if whole := opens.Add(w.To - w.From); !exists && whole.After(closes) {
			// The clocks have jumped over its start, so it opens late and keeps its length.
			closes = whole
		}
		switch {
		case len(w.Days) > 0 && !slices.Contains(w.Days, day.Weekday()):
		case now.Before(opens):
			return opens
		case now.Before(closes):
			return now
		}
	}
}

// instant returns when the zone's clocks first show a time, which is given as if in UTC. Where they jump over it, that is the jump.
func (w Window) instant(wall time.Time) (_ time.Time, exists bool) {
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(w.Zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offsetAt(wall.AddDate(0, 0, -1)), offsetAt(wall.AddDate(0, 0, 1))
	for _, offset := range []time.Duration{before, after} {
		if at := wall.Add(-offset); offsetAt(at) == offset {
			return at, true
		}
	}
	jump, _ := wall.Add(-before).In(w.Zone).ZoneBounds()
	return jump.UTC(), false
}
