package codex

import (
	"fmt"

	"parley/internal/domain/event"
	"parley/internal/runtime"
)

// options are the top-level settings for the model's effort and its web search.
func options(spec runtime.Spec) []byte {
	search := "disabled"
	if spec.WebSearch {
		search = "live"
	}
	settings := fmt.Appendf(nil, "web_search = %q\n", search)
	if spec.Effort != "" {
		settings = fmt.Appendf(settings, "model_reasoning_effort = %q\n", spec.Effort)
	}
	return settings
}

// showSearch reports a search once it has ended, since Codex gives its query only then.
func (t *turn) showSearch(search item, parent string) {
	t.emit(runtime.ToolStarted{ID: search.ID, Name: event.WebSearch, Detail: search.Query, Parent: parent})
	t.emit(runtime.ToolEnded{ID: search.ID, Failed: search.Status == "failed"})
}
