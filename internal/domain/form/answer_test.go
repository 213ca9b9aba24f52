package form

import (
	"strings"
	"testing"

	"parley/internal/domain/chat"
)

func TestASK1AnAnswerHasEveryFieldsValue(t *testing.T) {
	schema, err := Read(`{"type":"object","required":["must"],"dependentRequired":{"note":["n"]},"properties":{
		"must":{"type":"boolean","default":true},"on":{"type":"boolean","default":true},"off":{"type":"boolean"},
		"n":{"type":"integer","default":3},"tags":{"type":"array","items":{"enum":["a","b"]},"default":["b"]},
		"note":{"type":"string"},"odd":{"enum":["x"],"default":"no choice"}}}`)
	if err != nil {
		t.Fatal(err)
	}
	const defaults = `{"must":true,"n":3,"off":false,"on":true,"tags":["b"]}`
	for _, c := range []struct {
		entered chat.Values
		want    string
	}{
		{nil, defaults},
		{chat.Values{"must": {"true"}, "on": {"true"}, "off": nil, "n": {"3"}, "tags": {"b"}, "note": nil}, defaults},
		{
			chat.Values{"must": nil, "on": {"false"}, "off": {"true"}, "n": nil, "tags": {"a"}},
			`{"must":false,"n":null,"off":true,"on":false,"tags":["a"]}`,
		},
		{chat.Values{"note": {"hi"}, "n": nil}, "must: The answer as a whole does not fit"},
		{chat.Values{"on": {"maybe"}}, "on: It is true or false."},
		{chat.Values{"other": {"1"}}, "other: There is no such field."},
	} {
		got, err := schema.Blank().Answer(c.entered)
		if err != nil {
			got = []byte(err.Error())
		}
		if !strings.HasPrefix(string(got), c.want) {
			t.Errorf("%q gave %s, want %s", c.entered, got, c.want)
		}
	}
}
