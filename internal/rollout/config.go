package rollout

import (
	"maps"
	"slices"
)

// Config is the state of the Secrets and ConfigMaps that a pool's template reads.
type Config struct {
	// Key identifies the secret key that the digests were made with. It is empty until all of them are known.
	Key string `json:"key,omitempty"`
	// Digests is by Kind/name. An object that does not exist has an empty one.
	Digests map[string]string `json:"digests,omitempty"`
}

// noteConfig asks for a restart when data has changed. An object that is gone has not, until it comes back different.
func (p *pool) noteConfig() {
	last, now := p.record.Config, p.Config
	switch {
	case p.Entry.Invalid != "":
		return
	case !p.Entry.TrackConfig:
		p.record.Config = Config{}
		return
	case now.Key == "":
		return
	}
	next := Config{Key: now.Key, Digests: maps.Clone(now.Digests)}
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
	if p.record.Config = next; len(changed) > 0 {
		p.askForRestart("the data of " + some(changed) + " changed")
	}
}
