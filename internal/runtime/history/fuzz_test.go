package history

import (
	"encoding/json"
	"testing"

	"github.com/tidwall/gjson"
)

func FuzzALineKeepsAllThatIsNotReplaced(f *testing.F) {
	f.Add([]byte(` {"a": [1, {"type":"image"}, "{"], "b": {"c": {"type":"image"}}}` + "\n"))
	f.Add([]byte(`{"cut": [`))
	f.Fuzz(func(t *testing.T, line []byte) {
		if got := replaceInLine(line, func(gjson.Result) string { return "" }); got != string(line) {
			t.Errorf("with no edit it became %q", got)
		}
		got := replaceInLine(line, func(gjson.Result) string { return `{"type":"text"}` })
		if json.Valid([]byte(got)) != json.Valid(line) {
			t.Errorf("it became %q", got)
		}
	})
}
