package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// point is a pool's Ready members at a time since the edit.
type point struct {
	at    time.Duration
	ready int
}

// plot draws each method's Ready members as a line of steps.
func plot(path string, methods []*method) error {
	const left, right, top, bottom = 50.0, 600.0, 40.0, 290.0
	most := claimsReplicas + claimsReplicas/4
	x := func(at time.Duration) float64 { return left + (right-left)*float64(at+lead)/float64(lead+window) }
	y := func(ready int) float64 { return bottom - (bottom-top)*float64(ready)/float64(most) }

	var svg strings.Builder
	add := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	add(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 335" font-family="sans-serif" font-size="13">`)
	add(`<rect width="760" height="335" fill="white"/>`)
	add(`<text x="%g" y="22" font-weight="bold">Ready sandboxes in a pool of %d, with a claim every %s</text>`, left, claimsReplicas, claimEvery)
	for ready := 0; ready <= most; ready += 10 {
		add(`<path d="M%g %.1fH%g" stroke="#e5e5e5"/><text x="%g" y="%.1f" text-anchor="end">%d</text>`, left, y(ready), right, left-8, y(ready)+4, ready)
	}
	for at := -5 * time.Second; at <= window; at += 5 * time.Second {
		add(`<text x="%.1f" y="%g" text-anchor="middle">%g</text>`, x(at), bottom+18, at.Seconds())
	}
	add(`<path d="M%.1f %gV%g" stroke="#555" stroke-dasharray="4"/>`, x(0), top, bottom)
	add(`<text x="%g" y="%g" text-anchor="middle">seconds since the template was edited</text>`, (left+right)/2, bottom+37)
	for i, m := range slices.Backward(methods) {
		var steps strings.Builder
		last := claimsReplicas
		for _, p := range m.ready {
			if p.ready != last {
				fmt.Fprintf(&steps, "H%.1fV%.1f", x(p.at), y(p.ready))
			}
			last = p.ready
		}
		add(`<path d="M%g %.1f%sH%g" fill="none" stroke="%s" stroke-width="2"/>`, left, y(claimsReplicas), &steps, right, m.colour)
		add(`<path d="M615 %dh20" stroke="%s" stroke-width="3"/><text x="642" y="%d">%s</text>`, 60+22*i, m.colour, 64+22*i, m.name)
	}
	add(`</svg>`)
	return os.WriteFile(path, []byte(svg.String()), 0o644)
}
