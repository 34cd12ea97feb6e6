package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBeforeAdmissionIsAskedTheLastVerdictOnAMemberStands(t *testing.T) {
	// beforeAdmission decides with no verdict on the members, whose kind may be given.
	beforeAdmission := func(w *world, kind string) string {
		w.cachedTemplates = w.templates
		observed := w.observe(w.site)
		for i, member := range observed.Members {
			observed.Members[i].Fingerprint, observed.Members[i].Kind = "", member.Kind+kind
		}
		return Decide(Group{Now: w.now, Templates: w.templates, Pools: []*Observed{observed}})[0].Lock.ServingRevision
	}
	w := newWorld(t, false, 2, "")
	assert.Equal(t, "first", beforeAdmission(w, " after a new webhook"))

	w = newWorld(t, false, 2, secondFailsVerify)
	w.edit("second")
	w.settle(20)
	require.Equal(t, []any{true, "second"}, []any{w.lock.Locked, w.lock.ServingRevision})
	w.editByHand("t", "second/other")
	assert.Empty(t, beforeAdmission(w, ""), "the name is the same, and the members are not")
}
