package repair

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// node is a schema in the part of draft 2020-12 that every provider takes.
type node struct {
	Ref         string `json:"$ref,omitempty"`
	Type        types  `json:"type,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`

	Enum     []any           `json:"enum,omitempty"`
	Default  json.RawMessage `json:"default,omitempty"`
	Examples []any           `json:"examples,omitempty"`

	Format    string      `json:"format,omitempty"`
	Pattern   string      `json:"pattern,omitempty"`
	MinLength json.Number `json:"minLength,omitempty"`
	MaxLength json.Number `json:"maxLength,omitempty"`

	Minimum          json.Number `json:"minimum,omitempty"`
	Maximum          json.Number `json:"maximum,omitempty"`
	ExclusiveMinimum json.Number `json:"exclusiveMinimum,omitempty"`
	ExclusiveMaximum json.Number `json:"exclusiveMaximum,omitempty"`

	Items       *node       `json:"items,omitempty"`
	MinItems    json.Number `json:"minItems,omitempty"`
	MaxItems    json.Number `json:"maxItems,omitempty"`
	UniqueItems bool        `json:"uniqueItems,omitempty"`

	Properties map[string]*node `json:"properties,omitzero"`
	Required   []string         `json:"required,omitempty"`
	Others     others           `json:"additionalProperties,omitzero"`

	AnyOf []*node          `json:"anyOf,omitempty"`
	AllOf []*node          `json:"allOf,omitempty"`
	Defs  map[string]*node `json:"$defs,omitempty"`
}

// types are the types that a value may have. None means any.
type types []string

func (t types) MarshalJSON() ([]byte, error) {
	if len(t) == 1 {
		return encode(t[0])
	}
	return encode([]string(t))
}

// others is what an object may hold besides its properties.
type others struct {
	none   bool
	schema *node
}

func (o others) MarshalJSON() ([]byte, error) {
	if o.none {
		return []byte("false"), nil
	}
	return encode(o.schema)
}

// read keeps the keywords whose values are of the right kind. What is no object allows any value.
func (r *reader) read(schema any, depth int) *node {
	if name, isTypeAlone := schema.(string); isTypeAlone {
		schema = object{"type": name}
	}
	given, _ := schema.(object)
	r.tooDeep = r.tooDeep || depth > maxDepth
	if r.tooDeep || r.size > maxSize {
		return &node{}
	}
	n := &node{
		Ref:         r.reference(text(given["$ref"])),
		Type:        typesOf(given),
		Title:       text(given["title"]),
		Description: text(given["description"]),
	}
	n.readValues(given)
	n.readBounds(given)
	own, _ := encode(n) // all of it was JSON
	r.size += len(own)
	r.readProperties(n, given, depth+1)
	if slices.Contains(n.Type, "array") {
		n.Items = r.readItems(given, depth+1)
	}
	n.AllOf = r.readEach(list(given["allOf"]), depth+1)
	// Alternatives that have been loosened may overlap, which oneOf would refuse.
	n.AnyOf = r.readEach(slices.Concat(list(given["anyOf"]), list(given["oneOf"])), depth+1)
	return n
}

func (r *reader) readEach(schemas []any, depth int) (all []*node) {
	for _, schema := range schemas {
		all = append(all, r.read(schema, depth))
	}
	return all
}

func text(value any) string {
	s, _ := value.(string)
	return s
}

func list(value any) []any {
	items, _ := value.([]any)
	return items
}

// typeNames also has the names that servers take from their own languages.
var typeNames = map[string]string{
	"string": "string", "str": "string",
	"number": "number", "float": "number", "double": "number",
	"integer": "integer", "int": "integer", "long": "integer",
	"boolean": "boolean", "bool": "boolean",
	"array": "array", "list": "array",
	"object": "object", "dict": "object",
	"null": "null",
}

func typesOf(given object) (all types) {
	names := list(given["type"])
	switch {
	case text(given["type"]) != "":
		names = []any{given["type"]}
	case names != nil:
	case given["properties"] != nil:
		names = []any{"object"}
	case given["items"] != nil || given["prefixItems"] != nil:
		names = []any{"array"}
	}
	if len(names) > 0 && given["nullable"] == true {
		names = append(slices.Clone(names), "null")
	}
	for _, name := range names {
		known := typeNames[strings.ToLower(text(name))]
		if known == "" {
			return nil
		}
		if !slices.Contains(all, known) {
			all = append(all, known)
		}
	}
	return all
}

// dialect finds what regular expressions spell differently in different languages.
var dialect = regexp.MustCompile(`\\[pPzAQ]|\\x\{|\(\?[^:]|\[:`)

func (n *node) readValues(given object) {
	n.Enum = list(given["enum"])
	if only, exists := given["const"]; exists {
		n.Enum = []any{only}
	}
	if usual, exists := given["default"]; exists {
		n.Default, _ = encode(usual) // it was JSON
	}
	n.Examples = list(given["examples"])
	n.Format = text(given["format"])
	pattern := text(given["pattern"])
	if _, err := regexp.Compile(pattern); err != nil || dialect.MatchString(pattern) {
		n.explain("It must match " + pattern)
	} else {
		n.Pattern = pattern
	}
}

// explain says in words what a keyword cannot.
func (n *node) explain(sentence string) {
	n.Description = strings.TrimSpace(n.Description + " " + sentence)
}

var count = regexp.MustCompile(`^\d{1,15}$`)

func (n *node) readBounds(given object) {
	number := func(keyword string) json.Number {
		value, _ := given[keyword].(json.Number)
		return value
	}
	counts := map[string]*json.Number{
		"minLength": &n.MinLength, "maxLength": &n.MaxLength, "minItems": &n.MinItems, "maxItems": &n.MaxItems,
	}
	for keyword, bound := range counts {
		if count.MatchString(number(keyword).String()) {
			*bound = number(keyword)
		}
	}
	n.UniqueItems = given["uniqueItems"] == true
	n.Minimum, n.ExclusiveMinimum = number("minimum"), number("exclusiveMinimum")
	n.Maximum, n.ExclusiveMaximum = number("maximum"), number("exclusiveMaximum")
	// In draft 4 these are flags on the other two.
	if given["exclusiveMinimum"] == true {
		n.Minimum, n.ExclusiveMinimum = "", n.Minimum
	}
	if given["exclusiveMaximum"] == true {
		n.Maximum, n.ExclusiveMaximum = "", n.Maximum
	}
}

// readItems gives one schema for all of an array's items, also those of a tuple.
func (r *reader) readItems(given object, depth int) *node {
	tuple, rest := list(given["prefixItems"]), given["items"]
	if oldTuple, is := rest.([]any); is {
		tuple, rest = oldTuple, given["additionalItems"]
	}
	if len(tuple) == 0 {
		return r.read(rest, depth)
	}
	if _, described := rest.(object); described {
		tuple = append(slices.Clone(tuple), rest)
	}
	return &node{Description: "The items come in the order of these alternatives.", AnyOf: r.readEach(tuple, depth)}
}

func (r *reader) readProperties(n *node, given object, depth int) {
	properties, _ := given["properties"].(object)
	required := slices.Clone(list(given["required"]))
	read := map[string]*node{}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if properties[name] == false {
			continue
		}
		read[r.names.fit(name)] = r.read(properties[name], depth)
		// Draft 3 has the flag in the property.
		if property, _ := properties[name].(object); property["required"] == true {
			required = append(required, name)
		}
	}
	for _, member := range required {
		if name, isName := member.(string); isName && !slices.Contains(n.Required, r.names.fit(name)) {
			n.Required = append(n.Required, r.names.fit(name))
		}
	}
	for _, name := range n.Required {
		if read[name] == nil {
			read[name] = &node{}
		}
	}
	if len(read) > 0 {
		n.Properties = read
	}
	if given["patternProperties"] != nil {
		// The members that the patterns allow would count as others.
		return
	}
	n.Others.none = given["additionalProperties"] == false
	if rest, described := given["additionalProperties"].(object); described {
		n.Others.schema = r.read(rest, depth)
	}
}
