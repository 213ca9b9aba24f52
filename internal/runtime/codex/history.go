package codex

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/runtime"
	"parley/internal/runtime/history"
	"parley/internal/runtime/stdio"
	"parley/internal/workspace/sandbox"
)

var (
	_ runtime.Editor    = (*session)(nil)
	_ runtime.Compacter = (*session)(nil)
)

// historyFile finds a thread's file in the home folder, from its path as the program sees it.
func historyFile(path string) history.File {
	const folder = "/sessions/"
	return history.File(".codex" + path[max(strings.LastIndex(path, folder), 0):])
}

// Compact implements runtime.Compacter.
func (s *session) Compact(context.Context) error {
	s.Lock()
	defer s.Unlock()
	if err := s.Err(); err != nil {
		return err
	}
	s.turn = newTurn(s.Emit, s.thread)
	s.mark = ""
	stdio.Request(&s.rpc, "thread/compact/start", turnParams{Thread: s.thread}, s.failIfRefused)
	return nil
}

// keepLasting takes a prompt's lasting part, and adds that if a compaction may have dropped it.
func (s *session) keepLasting(p runtime.Prompt) runtime.Prompt {
	s.Lock()
	defer s.Unlock()
	s.lasting = p.Lasting
	if s.compacted {
		p = p.WithLasting()
	}
	s.compacted = false
	return p
}

// followCompaction gives the lasting part again after a compaction, which keeps only the newest prompts. That waits for
// a tool call, since an agent that is about to finish would answer a second time.
func (s *session) followCompaction(method string, i item) {
	if method == "item/completed" && i.Type == "contextCompaction" {
		s.compacted = true
	}
	_, isTool := i.tool()
	if method != "item/started" || !isTool || !s.compacted || s.lasting == "" {
		return
	}
	s.compacted = false
	// People's words are not to come with a developer's authority.
	params := developerMessage(s.thread, s.lasting)
	params.Items[0].Role = "user"
	stdio.Request(&s.rpc, "thread/inject_items", params, func(r reply) { s.compacted = s.compacted || r.Error != nil })
}

// Mark implements runtime.Editor.
func (s *session) Mark() string {
	s.Lock()
	defer s.Unlock()
	return s.mark
}

// Rewind implements runtime.Editor.
func (s *session) Rewind(ctx context.Context, box sandbox.Box, mark string) error {
	return s.file.CutAt(ctx, box, fmt.Sprintf(`"turn_id":%q`, mark))
}

// Drop implements runtime.Editor. It leaves a provider's own compaction, which is sealed like reasoning, since that is
// all there is of the history before it.
func (s *session) Drop(ctx context.Context, box sandbox.Box, item runtime.Item) (bool, error) {
	if item == runtime.Media {
		return s.file.Replace(ctx, box, withoutMedia)
	}
	dropped, err := s.file.Replace(ctx, box, withoutReasoning)
	if err != nil || !dropped {
		return false, err
	}
	// OpenAI knows by an item's id which reasoning led to it, and refuses the one without the other.
	_, err = s.file.Replace(ctx, box, withoutID)
	return true, err
}

func withoutMedia(part gjson.Result) string {
	if kind := part.Get("type").Str; kind == "input_image" || kind == "input_file" {
		return fmt.Sprintf(`{"type":"input_text","text":%q}`, history.MediaLeftOut)
	}
	return ""
}

// withoutReasoning keeps the item's line, since lines are numbered. The program skips an item of an unknown type.
func withoutReasoning(item gjson.Result) string {
	if item.Get("type").Str == "reasoning" {
		return `{"type":"other"}`
	}
	return ""
}

func withoutID(item gjson.Result) string {
	isCall := slices.Contains([]string{"function_call", "custom_tool_call", "web_search_call"}, item.Get("type").Str)
	if isCall || item.Get("role").Str == "assistant" {
		return strings.Replace(item.Raw, `"id":`+item.Get("id").Raw+",", "", 1)
	}
	return ""
}
