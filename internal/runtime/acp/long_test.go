package acp_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/gateway/model"
	"parley/internal/runtime"
	"parley/internal/runtime/acp"
	"parley/test/runtimetest"
	"parley/test/scripted"
)

func TestLONG6LONG7OpenCodesToDoListShowsAndItsSummaryDoesNot(t *testing.T) {
	t.Parallel()
	p := runtimetest.NewPlay(t, acp.OpenCode(runtimetest.Program(t, acp.OpenCodeRelease)), model.Anthropic)
	p.On("Work.", func(c *scripted.Call) {
		if gjson.Get(c.Body, `tools.#(name=="task")`).Exists() {
			t.Error("subagents are offered, whose requests for permission never arrive")
		}
		c.Report(`{"input_tokens":2000000,"output_tokens":20}`)
		c.BuiltIn("todowrite", `{"todos":[{"content":"Fix","status":"pending","priority":"high"}]}`)
	})
	p.On("<template>", func(c *scripted.Call) {
		asked := c.New(scripted.User)
		form, _, _ := strings.Cut(asked[strings.LastIndex(asked, "<template>\n"):], "</template>")
		c.Say(form)
	})
	p.Say("Continue", "Done.")
	s := p.Begin("Work.")
	s.Answers("Done.")
	lists := runtimetest.Only[runtime.Todos](s.Events)
	if len(lists) == 0 || lists[0].Items[0].Text != "Fix" || len(runtimetest.Only[runtime.ToolStarted](s.Events)) > 0 {
		t.Errorf("got %+v", s.Events)
	}
}
