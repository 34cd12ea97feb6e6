package promote

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/record"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/settings"
)

// digests spells out the two that the cases use.
var digests = strings.NewReplacer("OLD", "sha256:"+strings.Repeat("0", 64), "NEW", "sha256:"+strings.Repeat("1", 64))

func promoting(image, digest string) Order {
	return Order{Git: &settings.Git{}, Promotion: record.Promotion{Image: digests.Replace(image), Digest: digests.Replace(digest)}}
}

func TestFilesAsTeamsKeepThem(t *testing.T) {
	pinned, lookedUp, bare := promoting("r.example.com/agent:1.36@NEW", ""), promoting("r.example.com/agent:1.36", "NEW"), promoting("agent:1.36", "")
	const mirrored = "images:\r\n- name: app\r\n  newName: mirror/agent\r\n"
	for _, c := range []struct {
		order                    Order
		update, file, want, says string
	}{
		{pinned, "tag Tag", `tag: "1.35@OLD"`, `tag: "1.36@NEW"`, ""},
		{lookedUp, "tag Tag", `tag: 1.35@OLD`, `tag: 1.36@NEW`, ""},
		{pinned, "tag Tag", `tag: 1.35`, `tag: "1.36"`, ""},
		{bare, "tag Tag", `tag: 1.35@OLD`, "", "is pinned by digest"},
		{pinned, "image ImageAndTag", "image: agent@OLD", "image: r.example.com/agent:1.36@NEW", ""},
		{lookedUp, "digest Digest", "digest: '@OLD'", "digest: '@NEW'", ""},
		{pinned, "tag Digest", "tag: 1.35@OLD", "", "more than a digest"},
		{pinned, "image Tag", "image: agent:1.35", "", "which is no tag"},
		{pinned, "a.tag Tag", "a: {tag: v1, digest: 'OLD'}", "", "a.digest beside it"},
		{pinned, "a.tag Tag", "a: {tag: v1, digest: ''}", `a: {tag: "1.36", digest: ''}`, ""},
		{pinned, "b.tag Tag", "a: &a {tag: v1}\nb: {<<: *a}", "", "from an anchor"},
		{pinned, "b.tag Tag", "a: &a {tag: v1}\nb: *a", "", "from an anchor"},
		{bare, "spec.tag Tag", "---\r\nkind: A\r\n---\r\nspec:\r\n  tag: v1 # x\r\n---\r\n", "---\r\nkind: A\r\n---\r\nspec:\r\n  tag: \"1.36\" # x\r\n---\r\n", ""},
		{bare, "mirror/agent", mirrored, "images:\r\n- name: app\r\n  newTag: \"1.36\"\r\n  newName: mirror/agent\r\n", ""},
		{lookedUp, "app", "images: [{name: app, newTag: v1, digest: 'OLD'}]", `images: [{name: app, newTag: "1.36", digest: 'NEW'}]`, ""},
		{lookedUp, "app", "images: [{name: app, newTag: v1@OLD}]", `images: [{name: app, digest: NEW, newTag: "1.36"}]`, ""},
		{lookedUp, "app", "images: [{name: app, newTag: v1}]", `images: [{name: app, newTag: "1.36"}]`, ""},
		{bare, "app", "images: [{name: app, digest: 'OLD'}]", "", "is pinned by digest"},
		{bare, "app", "images: [{name: app}, {name: app}]", "", "several items"},
		{bare, "app", "images: [{name: app, newName: 'agent:1'}]", "", "a tag or digest of its own"},
	} {
		update := settings.FileUpdate{Update: settings.Update{KustomizeImage: c.update}}
		if key, value, ok := strings.Cut(c.update, " "); ok {
			update = settings.FileUpdate{Key: key, Update: settings.Update{Value: value}}
		}
		edited, err := c.order.edit([]byte(digests.Replace(c.file)), update)
		if c.says != "" {
			assert.ErrorContains(t, err, c.says, c.file)
			continue
		}
		require.NoError(t, err, c.file)
		assert.Equal(t, digests.Replace(c.want), string(edited))
	}
}
