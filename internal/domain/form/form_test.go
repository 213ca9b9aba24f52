package form

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"parley/internal/domain/chat"
)

func TestASK4EachKindOfFieldIsChecked(t *testing.T) {
	schema, err := Read(`{"type":"object","required":["n"],
		"$defs":{"tags":{"type":"array","items":{"enum":["a","b",3]}}},"properties":{
		"n":{"type":"integer","minimum":1},"at":{"anyOf":[{"type":"string","format":"date-time"},{"type":"null"}]},
		"tags":{"$ref":"#/$defs/tags"},"lines":{"type":"array","items":{"type":"string"}},
		"on":{"type":"boolean"},"key":{"type":"string"},"deep":{"type":"object"}}}`)
	if err != nil {
		t.Fatal(err)
	}
	const object = `{"n":12345678901234567890,"at":"2027-01-31T09:00:30+01:00",` +
		`"tags":["b","a"],"key":"x [secret]","deep":{}}`
	f := schema.Of(object)
	if !slices.Equal(f.Kept, []string{"key", "deep"}) {
		t.Errorf("kept are %q", f.Kept)
	}
	for _, c := range []struct {
		entered chat.Values
		want    string
	}{
		{chat.Values{
			"n": {"12345678901234567890"}, "at": {"2027-01-31T08:00:00Z"}, "tags": {"a", "b"}, "on": nil, "lines": nil,
		}, `{}`},
		{
			chat.Values{"n": {" +7 "}, "at": nil, "tags": {"3"}, "lines": {"x\r\n\r\n y"}, "on": {"true"}},
			`{"at":null,"lines":["x","y"],"n":7,"on":true,"tags":[3]}`,
		},
		{chat.Values{"n": {"1,5"}}, "n: Give a number"},
		{chat.Values{"n": {"1.5"}}, "n: Give a whole number"},
		{chat.Values{"n": {"0"}}, "n: That does not fit (minimum"},
		{chat.Values{"n": nil}, "n: It cannot be empty"},
		{chat.Values{"tags": {"c"}}, "tags: Choose from a, b, 3"},
		{chat.Values{"key": {"y"}}, "key: There is no such field"},
	} {
		changes, err := f.Edit(c.entered)
		got, _ := json.Marshal(changes)
		if err != nil {
			got = []byte(err.Error())
		}
		if !strings.HasPrefix(string(got), c.want) {
			t.Errorf("%q gave %s, want %s", c.entered, got, c.want)
		}
	}
}

func TestASK4AFormHasTwentyFields(t *testing.T) {
	var properties []string
	for i := range 25 {
		properties = append(properties, fmt.Sprintf(`"f%d":{"type":"string"}`, i))
	}
	schema, _ := Read(`{"properties":{` + strings.Join(properties, ",") + `}}`)
	f := schema.Of(`{"f24":"x"}`)
	if len(f.Fields) != 20 || f.Fields[19].Name != "f19" || !slices.Equal(f.Kept, []string{"f24"}) {
		t.Errorf("got %+v", f)
	}
}

// endless would each overflow the validator's stack, which ends the server.
var endless = []string{
	`{"$ref":"#"}`, `{"$defs":{"a":{"allOf":[{"$ref":"#/$defs/a"}]}}}`, `{"allOf":[],"allOf":[{"$ref":"#"}]}`,
	`{"properties":{"a":{"$id":"https://example.com/a","allOf":[{"$ref":"#"}]}}}`,
	`{"$ref":"#/$defs/%61","$defs":{"%61":{},"a":{"$ref":"#/$defs/%61"}}}`,
}

func TestASchemaThatIsTooBigOrCannotStandAloneIsRefused(t *testing.T) {
	long, deep := "{"+strings.Repeat(" ", maxSchema)+"}", strings.Repeat(`{"items":`, 100)+"{}"+strings.Repeat("}", 100)
	for _, text := range append([]string{`{"$ref":"https://example.com/s.json"}`, `[`, long, deep}, endless...) {
		if _, err := Read(text); err == nil {
			t.Errorf("%.90s was taken", text)
		}
	}
}
