package yamledit

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyTheValueChanges(t *testing.T) {
	// Each file has OLD where the value is. Quotes around it stay.
	for _, c := range []struct{ file, key string }{
		{"# head\nagent:\n    image:   {repository: r, tag: OLD}  # why\n\n\nother: [1,2]\n", "agent.image.tag"},
		{"\ufefftag: 'OLD'\r\nb:\r\n- 1\r\n", "tag"},
		{"{é: ü, \"tag\": \"OLD\"}", "tag"},
		{"a: &tag OLD\nb: *tag\n", "a"},
		{"a: !!str OLD", "a"},
		{"kind: A\n---\nlist:\n- x: 1\n- x: OLD\n", "list[1].x"},
		{"list:\n- OLD\n", "list.0"},
		{"app.io/tag:\n  OLD\n", `app\.io/tag`},
		{"tag: first\ntag: OLD\n", "tag"},
	} {
		edited, err := Set([]byte(c.file), c.key, "example.com/a:v2")
		require.NoError(t, err, c.file)
		assert.Equal(t, strings.Replace(c.file, "OLD", "example.com/a:v2", 1), string(edited))
	}
}

func TestAValueStaysText(t *testing.T) {
	for file, want := range map[string]string{
		"tag: v1\n": "tag: \"1.10\"\n", "tag: 1.10\n": "tag: \"1.10\"\n", "tag: 1.1 # x\n": "tag: \"1.10\" # x\n", "tag:\nb: 1\n": "tag: \"1.10\"\nb: 1\n", "tag: ''": "tag: '1.10'", "tag: ~": `tag: "1.10"`,
	} {
		edited, err := Set([]byte(file), "tag", "1.10")
		require.NoError(t, err, file)
		assert.Equal(t, want, string(edited))
	}
}

func TestWhatCannotBeEditedSaysWhy(t *testing.T) {
	for file, says := range map[string]string{
		"b: 1":                 "it has no key a: add it",
		"":                     "it has no key a",
		"a: {b: 1}":            "is a map or a list",
		"b: &x 1\na: *x":       "is the alias *x",
		"a: 1\n---\na: 2":      "several of its documents",
		"a: {{ .Values.a }} b": "it is not YAML",
		"a: |\n  one\n":        "on one line",
		"a: one\n  two\n":      "on one line",
	} {
		_, err := Set([]byte(file), "a", "new")
		assert.ErrorContains(t, err, says, file)
	}
}

func TestAKustomizationsImage(t *testing.T) {
	for _, c := range []struct{ file, digest, want string }{
		{"images:\n- name: other\n  newTag: a\n- name: agent # ours\n  newTag: v1\n", "", "images:\n- name: other\n  newTag: a\n- name: agent # ours\n  newTag: v2\n"},
		{"images:\r\n  - name: agent # ours\r\n    newName: mirror\r\n", "sha256:1", "images:\r\n  - name: agent # ours\r\n    newTag: v2\r\n    digest: sha256:1\r\n    newName: mirror\r\n"},
		{"images: [{name: 'agent'}]", "", "images: [{name: 'agent', newTag: v2}]"},
		{"images:\n- name: agent\n  digest: sha256:0", "", "images:\n- name: agent\n  newTag: v2\n  digest: \"\""},
	} {
		edited, err := SetKustomizeImage([]byte(c.file), "agent", "v2", c.digest)
		require.NoError(t, err)
		assert.Equal(t, c.want, string(edited))
	}
	_, err := SetKustomizeImage([]byte("images: []"), "agent", "v2", "")
	assert.ErrorContains(t, err, `no item with the name "agent"`)
}
