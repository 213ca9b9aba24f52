// Package repair makes a tool's JSON Schema one that every provider and runtime takes, and maps the model's arguments
// back to the names that the tool's server knows.
//
// A repair loosens a schema where it cannot keep the meaning, since the server checks the arguments anyway.
package repair

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	maxSize  = 128 << 10
	maxDepth = 40
)

var errGrows = errors.New("its schema is over 128 KiB once its references are written out")

// Schema is a repaired schema.
type Schema struct {
	// JSON is for the model.
	JSON json.RawMessage

	root *node
	defs map[string]*node
	// original has the server's name for each property that was renamed.
	original map[string]string
}

// object is a JSON object as a server wrote it, whose members can be of any type.
type object = map[string]any

// Of repairs a schema. The error says why the tool cannot be offered.
func Of(text json.RawMessage) (*Schema, error) {
	if len(text) > maxSize {
		return nil, errors.New("its schema is over 128 KiB")
	}
	var document any
	if err := decode(text, &document); err != nil {
		return nil, errors.New("its schema is not JSON")
	}
	r := reader{document: document, names: newNames(document), defs: map[string]*node{}, defOf: map[string]string{}}
	root := r.read(document, 0)
	for len(r.unread) > 0 && r.size <= maxSize {
		r.readNextDef()
	}
	s := &Schema{defs: r.defs, original: r.names.original}
	switch {
	case r.tooDeep:
		return nil, fmt.Errorf("its schema is nested over %d deep", maxDepth)
	case r.size > maxSize:
		return nil, errGrows
	case s.endless():
		return nil, errors.New("its schema refers to itself without end")
	}
	top := flattener{Schema: s, room: 8 * maxSize}
	s.root = top.flatten(root)
	if top.room < 0 {
		return nil, errGrows
	}
	if s.root == nil {
		return nil, errors.New("its schema does not describe an object")
	}
	s.root.Defs = s.usedDefs()
	var err error
	s.JSON, err = encode(s.root)
	return s, err
}

func decode(text []byte, into *any) error {
	in := json.NewDecoder(bytes.NewReader(text))
	in.UseNumber()
	return in.Decode(into)
}

func encode(value any) ([]byte, error) {
	var text bytes.Buffer
	out := json.NewEncoder(&text)
	out.SetEscapeHTML(false)
	err := out.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}

// reader turns a server's schema into nodes.
type reader struct {
	document any
	names    *names
	// defs holds what references lead to, and defOf has the name there of each reference's target.
	defs  map[string]*node
	defOf map[string]string
	// unread are the references whose targets are not in defs yet.
	unread []string
	// size is about how many bytes the nodes take.
	size    int
	tooDeep bool
}

const defsPrefix = "#/$defs/"

// reference gives a reference into $defs, or "" for one that leads nowhere in this schema.
func (r *reader) reference(ref string) string {
	if r.target(ref) == nil {
		return ""
	}
	if r.defOf[ref] == "" {
		last := ref[strings.LastIndex(ref, "/")+1:]
		name := unused(fitting(last), func(name string) bool { return r.defs[name] != nil })
		r.defOf[ref] = name
		r.defs[name] = &node{}
		r.unread = append(r.unread, ref)
	}
	return defsPrefix + r.defOf[ref]
}

func (r *reader) readNextDef() {
	ref := r.unread[0]
	r.unread = r.unread[1:]
	r.defs[r.defOf[ref]] = r.read(r.target(ref), 0)
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// target follows a JSON pointer. Nothing is fetched.
func (r *reader) target(ref string) object {
	pointer, err := url.PathUnescape(ref)
	if err != nil || !strings.HasPrefix(pointer+"/", "#/") {
		return nil
	}
	at := r.document
	for _, step := range strings.Split(pointer, "/")[1:] {
		switch within := at.(type) {
		case object:
			at = within[pointerEscapes.Replace(step)]
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(within) {
				return nil
			}
			at = within[i]
		default:
			return nil
		}
	}
	found, _ := at.(object)
	return found
}

// def is what a node refers to, or nil.
func (s *Schema) def(n *node) *node { return s.defs[strings.TrimPrefix(n.Ref, defsPrefix)] }

// beside lists the nodes that a node applies to its own value, and not to a part of it.
func (s *Schema) beside(n *node) []*node {
	all := slices.Concat(n.AllOf, n.AnyOf)
	if def := s.def(n); def != nil {
		all = append(all, def)
	}
	return all
}

// endless reports whether references lead in a circle without getting to a part of the value.
func (s *Schema) endless() bool {
	entered, left := map[*node]bool{}, map[*node]bool{}
	var circles func(*node) bool
	circles = func(n *node) bool {
		if entered[n] {
			return !left[n]
		}
		entered[n] = true
		found := slices.ContainsFunc(s.beside(n), circles)
		left[n] = true
		return found
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(s.defs)), circles)
}

// usedDefs leaves out those that only the flattened top referred to.
func (s *Schema) usedDefs() map[string]*node {
	used := map[string]*node{}
	seen := map[*node]bool{nil: true}
	var visit func(*node)
	visit = func(n *node) {
		if seen[n] {
			return
		}
		seen[n] = true
		if def := s.def(n); def != nil {
			used[strings.TrimPrefix(n.Ref, defsPrefix)] = def
		}
		parts := append(slices.Collect(maps.Values(n.Properties)), n.Items, n.Others.schema)
		for _, next := range append(parts, s.beside(n)...) {
			visit(next)
		}
	}
	visit(s.root)
	return used
}
