package claimed

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
	"unique"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/snapshot"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func decode(t require.TestingT, text string) (decoded tree.Map) {
	require.NoError(t, yaml.Unmarshal([]byte(text), &decoded))
	return decoded
}

// spec is a template's, with more in its first container.
func spec(t require.TestingT, container string) tree.Map {
	return decode(t, "{envVarsInjectionPolicy: Overrides, volumeClaimTemplatesPolicy: Overrides, podTemplate: {spec: {containers: [{name: a, "+container+"}, {name: b}]}}}")
}

func templateOf(name string, spec tree.Map) *revision.Template {
	template := revision.Of(&unstructured.Unstructured{Object: tree.Map{"metadata": tree.Map{"name": "t"}, "spec": spec}})
	template.Name = name
	return &template
}

// served is a claim, and the sandbox that it got from a template.
func served(t require.TestingT, template tree.Map, claim string) Pair {
	built, err := revision.ForClaim(template, decode(t, claim))
	require.NoError(t, err)
	return Pair{
		&snapshot.Claim{Meta: snapshot.Meta{UID: "claim"}, Adds: revision.AdditionsOf(decode(t, claim))},
		&snapshot.Sandbox{Meta: snapshot.Meta{UID: "sandbox"}, Claimed: true, Sum: revision.SumOf(built), Marker: revision.Marker(built), Created: epoch.Unix()},
	}
}

// passed is the status of a pool that has passed these an hour apart, the last one last.
func passed(templates ...*revision.Template) *v1alpha1.PoolRolloutStatus {
	status := &v1alpha1.PoolRolloutStatus{}
	for i, template := range templates {
		at := metav1.NewTime(epoch.Add(time.Duration(i) * time.Hour))
		status.LastGood = &v1alpha1.LastGood{Revision: template.Revision, At: at}
		status.History = slices.Insert(status.History, 0, v1alpha1.Outcome{Revision: template.Revision, Outcome: v1alpha1.OutcomeSucceeded, FinishedAt: at})
	}
	return status
}

func TestASandboxIsJudgedByItsContent(t *testing.T) {
	const now = "image: 'x:2', env: [{name: MODE, value: fast}]"
	live, old := templateOf("now", spec(t, now)), templateOf("before", spec(t, "image: 'x:1'"))
	for name, c := range map[string]struct {
		container, claim string
		want             Verdict
	}{
		"the live content":                 {now, "{}", Verdict{Current, "now"}},
		"with a claim's variable":          {now, "env: [{name: SESSION, value: s}]", Verdict{Current, "now"}},
		"with one that overrides":          {now, "env: [{name: MODE, value: slow}]", Verdict{Current, "now"}},
		"with a claim's volume":            {now, "volumeClaimTemplates: [{metadata: {name: v}, spec: {resources: {requests: {storage: 1Gi}}}}]", Verdict{Current, "now"}},
		"one that the pool remembers":      {"image: 'x:1'", "env: [{name: SESSION, value: s, containerName: b}]", Verdict{Outdated, "before"}},
		"one from before the pool's entry": {"image: 'x:0'", "{}", Verdict{State: Unknown}},
		"such a one with a marker":         {"image: 'x:0', env: [{name: TEMPLATE_REVISION, value: r0}]", "{}", Verdict{Outdated, "r0"}},
		"only a variable's value differs":  {"image: 'x:2', env: [{name: MODE, value: slow}]", "{}", Verdict{State: Unknown}},
		"a field newer than our types":     {now + ", future: true", "{}", Verdict{State: Unknown}},
	} {
		pair := served(t, spec(t, c.container), c.claim)
		assert.Equal(t, c.want, NewJudge(live, passed(old, live), nil).Of(pair.Claim, pair.Sandbox), name)
		assert.Equal(t, Verdict{State: Unknown}, NewJudge(nil, passed(old, live), nil).Of(pair.Claim, pair.Sandbox), "%s, with no template", name)
	}
}

func TestTheMembersShowWhatAWebhookAdds(t *testing.T) {
	live := templateOf("now", spec(t, "image: 'x:2'"))
	pair, plain := served(t, spec(t, "image: 'mirror/x:2'"), "env: [{name: A, value: b}]"), served(t, spec(t, "image: 'mirror/x:2'"), "{}")
	built := revision.Built{Fingerprint: "changed", Sum: plain.Sandbox.Sum}
	status, members := passed(live), []*snapshot.Sandbox{{Built: unique.Make(built)}}
	assert.Equal(t, Unknown, NewJudge(live, status, members).Of(pair.Claim, pair.Sandbox).State, "a stale member proves nothing")
	status.Members = []v1alpha1.MemberKind{{Kind: built.Kind(), Fingerprint: live.Fingerprint}}
	assert.Equal(t, Current, NewJudge(live, status, members).Of(pair.Claim, pair.Sandbox).State)
}

func TestASandboxIsCurrentExactlyIfItsClaimWouldGetTheSameToday(t *testing.T) {
	variables := func(t *rapid.T, containers ...string) string {
		var list []string
		for _, name := range []string{"A", "B"} {
			if value := rapid.SampledFrom([]string{"absent", "''", "x", "z"}).Draw(t, name); value != "absent" {
				list = append(list, fmt.Sprintf("{name: %s, value: %s, %s}", name, value, rapid.SampledFrom(containers).Draw(t, "container")))
			}
		}
		return "env: [" + strings.Join(list, ", ") + "]"
	}
	rapid.Check(t, func(t *rapid.T) {
		then, now := spec(t, variables(t, "")), spec(t, variables(t, ""))
		claim := variables(t, "", "containerName: a", "containerName: b")
		environment := func(template tree.Map) map[string]any {
			built, _ := revision.ForClaim(template, decode(t, claim))
			all := map[string]any{}
			for _, container := range tree.Objects(built, "podTemplate", "spec", "containers") {
				for _, variable := range tree.Objects(container, "env") {
					all[fmt.Sprint(container["name"], variable["name"])] = variable["value"]
				}
			}
			return all
		}
		pair := served(t, then, claim)
		verdict := NewJudge(templateOf("now", now), passed(), nil).Of(pair.Claim, pair.Sandbox)
		assert.Equal(t, maps.Equal(environment(then), environment(now)), verdict.State == Current)
	})
}

func TestWhatIsDoneAboutAnOutdatedSandbox(t *testing.T) {
	old, live, next := templateOf("r1", spec(t, "image: 'x:1'")), templateOf("r2", spec(t, "image: 'x:2'")), templateOf("r3", spec(t, "image: 'x:3'"))
	id := checksum.Short(live.Fingerprint)
	type result struct {
		outdated         int
		mark             string
		updates, skipped int
	}
	for name, c := range map[string]struct {
		change func(*Observed, *Pair)
		want   result
	}{
		"it is suspended":             {func(*Observed, *Pair) {}, result{1, id, 1, 0}},
		"it runs":                     {func(_ *Observed, p *Pair) { p.Sandbox.Suspended = false }, result{1, id, 0, 0}},
		"nothing is asked for":        {func(o *Observed, _ *Pair) { o.Entry = &settings.Pool{} }, result{1, "", 0, 0}},
		"the revision has not passed": {func(o *Observed, _ *Pair) { o.Live = next }, result{1, "earlier", 0, 0}},
		"the status is lost":          {func(o *Observed, _ *Pair) { o.Status = passed() }, result{1, "", 0, 0}},
		"the pool is paused":          {func(o *Observed, _ *Pair) { o.Paused = true }, result{1, id, 0, 0}},
		"the entry is invalid":        {func(o *Observed, _ *Pair) { o.Entry.Invalid = "a typo" }, result{1, "earlier", 0, 0}},
		"the pool has left":           {func(o *Observed, _ *Pair) { o.Entry = nil }, result{1, "", 0, 0}},
		"the pool has gone back":      {func(o *Observed, _ *Pair) { o.Live = old }, result{0, "", 0, 0}},
		"the claim has expired":       {func(_ *Observed, p *Pair) { p.Sandbox = nil }, result{0, "", 0, 0}},
		"it is unknown":               {func(_ *Observed, p *Pair) { p.Sandbox.Sum++ }, result{1, "", 1, 0}},
		"its update has failed": {func(o *Observed, p *Pair) {
			o.Skipped["sandbox"] = Skip{live.Digest, "no", epoch.Add(1), p.Sandbox.Sum}
		}, result{1, id, 0, 1}},
		"that was another revision's": {func(o *Observed, p *Pair) { o.Skipped["sandbox"] = Skip{old.Digest, "no", epoch.Add(1), p.Sandbox.Sum} }, result{1, id, 1, 0}},
		"it has been edited since":    {func(o *Observed, _ *Pair) { o.Skipped["sandbox"] = Skip{live.Digest, "no", epoch.Add(1), 1} }, result{1, id, 1, 0}},
		"it needed no update":         {func(o *Observed, p *Pair) { o.Skipped["sandbox"] = Skip{live.Digest, "", epoch.Add(1), p.Sandbox.Sum} }, result{1, id, 0, 0}},
	} {
		pair := served(t, spec(t, "image: 'x:1'"), "{}")
		pair.Claim.Mark, pair.Sandbox.Suspended = "earlier", true
		o := &Observed{Now: epoch, Entry: &settings.Pool{Claimed: settings.Claimed{Mark: true, UpdateSuspended: true}}, Live: live, Status: passed(old, live), Skipped: map[string]Skip{}}
		c.change(o, &pair)
		o.Claims = []Pair{pair}
		d := Decide(o)
		assert.Equal(t, c.want, result{d.Outdated, append(d.Marks, Mark{Value: "earlier"})[0].Value, len(d.Updates), d.Status.NotUpdated}, name)
		assert.Nil(t, d.Status.AlertAt, name)
	}
}

func TestALaterRolloutDoesNotPutOffTheAlert(t *testing.T) {
	r1, r2, r3 := templateOf("r1", spec(t, "image: 'x:1'")), templateOf("r2", spec(t, "image: 'x:2'")), templateOf("r3", spec(t, "image: 'x:3'"))
	o := &Observed{Entry: &settings.Pool{Claimed: settings.Claimed{AlertAfter: 24 * time.Hour}}, Live: r3, Status: passed(r1, r2, r3)}
	o.Claims = []Pair{served(t, spec(t, "image: 'x:2'"), "{}")}
	assert.Equal(t, epoch.Add(26*time.Hour), Decide(o).Status.AlertAt.Time)
	o.Claims = append(o.Claims, served(t, spec(t, "image: 'x:1'"), "{}"))
	assert.Equal(t, epoch.Add(25*time.Hour), Decide(o).Status.AlertAt.Time)
}

func TestSumsAreStoredSoTheyDoNotChange(t *testing.T) {
	assert.Equal(t, "60e2d60f898109d6", templateOf("", spec(t, "image: 'x:1', env: [{name: A, value: b}]")).Sum)
}
