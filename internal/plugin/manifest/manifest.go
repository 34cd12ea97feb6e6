// Package manifest reads Kubernetes objects from files as people keep them, and remembers their lines.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	yamlv3 "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// MaxSize is the largest file that is read, in bytes.
const MaxSize = 64 << 20

// Object is one object of a file.
type Object struct {
	*unstructured.Unstructured
	file string
	// document is the one that holds the object, at path.
	document *document
	path     string
}

// Place returns file:line of a path such as spec.pools[2].name, or of as much of it as exists.
func (o Object) Place(path string) string {
	return fmt.Sprintf("%s:%d", o.file, o.document.lineOf(o.path+path))
}

// Read returns the objects in YAML or JSON, with Lists opened. Values are what kubectl would make of them.
func Read(file string, from io.Reader) ([]Object, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(from, unicode.BOMOverride(encoding.Nop.NewDecoder())), MaxSize+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s cannot be read: %w", file, err)
	case len(text) > MaxSize:
		return nil, fmt.Errorf("%s is larger than %d MiB: split it", file, MaxSize>>20)
	case !utf8.Valid(text):
		return nil, fmt.Errorf("%s is not UTF-8 text: save it in that encoding", file)
	}
	// Files that were joined with cat have a byte order mark at each start.
	text = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\n\ufeff", "\n").Replace(string(text)))

	if countValues(text) > MaxValues {
		return nil, fmt.Errorf("%s holds more than %d keys and items: split it, or pick pools with a selector", file, MaxValues)
	}

	var objects []Object
	var expanded size
	for _, d := range split(text) {
		value, err := d.decode(&expanded)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		if objects, err = collect(objects, Object{file: file, document: d}, value); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

func collect(objects []Object, at Object, value any) ([]Object, error) {
	content := tree.Object(value)
	items, isList := value.([]any)
	prefix := at.path
	if _, has := content["items"]; has && strings.HasSuffix(tree.Text(content, "kind"), "List") {
		items, isList = tree.Get[[]any](content, "items"), true
		prefix += "items"
	}
	switch {
	case value == nil:
		return objects, nil
	case !isList && tree.Text(content, "kind") == "":
		return nil, fmt.Errorf("%s: this is not a Kubernetes object, because it has no `kind`", at.Place(""))
	case !isList:
		at.Unstructured = &unstructured.Unstructured{Object: content}
		return append(objects, at), nil
	}
	for i, item := range items {
		var err error
		at.path = fmt.Sprintf("%s[%d].", prefix, i)
		if objects, err = collect(objects, at, item); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

var separator = regexp.MustCompile(`(?m)^---([ \t]|$)`)

// split cuts a stream of JSON values, or else of YAML documents.
func split(text []byte) []*document {
	var ends []int
	decoder := json.NewDecoder(bytes.NewReader(text))
	var err error
	for err == nil {
		err = decoder.Decode(new(json.RawMessage))
		if err == nil {
			ends = append(ends, int(decoder.InputOffset()))
		}
	}
	isJSON := errors.Is(err, io.EOF)
	if !isJSON {
		ends = nil
		for _, match := range separator.FindAllIndex(text, -1) {
			ends = append(ends, match[0])
		}
		ends = append(ends, len(text))
	}
	var documents []*document
	start, lines := 0, 0
	for _, end := range ends {
		documents = append(documents, &document{text: text[start:end], linesBefore: lines, isJSON: isJSON})
		lines += bytes.Count(text[start:end], []byte("\n"))
		start = end
	}
	return documents
}

func (d *document) decode(expanded *size) (value any, err error) {
	d.root = parse(d.text)
	if err := expanded.add(d.root, d, map[*yamlv3.Node]size{}); err != nil {
		return nil, err
	}
	text := d.text
	if !d.isJSON {
		if text, err = yaml.YAMLToJSON(d.text); err != nil {
			// With the lines before it, the parser counts from the top of the file.
			_, err = yaml.YAMLToJSON(append(bytes.Repeat([]byte("\n"), d.linesBefore), d.text...))
			return nil, d.explain(err)
		}
	}
	if err := d.checkKeys(d.root); err != nil {
		return nil, err
	}
	err = kjson.Unmarshal(text, &value)
	return value, err
}
