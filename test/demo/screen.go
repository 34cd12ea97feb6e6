package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mitchellh/go-wordwrap"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sandbox-rollout/sandbox-rollout/internal/delivery/publish"
	"github.com/sandbox-rollout/sandbox-rollout/test/witness"
)

// screen redraws a frame in place on a terminal. Elsewhere it prints one every few seconds.
type screen struct {
	terminal bool
	shown    []string
	at       time.Time
}

func newScreen() *screen { return &screen{terminal: term.IsTerminal(int(os.Stdout.Fd()))} }

func (s *screen) show(lines []string, last bool) {
	switch {
	case slices.Equal(lines, s.shown):
		return
	case s.terminal:
		fmt.Printf("%s\r\x1b[J\x1b[?7l%s\x1b[?7h\n", strings.Repeat("\x1b[A", len(s.shown)), strings.Join(lines, "\n"))
	case last || time.Since(s.at) > 3*time.Second:
		fmt.Printf("%s\n\n", strings.Join(lines, "\n"))
	default:
		return
	}
	s.shown, s.at = lines, time.Now()
}

func (d *demo) column(namespace, title string) []string {
	members, ready := d.Witness.Members(namespace, pool), d.Ready(namespace, pool)
	lines := []string{fmt.Sprintf("%s: %d Ready", title, ready)}
	slices.SortStableFunc(members, func(a, b *unstructured.Unstructured) int {
		return strings.Compare(tagOf(a), tagOf(b))
	})
	for _, member := range members {
		state := "not Ready"
		if witness.Ready(member) {
			state = "Ready"
		}
		if witness.SetAside(member) {
			state += ", set aside"
		}
		lines = append(lines, fmt.Sprintf("  %s  %s  %s", strings.TrimPrefix(member.GetName(), pool+"-"), tagOf(member), state))
	}
	return lines
}

func (d *demo) gauge() string {
	values, err := d.Operator.Series(d.Ctx, publish.MetricPrefix+"locked")
	if err != nil || len(values) == 0 {
		return "absent"
	}
	return fmt.Sprint(values[0])
}

func (d *demo) frame() []string {
	left, right := d.column(ours, "sandbox-rollout"), d.column(theirs, "updateStrategy: Recreate")
	lines := make([]string, max(len(left), len(right)))
	left, right = append(left, lines...), append(right, lines...)
	for i := range lines {
		lines[i] = strings.TrimRight(fmt.Sprintf("%-40s%s", left[i], right[i]), " ")
	}
	lock, _ := d.Witness.Lock(ours, pool)
	status := d.Witness.Status(ours, pool)
	lines = append(lines, fmt.Sprintf("Secret: locked=%t revision=%s targetRevision=%s    gauge: %s", lock.Locked, lock.Revision, lock.TargetRevision, d.gauge()))
	return append(lines, strings.Split(wordwrap.WrapString(fmt.Sprintf("%s: %s", status.Phase, status.Message), 78), "\n")...)
}
