package claude

import (
	"context"
	"fmt"
	"regexp"

	"github.com/tidwall/gjson"

	"parley/internal/runtime"
	"parley/internal/runtime/history"
	"parley/internal/workspace/sandbox"
)

var _ runtime.Editor = (*session)(nil)

var notInFolderName = regexp.MustCompile(`[^a-zA-Z0-9]`)

// file is in a folder that is named after the working tree.
func (s *session) file(box sandbox.Box) history.File {
	s.Lock()
	defer s.Unlock()
	folder := notInFolderName.ReplaceAllString(box.Inside().Work, "-")
	return history.File(fmt.Sprintf(".claude/projects/%s/%s.jsonl", folder, s.memory))
}

// Mark implements runtime.Editor.
func (s *session) Mark() string {
	s.Lock()
	defer s.Unlock()
	return s.mark
}

// Rewind implements runtime.Editor.
func (s *session) Rewind(ctx context.Context, box sandbox.Box, mark string) error {
	return s.file(box).CutAt(ctx, box, fmt.Sprintf(`"uuid":%q`, mark))
}

// Drop implements runtime.Editor. The program itself drops reasoning that a provider refuses.
func (s *session) Drop(ctx context.Context, box sandbox.Box, item runtime.Item) (bool, error) {
	if item != runtime.Media {
		return false, nil
	}
	return s.file(box).Replace(ctx, box, func(block gjson.Result) string {
		kind := block.Get("type").Str
		if (kind == "image" || kind == "document") && block.Get("source").IsObject() {
			return fmt.Sprintf(`{"type":"text","text":%q}`, history.MediaLeftOut)
		}
		return ""
	})
}
