package history

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"
)

func TestFAULT4OnlyTheChosenObjectsAreReplaced(t *testing.T) {
	edit := func(object gjson.Result) string {
		if object.Get("type").Str == "image" {
			return `{"type":"text"}`
		}
		return ""
	}
	const line = ` {"a": [1.0, {"type":"image","b":{}}, "{\"type\":\"image\"}"],"c":{"d":{"type":"image"}}}` + "\n"
	const want = ` {"a": [1.0, {"type":"text"}, "{\"type\":\"image\"}"],"c":{"d":{"type":"text"}}}` + "\n"
	if got := replaceInLine([]byte(line), edit); got != want {
		t.Errorf("got %s", got)
	}
	// The agent can write anything to the file.
	pieces := []string{"{", "}", "[", "]", `"a":`, `"`, `\`, ",", " ", "1", "é", `{"type":"text"}`}
	rapid.Check(t, func(t *rapid.T) {
		line := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
		if got := replaceInLine([]byte(line), edit); got != line {
			t.Fatalf("%s became %s", line, got)
		}
	})
}
