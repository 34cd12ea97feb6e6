package main

import (
	"time"

	"github.com/sandbox-rollout/sandbox-rollout/test/proxy"
)

// writes returns the operator's writes that took effect, to a resource or, if that is empty, to any but its lease.
func (b bench) writes(since time.Time, resource string) []proxy.Request {
	return b.Operator.Proxy.Requests(func(r *proxy.Request) bool {
		return r.Wrote() && r.At.After(since) && (r.Resource == resource || (resource == "" && r.Resource != "leases"))
	})
}

func busiestSecond(requests []proxy.Request) (most int) {
	perSecond := map[int64]int{}
	for _, request := range requests {
		perSecond[request.At.Unix()]++
		most = max(most, perSecond[request.At.Unix()])
	}
	return most
}
