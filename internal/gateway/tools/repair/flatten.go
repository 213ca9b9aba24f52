package repair

import (
	"reflect"
	"slices"
	"strings"
)

// flattener makes one plain object of a schema's top, since providers take no reference or alternatives there.
type flattener struct {
	*Schema
	// room is how many more bytes may be merged. References can multiply a small schema without limit.
	room int
}

// flatten gives nil if the node allows no object, or if the room is used up.
func (f *flattener) flatten(n *node) *node {
	if f.room < 0 {
		return nil
	}
	flat := f.merge(n)
	written, _ := encode(flat) // all of it was JSON
	f.room -= len(written)
	return flat
}

func (f *flattener) merge(n *node) *node {
	if len(n.Type) > 0 && !slices.Contains(n.Type, "object") {
		return nil
	}
	flat := &node{Type: types{"object"}, Description: n.Description, Properties: map[string]*node{}}
	if len(f.beside(n)) == 0 {
		flat.Others = n.Others
	}
	flat.include(n)
	demands := slices.Clone(n.AllOf)
	if def := f.def(n); def != nil {
		demands = append(demands, def)
	}
	for _, demand := range demands {
		part := f.flatten(demand)
		if part == nil {
			return nil
		}
		flat.include(part)
		if flat.Description == "" {
			flat.Description = part.Description
		}
	}
	var ways []*node
	for _, alternative := range n.AnyOf {
		if way := f.flatten(alternative); way != nil {
			ways = append(ways, way)
		}
	}
	if len(n.AnyOf) > 0 && len(ways) == 0 {
		return nil
	}
	flat.includeAny(ways)
	return flat
}

// include adds the properties of a part that always applies.
func (n *node) include(part *node) {
	for name, property := range part.Properties {
		earlier := n.Properties[name]
		switch {
		case allowsAll(earlier):
			n.Properties[name] = property
		case !allowsAll(property) && !reflect.DeepEqual(earlier, property):
			n.Properties[name] = &node{AllOf: []*node{earlier, property}}
		}
	}
	for _, name := range part.Required {
		if !slices.Contains(n.Required, name) {
			n.Required = append(n.Required, name)
		}
	}
}

func allowsAll(n *node) bool { return n == nil || reflect.DeepEqual(n, &node{}) }

// includeAny adds the properties of alternatives. Only what all of them require is required, and words say the rest.
func (n *node) includeAny(ways []*node) {
	if len(ways) == 0 {
		return
	}
	forms := map[string][]*node{}
	required := slices.Clone(ways[0].Required)
	var sets []string
	for _, way := range ways {
		for name, property := range way.Properties {
			if !slices.ContainsFunc(forms[name], func(form *node) bool { return reflect.DeepEqual(form, property) }) {
				forms[name] = append(forms[name], property)
			}
		}
		required = slices.DeleteFunc(required, func(name string) bool { return !slices.Contains(way.Required, name) })
		sets = append(sets, "("+strings.Join(way.Required, ", ")+")")
	}
	union := &node{Properties: map[string]*node{}, Required: required}
	for name, all := range forms {
		union.Properties[name] = &node{AnyOf: all}
		if len(all) == 1 {
			union.Properties[name] = all[0]
		}
	}
	n.include(union)
	if slices.ContainsFunc(ways, func(way *node) bool { return len(way.Required) > len(required) }) {
		n.explain("Give one of these sets of arguments: " + strings.Join(sets, " or ") + ".")
	}
}
