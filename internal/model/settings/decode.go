package settings

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sandbox-rollout/sandbox-rollout/internal/model/clip"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// decode fills what a pointer points at from decoded JSON. Unlike encoding/json it takes every
// spelling whose meaning is certain, goes on after an error, and names the path.
func (ps *problems) decode(path string, value, pointer any) {
	if value == nil {
		return
	}
	switch target := pointer.(type) {
	case *any:
		*target = value
	case *tree.Map:
		*target = ps.object(path, value)
	case *time.Duration:
		*target = ps.duration(path, value)
	case *time.Time:
		*target = ps.moment(path, value)
	case *Percent:
		// What is no number is 0, which its check refuses.
		number, _ := strconv.Atoi(strings.TrimRight(trimmed(value), " %"))
		*target = Percent(number)
	case *intstr.IntOrString:
		*target = ps.countOrPercent(path, value)
	case *Tag:
		text, ok := value.(string)
		if !ok {
			ps.add(path, "YAML read this as %s, which may not be what was typed (1.10 becomes 1.1): put the tag in quotes", show(value))
		}
		*target = Tag(text)
	case *int:
		*target = ps.count(path, value)
	case *bool:
		*target = ps.boolean(path, value)
	default:
		ps.decodeByKind(path, value, reflect.ValueOf(pointer).Elem())
	}
}

func (ps *problems) decodeByKind(path string, value any, into reflect.Value) {
	switch t := into.Type(); t.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(t.Elem()))
		ps.decode(path, value, into.Interface())
	case reflect.Struct:
		ps.decodeStruct(path, ps.object(path, value), into)
	case reflect.Map:
		into.Set(reflect.MakeMap(t))
		object := ps.object(path, value)
		for _, key := range sortedKeys(object) {
			item := reflect.New(t.Elem())
			ps.decode(path+"."+key, object[key], item.Interface())
			into.SetMapIndex(reflect.ValueOf(key), item.Elem())
		}
	case reflect.Slice:
		list, ok := value.([]any)
		if !ok {
			ps.add(path, "must be a list, not %s", show(value))
		}
		into.Set(reflect.MakeSlice(t, len(list), len(list)))
		for i, item := range list {
			ps.decode(index(path, i), item, into.Index(i).Addr().Interface())
		}
	case reflect.String:
		into.SetString(ps.text(path, value))
	default:
		panic("settings: no decoder for " + t.String())
	}
}

func (ps *problems) decodeStruct(path string, object tree.Map, into reflect.Value) {
	fields := tree.Fields(into.Type())
	for _, key := range sortedKeys(object) {
		keyPath := join(path, key)
		field, ok := fields[key]
		if !ok {
			ps.add(keyPath, "unknown key; %s", suggest(key, into.Type()))
			continue
		}
		value := into.FieldByIndex(field.Index)
		ps.decode(keyPath, object[key], value.Addr().Interface())
		allowed := strings.Fields(field.Tag.Get("enum"))
		if len(allowed) == 0 || value.String() == "" {
			continue
		}
		if i := indexFold(allowed, value.String()); i >= 0 {
			value.SetString(allowed[i])
		} else {
			ps.add(keyPath, "%q is not one of %s", value.String(), strings.Join(allowed, ", "))
		}
	}
}

func indexFold(names []string, typed string) int {
	return slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, typed) })
}

func trimmed(value any) string { return strings.TrimSpace(fmt.Sprint(value)) }

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

func (ps *problems) object(path string, value any) tree.Map {
	object, ok := value.(tree.Map)
	if !ok {
		ps.add(path, "must be a map, not %s", show(value))
	}
	return object
}

func (ps *problems) text(path string, value any) string {
	switch value := value.(type) {
	case string:
		return value
	case int64:
		// Larger numbers have passed through a float on their way here.
		if value >= 0 && value < 1<<53 {
			return strconv.FormatInt(value, 10)
		}
	case []any, tree.Map:
		ps.add(path, "must be text, not %s", show(value))
		return ""
	}
	ps.add(path, "YAML read this as %s, which may not be what was typed: put it in quotes", show(value))
	return ""
}

func (ps *problems) count(path string, value any) int {
	number, err := strconv.ParseInt(trimmed(value), 10, 32)
	if err != nil || number < 0 {
		ps.add(path, "must be a whole number from 0 to %d, not %s", math.MaxInt32, show(value))
		return 0
	}
	return int(number)
}

func (ps *problems) boolean(path string, value any) bool {
	word := strings.ToLower(fmt.Sprint(value))
	if word != "true" && word != "false" {
		ps.add(path, "must be true or false, not %s", show(value))
	}
	return word == "true"
}

func (ps *problems) countOrPercent(path string, value any) intstr.IntOrString {
	digits, percent := strings.CutSuffix(trimmed(value), "%")
	number, err := strconv.ParseInt(strings.TrimSpace(digits), 10, 32)
	switch {
	case err != nil || number < 0 || (percent && number > 100):
		ps.add(path, "must be a whole number such as 3, or a percentage from 0%% to 100%%, not %s", show(value))
		return intstr.FromInt32(1)
	case percent && number > 0:
		return intstr.FromString(fmt.Sprintf("%d%%", number))
	}
	return intstr.FromInt32(int32(number))
}

func (ps *problems) duration(path string, value any) time.Duration {
	text := strings.ReplaceAll(fmt.Sprint(value), " ", "")
	if !strings.Contains(text, "M") { // It could be months.
		text = strings.ToLower(text)
	}
	if duration, err := model.ParseDuration(text); err == nil {
		return time.Duration(duration)
	}
	if duration, err := time.ParseDuration(text); err == nil && duration >= 0 {
		return duration
	}
	ps.add(path, "must be a duration with its unit, such as 90s, 1h30m or 7d, not %s", show(value))
	return 0
}

func show(value any) string {
	switch value.(type) {
	case []any:
		return "a list"
	case tree.Map:
		return "a map"
	}
	text, _ := json.Marshal(value)
	return clip.To(string(text), 80)
}
