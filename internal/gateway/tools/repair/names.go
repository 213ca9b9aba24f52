package repair

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

var (
	fits  = regexp.MustCompile(`^[\w.-]{1,64}$`)
	unfit = regexp.MustCompile(`[^\w.-]+`)
)

// names renames the properties that Anthropic refuses, such as $top or filter[name].
type names struct {
	// taken has every name in the schema, so that a new name means one thing in all of it.
	taken             map[string]bool
	renamed, original map[string]string
}

func newNames(document any) *names {
	n := &names{taken: map[string]bool{}, renamed: map[string]string{}, original: map[string]string{}}
	n.take(document)
	return n
}

func (n *names) take(value any) {
	switch value := value.(type) {
	case object:
		for name, member := range value {
			n.taken[name] = true
			n.take(member)
		}
		for _, name := range list(value["required"]) {
			n.taken[text(name)] = true
		}
	case []any:
		for _, item := range value {
			n.take(item)
		}
	}
}

// fit gives a property's name for the model.
func (n *names) fit(name string) string {
	if fits.MatchString(name) {
		return name
	}
	if n.renamed[name] == "" {
		fit := unused(fitting(name), func(fit string) bool { return n.taken[fit] })
		n.taken[fit] = true
		n.renamed[name] = fit
		n.original[fit] = name
	}
	return n.renamed[name]
}

// fitting leaves room for the number that unused may add.
func fitting(name string) string {
	name = strings.Trim(unfit.ReplaceAllString(name, "_"), "_")
	return cmp.Or(name[:min(len(name), 56)], "value")
}

func unused(name string, taken func(string) bool) string {
	candidate := name
	for i := 2; taken(candidate); i++ {
		candidate = fmt.Sprintf("%s_%d", name, i)
	}
	return candidate
}

// Restore gives arguments the names that the server knows. It renames only members that the schema describes, so the
// keys of free-form data stay as they are.
func (s *Schema) Restore(arguments json.RawMessage) (json.RawMessage, error) {
	if len(s.original) == 0 {
		return arguments, nil
	}
	var value any
	if err := decode(arguments, &value); err != nil {
		return nil, err
	}
	restored, err := s.restore(value, []*node{s.root})
	if err != nil {
		return nil, err
	}
	return encode(restored)
}

func (s *Schema) restore(value any, described []*node) (_ any, err error) {
	described = s.withBeside(described)
	switch value := value.(type) {
	case object:
		return s.restoreMembers(value, described)
	case []any:
		var items []*node
		for _, n := range described {
			items = append(items, n.Items)
		}
		for i := range value {
			if value[i], err = s.restore(value[i], items); err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}

func (s *Schema) restoreMembers(value object, described []*node) (_ object, err error) {
	restored := object{}
	for key, member := range value {
		name := key
		var parts []*node
		for _, n := range described {
			parts = append(parts, cmp.Or(n.Properties[key], n.Others.schema))
			if original, renamed := s.original[key]; renamed && n.Properties[key] != nil {
				name = original
			}
		}
		if _, twice := restored[name]; twice {
			return nil, fmt.Errorf("the argument %q is given under two names", name)
		}
		if restored[name], err = s.restore(member, parts); err != nil {
			return nil, err
		}
	}
	return restored, nil
}

// withBeside lists, once each, the nodes and all that they apply to the same value.
func (s *Schema) withBeside(nodes []*node) (all []*node) {
	seen := map[*node]bool{nil: true}
	var add func([]*node)
	add = func(nodes []*node) {
		for _, n := range nodes {
			if !seen[n] {
				seen[n] = true
				all = append(all, n)
				add(s.beside(n))
			}
		}
	}
	add(nodes)
	return all
}
