package manifest

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const two = "kind: A\nspec:\n  list:\n  - a: 1\n---\nkind: B\n"

func forms(t testing.TB) map[string]string {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(two)
	require.NoError(t, err)
	const a, b = `{"kind": "A", "spec": {"list": [{"a": 1}]}}`, `{"kind": "B"}`
	return map[string]string{
		"documents":       two,
		"CRLF and a BOM":  "\ufeff" + strings.ReplaceAll(two, "\n", "\r\n"),
		"UTF-16":          utf16,
		"empty documents": "---\n# a comment\n--- # another\n" + two + "---\n\n...\n",
		"a List":          "kind: List\nitems:\n- " + a + "\n- kind: B\n",
		"a JSON stream":   a + "\n\t" + b,
		"a JSON array":    "[" + a + ",\n\t" + b + "]",
		"flow style":      "{kind: A, spec: {list: [{a: 1}]}}\n---\n" + b,
	}
}

func TestEveryFormGivesTheSameObjects(t *testing.T) {
	for name, text := range forms(t) {
		objects, err := Read("f", strings.NewReader(text))
		require.NoError(t, err, name)
		require.Len(t, objects, 2, name)
		assert.Equal(t, map[string]any{"kind": "A", "spec": map[string]any{"list": []any{map[string]any{"a": int64(1)}}}}, objects[0].Object, name)
		assert.Equal(t, "B", objects[1].GetKind(), name)
	}
}

func TestPlaceIsTheLineOfAsMuchOfAPathAsExists(t *testing.T) {
	objects, err := Read("f", strings.NewReader("kind: A\n---\nkind: List\nitems:\n- kind: B\n  a: 1\n  a.b:\n  - x\n  - c: 1\n    d: 2\n"))
	require.NoError(t, err)
	for path, want := range map[string]string{"": "f:5", "a": "f:6", "a.b[1].d": "f:10", "a.b[1].absent": "f:9"} {
		assert.Equal(t, want, objects[1].Place(path), path)
	}
}

func TestWhatCannotBeReadIsRefusedWithItsPlace(t *testing.T) {
	for says, from := range map[string]io.Reader{
		"f: not valid YAML or JSON: yaml: line 4":           strings.NewReader("kind: A\n---\nkind: B\na: b: 1\n"),
		"f: line 4 is indented with a tab":                  strings.NewReader("kind: A\n---\nkind: B\n\ta: 1\n"),
		"f: line 2 has a no-break space (U+00A0)":           strings.NewReader("kind: A\nname:\u00a0b\n\n\nc: 1\n"),
		"f: line 3 has a no-break space (U+00A0)":           strings.NewReader("kind: A\nspec:\n  name:\u00a0b\n"),
		"f: line 4 has a no-break space (U+00A0)":           strings.NewReader("kind: A\na: 1\nspec:\n\u00a0\u00a0name: b\n"),
		"f: line 1 is a Markdown fence":                     strings.NewReader("```yaml\nkind: A\n```\n"),
		"with its aliases expanded, the file passes 64 MiB": strings.NewReader("kind: A\na: &a " + strings.Repeat("x", 64<<10) + "\nb: [" + strings.Repeat("*a,", 40000) + "]"),
		"f holds more than 1000000 keys and items":          strings.NewReader("kind: A\npools:\n" + strings.Repeat("- {namespace: a, name: b}\n", 300_000)),
		`f: line 2: the key "kind" stands twice`:            strings.NewReader("kind: A\nkind: B\n"),
		"f:3: this is not a Kubernetes object":              strings.NewReader("kind: A\n---\npools: []\n"),
		"f is not UTF-8 text":                               strings.NewReader("kind: \xe9"),
		"f is larger than 64 MiB":                           bytes.NewReader(make([]byte, MaxSize+1)),
	} {
		_, err := Read("f", from)
		assert.ErrorContains(t, err, says)
	}
}

func TestAliasesAndUsersTextAreLeftAsTheyAre(t *testing.T) {
	objects, err := Read("f", strings.NewReader("kind: A\na: &a Note:\u00a0b\nb: *a\nc: |\n  key:\u00a0d\n  \t```\n"))
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"kind": "A", "a": "Note:\u00a0b", "b": "Note:\u00a0b", "c": "key:\u00a0d\n\t```\n"}, objects[0].Object)
}

func FuzzRead(f *testing.F) {
	for _, text := range forms(f) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		objects, _ := Read("f", strings.NewReader(text))
		for _, object := range objects {
			require.NotEmpty(t, object.GetKind())
			require.Regexp(t, `^f:[1-9]\d*$`, object.Place("spec.list[0].a"))
		}
	})
}
