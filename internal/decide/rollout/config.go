package rollout

import (
	"slices"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
)

// configReader answers questions about ConfigMaps and Secrets, and has those objects read and followed.
// A decision that has asked about one that was not read yet makes no write.
type configReader struct {
	*facts
	out *output
}

func (c configReader) of(read revision.Reference) snapshot.Config {
	id := read.String()
	if c.out.config == nil {
		c.out.config = map[string]revision.Reference{}
	}
	c.out.config[id] = read
	config, known := c.Config[id]
	if !known || (c.Entry.TrackConfig && config.Key == "") {
		c.out.reads |= ReadConfig
	}
	return config
}

// complete reports whether every answer so far was a true one.
func (c configReader) complete() bool { return c.out.reads&ReadConfig == 0 }

// noteConfig asks for a restart when the data that trackConfig follows has changed. An object that is gone has not,
// until it comes back different. A pinned ConfigMap never does, because the live template reads its copy.
func noteConfig(p *pool, config configReader) {
	last := p.record.Config
	switch {
	case !p.validEntry() || (p.Entry.TrackConfig && p.live == nil):
		return
	case !p.Entry.TrackConfig:
		p.record.Config = record.Config{}
		return
	}
	next, changed, rotated := record.Config{Digests: map[string]string{}}, []string(nil), false
	for _, read := range revision.References(p.live.Spec) {
		id, now := read.String(), config.of(read)
		next.Key, next.Digests[id] = now.Key, now.Tracked
		switch was, known := last.Digests[id]; {
		case !known || last.Key != now.Key:
		case !now.Exists():
			next.Digests[id] = was
		case now.Tracked != was:
			changed, rotated = append(changed, read.Object()), rotated || read.Kind == v1alpha1.KindSecret
		}
	}
	if !config.complete() {
		return
	}
	p.record.Config = next
	if next.Key == "" {
		p.record.Config = record.Config{}
	}
	if len(changed) > 0 {
		slices.Sort(changed)
		askForRestart(p, "the data of "+some(changed)+" changed")
		// The old credentials may have leaked, or may no longer work.
		p.record.RestartNow = rotated
	}
}
