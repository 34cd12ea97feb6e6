package settings

import (
	"strings"
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/calendar"

	// The operator's image has no zone files.
	_ "time/tzdata"
)

// maxDates bounds a list of windows, and one of freezes.
const maxDates = 100

// Window is an item of `windows`, as Deckhouse spells one.
type Window struct {
	From     string   `json:"from"`
	To       string   `json:"to"`
	Days     []string `json:"days,omitempty"`
	TimeZone string   `json:"timeZone,omitempty"`
}

func (ps *problems) readWindows(path string, windows []Window) (read []calendar.Window) {
	windows = checkLength(ps, path, windows, maxDates)
	for at, window := range items(path, windows) {
		before := len(*ps)
		w := calendar.Window{From: ps.timeOfDay(at+".from", window.From) % (24 * time.Hour), To: ps.timeOfDay(at+".to", window.To)}
		if w.From == w.To && len(*ps) == before {
			ps.add(at, "never opens, because it ends when it begins: for a whole day, write from 0:00 to 24:00")
		} else if w.To < w.From {
			w.To += 24 * time.Hour
		}
		var err error
		w.Zone, err = time.LoadLocation(window.TimeZone)
		if err != nil || window.TimeZone == "Local" {
			ps.add(at+".timeZone", "%s is not a known zone: write one such as Europe/Berlin or UTC", show(window.TimeZone))
		}
		for at, name := range items(at+".days", window.Days) {
			w.Days = append(w.Days, ps.weekday(at, name))
		}
		read = append(read, w)
	}
	return read
}

func (ps *problems) timeOfDay(path, text string) time.Duration {
	text = strings.TrimSpace(text)
	if text == "24:00" {
		return 24 * time.Hour
	}
	at, err := time.Parse("15:04", text)
	if err != nil {
		ps.add(path, `must be a time of day in quotes, such as "22:00", not %s`, show(text))
	}
	return time.Duration(at.Hour())*time.Hour + time.Duration(at.Minute())*time.Minute
}

func (ps *problems) weekday(path, name string) time.Weekday {
	typed := strings.ToLower(strings.TrimSpace(name))
	for day := time.Sunday; day <= time.Saturday; day++ {
		if len(typed) >= 3 && strings.HasPrefix(strings.ToLower(day.String()), typed) {
			return day
		}
	}
	ps.add(path, "%s is not a day: write one such as Mon or Monday", show(name))
	return time.Sunday
}

func (ps *problems) moment(path string, value any) time.Time {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, trimmed(value)); err == nil {
			return at
		}
	}
	ps.add(path, "must be a date, or a time with its zone such as 2027-12-24T18:00:00Z, not %s", show(value))
	return time.Time{}
}

func (ps *problems) checkFreezes(path string, freezes []calendar.Freeze) {
	freezes = checkLength(ps, path, freezes, maxDates)
	for at, freeze := range items(path, freezes) {
		switch {
		case freeze.From.IsZero() || freeze.To.IsZero():
			ps.add(at, "needs both `from` and `to`")
		case !freeze.To.After(freeze.From):
			ps.add(at+".to", "is not after `from`, so nothing would be frozen: give a later time")
		}
	}
}
