package ask_test

import (
	"slices"
	"testing"

	"parley/internal/domain/event"
	"parley/internal/domain/form"
	"parley/internal/pipeline/ask"
)

func TestGRANT7ACallWithOtherMarkedArgumentsIsAnotherCall(t *testing.T) {
	schema, err := form.Read(`{"type":"object","properties":{"to":{"type":"string","format":"email"},
		"cc":{"type":"array","items":{"type":"string","format":"email"}},"memo":{"type":"string"},"ref":{"type":"string"},
		"lines":{"type":"array","items":{"type":"object"}}}}`)
	if err != nil {
		t.Fatal(err)
	}
	fixed := func(members string) []event.Fixed {
		return ask.Fixed("{"+members+"}", schema, map[string]event.Mark{"lines.sum": event.Amount}, []string{"ref"})
	}
	const first = `"to":"a","ref":"r","lines":[{"sum":1},{"sum":2}]`
	for members, same := range map[string]bool{
		`"memo":"other", "lines":[{"sum":1,"x":0}, {"sum":2}], "ref":"r", "to": "a"`: true,

		`"to":"b","ref":"r","lines":[{"sum":1},{"sum":2}]`:         false,
		`"to":"a","ref":"s","lines":[{"sum":1},{"sum":2}]`:         false,
		`"to":"a","ref":"r","lines":[{"sum":2},{"sum":1}]`:         false,
		`"to":"a","ref":"r","lines":[{"sum":1},{"sum":2,"SUM":9}]`: false,
		`"ref":"r","lines":[{"sum":1},{"sum":2}]`:                  false,
		first + `,"cc":["b"]`:                                      false,
		first + `,"cc":"b"`:                                        false,
		first + `,"To":"b"`:                                        false,
		first + `,"to":"b"`:                                        false,
	} {
		if got := fixed(members); slices.Equal(got, fixed(first)) != same {
			t.Errorf("%s gives %v", members, got)
		}
	}
}
