package tool

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/lib/secret"
)

// field is a property of an elicitation's schema.
type field struct {
	name string
	// schema has its secrets masked.
	schema gjson.Result
	// labels are what people choose from, and values what each stands for.
	labels []string
	values []json.RawMessage
}

func fieldsOf(schema json.RawMessage, masker *secret.Masker) (all []field) {
	for name, property := range gjson.GetBytes(schema, "properties").ForEach {
		f := field{name: name.Str, schema: gjson.Parse(masker.MaskJSON([]byte(property.Raw)))}
		choice := property
		if f.is("array") {
			choice = property.Get("items")
		}
		add := func(title string, value gjson.Result) {
			if title == "" {
				title = value.String()
			}
			f.addChoice(masker.Mask(title), value.Raw)
		}
		titles := choice.Get("enumNames").Array()
		for i, value := range choice.Get("enum").Array() {
			var title string
			if i < len(titles) {
				title = titles[i].Str
			}
			add(title, value)
		}
		for _, titled := range slices.Concat(choice.Get("oneOf").Array(), choice.Get("anyOf").Array()) {
			// One with no value is a type, as in a text that may be null.
			if value := titled.Get("const"); value.Exists() {
				add(titled.Get("title").Str, value)
			}
		}
		if f.is("boolean") {
			f.addChoice("Yes", "true")
			f.addChoice("No", "false")
		}
		all = append(all, f)
	}
	return all
}

func (f *field) is(kind string) bool { return f.schema.Get("type").Str == kind }

// tooManyChoices is one more than a form takes, so a question that has this many is refused.
const tooManyChoices = 101

// addChoice numbers a label that could be taken for another.
func (f *field) addChoice(title, value string) {
	if len(f.labels) == tooManyChoices {
		return
	}
	title = chat.Clip(strings.TrimSpace(chat.Visible(title)), maxLabel)
	label := title
	for i := 2; label == "" || label == decline || slices.Contains(f.labels, label); i++ {
		label = strings.TrimSpace(fmt.Sprintf("%s (%d)", title, i))
	}
	f.labels = append(f.labels, label)
	f.values = append(f.values, []byte(value))
}

func (f *field) fitsButtons() bool {
	return len(f.labels) > 0 && len(f.labels) <= maxButtons && !f.is("array")
}

func (f *field) caption() string {
	caption := f.schema.Get("title").Str + "\n" + f.schema.Get("description").Str
	return chat.Clip(strings.TrimSpace(caption), maxAsked)
}

// forForm gives a choice as a plain list of its labels.
func (f *field) forForm() json.RawMessage {
	if len(f.labels) == 0 || f.is("boolean") {
		return []byte(f.schema.Raw)
	}
	var keywords map[string]json.RawMessage
	_ = json.Unmarshal([]byte(f.schema.Raw), &keywords) // what has choices is an object
	for _, replaced := range []string{"oneOf", "anyOf", "enumNames", "default"} {
		delete(keywords, replaced)
	}
	var preset []string
	for _, value := range f.schema.Get("default").Array() {
		if i := slices.IndexFunc(f.values, func(v json.RawMessage) bool { return string(v) == value.Raw }); i >= 0 {
			preset = append(preset, f.labels[i])
		}
	}
	if f.is("array") {
		keywords["items"] = fmt.Appendf(nil, `{"type":"string","enum":%s}`, marshal(f.labels))
		keywords["default"] = marshal(append([]string{}, preset...))
		return marshal(keywords)
	}
	keywords["type"] = marshal("string")
	keywords["enum"] = marshal(f.labels)
	if len(preset) > 0 {
		keywords["default"] = marshal(preset[0])
	}
	return marshal(keywords)
}

// valueOf turns labels back into values.
func (f *field) valueOf(entered gjson.Result) json.RawMessage {
	if entered.IsArray() {
		values := []json.RawMessage{}
		for _, item := range entered.Array() {
			values = append(values, f.valueOf(item))
		}
		return marshal(values)
	}
	if i := slices.Index(f.labels, entered.Str); i >= 0 {
		return f.values[i]
	}
	return []byte(entered.Raw)
}

func marshal[T any](value T) json.RawMessage {
	text, _ := json.Marshal(value) // it is made of texts and JSON
	return text
}
