package settings

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
)

func TestAFaultInAPromotionStopsOnlyItsEntry(t *testing.T) {
	const after, update = "after: {pools: [good]}, ", "updates: [{file: a, key: b, value: Tag}]"
	for entry, says := range map[string]string{
		"git: {repo: 'https://a/b', " + update + "}":                                         "git: writes the image that an earlier stage has passed",
		after + "git: {repo: /var/lib/b, " + update + "}":                                    "git.repo: must be an address",
		after + "git: {repo: 'file://a/b', " + update + "}":                                  "git.repo: must be an address",
		after + "git: {repo: 'https://hunter2@a/b', " + update + "}":                         "git.repo: must be an address",
		after + "git: {repo: 'git@a:b', branch: 'a:b', " + update + "}":                      "git.branch",
		after + "git: {repo: 'git@a:b', pullRequest: {provider: GitHub}, " + update + "}":    "git.pullRequest: needs a provider",
		after + "git: {repo: 'git@a:b'}":                                                     "git.updates: is empty",
		after + "git: {repo: 'git@a:b', updates: [{file: a/../../b, kustomizeImage: c}]}":    "git.updates[0].file: \"a/../../b\" is not inside",
		after + "git: {repo: 'git@a:b', updates: [{file: a, key: b}]}":                       "git.updates[0]: needs either",
		after + "argoCD: {namespace: a, name: b}":                                            "argoCD.updates: the image goes either",
		"verify: [{name: a, apply: {objects: [{kind: Secret, metadata: {name: a}}]}}]":       "verify[0].apply.objects[0].kind",
		"verify: [{name: a, apply: {objects: [{kind: Service, metadata: {namespace: b}}]}}]": "verify[0].apply.objects[0].metadata.namespace",
	} {
		parsed, _ := problemsOf(t, "pools: [{namespace: a, name: bad, "+entry+"}, {namespace: a, name: good}]")
		assert.Contains(t, parsed.Pools[0].Invalid, "pools[0]."+says)
		assert.NotContains(t, parsed.Pools[0].Invalid, "hunter2")
		assert.Empty(t, parsed.Pools[1].Invalid)
	}
}

var someDigest = "sha256:" + strings.Repeat("ab", 32)

func following(t *testing.T, template string) *Pool {
	parsed, _ := problemsOf(t, "{templates: {t: {"+template+", spec: {podTemplate: {spec: {containers: [{name: c, image: agent}]}}}}}, pools: [{namespace: a, name: b, template: t}]}")
	return parsed.Pools[0]
}

func TestAFollowedImageIsPinnedAndAnUndoGivesTheSameRevision(t *testing.T) {
	for _, c := range []struct{ revision, follow, tag, name string }{{"", "semver: 1.x", "1.4.0", "1.4.0"}, {"blue", "tag: main", "main", "blue-main-ababababab"}} {
		entry := following(t, fmt.Sprintf("revision: '%s', image: {follow: {%s}}", c.revision, c.follow))
		assert.Equal(t, "templates.t.image.follow has found no image yet", entry.Resolved(nil).AwaitsImage)
		resolved := entry.Resolved(map[string]string{entry.Follows().Key(): fmt.Sprintf(`{"tag": %q, "digest": %q}`, c.tag, someDigest)})
		spec, err := resolved.Content().Render()
		require.NoError(t, err)
		assert.Equal(t, []any{c.name, "agent:" + c.tag + "@" + someDigest}, []any{resolved.Source.Name, revision.AllContainers(spec)[0]["image"]})

		name, ok := resolved.Source.BeforePinning(entry.Follows())
		require.True(t, ok)
		pinned := following(t, fmt.Sprintf("revision: '%s', image: {tag: '%s', digest: '%s', follow: {%s}}", name, c.tag, someDigest, c.follow))
		assert.Equal(t, resolved.Source.ID, pinned.Source.ID)
	}
	for follow, says := range map[string]string{"": "exactly one", "semver: newest": "is not a range", "tag: a/b": "is not a tag", "tag: a, interval: 1ms": "at least 1s"} {
		assert.Contains(t, following(t, "image: {follow: {"+follow+"}}").Invalid, says)
	}
}

func TestWhenATemplateCarriesAnImage(t *testing.T) {
	for _, c := range []struct {
		value, has string
		want       bool
	}{
		{"Tag", "mirror.example.com/prod/agent:v2", true}, {"Tag", "agent:v1", false}, {"Tag", "sidecar:v2", false}, {"Tag", "agent:v2@" + strings.Replace(someDigest, "ab", "00", 1), false},
		{"Digest", "agent@" + someDigest, true}, {"Digest", "agent:v2", false},
	} {
		entry := &Pool{Git: &Git{Updates: []FileUpdate{{Update: Update{Value: c.value}}}}}
		assert.Equal(t, c.want, entry.Carries([]string{"other", c.has}, "example.com/agent:v2@"+someDigest), c)
	}
}
