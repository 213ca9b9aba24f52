package scripted

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// FoundPage is what every web search finds.
const FoundPage = "https://example.com/page"

// onlySearches reports whether the call is the one by which Claude Code searches: its one tool is the provider's.
func (r Request) onlySearches() bool {
	tools := gjson.Get(r.Body, "tools").Array()
	return len(tools) == 1 && strings.HasPrefix(tools[0].Get("type").Str, "web_search")
}

// serveSearch is OpenAI's search with no model call, as Codex uses it.
func (s *Server) serveSearch(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request := parse(r, body)
	s.record(request)
	out := &output{w: w}
	switch {
	case !s.takes(request.Key):
		out.fail(http.StatusUnauthorized, request.Key)
	case !gjson.GetBytes(body, "commands").IsObject():
		out.fail(http.StatusBadRequest, request.Key)
	default:
		out.respond(http.StatusOK, fmt.Sprintf(`{"output":"A page (%s)"}`, FoundPage))
	}
}
