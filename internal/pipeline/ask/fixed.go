package ask

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/event"
	"parley/internal/domain/form"
)

// Fixed lists the arguments of a call on which a remembered approval depends, with their whole values: the marked ones,
// the named ones, and any that the schema does not have, which a server might take for a marked one. schema may be nil.
func Fixed(object string, schema *form.Schema, byRule map[string]event.Mark, named []string) []event.Fixed {
	f := fixer{names: map[string]bool{}}
	for name := range byRule {
		f.names[fold(name)] = true
	}
	for _, name := range named {
		f.names[fold(name)] = true
	}
	f.walk("", "", gjson.Parse(object), schema.Root())
	slices.SortStableFunc(f.found, func(a, b event.Fixed) int { return cmp.Compare(a.Name, b.Name) })
	return f.found
}

// fold gives one spelling to the names that a lenient server would take for the same.
func fold(name string) string { return strings.ToLower(strings.ToUpper(name)) }

type fixer struct {
	names map[string]bool
	found []event.Fixed
}

// walk has a value's name as rules write it, and its place, which also counts a list's items.
func (f *fixer) walk(name, place string, value gjson.Result, p form.Part) {
	switch {
	case f.names[fold(name)], schemaMark(p) != "", !value.IsArray() && schemaMark(p.Items()) != "":
		f.add(place, value)
	case value.IsArray():
		for i, item := range value.Array() {
			f.walk(name, fmt.Sprintf("%s[%d]", place, i), item, p.Items())
		}
	case value.IsObject():
		known := p.Names()
		value.ForEach(func(key, member gjson.Result) bool {
			inner := strings.TrimPrefix(place+"."+key.Str, ".")
			if len(known) > 0 && !slices.Contains(known, key.Str) {
				f.add(inner, member)
			} else {
				f.walk(strings.TrimPrefix(name+"."+key.Str, "."), inner, member, p.Property(key.Str))
			}
			return true
		})
	}
}

func (f *fixer) add(place string, value gjson.Result) {
	f.found = append(f.found, event.Fixed{Name: place, Value: value.Get("@ugly").Raw})
}
