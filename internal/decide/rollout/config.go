package rollout

import (
	"maps"
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
)

// noteConfig asks for a restart when the data that trackConfig follows has changed.
// An object that is gone has not, until it comes back different.
func noteConfig(p *pool) {
	last, now := p.record.Config, p.Config
	switch {
	case !p.validEntry():
		return
	case !p.Entry.TrackConfig:
		p.record.Config = record.Config{}
		return
	case now.Key == "":
		return
	}
	next := record.Config{Key: now.Key, Digests: maps.Clone(now.Digests)}
	var changed []string
	for _, name := range slices.Sorted(maps.Keys(now.Digests)) {
		switch was, known := last.Digests[name]; {
		case !known || last.Key != now.Key:
		case now.Digests[name] == "":
			next.Digests[name] = was
		case now.Digests[name] != was:
			changed = append(changed, name)
		}
	}
	p.record.Config = next
	if len(changed) > 0 {
		askForRestart(p, "the data of "+some(changed)+" changed")
	}
}
