// Package tree reads decoded JSON whose shape is not ours, such as a pod spec
// with fields newer than our Kubernetes types. What is absent reads as empty.
package tree

import (
	"reflect"
	"strings"
	"sync"
)

// Map is a JSON object.
type Map = map[string]any

// Get follows keys from a value, and returns what is there if it is a T.
func Get[T any](value any, keys ...string) T {
	for _, key := range keys {
		object, _ := value.(Map)
		value = object[key]
	}
	found, _ := value.(T)
	return found
}

// Text returns the string at a path.
func Text(value any, keys ...string) string { return Get[string](value, keys...) }

// Object returns the object at a path. It is not a copy.
func Object(value any, keys ...string) Map { return Get[Map](value, keys...) }

// Objects returns the objects in the list at a path. They are not copies.
func Objects(value any, keys ...string) []Map {
	list := Get[[]any](value, keys...)
	objects := make([]Map, 0, len(list))
	for _, item := range list {
		if object, ok := item.(Map); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

var fieldsByType sync.Map

// Fields returns a struct's fields by their JSON names, with embedded structs inlined.
func Fields(t reflect.Type) map[string]reflect.StructField {
	if known, ok := fieldsByType.Load(t); ok {
		return known.(map[string]reflect.StructField)
	}
	fields := map[string]reflect.StructField{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct:
			for inner, innerField := range Fields(field.Type) {
				innerField.Index = append([]int{field.Index[0]}, innerField.Index...)
				fields[inner] = innerField
			}
		case name != "" && name != "-":
			fields[name] = field
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}
