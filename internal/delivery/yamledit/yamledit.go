// Package yamledit changes one value of a YAML file, and no other byte. Encoding the file again would respell it.
package yamledit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

var keyParts = regexp.MustCompile(`(\\.|[^.\[\]])+`)

// kustomizeItem finds the one item of `images` that has a name or, failing that, has it as its newName.
func kustomizeItem(text []byte, name string) (images *yaml.Node, i int, err error) {
	if _, images, err = find(text, "images"); err != nil {
		return nil, 0, err
	}
	for _, field := range []string{"name", "newName"} {
		has := func(item *yaml.Node) bool {
			_, value := child(item, field)
			return value != nil && value.Value == name
		}
		switch i = slices.IndexFunc(images.Content, has); {
		case i < 0:
		case slices.ContainsFunc(images.Content[i+1:], has):
			return nil, 0, fmt.Errorf("several items of `images` have the %s %q: keep one, or name it with `key`", field, name)
		default:
			return images, i, nil
		}
	}
	return nil, 0, fmt.Errorf("`images` has no item with the name %q: add one, or correct kustomizeImage", name)
}

// KustomizeDigest returns what such an item is pinned to, if anything. Some keep that in newTag.
func KustomizeDigest(text []byte, name string) (string, error) {
	_, i, err := kustomizeItem(text, name)
	field := func(key string) string {
		value, _ := Get(text, fmt.Sprintf("images[%d].%s", i, key)) // Each is optional.
		return value
	}
	if newName := field("newName"); err == nil && strings.ContainsAny(path.Base(newName), ":@") {
		return "", fmt.Errorf("the newName %q has a tag or digest of its own: move that to newTag or digest", newName)
	}
	_, inTag, _ := strings.Cut(field("newTag"), "@")
	return cmp.Or(field("digest"), inTag), err
}

// Get returns the text of a key that Set can change. That of a null is empty.
func Get(text []byte, name string) (string, error) {
	_, node, err := findScalar(text, name)
	if err != nil || node.Tag == "!!null" {
		return "", err
	}
	return node.Value, nil
}

func findScalar(text []byte, name string) (key, node *yaml.Node, err error) {
	switch key, node, err = find(text, name); {
	case err != nil:
	case node.Kind == yaml.AliasNode:
		err = fmt.Errorf("%s is the alias *%s: name the key that has the anchor", name, node.Value)
	case node.Kind != yaml.ScalarNode:
		err = fmt.Errorf("%s is a map or a list: name the key inside it that has the image", name)
	}
	return key, node, err
}

// SetKustomizeImage sets newTag and digest in such an item. Either may be empty.
func SetKustomizeImage(text []byte, name, tag, digest string) ([]byte, error) {
	for _, field := range [][2]string{{"digest", digest}, {"newTag", tag}} {
		images, i, err := kustomizeItem(text, name)
		if err != nil {
			return nil, err
		}
		key, value := field[0], field[1]
		if _, existing := child(images.Content[i], key); existing == nil {
			if value == "" {
				continue
			}
			text = addKey(text, images.Content[i], key)
		}
		if text, err = Set(text, fmt.Sprintf("images[%d].%s", i, key), value); err != nil {
			return nil, err
		}
	}
	return text, nil
}

// addKey puts one with no value after an item's name.
func addKey(text []byte, item *yaml.Node, added string) []byte {
	key, name := child(item, "name")
	if name == nil {
		key, name = child(item, "newName")
	}
	_, end := span(text, name)
	if item.Style == yaml.FlowStyle {
		return slices.Concat(text[:end], []byte(", "+added+": ~"), text[end:])
	}
	end += len(restOfLine.Find(text[end:]))
	lineBreak := "\n"
	if bytes.Contains(text, []byte("\r\n")) {
		lineBreak = "\r\n"
	}
	return slices.Concat(text[:end], []byte(lineBreak+strings.Repeat(" ", key.Column-1)+added+": ~"), text[end:])
}

// Set gives a key that exists a value. Its name is like agent.images[0].tag, with \. for a dot in a key.
func Set(text []byte, name, value string) ([]byte, error) {
	key, node, err := findScalar(text, name)
	// A bare 1.10 is the number 1.1, so it gets its quotes even where it is spelled as the value.
	if err != nil || (node.Value == value && node.Tag == "!!str") {
		return text, err
	}
	start, end := span(text, node)
	spelled := spell(value, node.Style)
	if node.Value == "" && node.Style == 0 && key != nil {
		_, start = span(text, key)
		start += bytes.IndexByte(text[start:], ':') + 1
		end = start
		spelled = " " + spelled
	}
	edited := slices.Concat(text[:start], []byte(spelled), text[end:])
	if _, node, err := find(edited, name); err != nil || node.Value != value {
		return nil, fmt.Errorf("%s cannot be changed in place: write its value on one line, in a UTF-8 file", name)
	}
	return edited, nil
}

// spell keeps the quotes that the old value had, and adds them where the new one would be read as a number.
func spell(value string, style yaml.Style) string {
	plain, _ := yaml.Marshal(value) // Any text can be encoded.
	switch {
	case style&yaml.SingleQuotedStyle != 0:
		return "'" + strings.ReplaceAll(value, "'", "''") + "'"
	case style&yaml.DoubleQuotedStyle != 0 || string(plain) != value+"\n":
		return strconv.Quote(value)
	}
	return value
}

var (
	restOfLine    = regexp.MustCompile(`^[^\r\n]*`)
	anchorsAndTag = regexp.MustCompile(`^([&!]\S*\s+)*`)
	quoted        = regexp.MustCompile(`^("(\\.|[^"\\])*"|'(''|[^'])*')`)
)

// span returns where a scalar's text is. The parser gives its line, and its column in characters.
func span(text []byte, node *yaml.Node) (start, end int) {
	start = len(text) - len(bytes.TrimPrefix(text, []byte("\ufeff")))
	for range node.Line - 1 {
		start += bytes.IndexByte(text[start:], '\n') + 1
	}
	for range node.Column - 1 {
		_, size := utf8.DecodeRune(text[start:])
		start += size
	}
	start += len(anchorsAndTag.Find(text[start:]))
	if bytes.HasPrefix(text[start:], []byte(node.Value)) && node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) == 0 {
		return start, start + len(node.Value)
	}
	return start, start + len(quoted.Find(text[start:]))
}

// find returns the node of a name, which exactly one of the file's documents must have, and its key if it is in a map.
func find(text []byte, name string) (key, node *yaml.Node, err error) {
	hint := name + ": add it, or correct the setting"
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, nil, fmt.Errorf("it is not YAML (%w): name a file such as Helm's values, not a template", err)
		}
		at, value := child(&document, "0")
		for _, part := range keyParts.FindAllString(name, -1) {
			parent := value
			at, value = child(parent, strings.ReplaceAll(part, `\.`, "."))
			if _, merged := child(parent, "<<"); value == nil && parent != nil && (merged != nil || parent.Kind == yaml.AliasNode) {
				hint = fmt.Sprintf("%s of its own, and takes that map from an anchor: add the key there or here, and name that place", name)
			}
		}
		if value != nil && node != nil {
			return nil, nil, fmt.Errorf("several of its documents have %s: move the one that is meant to a file of its own", name)
		} else if value != nil {
			key, node = at, value
		}
	}
	if node == nil {
		return nil, nil, errors.New("it has no key " + hint)
	}
	return key, node, nil
}

// child takes the last of two keys that are the same, as Helm does.
func child(parent *yaml.Node, name string) (key, value *yaml.Node) {
	if parent == nil {
		return nil, nil
	}
	if i, err := strconv.Atoi(name); parent.Kind != yaml.MappingNode && err == nil && i >= 0 && i < len(parent.Content) {
		return nil, parent.Content[i]
	}
	for i := 0; parent.Kind == yaml.MappingNode && i < len(parent.Content); i += 2 {
		if parent.Content[i].Value == name {
			key, value = parent.Content[i], parent.Content[i+1]
		}
	}
	return key, value
}
