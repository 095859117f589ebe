package spec

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
)

// A value is a setting as it was written, in YAML or as a flag, with its place.
// Scalars stay text: `until: true` is a command, and `laps: 010` is ten.
type value struct {
	where string // "task.md:3" or "--max-laps"
	key   string // if it is a field of a mapping
	shape shape
	text  string
	items []value // of a list or a mapping
	// isTilde marks a bare ~, which is null to YAML, and the home folder to whoever writes a path.
	isTilde bool
}

type shape int

const (
	scalar shape = iota
	list
	flowList // written in [brackets]
	mapping
)

func (v value) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", v.where, fmt.Errorf(format, args...))
}

const quoteHint = "put the value in single quotes if it holds `: `, ` #` or begins with a symbol"

// fields calls the setter for each field of a mapping, and refuses any other key.
func fields[T any](v value, into T, setters map[string]func(T, value) error) error {
	if v.shape != mapping {
		return v.errorf("expected `key: value` pairs, with a space after each colon; the keys are %s", strings.Join(slices.Sorted(maps.Keys(setters)), ", "))
	}
	for _, field := range v.items {
		set, ok := setters[field.key]
		if !ok {
			return field.errorf("unknown key %q; %s", field.key, text.Suggest(field.key, slices.Sorted(maps.Keys(setters))))
		}
		if err := set(into, field); err != nil {
			return err
		}
	}
	return nil
}

// field returns what a mapping has under a key, or the zero value.
func (v value) field(key string) value {
	for _, item := range v.items {
		if item.key == key {
			return item
		}
	}
	return value{}
}

// many returns the items of a list, or a lone value as a list of one.
func (v value) many() []value {
	if v.shape == list || v.shape == flowList {
		return v.items
	}
	return []value{v}
}

// each reads every one of v's values.
func each[T any](v value, read func(value) (T, error)) ([]T, error) {
	var all []T
	for _, item := range v.many() {
		one, err := read(item)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, nil
}
