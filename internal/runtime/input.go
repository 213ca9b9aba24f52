package runtime

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

// What an adapter holds of one call. The log takes far less, after masking it.
const (
	// MaxArguments and MaxEdits are the log's limits too.
	MaxArguments = 20
	MaxEdits     = 20
	maxHeld      = 64 << 10
	// maxCompared bounds each side of a replacement. A longer text is taken as if it ended there.
	maxCompared = 1 << 20
)

// The names that programs have for an edit's arguments.
var (
	pathFields    = []string{"file_path", "filePath", "notebook_path", "path"}
	oldTextFields = []string{"old_string", "oldString"}
	newTextFields = []string{"new_string", "newString", "new_source", "content"}
)

// SetInput takes a call's arguments from a JSON object. The texts of an edit become a diff, so the call needs its name.
func (t *ToolStarted) SetInput(input json.RawMessage) {
	object := gjson.ParseBytes(input)
	if !object.IsObject() {
		return
	}
	var inDiff []string
	before, after := firstText(object, oldTextFields), firstText(object, newTextFields)
	if t.Name == event.Edit && before != after {
		t.Edits = []event.FileEdit{Replacement(firstText(object, pathFields), before, after)}
		inDiff = slices.Concat(oldTextFields, newTextFields)
	}
	t.Arguments = nil
	object.ForEach(func(name, value gjson.Result) bool {
		text := value.Raw
		if value.Type == gjson.String {
			text = value.Str
		}
		if !slices.Contains(inDiff, name.Str) {
			t.Arguments = append(t.Arguments, event.CallArgument{Name: held(name.Str), Value: held(text)})
		}
		return len(t.Arguments) < MaxArguments
	})
}

func firstText(object gjson.Result, fields []string) (text string) {
	for _, field := range fields {
		text = cmp.Or(text, object.Get(field).Str)
	}
	return text
}

// held copies what it keeps, since a slice would hold on to the whole line.
func held(text string) string { return strings.Clone(chat.ClipMiddle(text, maxHeld)) }

// Replacement describes an edit that puts one text in the place of another.
func Replacement(path, before, after string) event.FileEdit {
	diff := udiff.Unified("", "", wholeLines(before), wholeLines(after))
	if start := strings.Index(diff, "@@"); start >= 0 {
		diff = diff[start:]
	}
	return event.FileEdit{Path: held(path), Diff: held(diff)}
}

// wholeLines ends a text with a line break, since a piece of a file says nothing of how the file ends.
func wholeLines(text string) string {
	if len(text) > maxCompared {
		text = text[:strings.LastIndexByte(text[:maxCompared], '\n')+1]
	}
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
