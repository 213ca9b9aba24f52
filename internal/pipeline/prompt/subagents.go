package prompt

import (
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
)

// These bound what is recalled of subagents' work: in all, and of one call's detail or output.
const maxSubagentWork, maxSubagentCall = 24 << 10, 1 << 10

// subagentWork recalls the newest calls of a cut turn's subagents. The agent has seen none of those calls, and even
// a subagent that had finished may not have been heard.
func subagentWork(s *event.Summary) string {
	var calls []string
	size := 0
	for _, t := range slices.Backward(s.Tools) {
		if t.Parent == "" {
			continue
		}
		call := fence("tool", attribute("name", t.Name), chat.Clip(t.Detail, maxSubagentCall))
		if t.Result != nil {
			call += fence("result", "", chat.Clip(t.Result.Output, maxSubagentCall))
		}
		size += len(call)
		if size > maxSubagentWork {
			break
		}
		calls = append(calls, call)
	}
	if len(calls) == 0 {
		return ""
	}
	slices.Reverse(calls)
	const intro = "The last tool calls of your subagents follow, so that the work need not be repeated. " +
		"A subagent that you resume still has all that it read."
	return fence("note", "", intro) + nest("subagents", "", strings.Join(calls, ""))
}
