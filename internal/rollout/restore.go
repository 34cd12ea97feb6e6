package rollout

import (
	"fmt"
	"slices"
	"time"
)

// restorePatience is how long after a template its pool's record may come back from the same backup.
const restorePatience = 5 * time.Minute

// awaitRecord keeps us from changing a template that has just been created with our marks, although no pool remembers writing it.
// That is a restore which has not reached the record yet, and the record may say that the target has failed or is paused.
func (p *pool) awaitRecord() *blocker {
	template := p.templates[p.Entry.TemplateName]
	wouldChange := template != nil && template.Role == RoleOf(p.Entry) && template.Revision.Digest != p.Checked.Target.Digest
	remembered := slices.ContainsFunc(p.group, func(other *pool) bool { return other.Record.Applied != nil || other.Record.Rollouts > 0 })
	if !wouldChange || remembered {
		return nil
	}
	until := time.Unix(template.Created, 0).Add(restorePatience)
	if p.reached(until) {
		return nil
	}
	return &blocker{locks: true, message: fmt.Sprintf(
		"SandboxTemplate %s/%s seems to have been restored from a backup, so %s waits until %s for the pool's record: "+
			"restore the namespace's ControllerRevisions too", p.Key.Namespace, template.Name, p.Checked.Target.Name, until.UTC().Format(time.RFC3339))}
}
