package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// cpuUse holds CPU seconds by program.
type cpuUse map[string]float64

// measureCPU adds what this program and the cluster's use meanwhile.
func (b bench) measureCPU(use *cpuUse, do func()) {
	if *use == nil {
		*use = cpuUse{}
	}
	add := func(sign float64) {
		processes, err := procfs.AllProcs()
		b.Must(err)
		for _, process := range processes {
			// Another's process may have ended since it was listed.
			if stat, err := process.Stat(); err == nil && (stat.PID == os.Getpid() || stat.PPID == os.Getpid()) {
				(*use)[stat.Comm] += sign * stat.CPUTime()
			}
		}
	}
	add(-1)
	do()
	add(1)
}

// per words the mean of some rounds, the busiest program first.
func (use cpuUse) per(rounds int) string {
	var total float64
	var parts []string
	for _, name := range slices.SortedFunc(maps.Keys(use), func(a, b string) int { return cmp.Compare(use[b], use[a]) }) {
		total += use[name]
		parts = append(parts, fmt.Sprintf("%s %.1f", name, use[name]/float64(rounds)))
	}
	return fmt.Sprintf("%.1f (%s)", total/float64(rounds), strings.Join(parts, ", "))
}
