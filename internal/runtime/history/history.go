// Package history edits the file in which an agent program keeps a conversation. Such a file has a JSON object on each
// line, and the program only adds to its end.
package history

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/workspace/sandbox"
)

// File is a name in the home folder.
type File string

// MediaLeftOut stands in for a picture or a document.
const MediaLeftOut = "[A picture or a document was here. The model's provider would not take it.]"

const (
	// maxFile bounds what is read into the server's memory.
	maxFile = 128 << 20
	// maxDepth is below any item that a program sends to a model.
	maxDepth = 10
)

func (f File) read(ctx context.Context, box sandbox.Files) ([]byte, error) {
	content, err := box.ReadFile(ctx, sandbox.Home, string(f), maxFile+1)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", f, err)
	}
	if len(content) > maxFile {
		return nil, fmt.Errorf("%s is over %d MiB", f, maxFile>>20)
	}
	return content, nil
}

// CutAt removes the first line that has the text, and all after it. Without such a line nothing changes.
func (f File) CutAt(ctx context.Context, box sandbox.Files, text string) error {
	content, err := f.read(ctx, box)
	if err != nil {
		return err
	}
	before, _, found := bytes.Cut(content, []byte(text))
	if !found {
		return nil
	}
	return box.WriteFile(ctx, sandbox.Home, string(f), before[:bytes.LastIndexByte(before, '\n')+1])
}

// Replace offers each object in the file to edit, outer ones first. edit returns JSON to put in its place, or "" to
// keep it. Replace reports whether anything was replaced.
func (f File) Replace(ctx context.Context, box sandbox.Files, edit func(object gjson.Result) string) (bool, error) {
	content, err := f.read(ctx, box)
	if err != nil {
		return false, err
	}
	edited := make([]byte, 0, len(content))
	for line := range bytes.Lines(content) {
		edited = append(edited, replaceInLine(line, edit)...)
	}
	if bytes.Equal(edited, content) {
		return false, nil
	}
	return true, box.WriteFile(ctx, sandbox.Home, string(f), edited)
}

// replaceInLine leaves a line alone that is no JSON.
func replaceInLine(line []byte, edit func(gjson.Result) string) string {
	if !json.Valid(line) {
		return string(line)
	}
	return replace(string(line), edit, 0)
}

// replace keeps every byte that edit does not replace.
func replace(raw string, edit func(gjson.Result) string, depth int) string {
	value := gjson.Parse(raw)
	if value.Type != gjson.JSON || depth > maxDepth {
		return raw
	}
	if value.IsObject() && depth > 0 {
		if instead := edit(value); instead != "" {
			return instead
		}
	}
	var out strings.Builder
	rest := raw
	value.ForEach(func(_, child gjson.Result) bool {
		if child.Type == gjson.JSON {
			out.WriteString(raw[len(raw)-len(rest) : child.Index])
			out.WriteString(replace(child.Raw, edit, depth+1))
			rest = raw[child.Index+len(child.Raw):]
		}
		return true
	})
	return out.String() + rest
}
