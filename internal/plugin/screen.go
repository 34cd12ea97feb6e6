package plugin

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"golang.org/x/term"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
)

const barWidth = 24

// screen shows a pool: redrawn in place on a terminal, and elsewhere as a line for each change.
type screen struct {
	out io.Writer
	// size is nil where there is no terminal.
	size   func() (width, height int)
	colour bool
	shown  []string
}

func newScreen(out io.Writer) *screen {
	s := &screen{out: out, colour: os.Getenv("NO_COLOR") == ""}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		s.size = func() (int, int) {
			width, height, _ := term.GetSize(int(file.Fd())) // A terminal that will not say gets the defaults.
			return max(cmp.Or(width, 80), 20), max(cmp.Or(height, 24), 4)
		}
	}
	return s
}

func (s *screen) show(o *observation) {
	if s.size == nil {
		lines := slices.Concat([]string{summary(o)}, healthLines(o), checkLines(&o.rollout.Status, o.preflightLog))
		for _, line := range lines {
			if !slices.Contains(s.shown, line) {
				printLine(s.out, line)
			}
		}
		s.shown = lines
		return
	}
	width, height := s.size()
	lines := s.frame(o, width)
	lines = lines[:min(len(lines), height-1)]
	if slices.Equal(lines, s.shown) {
		return
	}
	// Go up over the last frame, and turn wrapping off while drawing, so that a line is a row.
	up := strings.Repeat("\x1b[A", len(s.shown))
	_, _ = fmt.Fprintf(s.out, "%s\r\x1b[J\x1b[?7l%s\x1b[?7h\n", up, strings.Join(lines, "\n"))
	s.shown = lines
}

func summary(o *observation) string {
	if !o.current {
		return "waiting for the operator to see the latest change"
	}
	return clip.Line(fmt.Sprintf("%s, %s: %s", o.rollout.Status.Phase, lockState(&o.rollout.Status), o.rollout.Status.Message))
}

// healthLines say whether claims are served, which the phase does not.
func healthLines(o *observation) []string {
	status := &o.rollout.Status
	if !o.current || status.Health.Status == "" {
		return nil
	}
	line := "  Healthy: claims are served"
	if status.Health.Status != v1alpha1.Healthy {
		line = fmt.Sprintf("  %s: %s", status.Health.Status, strings.Join(status.Health.Issues, "; "))
	} else if status.ServingRevision != "" {
		line = "  Healthy: claims get " + status.ServingRevision
	}
	if status.Claims == 0 {
		return []string{clip.Line(line)}
	}
	return []string{clip.Line(line), fmt.Sprintf("  %d of %d live claims started cold", status.ColdClaims, status.Claims)}
}

func lockState(status *v1alpha1.PoolRolloutStatus) string {
	if status.Locked {
		return "locked"
	}
	return "open"
}

// checkLines shows the steps, the canary's arms, and what a failed preflight printed.
func checkLines(status *v1alpha1.PoolRolloutStatus, log string) []string {
	var lines []string
	for line := range strings.Lines(log) {
		lines = append(lines, "  log: "+clip.Line(strings.TrimSuffix(line, "\n")))
	}
	lines = append(lines, pinLines(status)...)
	if side := status.Preview; side != nil {
		lines = append(lines, fmt.Sprintf("  preview: claims on %s get %s", side.Name, side.Revision))
	}
	if side := status.Previous; side != nil {
		lines = append(lines, fmt.Sprintf("  previous: claims on %s get %s", side.Name, side.Revision))
	}
	if c := status.Canary; c != nil {
		lines = append(lines, fmt.Sprintf("  canary: %d claims, %d failed; stable: %d claims, %d failed",
			c.Canary.Claims, c.Canary.Failed, c.Stable.Claims, c.Stable.Failed))
	}
	var inForce []string
	for _, check := range status.Checks {
		inForce = append(inForce, fmt.Sprintf("%s/%s (%s)", check.Stage, check.Name, check.From))
	}
	if len(inForce) > 0 {
		lines = append(lines, clip.Line("  checks: "+strings.Join(inForce, ", ")))
	}
	for _, step := range status.Steps {
		line := fmt.Sprintf("  %s/%s %s: %s", step.Stage, step.Name, step.Result, step.Message)
		lines = append(lines, clip.Line(strings.TrimSuffix(line, ": ")))
	}
	return lines
}

// pinLines shows what the target boots from, besides its template.
func pinLines(status *v1alpha1.PoolRolloutStatus) (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, "  "+clip.Line(fmt.Sprintf(format, args...))) }
	due := cmp.Or(target(status), &v1alpha1.Revision{})
	if status.Rollout != nil && !status.Rollout.Restart && due.Changes != "" {
		add("%s", due.Changes)
	}
	if status.Pending != nil && status.Pending.Changes != "" {
		add("waiting: %s", status.Pending.Changes)
	}
	for _, pin := range revision.Pins(due.Pins).Of(v1alpha1.KindImage) {
		if pin.To != "" {
			add("%s", strings.TrimSuffix(fmt.Sprintf("image %s is pinned to %s: %s", pin.Name, pin.To, pin.Note), ": "))
		} else if status.Rollout == nil {
			add("image %s is not pinned: %s", pin.Name, pin.Note)
		}
	}
	return lines
}

// The terminal's colours.
const (
	red    = "31"
	green  = "32"
	yellow = "33"
)

func (s *screen) paint(colour, text string) string {
	if !s.colour {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

func (s *screen) frame(o *observation, width int) []string {
	status := &o.rollout.Status
	colour := map[v1alpha1.Phase]string{v1alpha1.PhaseSteady: green, v1alpha1.PhaseFailed: red}[status.Phase]
	done := 0
	var members []string
	for _, kind := range status.Members {
		state := s.paint(yellow, "stale  ")
		if !kind.Stale {
			state = s.paint(green, "updated")
			done += kind.Ready
		}
		members = append(members, fmt.Sprintf("  %s %3d, %3d Ready  %s", state, kind.Count, kind.Ready, clip.Line(kind.Revision)))
	}
	done = min(done, status.Replicas)
	filled := barWidth
	if status.Replicas > 0 {
		filled = barWidth * done / status.Replicas
	}

	phase := s.paint(cmp.Or(colour, yellow), string(status.Phase))
	bar := s.paint(green, strings.Repeat("█", filled)) + strings.Repeat("░", barWidth-filled)
	lines := slices.Concat([]string{
		fmt.Sprintf("%s  %s  %s  %s", o.key(), phase, lockState(status), clip.Line(revisions(status))),
		fmt.Sprintf("%s  %d/%d updated, %d Ready (floor %d), %d set aside",
			bar, done, status.Replicas, status.ReadyReplicas, status.Floor, status.SetAsideReplicas),
	}, members, checkLines(status, o.preflightLog))
	message := clip.Line(status.Message)
	if !o.current {
		message = summary(o)
	}
	for _, line := range healthLines(o) {
		message += "\n" + strings.TrimSpace(line)
	}
	if status.OutdatedClaims > 0 {
		message += fmt.Sprintf("\nclaimed sandboxes on an older revision: %d", status.OutdatedClaims)
	}
	if status.Claimed.Message != "" {
		message += "\n" + clip.Line(status.Claimed.Message)
	}
	if o.verdict.Refused {
		message += "\n" + clip.Line(o.verdict.Message())
	}
	return append(lines, strings.Split(wordwrap.WrapString(message, uint(width)), "\n")...)
}
