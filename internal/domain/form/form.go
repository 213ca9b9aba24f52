package form

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/lib/secret"
)

// Every surface can draw a form within these limits.
const (
	maxFields  = 20
	maxText    = 3000
	maxChoices = 100
	maxChoice  = 75
	maxName    = 100
)

// Form is an object's first fields, with their current values.
type Form struct {
	Fields []chat.Field
	// Kept names the members that are not on the form, and so keep their values.
	Kept []string

	schema *Schema
	object gjson.Result
}

// Of makes the form for an object.
func (s *Schema) Of(object string) Form {
	f := Form{schema: s, object: gjson.Parse(cmp.Or(object, "{}"))}
	root := s.Root()
	required := texts(root.Get("required"))
	for _, name := range root.Names() {
		field, ok := fieldOf(name, root.Property(name), f.value(name), slices.Contains(required, name))
		if ok && len(f.Fields) < maxFields {
			f.Fields = append(f.Fields, field)
		}
	}
	f.Kept = slices.DeleteFunc(texts(f.object.Get("@keys")), f.has)
	return f
}

func (f Form) has(name string) bool {
	return slices.ContainsFunc(f.Fields, func(field chat.Field) bool { return field.Name == name })
}

func (f Form) value(name string) gjson.Result { return f.object.Get(gjson.Escape(name)) }

// fieldOf makes the field for a member whose value is now. ok is false if a form cannot show it.
func fieldOf(name string, p Part, now gjson.Result, required bool) (f chat.Field, ok bool) {
	f = chat.Field{
		Name:     name,
		Label:    chat.Clip(cmp.Or(p.Get("title").Str, name), maxName),
		Hint:     chat.Clip(p.Get("description").Str, 300),
		Optional: !required || now.Raw == "null" || now.Raw == `""` || now.Raw == "[]",
		Value:    texts(now),
	}
	choices := p.Get("enum")
	kind := p.kind()
	format := p.Get("format").Str
	switch {
	case choices.IsArray():
		f.Kind = chat.Choice
	case kind == "array" && p.Items().Get("enum").IsArray():
		f.Kind = chat.Choices
		choices = p.Items().Get("enum")
	case kind == "array" && p.Items().kind() == "string":
		if slices.ContainsFunc(now.Array(), isNotALine) {
			return f, false
		}
		f.Kind = chat.Lines
		f.Value = []string{strings.Join(f.Value, "\n")}
	case kind == "boolean":
		f.Kind = chat.Toggle
		f.Optional = true
		f.Value = []string{cmp.Or(now.String(), p.Get("default").String(), "false")}
	case kind == "integer":
		f.Kind = chat.Integer
	case kind == "number":
		f.Kind = chat.Number
	case kind != "string":
		return f, false
	case format == "date":
		f.Kind = chat.Date
	case format == "date-time":
		f.Kind = chat.DateTime
	case strings.Contains(now.Str, "\n") || len(now.Str) > 80:
		f.Kind = chat.Paragraph
	}
	f.Choices = slices.DeleteFunc(texts(choices), empty)
	f.Value = slices.DeleteFunc(f.Value, empty)
	if now.IsObject() || (len(f.Choices) > 0) != choices.Exists() {
		return f, false
	}
	return f, withinLimits(f) && showsItsValue(f, p)
}

func isNotALine(item gjson.Result) bool {
	return item.Str == "" || strings.ContainsAny(item.Str, "\r\n")
}

func withinLimits(f chat.Field) bool {
	tooLong := func(choice string) bool { return len(choice) > maxChoice }
	return f.Name != "" && len(f.Name) <= maxName &&
		len(strings.Join(f.Value, "")) <= maxText &&
		len(f.Choices) <= maxChoices && !slices.ContainsFunc(f.Choices, tooLong)
}

// showsItsValue is false for a value that the field could not show, or would show masked. Sending the form back would
// change such a value.
func showsItsValue(f chat.Field, p Part) bool {
	if len(f.Value) == 0 {
		return true
	}
	_, wrong := encode(f, p, f.Value)
	return wrong == "" && !strings.Contains(strings.Join(f.Value, ""), secret.Mark)
}

func empty(s string) bool { return s == "" }

var number = regexp.MustCompile(`^[-+]?(\d{1,30}\.?\d{0,30}|\.\d{1,30})$`)

// encode makes JSON of what was entered, or says what is wrong with it. An optional field that is empty gives null.
func encode(f chat.Field, p Part, entered []string) (value json.RawMessage, wrong string) {
	text := strings.Join(entered, "\n")
	quoted, _ := json.Marshal(text)
	switch {
	case text == "" && f.Kind == chat.Toggle:
		return []byte("false"), ""
	case text == "" && f.Optional:
		return []byte("null"), ""
	case text == "":
		return nil, "It cannot be empty."
	case len(text) > maxText:
		return nil, "It is over 3,000 bytes."
	}
	switch f.Kind {
	case chat.Toggle:
		if text != "true" && text != "false" {
			return nil, "It is true or false."
		}
		return []byte(text), ""
	case chat.Integer, chat.Number:
		return encodeNumber(strings.TrimSpace(text), f.Kind == chat.Integer)
	case chat.Date:
		if _, err := time.Parse(time.DateOnly, text); err != nil {
			return nil, "Give a date, such as 2027-01-31."
		}
	case chat.DateTime:
		if _, err := time.Parse(time.RFC3339, text); err != nil {
			return nil, "Give a date and a time, such as 2027-01-31T09:00:00Z."
		}
	case chat.Lines:
		var lines []string
		for line := range strings.Lines(text) {
			lines = append(lines, strings.TrimSpace(line))
		}
		quoted, _ = json.Marshal(slices.DeleteFunc(lines, empty))
	case chat.Choice:
		return choose(p, []string{text}, "", "")
	case chat.Choices:
		return choose(p.Items(), entered, "[", "]")
	}
	return quoted, ""
}

func encodeNumber(text string, whole bool) (json.RawMessage, string) {
	if !number.MatchString(text) {
		return nil, "Give a number, with a point for decimals and no commas."
	}
	n, _ := new(big.Rat).SetString(text)
	if whole && !n.IsInt() {
		return nil, "Give a whole number."
	}
	decimals, _ := n.FloatPrec()
	return []byte(n.FloatString(decimals)), ""
}

func choose(p Part, chosen []string, before, after string) (json.RawMessage, string) {
	options := p.Get("enum").Array()
	var raw []string
	for _, c := range chosen {
		i := slices.IndexFunc(options, func(o gjson.Result) bool { return o.String() == c })
		if i < 0 {
			return nil, chat.Clip("Choose from "+strings.Join(texts(p.Get("enum")), ", "), 200) + "."
		}
		raw = append(raw, options[i].Raw)
	}
	return []byte(before + strings.Join(raw, ",") + after), ""
}

// same allows for what a form does to a value that nobody touched.
func same(f chat.Field, entered []string) bool {
	was, now := strings.Join(f.Value, "\n"), strings.Join(entered, "\n")
	switch f.Kind {
	case chat.Toggle:
		return was == cmp.Or(now, "false")
	case chat.Choices:
		return slices.Equal(slices.Sorted(slices.Values(f.Value)), slices.Sorted(slices.Values(entered)))
	case chat.DateTime:
		return was == now || isTruncated(was, now)
	}
	return strings.TrimSpace(strings.ReplaceAll(was, "\r\n", "\n")) == strings.TrimSpace(now)
}

// isTruncated reports whether now is the time was, cut to the second or the minute as a surface's picker does.
func isTruncated(was, now string) bool {
	before, err := time.Parse(time.RFC3339, was)
	if err != nil {
		return false
	}
	after, err := time.Parse(time.RFC3339, now)
	if err != nil {
		return false
	}
	return after.Equal(before.Truncate(time.Second)) || after.Equal(before.Truncate(time.Minute))
}

// Problems says what is wrong with each field that is named.
type Problems map[string]string

func (p Problems) Error() string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(p)) {
		all = append(all, name+": "+p[name])
	}
	return strings.Join(all, " ")
}

// Changes holds members' new values. Null removes a member, unless the schema requires it.
type Changes = map[string]json.RawMessage

// Edit checks what was entered. A field that is left out keeps its value. The error is a Problems.
func (f Form) Edit(entered chat.Values) (Changes, error) {
	if f.schema == nil {
		return nil, errors.New("there is no form")
	}
	changes := Changes{}
	problems := f.unknownFields(entered)
	root := f.schema.Root()
	for _, field := range f.Fields {
		values, given := entered[field.Name]
		values = cleaned(values)
		if !given {
			values = field.Value
		}
		missing := !f.value(field.Name).Exists() && slices.Contains(texts(root.Get("required")), field.Name)
		if (!given || same(field, values)) && !missing {
			continue
		}
		value, wrong := f.check(field, root.Property(field.Name), values)
		changes[field.Name] = value
		if wrong != "" {
			problems[field.Name] = wrong
		}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	if problems := f.checkWhole(changes); len(problems) > 0 {
		return nil, problems
	}
	return changes, nil
}

// checkWhole blames a demand that spans fields on the fields that changed, unless the object broke the schema before.
func (f Form) checkWhole(changes Changes) Problems {
	before := []byte(f.object.Raw)
	misfit := f.schema.Check(f.schema.Apply(before, changes))
	if misfit == nil {
		return nil
	}
	brokenBefore := f.object.Raw != "{}" && f.schema.Check(before) != nil
	if brokenBefore {
		return nil
	}
	problems := Problems{}
	for name := range changes {
		problems[name] = "With this, the whole does not fit: " + misfit.Error() + "."
	}
	return problems
}

func (f Form) misfit(name string, value json.RawMessage) string {
	object, _ := json.Marshal(Changes{name: value})
	alone, err := f.schema.eachAlone()
	if err != nil {
		return ""
	}
	if m, ok := errors.AsType[*Misfit](alone.Check(object)); ok {
		return "That does not fit (" + m.what + ")."
	}
	return ""
}

// Apply returns an object with changes made. Its other members stay as they are written.
func (s *Schema) Apply(object []byte, changes Changes) []byte {
	members := Changes{}
	_ = json.Unmarshal(object, &members) // the gateway lets only objects through
	required := texts(s.Root().Get("required"))
	for name, value := range changes {
		members[name] = value
		if string(value) == "null" && !slices.Contains(required, name) {
			delete(members, name)
		}
	}
	changed, _ := json.Marshal(members)
	return changed
}

// SeveralOf is the schema of a form on which any of some choices are picked.
func SeveralOf(choices []string) string {
	list, _ := json.Marshal(choices)
	return `{"type":"object","required":["choices"],"properties":{` +
		`"choices":{"title":"Pick any","type":"array","items":{"enum":` + string(list) + `}}}}`
}

// Chosen reads an answer on a form that SeveralOf describes.
func Chosen(answer string) []string { return texts(gjson.Get(answer, "choices")) }

// Shown is a value as people are to read it. A number keeps every digit.
func Shown(value gjson.Result) string {
	if value.Type == gjson.Number {
		return value.Raw
	}
	return value.String()
}
