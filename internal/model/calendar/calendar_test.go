package calendar

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func at(t require.TestingT, text string) time.Time {
	moment, err := time.Parse("2006-01-02 15:04", text)
	require.NoError(t, err)
	return moment
}

func TestWhenARolloutMayStart(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	mondayNight := Window{22 * time.Hour, 28 * time.Hour, []time.Weekday{time.Monday}, berlin}
	afterTwo := Window{2*time.Hour + 15*time.Minute, 2*time.Hour + 45*time.Minute, nil, berlin}
	// All times are UTC. 5 January 2026 is a Monday, and Berlin's clocks change at 01:00 on 29 March and 25 October.
	for name, c := range map[string]struct {
		window            Window
		frozen, now, want string
	}{
		"before it opens":            {mondayNight, "", "2026-01-05 20:59", "2026-01-05 21:00"},
		"past midnight":              {mondayNight, "", "2026-01-06 02:59", "2026-01-06 02:59"},
		"as it closes":               {mondayNight, "", "2026-01-06 03:00", "2026-01-12 21:00"},
		"Sunday's night is not its":  {mondayNight, "", "2026-01-05 01:00", "2026-01-05 21:00"},
		"a freeze that ends in it":   {mondayNight, "2026-01-05 23:00", "2026-01-05 12:00", "2026-01-05 23:00"},
		"a freeze that outlasts it":  {mondayNight, "2026-01-07 00:00", "2026-01-05 22:00", "2026-01-12 21:00"},
		"the clocks jump over it":    {afterTwo, "", "2026-03-29 00:00", "2026-03-29 01:00"},
		"it keeps its length then":   {afterTwo, "", "2026-03-29 01:29", "2026-03-29 01:29"},
		"the clocks show it twice":   {afterTwo, "", "2026-10-25 00:00", "2026-10-25 00:15"},
		"it stays shut the 2nd time": {afterTwo, "", "2026-10-25 01:20", "2026-10-26 01:15"},
	} {
		var freezes []Freeze
		if c.frozen != "" {
			freezes = append(freezes, Freeze{From: at(t, "2026-01-01 00:00"), To: at(t, c.frozen)})
		}
		next, frozen := Next(at(t, c.now), []Window{c.window}, freezes)
		assert.Equal(t, at(t, c.want), next.UTC(), name)
		assert.Equal(t, c.frozen != "", frozen != nil, name)
	}
}

func TestADailyWindowOpensOnceADayWhateverTheClocksDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		change := rapid.SampledFrom([][2]string{
			{"Europe/Berlin", "2026-03-29"}, {"Europe/Berlin", "2026-10-25"}, {"America/Santiago", "2026-09-06"}, {"America/Santiago", "2026-04-05"}, {"Australia/Lord_Howe", "2026-10-04"},
		}).Draw(t, "change")
		zone, err := time.LoadLocation(change[0])
		require.NoError(t, err)
		const quarter = 15 * time.Minute
		from := time.Duration(rapid.IntRange(0, 95).Draw(t, "from")) * quarter
		windows := []Window{{From: from, To: from + time.Duration(rapid.IntRange(1, 40).Draw(t, "length"))*quarter, Zone: zone}}
		start, _ := windows[0].instant(at(t, change[1]+" 00:00").AddDate(0, 0, -2).Add(from))
		openings, wasOpen := 0, false
		for now := start; now.Before(start.Add(108 * time.Hour)); now = now.Add(quarter) {
			next, _ := Next(now, windows, nil)
			if next.Equal(now) && !wasOpen {
				openings++
			}
			wasOpen = next.Equal(now)
		}
		assert.Equal(t, 5, openings)
	})
}
